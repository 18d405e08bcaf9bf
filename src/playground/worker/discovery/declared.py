"""Asking the adapters about a file's values, and looking inside whatever may hold tools."""

from __future__ import annotations

import inspect
import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import Any

from playground.authoring.errors import ToolDefinitionError
from playground.authoring.tools import Tool
from playground.worker import importer
from playground.worker.binding import Adapter, Binding, Blueprint, Container, Finding, Unusable, is_a

Declared = Binding | Blueprint | Unusable

_PLAIN_DATA = (str, bytes, int, float, type(None))
# A list of tools is short. A long one is data, and only its beginning is looked at.
_ITEMS_SEEN = 200
_DEPTH = 2


@dataclass
class Search:
    """Remembers each answer, since many files may import one server and listing it can be slow."""

    adapters: list[Adapter]
    refused: dict[str, str] = field(default_factory=dict)
    """What to say of each framework that is too old, by package."""
    used: set[str] = field(default_factory=set)
    """The adapters that have claimed something."""
    _answers: dict[int, tuple[object, Finding]] = field(default_factory=dict)
    _covered: dict[int, object] = field(default_factory=dict)
    _open: set[int] = field(default_factory=set)

    def ask(self, value: object) -> Finding:
        if is_a(value, _PLAIN_DATA):
            return None
        if id(value) not in self._answers:
            self._answers[id(value)] = value, self._ask(value)
        return self._answers[id(value)][1]

    def _ask(self, value: object) -> Finding:
        for adapter in self.adapters:
            try:
                found = adapter.find(value)
                if isinstance(found, Container):
                    found = Container(list(found.tools), found.covers, found.agent, found.declares)
                    self._covered |= {id(each): each for each in found.covers}
            except Exception as error:
                return Unusable(value, error)
            if found is not None:
                self.used.add(getattr(adapter, "__name__", ""))
                return found
        return None

    def seen(self) -> list[object]:
        """Every value that an adapter has claimed."""
        return [value for value, found in self._answers.values() if found is not None]

    def is_covered(self, value: object) -> bool:
        return id(value) in self._covered

    def inside(self, value: object, depth: int = 0) -> Iterator[tuple[object, Declared]]:
        """Each tool at or under `value`, with the object that would be covered if another offered it instead."""
        found = self.ask(value)
        if isinstance(found, Container):
            yield from ((value, tool) for tool in self._members(value, found))
        elif found is not None:
            yield value, found
        elif depth < _DEPTH:
            for part in _parts(value):
                yield from self.inside(part, depth + 1)

    def _members(self, value: object, container: Container) -> Iterator[Declared]:
        if id(value) in self._open:  # agents may hand off to each other
            return
        self._open.add(id(value))
        try:
            for member in container.tools:
                if isinstance(member, (Binding, Blueprint, Unusable)):
                    yield member
                else:
                    yield from (tool for _, tool in self.inside(member, _DEPTH))
        finally:
            self._open.discard(id(value))

    def in_class(self, kind: type) -> Iterator[tuple[object, Declared]]:
        """Tools declared in the body of a service class. Its methods need an instance, and are found through that."""
        for name, member in list(vars(kind).items()):
            if is_special(name):
                continue
            if is_a(member, (staticmethod, classmethod)):
                yield from self.inside(getattr(kind, name), _DEPTH)
            elif is_a(member, (FunctionType, Tool)) and _wants_self(member):
                if _is_marked(self, member) and not any(
                    kind in type(each).__mro__ for each in importer.top_level_values()
                ):
                    message = (
                        f"{name} is a method, and no {kind.__name__} is made at the top level of a file. Make one."
                    )
                    yield member, Unusable(member, ToolDefinitionError(message))
            else:
                for holder, tool in self.inside(member, _DEPTH - 1):
                    yield holder, _unless_unbound(tool, name)


def _is_marked(search: Search, method: object) -> bool:
    return is_a(method, Tool) or (bool(vars(method)) and search.ask(method) is not None)


def _wants_self(function: Any) -> bool:
    function = function.func if is_a(function, Tool) else function
    return inspect.isfunction(function) and next(iter(inspect.signature(function).parameters), "") == "self"


def _unless_unbound(tool: Declared, name: str) -> Declared:
    if not isinstance(tool, Binding) or not _wants_self(tool.function):
        return tool
    message = (
        f"{name} is a method, and {tool.kind} does not bind it, so `self` would be asked of the model. "
        f"Apply the decorator to the method of an instance: decorator(service.{name})."
    )
    return Unusable(tool.function, ToolDefinitionError(message))


def _parts(value: Any) -> list[object]:
    """The items of a collection, or the attributes and marked methods of an object of the user's own class."""
    kind = type(value)
    if kind in (list, tuple, dict):
        return list(itertools.islice(value.values() if kind is dict else value, _ITEMS_SEEN))
    if is_a(value, type) or not is_users_class(kind):
        return []
    attributes = object.__getattribute__(value, "__dict__") if kind.__dictoffset__ else {}
    parts = [part for name, part in attributes.items() if not is_special(name)]
    members = {name: member for base in reversed(kind.__mro__) for name, member in vars(base).items()}
    for name, member in members.items():
        if is_a(member, Tool):
            parts.append(getattr(value, name))
        elif is_a(member, FunctionType) and vars(member) and not is_special(name):
            parts.append(MethodType(member, value))
    return parts


def is_special(name: str) -> bool:
    """Python's own names. Any other may hold a declared tool, however private it looks."""
    return name.startswith("__") and name.endswith("__")


def is_users_class(kind: type) -> bool:
    return getattr(sys.modules.get(kind.__module__), "__file__", None) in importer.sources
