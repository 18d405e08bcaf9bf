"""Google ADK: a plugin that every runner gets."""

from __future__ import annotations

from typing import Any

from playground.worker.hooks import link, seams
from playground.worker.hooks.seams import SeamCall
from playground.worker.patching import around


def patch(module: Any) -> None:
    from google.adk.plugins.base_plugin import BasePlugin

    class Seam(BasePlugin):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__("playground")
            self._running: dict[int, SeamCall] = {}

        async def before_model_callback(self, *, llm_request: Any, callback_context: Any, **_: Any) -> None:
            seams.promise(dict.fromkeys(llm_request.tools_dict, "seam"), callback_context.agent_name)

        async def before_tool_callback(self, *, tool: Any, tool_args: dict[str, Any], tool_context: Any) -> Any:
            paused = SeamCall("adk", tool.name, tool_args, getattr(tool, "func", None), tool_context.function_call_id)
            if (await paused.ask_async()).instead:
                value = paused.given()
                return (
                    value if value and isinstance(value, dict) else {"error" if paused.is_refused else "result": value}
                )
            edited = paused.edited(tool_args)
            tool_args.clear()
            tool_args.update(edited)
            self._running[id(tool_context)] = paused
            paused.begin()
            return None

        async def after_tool_callback(self, *, tool_context: Any, result: Any, **_: Any) -> None:
            if paused := self._running.pop(id(tool_context), None):
                paused.returned(result)
                paused.end()

        async def on_tool_error_callback(self, *, tool_context: Any, error: Exception, **_: Any) -> None:
            if paused := self._running.pop(id(tool_context), None):
                paused.failed(error)
                paused.end()

    @around(module.Runner, "__init__")
    def _(init: Any, runner: Any, *args: Any, **options: Any) -> None:
        init(runner, *args, **options)
        with link.ours("adding a plugin to ADK's runner"):
            if not runner.plugin_manager.get_plugin("playground"):
                runner.plugin_manager.register_plugin(Seam())
