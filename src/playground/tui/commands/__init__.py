"""Everything that the user can ask of the app. Each module here registers its own with `@command`.

They load at start-up, so they import their screens only when they run.
"""

from __future__ import annotations

import importlib
from pathlib import Path

from playground.tui.commands.footer import hints
from playground.tui.commands.registry import COMMANDS, STARTUPS

__all__ = ["COMMANDS", "STARTUPS", "hints"]

for _module in sorted(Path(__file__).parent.glob("[!_]*.py")):
    importlib.import_module(f"{__name__}.{_module.stem}")
