"""The tools of a graph whose nodes are written by hand, with no `ToolNode`. Nothing is run to find them."""

from __future__ import annotations

import ast
import contextlib
import inspect
import textwrap
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

from langchain_core.tools import BaseTool

from playground.worker import importer
from playground.worker.binding import is_a


def tools_named_by(graph: Any) -> list[Any]:
    """The `BaseTool`s that its nodes refer to, and the plain functions that they give to `bind_tools`."""
    found: list[Any] = []
    for node in graph.nodes.values():
        for function in getattr(node.bound, "func", None), getattr(node.bound, "afunc", None):
            if isinstance(function, FunctionType) and function.__globals__.get("__file__") in importer.sources:
                found += _in_function(function)
    return list({id(each): each for each in found}.values())


def _in_function(function: Any) -> Iterator[Any]:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):  # a lambda in the midst of a statement
        return
    scope = {name: value for name, value in function.__globals__.items() if name not in function.__code__.co_varnames}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # never assigned
            scope[name] = cell.cell_contents
    for part in ast.walk(tree):
        yield from (each for each in _items(_value(part, scope)) if is_a(each, BaseTool))
        if isinstance(part, ast.Call) and getattr(part.func, "attr", "") == "bind_tools":
            given = [*part.args[:1], *(each.value for each in part.keywords if each.arg == "tools")]
            yield from (each for one in given for each in _listed(one, scope) if is_a(each, FunctionType))


def _listed(part: ast.AST, scope: dict[str, Any]) -> list[Any]:
    match part:
        case ast.List(elts=parts) | ast.Tuple(elts=parts):
            return [item for each in parts for item in _listed(each, scope)]
        case ast.Starred(value=inner):
            return _listed(inner, scope)
        case ast.BinOp(left=left, right=right):
            return _listed(left, scope) + _listed(right, scope)
    return _items(_value(part, scope))


def _value(part: ast.AST, scope: dict[str, Any]) -> Any:
    if isinstance(part, ast.Attribute) and is_a(owner := _value(part.value, scope), ModuleType):
        return vars(owner).get(part.attr)
    return scope.get(part.id) if isinstance(part, ast.Name) else None


def _items(value: Any) -> list[Any]:
    return list(value.values()) if type(value) is dict else list(value) if type(value) in (list, tuple) else [value]
