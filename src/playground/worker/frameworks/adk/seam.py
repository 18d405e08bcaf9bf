"""Google ADK: a plugin that every runner gets."""

from __future__ import annotations

from typing import Any

from playground.worker.hooks import gate, link
from playground.worker.hooks.gate import Passage
from playground.worker.hooks.patches import around


def patch(module: Any) -> None:
    from google.adk.plugins.base_plugin import BasePlugin

    class Gate(BasePlugin):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__("playground")
            self._running: dict[int, Passage] = {}

        async def before_model_callback(self, *, llm_request: Any, **_: Any) -> None:
            gate.seams.update(dict.fromkeys(llm_request.tools_dict, "framework"))

        async def before_tool_callback(self, *, tool: Any, tool_args: dict[str, Any], tool_context: Any) -> Any:
            passage = Passage("adk", [tool.name], tool_args, getattr(tool, "func", None), tool_context.function_call_id)
            if (await passage.ask_async()).instead:
                value = passage.given()
                return (
                    value if value and isinstance(value, dict) else {"error" if passage.is_refused else "result": value}
                )
            edited = passage.edited(tool_args)
            tool_args.clear()
            tool_args.update(edited)
            self._running[id(tool_context)] = passage
            passage.begin()
            return None

        async def after_tool_callback(self, *, tool_context: Any, result: Any, **_: Any) -> None:
            if passage := self._running.pop(id(tool_context), None):
                passage.returned(result)
                passage.end()

        async def on_tool_error_callback(self, *, tool_context: Any, error: Exception, **_: Any) -> None:
            if passage := self._running.pop(id(tool_context), None):
                passage.error = error
                passage.end()

    @around(module.Runner, "__init__")
    def _(init: Any, runner: Any, *args: Any, **options: Any) -> None:
        init(runner, *args, **options)
        with link.ours("adding a plugin to ADK's runner"):
            if not runner.plugin_manager.get_plugin("playground"):
                runner.plugin_manager.register_plugin(Gate())
