"""Strands: middleware around each agent's tools."""

from __future__ import annotations

import dataclasses
from collections.abc import AsyncIterator
from typing import Any
from weakref import WeakSet

from playground.ipc.program_messages import Handling
from playground.text import as_text
from playground.worker.hooks import link, seams
from playground.worker.hooks.seams import SeamCall
from playground.worker.patching import around

_WITHOUT_WORK = ("strands.multiagent.swarm", "strands.tools.structured_output")
"""Where the tools for a handoff and for a structured answer are defined."""


def patch(module: Any) -> None:
    from strands.hooks import BeforeModelCallEvent
    from strands.middleware import ExecuteToolStage, ToolResultEvent

    with_own_middleware: WeakSet[Any] = WeakSet()

    def promise(event: Any, is_outermost: bool) -> None:
        tools = event.agent.tool_registry.registry | event.agent.tool_registry.dynamic_tools
        seams.promise({name: _handling(tool) for name, tool in tools.items()}, event.agent.name, is_outermost)

    async def through_seam(context: Any, run: Any) -> AsyncIterator[Any]:
        use = context.tool_use
        if _handling(context.tool) == "no_work":
            async for event in run(context):
                if isinstance(event, ToolResultEvent) and event.tool_result["status"] == "success":
                    link.tell({"event": "handled", "name": use["name"], "call_id": use["toolUseId"]})
                yield event
            return
        arguments = use["input"] if isinstance(use["input"], dict) else {"input": use["input"]}
        paused = SeamCall("strands", use["name"], arguments, context.tool, use["toolUseId"])
        paused.describe_as = _value
        if (await paused.ask_async()).instead:
            failed = paused.is_refused
            try:
                value = paused.given()
            except Exception as error:
                failed, value = True, f"Error: {type(error).__name__} - {error}"
            result = {"status": "error" if failed else "success", "content": [{"text": as_text(value)}]}
            is_whole = isinstance(value, _Whole)
            yield ToolResultEvent((dict(value) if is_whole else result) | {"toolUseId": use["toolUseId"]})
            return
        if paused.is_edited:
            context = dataclasses.replace(context, tool_use=use | {"input": paused.edited(arguments)})
        last = None
        with paused.running():
            async for event in run(context):
                if isinstance(event, ToolResultEvent):  # held back, as Strands reads no further
                    last = event
                    paused.failed(event.exception)
                    paused.returned(_Whole(event.tool_result))
                else:
                    yield event
        if last is not None:
            yield last

    @around(module.Agent, "add_middleware")
    def _(add: Any, agent: Any, stage_or_phase: Any, handler: Any) -> Any:
        if stage_or_phase is ExecuteToolStage and not getattr(handler, "__module__", "").startswith("strands."):
            with_own_middleware.add(agent)
        return add(agent, stage_or_phase, handler)

    @around(module.Agent, "__init__")
    def _(init: Any, agent: Any, *args: Any, **options: Any) -> None:
        init(agent, *args, **options)
        with link.ours("adding middleware to a Strands agent", fatal=False):
            is_outermost = agent not in with_own_middleware
            agent.add_middleware(ExecuteToolStage, through_seam)
            agent.hooks.add_callback(BeforeModelCallEvent, lambda event: promise(event, is_outermost))


def _handling(tool: Any) -> Handling:
    return "no_work" if getattr(tool, "__module__", "").startswith(_WITHOUT_WORK) else "seam"


class _Whole(dict[str, Any]):
    """Strands' own record of a result, told apart from a result that is a dict."""


def _value(result: _Whole | None) -> Any:
    parts = [each.get("text", each.get("json", each)) for each in result["content"]] if result else [None]
    return parts[0] if len(parts) == 1 else parts
