"""Chainless: `Tool`, and the tools of an `Agent` or a `TaskFlow`.

The function is called directly: `Tool.execute` fails on a running loop, and on arguments that look like Rich markup.
"""

from __future__ import annotations

import inspect
from typing import Any

from chainless import Agent, TaskFlow, Tool

from playground.authoring.context import ToolContext
from playground.authoring.inputs import misfits
from playground.authoring.schemas import follow, without_titles
from playground.authoring.signature import Caller, is_async
from playground.worker.adapters.common import JsonInput, call_remarking, missing_parentheses, refusing, unconverted
from playground.worker.binding import Binding, Container, Finding, Prepared, is_a
from playground.worker.mending import hinted_schema


class ChainlessBinding(Binding):
    def __init__(self, tool: Any) -> None:
        self._model = model = tool.input_schema
        if model:
            schema = without_titles(model.model_json_schema())
            schema = follow(schema, schema)
            fields = {"properties": dict.fromkeys(model.model_fields), "required": list(model.model_fields)}
            notes = misfits(Caller(tool.func), fields)
        else:
            schema, notes = hinted_schema(tool.func)
        super().__init__(
            name=tool.name,
            description=inspect.cleandoc(tool.description or ""),
            schema=schema,
            kind="chainless",
            function=tool.func,
            is_async=is_async(tool.func),
            notes=notes if model else notes + unconverted(tool.func, "Chainless"),
        )
        self._by_schema = JsonInput(schema, tool.func)
        self._remark = None if tool.raise_on_error else "Chainless would return None (raise_on_error=False)."

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        if not self._model:
            return Prepared(self._by_schema.validate(arguments))
        with refusing():
            return Prepared(self._model(**arguments).model_dump())

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        return call_remarking(self._remark, lambda: self.function(**prepared.values))


def find(value: Any) -> Finding:
    if is_a(value, Tool):
        return ChainlessBinding(value)
    if is_a(value, Agent):
        return Container(value.tools)
    if is_a(value, TaskFlow):
        return Container(value.ctx.agents.values())
    return missing_parentheses(value, "chainless.tool._tool.Tool.tool", "Tool.tool")
