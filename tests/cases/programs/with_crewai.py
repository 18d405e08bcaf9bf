import os

import shop
from crewai import LLM, Agent
from crewai.tools import tool

llm = LLM(model="openai/gpt-4.1", base_url=os.environ["OPENAI_BASE_URL"])
agent = Agent(
    role="Clerk", goal="Help", backstory="You keep a shop.", llm=llm, tools=[tool(each) for each in shop.TOOLS]
)

if __name__ == "__main__":
    print(agent.kickoff(shop.PROMPT).raw)
