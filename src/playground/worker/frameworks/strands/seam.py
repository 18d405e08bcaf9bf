"""Strands: middleware around each agent's tools."""

from __future__ import annotations

import dataclasses
from collections.abc import AsyncIterator
from typing import Any

from playground.text import as_text
from playground.worker.hooks import gate, link
from playground.worker.hooks.gate import Passage
from playground.worker.hooks.patches import around


def patch(module: Any) -> None:
    from strands.middleware import ExecuteToolStage, ToolResultEvent

    async def through_gate(context: Any, run: Any) -> AsyncIterator[Any]:
        use = context.tool_use
        arguments = use["input"] if isinstance(use["input"], dict) else {"input": use["input"]}
        passage = Passage("strands", [use["name"]], arguments, context.tool, use["toolUseId"])
        passage.describe_as = _value
        if (await passage.ask_async()).instead:
            failed = passage.is_refused
            try:
                value = passage.given()
            except Exception as error:
                failed, value = True, f"Error: {type(error).__name__} - {error}"
            result = {"status": "error" if failed else "success", "content": [{"text": as_text(value)}]}
            is_whole = isinstance(value, _Whole)
            yield ToolResultEvent((dict(value) if is_whole else result) | {"toolUseId": use["toolUseId"]})
            return
        if passage.is_edited:
            context = dataclasses.replace(context, tool_use=use | {"input": passage.edited(arguments)})
        last = None
        with passage.running():
            async for event in run(context):
                if isinstance(event, ToolResultEvent):  # held back, as Strands reads no further
                    last, passage.error = event, event.exception
                    passage.returned(_Whole(event.tool_result))
                else:
                    yield event
        if last is not None:
            yield last

    @around(module.Agent, "__init__")
    def _(init: Any, agent: Any, *args: Any, **options: Any) -> None:
        init(agent, *args, **options)
        with link.ours("adding middleware to a Strands agent", fatal=False):
            agent.add_middleware(ExecuteToolStage, through_gate)
            gate.seams.update(dict.fromkeys(agent.tool_names, "framework"))


class _Whole(dict[str, Any]):
    """Strands' own record of a result, told apart from a result that is a dict."""


def _value(result: _Whole | None) -> Any:
    parts = [each.get("text", each.get("json", each)) for each in result["content"]] if result else [None]
    return parts[0] if len(parts) == 1 else parts
