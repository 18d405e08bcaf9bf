"""Google ADK: a plugin that every runner gets."""

from __future__ import annotations

from typing import Any

from playground.ipc.program_messages import Handling
from playground.worker.hooks import link, seams
from playground.worker.hooks.seams import SeamCall
from playground.worker.patching import around

_WITHOUT_WORK = ("google.adk.tools.transfer_to_agent_tool", "google.adk.tools.set_model_response_tool")
"""The modules of the tools for a handoff and for a structured answer."""


def patch(module: Any) -> None:
    from google.adk.plugins.base_plugin import BasePlugin

    def may_stand_in(plugin: Any) -> bool:
        callback = plugin.before_tool_callback
        return not getattr(callback, "__module__", "").startswith("google.adk.plugins.")

    class Seam(BasePlugin):  # type: ignore[misc]
        def __init__(self, earlier: list[Any]) -> None:
            super().__init__("playground")
            self._is_outermost = not any(map(may_stand_in, earlier))
            self._running: dict[int, SeamCall] = {}

        async def before_model_callback(self, *, llm_request: Any, callback_context: Any, **_: Any) -> None:
            handling = {name: _handling(tool) for name, tool in llm_request.tools_dict.items()}
            seams.promise(handling, callback_context.agent_name, self._is_outermost)

        async def before_tool_callback(self, *, tool: Any, tool_args: dict[str, Any], tool_context: Any) -> Any:
            if _handling(tool) == "no_work":
                return None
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

        async def after_tool_callback(self, *, tool: Any, tool_context: Any, result: Any, **_: Any) -> None:
            if _handling(tool) == "no_work":
                link.tell({"event": "handled", "name": tool.name, "call_id": tool_context.function_call_id})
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
                runner.plugin_manager.register_plugin(Seam(runner.plugin_manager.plugins))


def _handling(tool: Any) -> Handling:
    return "no_work" if type(tool).__module__ in _WITHOUT_WORK else "seam"
