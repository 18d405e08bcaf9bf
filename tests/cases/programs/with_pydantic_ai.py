"""Each tool has a limit of one second."""

import shop
from pydantic_ai import Agent

agent = Agent("openai:gpt-4.1", tools=shop.TOOLS, tool_timeout=1)

if __name__ == "__main__":
    print(agent.run_sync(shop.PROMPT).output)
