"""Output functions that are streamed, through a tool and in the text, and the action of a choice."""

import asyncio
from pathlib import Path

from pydantic_ai import Agent, Choice, Choices, NativeOutput, RunContext


def note(word):
    with Path("ran").open("a") as file:
        file.write(f"{word} ")
    return "Noted."


def send(context: RunContext, answer: str) -> str:
    return "" if context.partial_output else note(answer)


async def stream(output_type, prompt):
    async with Agent("openai-chat:gpt-4.1", output_type=output_type).run_stream(prompt) as result:
        async for message in result.stream_response(debounce_by=None):
            if message.state != "incomplete":
                await result.validate_response_output(message)
        await result.get_output()


asyncio.run(stream(send, "Use the tool."))
asyncio.run(stream(NativeOutput(send), "Use the text."))
actions = Choices({"go": Choice("Go on.", value=lambda: note("action"))})
Agent("openai-chat:gpt-4.1", output_type=actions).run_sync("Choose.")
