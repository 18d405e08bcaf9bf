"""Everything that the user can ask of the app. Each module here registers its own with `@command`.

They load at start-up, so they import their screens only when they run.
"""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from textual.widgets import TextArea

from playground.tui.commands.registry import COMMANDS, STARTUPS, key_name
from playground.usage import UsageError, suggestion

if TYPE_CHECKING:
    from playground.tui.app import PlaygroundApp

__all__ = ["COMMANDS", "STARTUPS", "check_keys", "hints", "key_name"]

for _module in sorted(Path(__file__).parent.glob("[!_]*.py")):
    importlib.import_module(f"{__name__}.{_module.stem}")


def hints(app: PlaygroundApp) -> list[tuple[str, str, str]]:
    """The keys that work right now, for the line below the panes."""
    main = app.main
    own_keys = isinstance(main.focused, TextArea) or main.approvals.has_focus_within
    own_keys = own_keys or bool(main.debugger and main.debugger.has_focus_within)
    usable = [
        each for each in COMMANDS.values() if each.hint and not (own_keys and each.needs_pane) and each.applies(app)
    ]
    return [
        (each.shown_key(app), each.hint, f"screen.run('{each.id}')")
        for each in sorted(usable, key=lambda each: each.rank)
    ]


def check_keys(keys: dict[str, str]) -> None:
    if not set(keys) <= set(COMMANDS):
        from playground.tui.help import bindings_by_place

        known = [*COMMANDS, *(str(each.id) for group in bindings_by_place().values() for each in group)]
        for name in keys:
            if name not in known:
                raise UsageError(f"keys: there is no command called {name!r}.{suggestion(name, known)}")
