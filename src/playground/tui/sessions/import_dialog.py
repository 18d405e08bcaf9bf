"""Choosing among the conversations of a trace file."""

from __future__ import annotations

import asyncio
from pathlib import Path

from rich.text import Text
from textual.binding import Binding
from textual.content import Content
from textual.strip import Strip

from playground.errors import UsageError
from playground.files.typed_paths import typed_path
from playground.importers import locating
from playground.importers.tool_masks import ToolMasks
from playground.importers.trace_file import ImportedSession, TraceFile
from playground.sessions import store
from playground.text import count, one_line
from playground.tui.theme import BOLD, Palette
from playground.tui.widgets.dialogs import LineDialog
from playground.tui.widgets.rows import Rows
from playground.tui.widgets.search_dialog import SearchDialog
from playground.tui.widgets.styled_text import plain, row
from playground.tui.workbench import Workbench


def _row(conversation: ImportedSession, width: int, colours: Palette) -> Strip:
    title, time, calls, tools, failures = conversation.cells()
    left = Text.assemble(
        plain(f"{title}  ", BOLD), plain(failures and f"{failures}  ", colours.error), plain(tools, colours.muted)
    )
    return row(left, plain(f"{calls} · {time}", colours.muted), width, colours)


class ImportDialog(SearchDialog[list[ImportedSession], ImportedSession]):
    """Gives the conversations to save. The first is opened."""

    hints = {"enter": "open", "import.failed": "only failed", "import.all": "import all"}
    BINDINGS = [
        Binding("ctrl+f", "failed", "Only where a call failed", priority=True, id="import.failed"),
        Binding("ctrl+s", "all", "Import all that are listed", priority=True, id="import.all"),
    ]

    def __init__(self, name: str, conversations: list[ImportedSession]) -> None:
        super().__init__(f"Import from {one_line(name, 50)}", "Search tools and titles", Rows(_row), conversations)
        self._only_failed = False

    def fits(self, each: ImportedSession) -> bool:
        tools = each.failed if self._only_failed else each.tools
        return bool(tools or not self._only_failed) and self.has_every_word(each.timeline.title, *tools)

    def tally(self) -> str:
        return (
            f"{self.list.count:,} of {count(len(self.everything), 'conversation')}"
            + ", with a failure" * self._only_failed
        )

    def action_failed(self) -> None:
        self._only_failed = not self._only_failed
        self.on_input_changed()

    def action_choose(self) -> None:
        if chosen := self.list.chosen:
            self.dismiss([chosen])

    def action_all(self) -> None:
        if self.list.items:
            self.dismiss(list(self.list.items))


async def choose_file(ui: Workbench, named: str = "") -> Path | None:
    """Ask for a file unless one is named, and give the session to open. A trace is imported first."""
    folder = Path(ui.settings.sessions)

    def locate(text: str) -> Path:
        return store.locate(typed_path(text), folder)

    explanation = "The path of a trace, a session file or an export. Nothing in it is run."
    path = locate(named) if named else await ui.ask(LineDialog("Open a file", locate, explanation))
    if path is None or locating.is_session(path):
        return path
    trace, found = await _read(ui, path)
    if trace.problems:
        more = [f"`playground import --list` names the other {len(trace.problems) - 5}."] * (len(trace.problems) > 5)
        ui.notify("\n".join(trace.problems[:5] + more), title="Skipped", severity="warning")
    if not (chosen := found if len(found) == 1 else await ui.ask(ImportDialog(path.name, found))):
        return None
    if refusal := next(filter(None, (each.refusal_in(folder) for each in chosen)), ""):
        raise UsageError(refusal)
    paths = await asyncio.to_thread(lambda: [each.save(folder)[0] for each in chosen])
    if len(paths) > 1:
        ui.notify(f"Imported {count(len(paths), 'conversation')}.")
    return paths[0]


async def _read(ui: Workbench, path: Path) -> tuple[TraceFile, list[ImportedSession]]:
    state = "Reading"

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal state
        filled = 10 * done // max(total, 1)
        state = f"{stage} {'━' * filled}{'─' * (10 - filled)}"

    def read() -> tuple[TraceFile, list[ImportedSession]]:
        trace = TraceFile(path, ui.settings, progress, ToolMasks(ui.settings, ui.catalog))
        return trace, list(trace)

    reading = asyncio.ensure_future(asyncio.to_thread(read))
    try:
        while (await asyncio.wait([reading], timeout=0.2))[1]:
            ui.set_badge("import", Content(state))
    finally:
        ui.set_badge("import", None)
    return reading.result()
