"""Everything that the user can ask of the app. Each module here registers its own with `@command`.

They load at start-up, so they import their screens only when they run.
"""

from __future__ import annotations

import importlib
from pathlib import Path

from playground.tui.commands.footer import hints
from playground.tui.commands.registry import COMMANDS, STARTUPS, Command

__all__ = ["COMMANDS", "STARTUPS", "by_task", "hints"]

_TASKS = {
    "Fix a call": ["reruns", "cells", "results", "program"],
    "Keep the result": ["saving_tests", "sessions"],
    "Steer the model": ["branching", "chat", "models", "agents"],
    "Work on the tools": ["tools", "approval", "checks", "mcp_resources"],
    "Look around": ["finding", "viewing", "general"],
}
"""The modules here, in the order of the palette and the help."""

for _module in sorted(Path(__file__).parent.glob("[!_]*.py")):
    importlib.import_module(f"{__name__}.{_module.stem}")


def by_task() -> dict[str, list[Command]]:
    return {
        task: [each for name in modules for each in COMMANDS.values() if each.run.__module__ == f"{__name__}.{name}"]
        for task, modules in _TASKS.items()
    }
