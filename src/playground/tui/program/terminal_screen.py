"""The program's own screen. Every key but one goes to the program."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from typing import Any

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.app import ComposeResult
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Static

from playground.program.program import Program
from playground.tui.widgets.closes_once import ClosesOnce
from playground.tui.widgets.styled_text import content

_KEYS = {
    "enter": "\r",
    "tab": "\t",
    "backspace": "\x7f",
    "escape": "\x1b",
    "shift+tab": "\x1b[Z",
    "alt+enter": "\x1b\r",
}
_KEYS |= {
    name: f"\x1b[{code}" for name, code in zip(("up", "down", "right", "left", "home", "end"), "ABCDHF", strict=True)
}
_KEYS |= {"insert": "\x1b[2~", "delete": "\x1b[3~", "pageup": "\x1b[5~", "pagedown": "\x1b[6~"}
_BRACKETED_PASTE = 2004 << 5
"""As pyte numbers a private mode."""


def bytes_of(event: events.Key) -> str:
    if held := re.fullmatch(r"(ctrl|alt)\+([a-z])", event.key):
        return chr(ord(held[2]) - 96) if held[1] == "ctrl" else f"\x1b{held[2]}"
    return _KEYS.get(event.key) or event.character or ""


class _Display(Widget):
    def __init__(self) -> None:
        super().__init__()
        self.emulated: Any = None

    def render_line(self, y: int) -> Strip:
        if (screen := self.emulated) is None or y >= screen.lines:
            return Strip.blank(self.size.width)
        cells = [screen.buffer[y][x] for x in range(screen.columns)]
        if y == screen.cursor.y and not screen.cursor.hidden and screen.cursor.x < len(cells):
            cells[screen.cursor.x] = cells[screen.cursor.x]._replace(reverse=True)
        runs = itertools.groupby(cells, key=lambda cell: cell._replace(data=""))
        return Strip(
            [Segment("".join(cell.data for cell in run), self.rich_style + _style(look)) for look, run in runs]
        )


def _style(cell: Any) -> Style:
    def colour(name: str) -> str | None:
        if re.fullmatch("[0-9a-f]{6}", name):
            return f"#{name}"
        known = re.fullmatch("(bright)?(black|red|green|brown|blue|magenta|cyan|white)", name)
        return known and ("bright_" if known[1] else "") + known[2].replace("brown", "yellow")

    return Style(
        color=colour(cell.fg),
        bgcolor=colour(cell.bg),
        bold=cell.bold,
        italic=cell.italics,
        underline=cell.underscore,
        reverse=cell.reverse,
    )


class TerminalScreen(ModalScreen[None], ClosesOnce[None]):
    """It closes by itself when the user is needed in the app, or the program ends."""

    DEFAULT_CSS = """
    TerminalScreen { background: $background; }
    TerminalScreen _Display { height: 1fr; }
    TerminalScreen Static { height: 1; padding: 0 1; background: $panel; }
    """

    def __init__(self, program: Program, keys: list[str], shown_key: str, is_needed: Callable[[], bool]) -> None:
        super().__init__()
        self._program, self._keys, self._shown_key, self._is_needed = program, keys, shown_key, is_needed
        self._display, self._drawn_at = _Display(), -1.0

    def compose(self) -> ComposeResult:
        yield self._display
        yield Static(content(f"{self._shown_key} back to the app · a call that waits brings you back"))

    def on_mount(self) -> None:
        self._program.keyboard.has_screen = True
        self.set_interval(0.03, self._follow)

    def on_unmount(self) -> None:
        self._program.keyboard.has_screen = False

    def _follow(self) -> None:
        terminal, printed_at = self._program.launch.terminal, self._program.console.printed_at
        if self._is_needed() or self._program.exited.done() or terminal is None:
            self.dismiss()
        elif self._display.size.area and (printed_at, tuple(self._display.size)) != (self._drawn_at, terminal.size):
            terminal.resize(*self._display.size)
            self._display.emulated, self._drawn_at = terminal.screen(), printed_at
            self._display.refresh()

    def on_key(self, event: events.Key) -> None:
        event.stop()
        event.prevent_default()
        if event.key in self._keys:
            self.dismiss()
        elif keys := bytes_of(event):
            self._program.keyboard.press(keys)

    def on_paste(self, event: events.Paste) -> None:
        is_bracketed = self._display.emulated and _BRACKETED_PASTE in self._display.emulated.mode
        self._program.keyboard.press(f"\x1b[200~{event.text}\x1b[201~" if is_bracketed else event.text)
