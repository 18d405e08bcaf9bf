"""Anthropic's SDK: `@beta_tool`, `@beta_async_tool` and a tool runner."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any

from anthropic.lib.tools import BetaAsyncFunctionTool, BetaFunctionTool, _beta_runner

from playground.authoring.context import ToolContext
from playground.ipc.messages import Briefing
from playground.worker.adapters.agent_settings import litellm_name, model_settings
from playground.worker.adapters.common import echo, refusing, telling, text_of
from playground.worker.binding import Agent, Binding, Container, Finding, Prepared, is_a
from playground.worker.execution.results import when_done
from playground.worker.mending import mend

_TOOLS = (BetaFunctionTool, BetaAsyncFunctionTool)


def _error_text(error: Exception) -> str:
    try:
        from anthropic.lib.tools._tool_dispatch import tool_error_content
    except ImportError:  # before it had `ToolError`
        return repr(error)
    return text_of(tool_error_content(error)) or str(error)


class AnthropicBinding(Binding):
    def __init__(self, tool: Any) -> None:
        self._tool, definition = tool, tool.to_dict()
        super().__init__(
            name=tool.name,
            description=tool.description,
            schema=definition["input_schema"],
            kind="anthropic",
            function=tool.func,
            identity=tool,
            is_async=inspect.iscoroutinefunction(tool.func),
            strict=definition.get("strict"),
        )
        mend(self)
        # The same tool around a twin of its function, which runs the SDK's validation and nothing else.
        self._twin = BetaFunctionTool(echo(tool.func), name=tool.name, input_schema=definition["input_schema"])

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        with refusing(_error_text):
            return Prepared(self._twin.call(arguments))

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        def keep(result: Any) -> None:
            if isinstance(result, str) or (isinstance(result, list) and all(isinstance(each, dict) for each in result)):
                prepared.told = text_of(result)
            elif result is not None:
                prepared.notes.append("The SDK sends a result as it is, and the API takes only text or content blocks.")

        async def later() -> Any:
            with telling(prepared, _error_text):
                return await when_done(self.function(**prepared.values), keep)

        if self.is_async:
            return later()
        with telling(prepared, _error_text):
            return when_done(self.function(**prepared.values), keep)


class Runner(Agent):
    def tools(self) -> Iterator[Binding]:
        tools = self.source._runnable_tools().values()
        self.skips(
            other_tools=len(list(self.source._params.get("tools", ()))) > sum(is_a(each, _TOOLS) for each in tools)
        )
        return (AnthropicBinding(tool) for tool in tools if is_a(tool, _TOOLS))

    def settings(self) -> dict[str, Any]:
        given = self.source._params
        address = str(self.source._client.base_url).rstrip("/")
        return model_settings(given, model=litellm_name("anthropic", given["model"]), api_base=address)

    def brief(self, context: ToolContext) -> Briefing:
        return {"instructions": text_of(self.source._params.get("system") or "") or ""}


def find(value: Any) -> Finding:
    if is_a(value, _TOOLS):
        return AnthropicBinding(value)
    if is_a(value, _beta_runner.BaseToolRunner):
        runner = Runner("tool_runner", "anthropic", value)
        return Container(Runner("", "", value).tools(), agent=runner)
    return None
