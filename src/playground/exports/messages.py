"""The messages export: OpenAI chat messages and tools, one line for each branch in which a model was asked."""

from __future__ import annotations

from typing import Any

from playground.analysis.recorded_text import exception_in
from playground.sessions import history
from playground.sessions.entries import Branch, Call, Step
from playground.sessions.timeline import Timeline
from playground.text import as_json


def render(timeline: Timeline) -> str:
    lines = [
        as_json(_conversation(timeline, branch))
        for branch in timeline.branches.values()
        if any(isinstance(entry, Step) for entry in branch.entries)
    ]
    return "".join(f"{line}\n" for line in dict.fromkeys(lines))


def _untold(call: Call) -> dict[str, Any]:
    """What a reader could not tell from the text that answered the model."""
    if call.edited:
        return {"status": call.status, "arguments": call.arguments}
    return {} if call.status == ("error" if exception_in(call.sent) else "ok") else {"status": call.status}


def _conversation(timeline: Timeline, branch: Branch) -> dict[str, Any]:
    steps = [entry for entry in branch.entries if isinstance(entry, Step)]
    tools = {spec.name: spec for spec in history.offered(steps[-1].config, steps[-1].tools)}
    stand_ins, outcomes = [], []
    for step in reversed(steps):
        for asked in reversed(step.reply.tool_calls if step.reply else []):
            if asked.name in step.tools and asked.name not in step.config.withheld:
                tools.setdefault(asked.name, step.tools[asked.name])  # it may have been removed since
            call = timeline.calls.get(branch.answers.get(asked.id, asked.id))
            if call and call.stand_in:
                stand_ins.append({"tool_call_id": asked.id, "kind": call.stand_in})
            if call and (outcome := _untold(call)):
                outcomes.append({"tool_call_id": asked.id} | outcome)
    # Stand-ins and outcomes are named beside the messages, which stay exactly what the model was sent.
    extras = {"tools": [spec.as_openai() for spec in tools.values()], "stand_ins": stand_ins[::-1]}
    extras["outcomes"] = outcomes[::-1]
    return {"messages": history.messages(timeline, branch)} | {name: each for name, each in extras.items() if each}
