"""The `T` of `RunContext[T]` and its like, which an application passes to its agent and a model never sees."""

from __future__ import annotations

import inspect
import typing
from typing import Any

from playground.authoring import hints
from playground.authoring.context import ToolContext
from playground.authoring.errors import ToolDefinitionError
from playground.worker.adapters.common import hint_of
from playground.worker.binding import is_a
from playground.worker.importer import top_level_values

_built: dict[type, tuple[str, Any]] = {}
"""One object a type, for as long as its fields are set the same: tools pass things to each other through it."""


def dependencies(function: Any, context: ToolContext) -> Any:
    """For a function whose first parameter is the framework's context."""
    first = next(iter(inspect.signature(function).parameters.values()), None)
    wrapper = hints.alternatives(hint_of(function, first))[0] if first else None
    return supplied_as(next(iter(typing.get_args(wrapper)), Any), context)


def supplied_as(hint: Any, context: ToolContext) -> Any:
    kind: Any = next((each for each in hints.alternatives(hint) if each not in (None, type(None))), None)
    kind, state = typing.get_origin(kind) or kind, dict(context.state)
    if kind is None:
        return None
    if kind is Any or kind is object or not is_a(kind, type):
        return state or None
    if issubclass(kind, dict):
        return state
    if kind.__module__ == "builtins":
        return state.get("deps", _Unsupplied(kind, "Put `deps` in the `state` setting."))
    return _instance(kind, state)


def _instance(kind: type, state: dict[str, Any]) -> Any:
    made = next((value for value in top_level_values() if kind in type(value).__mro__), None)
    try:
        signature = inspect.signature(kind)
        given = {name: value for name, value in state.items() if name in signature.parameters}
        if made is not None and not given:
            return made
        # The state can hold no client or connection, so those come from the developer's own object.
        fields = {name: getattr(made, name) for name in signature.parameters if hasattr(made, name)} | given
        signature.bind(**fields)
    except (TypeError, ValueError) as error:
        remedy = f"Put its fields in the `state` setting, or make one at the top level of the file ({error})."
        return _Unsupplied(kind, remedy) if made is None else made
    if kind not in _built or _built[kind][0] != repr(given):
        _built[kind] = repr(given), kind(**fields)
    return _built[kind][1]


class _Unsupplied:
    """Stands for dependencies that could not be built, so that only a tool that uses them fails."""

    def __init__(self, kind: type, remedy: str) -> None:
        self._message = f"The tool uses its dependencies, and there is no {kind.__name__} to give it. {remedy}"

    def _refuse(self, *_: object) -> Any:
        raise ToolDefinitionError(self._message)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._refuse()

    __str__ = __format__ = __getitem__ = __bool__ = _refuse
