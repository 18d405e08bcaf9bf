"""The screen of statistics for each tool."""

from __future__ import annotations

import asyncio
from pathlib import Path

from rich.cells import cell_len
from rich.segment import Segment
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.strip import Strip

from playground.analysis import tool_statistics
from playground.models.client import ModelFailed
from playground.sessions import listing
from playground.tui.theme import BOLD, Palette
from playground.tui.widgets.dialogs import Dialog
from playground.tui.widgets.lines import DrawingView
from playground.tui.widgets.styled_text import plain, wrapped
from playground.tui.workbench import Workbench

_HEADINGS = [*tool_statistics.HEADINGS, *tool_statistics.TOKEN_HEADINGS]
_GROUPS = ([1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11])  # counts, durations and tokens: each stays in one table
_ERRORS_SHOWN = 5


class StatisticsDialog(Dialog[None]):
    DEFAULT_CSS = """
    StatisticsDialog.-large > #box { width: 140; max-width: 100%; padding: 1 1 0 1; }
    """
    hints = {"figures.scope": "this session/all saved"}
    BINDINGS = [Binding("s", "scope", "This session or all saved ones", id="figures.scope")]

    def __init__(self, ui: Workbench) -> None:
        super().__init__("Statistics", large=True)
        self._ui = ui
        self._all = False
        self._document = DrawingView()

    def body(self) -> ComposeResult:
        yield self._document

    def on_mount(self) -> None:
        self.call_after_refresh(self.run_worker, self._work, exclusive=True)  # a thread would slow the first paint

    def action_scope(self) -> None:
        self._all = not self._all
        self.on_mount()

    async def _work(self) -> None:
        ui, errors = self._ui, list[str]()
        self.query_one("#box").border_title = f"Statistics: {'all saved sessions' if self._all else 'this session'}"
        self._show([], "Reading…", errors)
        saved = listing.timelines(Path(ui.settings.sessions), errors)
        tools = await asyncio.to_thread(tool_statistics.collect, saved if self._all else [ui.timeline])
        if not tools:
            self._show([], "No tool has been offered or called yet.", errors)
            return
        self._show(await asyncio.to_thread(_cells, tools), "Counting tokens…", errors)
        try:
            await tool_statistics.add_tokens(tools, ui.models.count_tokens)
        except ModelFailed as error:
            errors.insert(0, f"Tokens could not be counted. {error}")
        self._show(await asyncio.to_thread(_cells, tools), tool_statistics.TOKEN_NOTE, errors)

    def _show(self, rows: list[list[str]], note: str, errors: list[str]) -> None:
        def draw(width: int, colours: Palette) -> list[Strip]:
            said = [Text(note, colours.muted), *(plain(error, colours.warning) for error in errors[:_ERRORS_SHOWN])]
            return _tables(rows, width, colours) + wrapped(Text("\n").join(said), width, colours)

        self._document.show(draw, keep_place=True)


def _cells(tools: list[tool_statistics.Figures]) -> list[list[str]]:
    return [each.cells() for each in tools]


def _tables(rows: list[list[str]], width: int, colours: Palette) -> list[Strip]:
    """One table, or where that is too wide, several beneath each other."""
    widths = [max(map(cell_len, column)) for column in zip(_HEADINGS, *rows, strict=True)]
    tables: list[list[int]] = []
    for group in _GROUPS if rows else ():
        if tables and sum(widths[column] + 2 for column in tables[-1] + group) - 2 <= width:
            tables[-1] += group
        else:
            tables.append([0, *group])

    def segment(cells: list[str], column: int) -> Segment:
        cell, heading = cells[column], _HEADINGS[column]
        gap = " " * (widths[column] - cell_len(cell))
        if cells is _HEADINGS:
            style = colours.secondary + BOLD
        elif cell in ("0", "0%", "-"):
            style = colours.muted
        else:
            style = {"Failed": colours.error, "Invalid": colours.warning, "Durations": colours.primary}.get(
                heading, colours.text
            )
        return Segment((cell + gap if heading in ("Tool", "Durations") else gap + cell) + "  ", style)

    strips = []
    for table in tables:
        strips += [Strip([segment(cells, column) for column in table]) for cells in (_HEADINGS, *rows)] + [Strip([])]
    return strips
