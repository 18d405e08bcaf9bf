import asyncio

import shop
from langchain.agents import create_agent

agent = create_agent("openai:gpt-4.1", tools=shop.TOOLS)

if __name__ == "__main__":
    print(asyncio.run(agent.ainvoke({"messages": [shop.PROMPT]}))["messages"][-1].text)
