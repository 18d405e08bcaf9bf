"""What the program's code declares about its tools: masks, a need for approval, secret parameters and defaults.

This is read before the first call, so that it holds for that one too.
"""

from __future__ import annotations

import contextlib
import sys
import weakref
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from playground.worker.patching import around

if TYPE_CHECKING:
    from playground.ipc.program_messages import Declared, Describe, Described

_tools: list[weakref.ref[Any]] = []
"""Each `playground.Tool` that the program has made."""


def patch_tool(module: Any) -> None:
    @around(module.Tool, "__init__")
    def _(init: Any, tool: Any, *args: Any, **options: Any) -> None:
        init(tool, *args, **options)
        _tools.append(weakref.ref(tool, _tools.remove))


def describe(asked: Describe) -> Described:
    tools = {tool.name: tool for each in list(_tools) if (tool := each()) is not None}
    functions = dict(_functions_named(set(asked["tools"]))) if asked["tools"] else {}
    declared = {
        name: _of_function(functions.get(name)) | (_of_tool(tools[name]) if name in tools else {})
        for name in asked["tools"]
    }
    verdicts = [_needs_approval(tools.get(name), arguments) for name, arguments in asked["calls"]]
    return {"event": "described", "id": asked["id"], "tools": declared, "needs_approval": verdicts}


def _of_tool(tool: Any) -> Declared:
    declared = _of_function(tool.func)
    declared["trace"], declared["requires_approval"] = tool.trace, bool(tool.requires_approval)
    declared["trace_mask"] = tool.trace_mask
    with contextlib.suppress(Exception):  # a definition that has no schema
        declared["trace_mask"] = tool.masked_fields
    return declared


def _needs_approval(tool: Any, arguments: dict[str, Any]) -> bool:
    try:
        return bool(tool.needs_approval(tool.validate(arguments)))
    except Exception:
        return True


def _functions_named(names: set[str]) -> Iterator[tuple[str, FunctionType]]:
    """Among the functions, classes and tables at the top of the project's own modules."""
    from playground.worker.importer import is_user_file

    for module in list(sys.modules.values()):
        if type(module) is ModuleType and is_user_file(vars(module).get("__file__") or ""):
            values = list(vars(module).values())
            tables = [vars(each) if type(each) is type else each for each in values if type(each) in (type, dict)]
            for table in *tables, vars(module):
                yield from ((name, table[name]) for name in names if type(table.get(name)) is FunctionType)


def _of_function(function: Any) -> Declared:
    from playground.worker.hooks import values

    while type(function) is FunctionType and "__wrapped__" in vars(function):
        function = vars(function)["__wrapped__"]
    if type(function) is not FunctionType:
        return {}
    code = function.__code__
    names = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)) | (
        function.__kwdefaults__ or {}
    )
    return {
        "file": code.co_filename,
        "line": code.co_firstlineno,
        "trace_mask": _secret_parameters(function),
        "defaults": {name: value for name, value in defaults.items() if values.is_json(value)},
    }


def _secret_parameters(function: FunctionType) -> list[str]:
    """Annotations are read as text, since from Python 3.14 evaluating one may fail."""
    if sys.version_info >= (3, 14):
        import annotationlib

        hints = annotationlib.get_annotations(function, format=annotationlib.Format.STRING)
    else:
        hints = function.__annotations__
    return [name for name, hint in hints.items() if name != "return" and "Secret" in str(hint)]
