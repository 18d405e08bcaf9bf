"""Laddr: each tool's own function. Its calls are written as text, so every one is asked about."""

from __future__ import annotations

from typing import Any

from playground.worker.hooks import functions
from playground.worker.hooks.patches import around


def patch(module: Any) -> None:
    @around(module.Tool, "__init__")
    def _(init: Any, tool: Any, *args: Any, **fields: Any) -> None:
        init(tool, *args, **fields)
        functions.always_catch(tool.name, tool.func, "laddr")
