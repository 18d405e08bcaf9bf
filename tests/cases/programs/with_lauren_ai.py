import asyncio
import os

import lauren_ai
import shop
from lauren_ai._agents._runner import AgentRunnerBase
from lauren_ai._tools import TOOL_META
from lauren_ai._transport._openai import OpenAITransport


@lauren_ai.agent(model="gpt-4.1", system="You keep a shop.")
@lauren_ai.use_tools(*(lauren_ai.tool()(each) for each in shop.TOOLS))
class Clerk: ...


if __name__ == "__main__":
    tools = {each.__name__: (each, getattr(each, TOOL_META)) for each in Clerk.__lauren_ai_tools__}
    Clerk.__lauren_ai_agent__.tools = tools
    config = lauren_ai.LLMConfig.for_openai("gpt-4.1", base_url=os.environ["OPENAI_BASE_URL"])
    print(asyncio.run(AgentRunnerBase(OpenAITransport(config)).run(Clerk(), shop.PROMPT)).content)
