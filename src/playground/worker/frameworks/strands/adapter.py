"""Strands Agents: `@tool`, tools written as modules, and agents."""

from __future__ import annotations

import copy
import functools
import inspect
import json
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import strands
from strands.tools.decorator import DecoratedFunctionTool
from strands.tools.loader import load_tools_from_module
from strands.tools.tools import PythonAgentTool
from strands.types.tools import AgentTool

from playground.authoring.context import ToolContext
from playground.authoring.signature import is_async
from playground.ipc.messages import Briefing
from playground.worker import importer
from playground.worker.adapters.agent_settings import litellm_name, model_settings
from playground.worker.adapters.common import JsonInput, refusing
from playground.worker.binding import Agent, Binding, Container, Finding, Prepared, is_a
from playground.worker.execution import main_thread, questions
from playground.worker.mending import mend

_FUNCTIONS = (DecoratedFunctionTool, PythonAgentTool)


@functools.cache
def _lone_agent() -> Any:
    """For a tool that is in none. The default model would look for AWS credentials."""
    kind: Any = type(
        "NoModel", (strands.models.Model,), dict.fromkeys(strands.models.Model.__abstractmethods__, lambda *_: {})
    )
    return strands.Agent(model=kind(), callback_handler=None)


class StrandsBinding(Binding):
    def __init__(self, tool: Any, agent: Any = None, spec: Any = None) -> None:
        spec = spec or tool.tool_spec
        function = tool._tool_func if is_a(tool, _FUNCTIONS) else tool.stream
        super().__init__(
            name=tool.tool_name,
            description=spec["description"],
            schema=spec["inputSchema"].get("json", spec["inputSchema"]),
            kind="strands",
            function=function,
            is_async=is_async(function) or inspect.isasyncgenfunction(function),
            listed_when_imported=function.__module__.startswith("strands_tools."),
        )
        mend(self)
        self._tool, self._agent = copy.copy(tool), agent
        if not self.is_async:
            self._tool._tool_func = main_thread.handed_over(function)

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        if not is_a(self._tool, DecoratedFunctionTool):
            return Prepared(JsonInput(self.schema).validate(arguments), payload=arguments)
        with refusing(lambda error: f"Error: {error}"):
            return Prepared(self._tool._metadata.validate_input(arguments), payload=arguments)

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        return main_thread.drive(self._call(prepared, context), self.is_async)

    async def _call(self, prepared: Prepared, context: ToolContext) -> Any:
        use = {"toolUseId": context.call_id, "name": self.name, "input": prepared.payload}
        wants_agent = any(
            name not in self.schema.get("properties", ()) for name in inspect.signature(self.function).parameters
        )
        agent = self._agent or (_lone_agent() if wants_agent else None)
        if agent is not None:
            _give_state(agent, context)
        given = ({"user_id": context.user} if context.user else {}) | context.state | {"agent": agent}
        returned: list[Any] = []
        tool = copy.copy(self._tool)
        if is_a(tool, DecoratedFunctionTool):

            def wrap(use_id: str, result: Any, exception: Any = None) -> Any:
                returned.append(result)
                return self._tool._wrap_tool_result(use_id, result, exception)

            tool._wrap_tool_result = wrap
        while True:
            last: Any = None
            try:
                async for last in tool.stream(use, given):
                    if isinstance(last, dict) and "tool_stream_event" in last:
                        context.progress(str(last["tool_stream_event"]["data"]))
            except Exception as error:
                prepared.told = f"Error: {error}"
                raise
            if not (asked := getattr(last, "interrupts", None)):
                break
            for each in asked:
                each.response = await questions.ask_async(str(each.reason or each.name), {})
        result = getattr(last, "tool_result", last)
        blocks = [
            json.dumps(each["json"], ensure_ascii=False) if "json" in each else each.get("text")
            for each in result["content"]
        ]
        prepared.told = None if None in blocks else "\n".join(blocks)
        if raised := getattr(last, "exception", None):
            raise raised
        value = returned[-1] if returned else result
        return {key: each for key, each in value.items() if key != "toolUseId"} if value is result else value


_given: dict[int, dict[str, Any]] = {}


def _give_state(agent: Any, context: ToolContext) -> None:
    """Only when the setting has changed, so that what a tool has stored stays."""
    if _given.get(id(agent)) != context.state:
        _given[id(agent)] = context.state
        for name, value in context.state.items():
            agent.state.set(name, value)


class StrandsAgent(Agent):
    def tools(self) -> Iterator[Binding]:
        registry = self.source.tool_registry
        for spec in registry.get_all_tool_specs():
            yield StrandsBinding(registry.registry[spec["name"]], self.source, spec)

    def settings(self) -> dict[str, Any]:
        model = self.source.model
        config = model.get_config() or {}
        provider = type(model).__module__.rpartition(".")[2]
        address = getattr(model, "client_args", {}).get("base_url")
        name = litellm_name(provider, config.get("model_id"))
        return model_settings(config | (config.get("params") or {}), model=name, api_base=address)

    def brief(self, context: ToolContext) -> Briefing:
        return {"instructions": self.source.system_prompt or ""}


def find(value: Any) -> Finding:
    if is_a(value, AgentTool):
        return StrandsBinding(value)
    if is_a(value, ModuleType):
        name = value.__name__.rpartition(".")[2]
        is_ready_made = value.__name__.startswith("strands_tools.")
        if is_ready_made or (
            vars(value).get("__file__") in importer.sources and {"TOOL_SPEC", name} <= set(vars(value))
        ):
            return Container(load_tools_from_module(value, name))
    if is_a(value, strands.Agent):
        agent = StrandsAgent(value.name, "strands", value, ["Its hooks and its conversation manager do not run."])
        return Container(agent.tools(), list(value.tool_registry.registry.values()), agent)
    return None
