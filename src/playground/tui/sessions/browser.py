"""The list of saved sessions."""

from __future__ import annotations

import asyncio
import itertools
from pathlib import Path

from rich.text import Text
from textual.binding import Binding
from textual.strip import Strip

from playground.errors import UsageError
from playground.sessions import events as ev
from playground.sessions import listing, store
from playground.sessions.writer import retitle
from playground.text import count, one_line
from playground.tui.theme import BOLD, Palette, palette
from playground.tui.widgets.dialogs import Confirm, LineDialog
from playground.tui.widgets.rows import Rows
from playground.tui.widgets.search_dialog import SearchDialog
from playground.tui.widgets.styled_text import plain, row, wrapped
from playground.tui.workbench import Workbench

_DETAIL_LINES = 4


class SessionList(Rows[listing.Summary]):
    def __init__(self, current: Path) -> None:
        super().__init__(self._row)
        self._current = current.name

    def redraw(self) -> None:
        self.cursor = max(min(self.cursor, self.count - 1), 0)
        self.below = []
        if (chosen := self.chosen) and self.width:
            colours = palette(self.app)
            facts = [chosen.id, chosen.facts, *([str(chosen.totals)] if chosen.models else [])]
            about = plain(chosen.error, colours.error) if chosen.error else plain(" · ".join(facts), colours.muted)
            about.append(plain("".join(f"\n{problem}" for problem in chosen.problems), colours.warning))
            lines = wrapped(Text.assemble(("─" * self.width + "\n", colours.faint), about), self.width, colours)
            self.below = (lines + [Strip([])] * _DETAIL_LINES)[:_DETAIL_LINES]
        super().redraw()

    def _row(self, each: listing.Summary, width: int, colours: Palette) -> Strip:
        if each.error:
            return row(plain(f"{'✗ does not open':<18}{one_line(each.id)}", colours.error), None, self.width, colours)
        left = Text.assemble((f"{each.when:<18}", colours.muted), plain(one_line(each.title), BOLD))
        if each.path.name == self._current:
            left = Text.assemble(left[:18], ("open now ", colours.accent), left[18:])
        facts = one_line(each.facts, 60) if self.width >= 100 else count(each.calls, "call")
        return row(left, plain(facts, colours.muted), self.width, colours)


class Browser(SearchDialog[Path, listing.Summary]):
    """Gives the file to open."""

    hints = {"enter": "open", "browser.title": "title", "browser.delete": "delete", "browser.file": "open a file"}
    BINDINGS = [
        Binding("ctrl+t", "title", "Give the session a title", priority=True, id="browser.title"),
        Binding("ctrl+d", "delete", "Delete the session, after asking", priority=True, id="browser.delete"),
        Binding("ctrl+o", "file", "Open a file, such as a trace or an export", priority=True, id="browser.file"),
    ]

    def __init__(self, ui: Workbench) -> None:
        folder, current = Path(ui.settings.sessions), ui.session.path
        title = f"Saved in {one_line(str(folder), 50)}/"
        super().__init__(title, "Search titles, prompts, replies and calls", SessionList(current), [])
        self._ui, self._folder, self._current = ui, folder, current
        self._reading = True

    def on_mount(self) -> None:
        self.call_after_refresh(self.run_worker, self._read)  # a thread would slow the first paint

    async def _read(self) -> None:
        """The latest are listed while the rest are read."""
        summaries = listing.summaries(self._folder)
        for size in itertools.chain([1, 5], itertools.repeat(50)):
            self.show_matches()
            if not (batch := await asyncio.to_thread(list, itertools.islice(summaries, size))):
                break
            self.everything += batch
        self._reading = False
        self.show_matches()

    def fits(self, each: listing.Summary) -> bool:
        return each.matches(self.search.value)

    def tally(self) -> str:
        part = f"{self.list.count:,} of " if self.search.value else ""
        return f"{part}{count(len(self.everything), 'session')}{', reading more…' if self._reading else ''}"

    def action_choose(self) -> None:
        if (chosen := self.list.chosen) and chosen.error:
            self.notify(chosen.error, severity="warning")
        elif chosen:
            self.dismiss(chosen.path)

    def action_file(self) -> None:
        async def ask() -> None:
            from playground.tui.sessions.import_dialog import choose_file

            if (path := await choose_file(self._ui)) and self.is_attached:
                self.dismiss(path)

        self._ui.start(ask())

    def action_title(self) -> None:
        if (chosen := self.list.chosen) and not chosen.error:
            self._ui.start(self._give_title(chosen))

    async def _give_title(self, chosen: listing.Summary) -> None:
        if not (title := await self._ui.ask(title_dialog(chosen.title))):
            return
        if chosen.path == self._current:
            self._ui.session.append(ev.Titled(title=title))
        else:
            await asyncio.to_thread(retitle, chosen.path, title)
        chosen.title = title
        self.show_matches()

    def action_delete(self) -> None:
        if self.list.chosen:
            self._ui.start(self._delete(self.list.chosen))

    async def _delete(self, chosen: listing.Summary) -> None:
        if chosen.path == self._current:
            raise UsageError("This session is open. Start a new one, or open another, to delete it.")
        question = f"{one_line(chosen.title or chosen.id)}\n{chosen.path}\n\nIt cannot be brought back."
        if await self._ui.ask(Confirm("Delete this session?", question, "delete", "keep")):
            store.delete(chosen.path)
            self.everything = [each for each in self.everything if each is not chosen]
            self.show_matches()


def title_dialog(title: str) -> LineDialog[str]:
    return LineDialog("Title of the session", lambda text: " ".join(text.split()), text=title, verb="save")
