"""A terminal debugger for LLM tools, and a small API for writing them.

Only the names in `__all__` are public. Importing this package loads the standard library alone.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playground.authoring.context import ToolContext
    from playground.authoring.errors import ToolDefinitionError, ToolInputValidationError
    from playground.authoring.runs import Run, record_runs, span
    from playground.authoring.toolkit import Toolkit
    from playground.authoring.tools import Tool, tool

__all__ = [
    "Run",
    "Tool",
    "ToolContext",
    "ToolDefinitionError",
    "ToolInputValidationError",
    "Toolkit",
    "record_runs",
    "span",
    "tool",
]

_HOMES = {
    "Run": "runs",
    "Tool": "tools",
    "ToolContext": "context",
    "ToolDefinitionError": "errors",
    "ToolInputValidationError": "errors",
    "Toolkit": "toolkit",
    "record_runs": "runs",
    "span": "runs",
    "tool": "tools",
}


def __getattr__(name: str) -> Any:
    # On demand, so that the command line and the pytest plugin do not pay for what they never use.
    if name not in _HOMES:
        raise AttributeError(f"module 'playground' has no attribute {name!r}")
    return getattr(importlib.import_module(f"playground.authoring.{_HOMES[name]}"), name)
