import asyncio

import shop
from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner

agent = Agent(name="clerk", model="gemini-2.5-flash", tools=shop.TOOLS)

if __name__ == "__main__":
    print(asyncio.run(InMemoryRunner(agent).run_debug(shop.PROMPT, quiet=True))[-1].content.parts[0].text)
