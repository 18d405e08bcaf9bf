"""LangChain and LangGraph: `BaseTool.run`, which hand-built graphs reach too."""

from __future__ import annotations

from typing import Any

from playground.text import as_text
from playground.worker.hooks import gate, link
from playground.worker.hooks.gate import Passage
from playground.worker.hooks.patches import around


def patch(module: Any) -> None:
    def passage_for(tool: Any, given: Any, options: dict[str, Any]) -> tuple[Passage, dict[str, Any]]:
        with link.ours("reading a LangChain call"):
            arguments = given if isinstance(given, dict) else {next(iter(tool.args), "input"): given}
            # What LangGraph injects is in the input, and not the model's.
            hidden = module.get_all_basemodel_annotations(tool.get_input_schema()).keys() - tool.args.keys()
            hidden |= {name for name, value in arguments.items() if type(value).__name__ == "ToolRuntime"}
            shown = {name: value for name, value in arguments.items() if name not in hidden}
            function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
        passage = Passage("langchain", [tool.name], shown, function, options.get("tool_call_id"))
        passage.describe_as = lambda result: result.content if isinstance(result, module.ToolMessage) else result
        return passage, arguments

    def instead(passage: Passage, tool: Any, call_id: str | None) -> Any:
        value = passage.given()
        if call_id is None or isinstance(value, module.ToolOutputMixin):
            return value
        status = "error" if passage.is_refused else "success"
        return module.ToolMessage(as_text(value), tool_call_id=call_id, name=tool.name, status=status)

    @around(module.BaseTool, "run")
    def _(run: Any, tool: Any, tool_input: Any, *args: Any, **options: Any) -> Any:
        passage, arguments = passage_for(tool, tool_input, options)
        if passage.ask().instead:
            return instead(passage, tool, options.get("tool_call_id"))
        given = passage.edited(arguments) if passage.is_edited else tool_input
        return passage.run(lambda: run(tool, given, *args, **options))

    @around(module.BaseTool, "arun")
    async def _(run: Any, tool: Any, tool_input: Any, *args: Any, **options: Any) -> Any:
        passage, arguments = passage_for(tool, tool_input, options)
        if (await passage.ask_async()).instead:
            return instead(passage, tool, options.get("tool_call_id"))
        given = passage.edited(arguments) if passage.is_edited else tool_input
        return await passage.run_async(lambda: run(tool, given, *args, **options))

    @around(module.BaseTool, "__init__")
    def _(init: Any, tool: Any, **fields: Any) -> None:
        init(tool, **fields)
        gate.seams[tool.name] = "framework"
