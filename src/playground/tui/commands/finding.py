"""Finding a cell in a long notebook."""

from __future__ import annotations

from playground.errors import UsageError
from playground.sessions.entries import Entry
from playground.tui.commands.registry import command
from playground.tui.workbench import Workbench


def _go_to(ui: Workbench, entry: Entry) -> None:
    ui.go_to("notebook")
    ui.choose(entry)


@command("notebook.find", "Find cells by their text, tool, status or duration", "ctrl+f", slash="find")
async def find(ui: Workbench) -> None:
    from playground.tui.notebook.find_dialog import FindDialog

    if entry := await ui.ask(FindDialog(list(ui.timeline.shown))):
        _go_to(ui, entry)


@command("notebook.next_failure", "Go to the next failure", "exclamation_mark")
async def next_failure(ui: Workbench) -> None:
    from playground.analysis.search import has_failed

    entries = ui.timeline.shown
    start = entries.index(ui.selected) + 1 if isinstance(ui.selected, Entry) and ui.selected in entries else 0
    if (entry := next(filter(has_failed, entries[start:] + entries[:start]), None)) is None:
        raise UsageError("Nothing has failed on this branch.")
    _go_to(ui, entry)
