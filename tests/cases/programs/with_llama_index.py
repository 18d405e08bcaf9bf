import asyncio
import os

import shop
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI

agent = FunctionAgent(tools=shop.TOOLS, llm=OpenAI(model="gpt-4.1", api_base=os.environ["OPENAI_BASE_URL"]))


async def _main():
    print(await agent.run(shop.PROMPT))


if __name__ == "__main__":
    asyncio.run(_main())
