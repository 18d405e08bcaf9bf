"""Vaul: `@tool_call` and `Toolkit`."""

from __future__ import annotations

import functools
import inspect
from typing import Any

from pydantic import validate_call
from vaul import Toolkit
from vaul.decorators import ToolCall

from playground.authoring.context import ToolContext
from playground.authoring.errors import ToolDefinitionError
from playground.authoring.signature import is_async
from playground.worker.adapters.common import JsonInput, call_remarking, echo, refusing
from playground.worker.binding import Binding, Container, Finding, Prepared, Unusable, is_a
from playground.worker.mending import mend


class VaulBinding(Binding):
    def __init__(self, tool: Any) -> None:
        definition = tool.tool_call_schema
        super().__init__(
            name=definition["name"],
            description=inspect.cleandoc(definition["description"] or ""),
            schema=definition["parameters"],
            kind="vaul",
            function=tool.func,
            is_async=is_async(tool.func),
        )
        # Those that Vaul makes from OpenAPI or MCP take any keywords, and only their schema says which.
        generated = tool.func.__module__ in ("vaul.openapi", "vaul.mcp")
        mend(self, None if generated else tool.func)
        self._by_schema = JsonInput(self.schema) if generated else None
        self._remark = None if tool.raise_for_exception else "Vaul would return this exception's text as the result."
        if tool.retry:
            self._remark = "Vaul would try again (retry=True). This is the first failure."

    @functools.cached_property
    def _validate(self) -> Any:
        return validate_call(echo(self.function))

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        if self._by_schema:
            return Prepared(self._by_schema.validate(arguments))
        with refusing():
            return Prepared(self._validate(**arguments))

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        return call_remarking(self._remark, lambda: self.function(**prepared.values))


def find(value: Any) -> Finding:
    if is_a(value, ToolCall):
        return VaulBinding(value)
    if is_a(value, Toolkit):
        return Container(value.tools.values())
    if is_a(buried := inspect.getattr_static(value, "__wrapped__", None), ToolCall):
        message = "Another decorator hides this tool from Vaul. Put @tool_call on top, above @observe and the like."
        return Unusable(buried.func, ToolDefinitionError(message))
    return None
