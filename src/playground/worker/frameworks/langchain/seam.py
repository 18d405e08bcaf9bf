"""LangChain and LangGraph: `BaseTool.run`, which hand-built graphs reach too.

It promises nothing, since middleware or a node can act on a call without the tool. So calls are decided in the reply,
and this seam times them, answers them from a record, and stops those that came in no reply.
"""

from __future__ import annotations

from typing import Any

from playground.text import as_text
from playground.worker import pauses
from playground.worker.hooks import link
from playground.worker.hooks.seams import SeamCall
from playground.worker.patching import around


def _interrupt_again(value: Any) -> None:
    """A recorded pause needs this run's own id. `interrupt` returns each answer given so far, and then it raises."""
    from langgraph.types import interrupt

    while True:
        interrupt(value)


def patch(module: Any) -> None:
    def call_for(tool: Any, given: Any, options: dict[str, Any]) -> tuple[SeamCall, dict[str, Any]]:
        with link.ours("reading a LangChain call"):
            arguments = given if isinstance(given, dict) else {next(iter(tool.args), "input"): given}
            # What LangGraph injects is in the input, and not the model's.
            hidden = module.get_all_basemodel_annotations(tool.get_input_schema()).keys() - tool.args.keys()
            hidden |= {name for name, value in arguments.items() if type(value).__name__ == "ToolRuntime"}
            shown = {name: value for name, value in arguments.items() if name not in hidden}
            function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
        paused = SeamCall("langchain", tool.name, shown, function, options.get("tool_call_id"))
        paused.describe_as = lambda result: result.content if isinstance(result, module.ToolMessage) else result
        return paused, arguments

    def instead(paused: SeamCall, tool: Any, call_id: str | None) -> Any:
        try:
            value = paused.given()
        except Exception as error:
            if pauses.is_pause(error):
                _interrupt_again(pauses.value_of(error))
            raise
        if call_id is None or isinstance(value, module.ToolOutputMixin):
            return value
        status = "error" if paused.is_refused else "success"
        return module.ToolMessage(as_text(value), tool_call_id=call_id, name=tool.name, status=status)

    @around(module.BaseTool, "run")
    def _(run: Any, tool: Any, tool_input: Any, *args: Any, **options: Any) -> Any:
        paused, arguments = call_for(tool, tool_input, options)
        if paused.ask().instead:
            return instead(paused, tool, options.get("tool_call_id"))
        given = paused.edited(arguments) if paused.is_edited else tool_input
        return paused.run(lambda: run(tool, given, *args, **options))

    @around(module.BaseTool, "arun")
    async def _(run: Any, tool: Any, tool_input: Any, *args: Any, **options: Any) -> Any:
        paused, arguments = call_for(tool, tool_input, options)
        if (await paused.ask_async()).instead:
            return instead(paused, tool, options.get("tool_call_id"))
        given = paused.edited(arguments) if paused.is_edited else tool_input
        return await paused.run_async(lambda: run(tool, given, *args, **options))
