"""A table of any length with a cursor. Only the rows in sight are drawn."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip

from playground.tui.lines import Lines
from playground.tui.theme import Palette, palette

T = TypeVar("T")


class Rows(Lines, Generic[T], can_focus=True):
    BINDINGS = [
        Binding("up,k", "move(-1)", "Previous row"),
        Binding("down,j", "move(1)", "Next row"),
        Binding("pageup", "page(-1)", "Previous page"),
        Binding("pagedown", "page(1)", "Next page"),
        Binding("home", "page(-1000000)", "First row"),
        Binding("end", "page(1000000)", "Last row"),
        Binding("enter", "open", "Open"),
    ]

    class Moved(Message):
        pass

    class Opened(Message):
        pass

    def __init__(self, draw: Callable[[T, int, Palette], Strip]) -> None:
        super().__init__()
        self._draw = draw
        self._items: Sequence[T] = ()
        self._cursor = 0

    @property
    def current(self) -> T | None:
        return self._items[self._cursor] if self._items else None

    def show(self, items: Sequence[T], follow_item: bool = True) -> None:
        """The cursor follows its item if that is still there, and otherwise stays in its place."""
        current, self._items = self.current if follow_item else None, items
        kept = next((number for number, each in enumerate(items) if each == current), self._cursor)
        self._cursor = max(min(kept, len(items) - 1), 0)
        self.redraw()

    def redraw(self) -> None:
        self.virtual_size = Size(self.width, len(self._items))
        self.refresh()

    def line(self, number: int) -> Strip:
        if number >= len(self._items):
            return Strip([])
        colours = palette(self.app)
        strip = self._draw(self._items[number], self.width, colours)
        return strip.extend_cell_length(self.width).apply_style(colours.selected) if number == self._cursor else strip

    def action_move(self, step: int) -> None:
        self._cursor = max(min(self._cursor + step, len(self._items) - 1), 0)
        self.scroll_to_region(Region(0, self._cursor, 1, 1), animate=False, immediate=True)
        self.refresh()
        self.post_message(self.Moved())

    def action_page(self, pages: int) -> None:
        self.action_move(pages * self.size.height)

    def action_open(self) -> None:
        if self._items:
            self.post_message(self.Opened())

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and (number := offset.y + self.scroll_offset.y) < len(self._items):
            self.action_move(number - self._cursor)
            if event.chain == 2:
                self.action_open()
