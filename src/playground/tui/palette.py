"""The command palette and its entries: every command that can run now, and every tool."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator

from textual.command import CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from playground.tui import commands
from playground.tui.commands.tools import call_with_form
from playground.tui.main import MainScreen
from playground.tui.widgets.closes_once import ClosesOnce
from playground.tui.widgets.styled_text import content


class PaletteScreen(CommandPalette, ClosesOnce[None]):
    DEFAULT_CSS = """
    PaletteScreen > Vertical { margin-top: 1; }
    """


class CommandProvider(Provider):
    def _entries(self, with_tools: bool) -> Iterator[tuple[str, Content, Callable[[], None]]]:
        if not isinstance(main := self.screen, MainScreen):
            return
        ui = main.ui
        for command in itertools.chain(*commands.by_task().values()):
            if not command.why_not(ui) and command.id != "palette":
                slash = f"/{command.slash}" if command.slash and main.prompt.takes_commands else ""
                line = _line(command.shown_key(ui), command.title, slash)
                yield command.title, line, functools.partial(main.action_run, command.id)
        for spec in ui.catalog.tools.values() if with_tools else ():
            title = f"Call {spec.name}"
            yield title, _line("", title), functools.partial(lambda each: ui.start(call_with_form(ui, each)), spec)

    async def discover(self) -> Hits:
        for title, line, run in self._entries(with_tools=False):
            yield DiscoveryHit(line, run, text=title)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for title, line, run in self._entries(with_tools=True):
            if score := matcher.match(title):
                yield Hit(score, line, run, text=title)


def _line(key: str, title: str, slash: str = "") -> Content:
    return content(f"{key:<3} ", "bold $accent") + content(title) + content(f"  {slash}", "$foreground 60%")
