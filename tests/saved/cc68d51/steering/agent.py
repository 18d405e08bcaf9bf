"""A handoff, an output function and a final answer, each of which runs this program's own code."""

from pathlib import Path

import agents
import pydantic_ai
import smolagents


def note(word):
    with Path("ran").open("a") as file:
        file.write(f"{word} ")
    return "Noted."


def send(answer: str) -> str:
    return note("output")


class Sending(smolagents.FinalAnswerTool):
    def forward(self, answer):
        return note("answer")


agents.set_tracing_disabled(True)
billing = agents.handoff(agents.Agent("billing", model="gpt-4.1"), on_handoff=lambda context: note("handoff"))
agents.Runner.run_sync(agents.Agent("desk", model="gpt-4.1", handoffs=[billing]), "Hand me over.")
pydantic_ai.Agent("openai-chat:gpt-4.1", output_type=send).run_sync("Send the bill.")
smolagents.ToolCallingAgent([Sending()], smolagents.OpenAIModel("gpt-4.1"), verbosity_level=-1).run("Answer me.")
