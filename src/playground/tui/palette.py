"""The command palette and its entries: every command that can run now, and every tool."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator

from textual.command import CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from playground.tui import commands
from playground.tui.commands.tools import call_with_form
from playground.tui.main import MainScreen
from playground.tui.widgets.closes_once import ClosesOnce
from playground.tui.widgets.styled_text import content


class PaletteScreen(CommandPalette, ClosesOnce[None]):
    pass


class CommandProvider(Provider):
    def _entries(self, with_tools: bool) -> Iterator[tuple[str, str, Callable[[], None]]]:
        if not isinstance(main := self.screen, MainScreen):
            return
        ui = main.ui
        for command in commands.COMMANDS.values():
            if not command.why_not(ui) and command.id != "palette":
                slash = f"/{command.slash}" if command.slash else ""
                yield (
                    command.title,
                    f"{command.shown_key(ui)}  {slash}".strip(),
                    functools.partial(main.action_run, command.id),
                )
        for spec in ui.catalog.tools.values() if with_tools else ():
            yield f"Call {spec.name}", "", functools.partial(lambda each: ui.start(call_with_form(ui, each)), spec)

    async def discover(self) -> Hits:
        for title, key, run in self._entries(with_tools=False):
            yield DiscoveryHit(_line(title, key), run, text=title)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for title, key, run in self._entries(with_tools=True):
            if score := matcher.match(title):
                yield Hit(score, _line(title, key), run, text=title)


def _line(title: str, key: str) -> Content:
    return content(title) + content(f"  {key}", "$accent")
