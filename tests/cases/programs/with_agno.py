import shop
from agno.agent import Agent
from agno.models.openai import OpenAIChat

agent = Agent(model=OpenAIChat(id="gpt-4.1"), tools=shop.TOOLS, telemetry=False)

if __name__ == "__main__":
    print(agent.run(shop.PROMPT).content)
