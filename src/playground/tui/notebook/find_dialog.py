"""The dialog that finds cells in the notebook."""

from __future__ import annotations

import asyncio

from rich.text import Text
from textual.strip import Strip

from playground.analysis.search import SearchQuery, has_failed, text_in
from playground.sessions.entries import Call, Entry, Prompt, Step
from playground.text import call_line, count, one_line, time_taken
from playground.tui.theme import STATUS_SIGNS, Palette
from playground.tui.widgets.rows import Rows
from playground.tui.widgets.search_dialog import SearchDialog
from playground.tui.widgets.styled_text import plain, row

_BEFORE_A_MATCH = 12


class FindDialog(SearchDialog[Entry, Entry]):
    """Gives the cell to go to. With a filter on duration, the slowest come first."""

    hints = {"enter": "go to the cell"}

    def __init__(self, entries: list[Entry]) -> None:
        super().__init__("Find cells", "words  tool:NAME  status:failed  >500ms", Rows(self._row), entries)
        self._wanted = SearchQuery.read("")
        self._texts: dict[Entry, str] | None = None
        self._chose_early = False

    def _row(self, entry: Entry, width: int, colours: Palette) -> Strip:
        words = self._wanted.words
        if isinstance(entry, Call):
            sign = Text("…" if entry.live else STATUS_SIGNS[entry.status], colours.status(entry.status))
            title, timing = call_line(entry.tool, entry.arguments, width // 2), entry.timing
        else:
            sign = Text("›" if isinstance(entry, Prompt) else "✗" if has_failed(entry) else " ", colours.muted)
            title, timing = one_line(text_in(entry), width // 2), ""
            if isinstance(entry, Step):
                title, timing = title or f"request to {entry.config.model}", time_taken(entry.duration_ms)
        more = entry.error.line if isinstance(entry, Call) and entry.error else ""
        if unseen := [word for word in words if word not in title.lower()]:
            text = text_in(entry)
            start = max(text.lower().find(unseen[0]) - _BEFORE_A_MATCH, 0)
            more = "…" + text[start : start + width]
        line = Text.assemble(sign, " ", plain(title), "  ", plain(one_line(more, width), colours.muted))
        line.highlight_words(words, colours.warning, case_sensitive=False)
        return row(line, Text(timing, colours.muted), width, colours)

    def on_mount(self) -> None:
        self.run_worker(self._read())

    async def _read(self) -> None:
        self._texts = await asyncio.to_thread(lambda: {each: text_in(each).lower() for each in self.everything})
        self.show_matches()
        if self._chose_early:
            self.action_choose()

    def show_matches(self) -> None:
        self._wanted = SearchQuery.read(self.search.value)
        super().show_matches()
        if self._wanted.slower_than_ms is not None:
            self.list.items = sorted(self.list.items, key=lambda each: -getattr(each, "duration_ms", 0))

    def fits(self, each: Entry) -> bool:
        return self._texts is not None and self._wanted.fits(each, self._texts[each])

    def tally(self) -> str:
        return "reading…" if self._texts is None else f"{self.list.count:,} of {count(len(self.everything), 'cell')}"

    def action_choose(self) -> None:
        self._chose_early = self._texts is None
        super().action_choose()
