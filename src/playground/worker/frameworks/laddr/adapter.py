"""Laddr: `@tool()`, `ToolRegistry` and the tools of an agent."""

from __future__ import annotations

import inspect
from types import MethodType
from typing import Any

from laddr import CoreAgent
from laddr.core.tooling import Tool, ToolRegistry, create_tool_schema

from playground.authoring.context import ToolContext
from playground.authoring.signature import innermost, is_async
from playground.worker.adapters.common import JsonInput, missing_parentheses, refusing, unconverted
from playground.worker.binding import Binding, Container, Finding, Prepared, is_a
from playground.worker.mending import mend

_RUNTIME = ("_agent", "_message_bus", "_artifact_storage")


class LaddrBinding(Binding):
    def __init__(self, tool: Any, function: Any) -> None:
        super().__init__(
            name=tool.name,
            description=tool.description,
            schema=create_tool_schema(tool)["parameters"],
            kind="laddr",
            function=function,
            is_async=is_async(function),
            # The guide says that a mask names fields. The package reads it as events to leave out. Both are honoured.
            trace=tool.trace_enabled and not {"tool_call", "tool_result"} & set(tool.trace_mask),
            trace_mask=sorted(tool.trace_mask),
        )
        self._model = None if tool.parameters_schema else tool.input_model
        parameters = inspect.signature(function).parameters
        self._absent = {
            name: None
            for name in _RUNTIME
            if name in parameters and parameters[name].default is inspect.Parameter.empty
        }
        if self._model:
            self._mend_for_model(next(iter(parameters)))
        else:
            mend(self, None if tool.parameters_schema else function, _RUNTIME)
            self.notes += unconverted(function, "Laddr", _RUNTIME)
        self._by_schema = JsonInput(self.schema, function, _RUNTIME)

    def _mend_for_model(self, parameter: str) -> None:
        assert self._model
        self._parameter = parameter
        self.notes.append(
            f"Laddr would pass the fields of {self._model.__name__} as keywords and fail with a TypeError. "
            f"Here {parameter!r} gets the model."
        )
        if definitions := self._model.model_json_schema().get("$defs"):
            self.original_schema, self.schema = self.schema, self.schema | {"$defs": definitions}
            self.notes.append("Dangling $ref: Laddr drops the model's $defs. They were restored.")

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        if not self._model:
            values = self._by_schema.validate(arguments)
            return Prepared(values, payload=values)
        with refusing():
            instance = self._model(**arguments)
        return Prepared(dict(instance), payload={self._parameter: instance})

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        return self.function(**prepared.payload, **self._absent)


def find(value: Any) -> Finding:
    if is_a(value, Tool):
        return LaddrBinding(value, value.func)
    if is_a(value, CoreAgent):
        return find(value.tools)
    if is_a(value, ToolRegistry):
        # An agent adds Laddr's own tools for delegation, which need its message bus.
        tools = [tool for tool in value.list() if not innermost(tool.func).__module__.startswith("laddr.")]
        return Container(tools, covers=[tool.func for tool in tools])
    bound = is_a(value, MethodType)
    if is_a(tool := inspect.getattr_static(value.__func__ if bound else value, "__laddr_tool__", None), Tool):
        return LaddrBinding(tool, value if bound else tool.func)
    return missing_parentheses(value, "laddr.core.tooling.tool", "tool")
