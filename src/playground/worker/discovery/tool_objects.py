"""A tool object belongs to no framework. It has a `name`, a schema, and a method that does its work."""

from __future__ import annotations

import inspect
import sys
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

from playground.authoring.context import ToolContext
from playground.authoring.signature import is_async
from playground.worker.adapters.common import JsonInput, built, refusing
from playground.worker.binding import Binding, Blueprint, Finding, Prepared, is_a
from playground.worker.discovery import unsupported
from playground.worker.discovery.declared import is_users_class
from playground.worker.frameworks import FRAMEWORKS
from playground.worker.mending import mend

_METHODS = ("execute", "run", "__call__")
_SCHEMAS = (
    "input_schema",
    "inputSchema",
    "parameters",
    "parameters_schema",
    "params_schema",
    "args_schema",
    "json_schema",
    "schema",
)


@dataclass
class ToolObjects:
    """This adapter is asked last. `refused` has the frameworks that are too old, by package."""

    refused: dict[str, str]

    def find(self, value: Any) -> Finding:
        kind = value if is_a(value, type) else type(value)
        method = _method_of(kind)
        if method is None or _is_a_frameworks(kind) or unsupported.of_value(value, self.refused):
            return None
        if value is kind:
            return Blueprint(kind, lambda: built(kind)) if _makes_one_tool(kind, method) else None
        name = _attribute(value, "name")
        if not (name and isinstance(name, str)):
            return None
        given = next((each for field in _SCHEMAS if _is_schema(each := _attribute(value, field))), None)
        return None if given is None else ObjectBinding(value, name, given, getattr(value, method))


class ObjectBinding(Binding):
    """The method takes the arguments by name, or all of them as its one parameter."""

    def __init__(self, tool: object, name: str, given: Any, method: Any) -> None:
        self._model = None if isinstance(given, dict) else given
        description = _attribute(tool, "description")
        super().__init__(
            name=name,
            description=description if isinstance(description, str) else inspect.cleandoc(type(tool).__doc__ or ""),
            schema=given.model_json_schema() if self._model else given or {"type": "object", "properties": {}},
            kind="object",
            function=method,
            identity=tool,
            is_async=is_async(method),
            runs_alone=False,
        )
        parameters = inspect.signature(method).parameters.values()
        needed = [each for each in parameters if each.default is Parameter.empty and each.kind is not each.VAR_KEYWORD]
        self._takes_whole = (
            len(needed) == 1
            and needed[0].kind in (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
            and needed[0].name not in self.schema.get("properties", {})
        )
        mend(self)
        self._input = JsonInput(self.schema, None if self._takes_whole else method)

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        if self._model is None:
            values = self._input.validate(arguments)
            return Prepared(values, payload=values)
        with refusing():
            parsed = self._model.model_validate(arguments)
        return Prepared(dict(parsed), payload=parsed)

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        return self.function(prepared.payload) if self._takes_whole else self.function(**prepared.values)


def _method_of(kind: type) -> str | None:
    """The class's own method comes before one that it inherits."""
    return next((name for base in kind.__mro__ for name in _METHODS if inspect.isfunction(vars(base).get(name))), None)


def _attribute(value: object, name: str) -> Any:
    """A lazy proxy is not woken, and a property that fails belongs to no tool."""
    try:
        inspect.getattr_static(value, name)
        return getattr(value, name)
    except Exception:
        return None


def _is_schema(given: Any) -> bool:
    if is_a(given, type):
        return hasattr(given, "model_json_schema")
    return is_a(given, dict) and (not given or given.get("type") == "object" or is_a(given.get("properties"), dict))


def _is_a_frameworks(kind: type) -> bool:
    """An adapter has already passed over it, as it does over a chain or a workflow."""
    packages = tuple(f"{each.package}." for each in FRAMEWORKS if each.module in sys.modules)
    return any(base.__module__.startswith(packages) for base in kind.__mro__)


def _makes_one_tool(kind: type, method: str) -> bool:
    """It is judged by its code, so that no other class is built. A class that is given its name makes many tools."""
    if not is_users_class(kind) or inspect.isabstract(kind):
        return False
    names: set[str] = set()
    for base in filter(is_users_class, kind.__mro__):
        names.update(vars(base), getattr(base, "__annotations__", ()), _names_in(vars(base).get("__init__")))
    if "name" not in names or names.isdisjoint(_SCHEMAS) or "NotImplementedError" in _names_in(getattr(kind, method)):
        return False
    name = inspect.signature(kind).parameters.get("name")
    return name is None or name.default is not Parameter.empty


def _names_in(function: Any) -> tuple[str, ...]:
    return function.__code__.co_names if inspect.isfunction(function) else ()
