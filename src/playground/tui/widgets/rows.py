"""A list of items with a cursor, each drawn by a function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from textual.binding import Binding
from textual.message import Message
from textual.strip import Strip

from playground.tui.theme import Palette
from playground.tui.widgets.cursor import CursorLines

T = TypeVar("T")


class Rows(CursorLines, Generic[T]):
    BINDINGS = [Binding("enter", "open", "Open")]

    class Moved(Message):
        pass

    class Opened(Message):
        pass

    def __init__(self, draw: Callable[[T, int, Palette], Strip]) -> None:
        super().__init__()
        self._draw = draw
        self.items: Sequence[T] = ()

    @property
    def count(self) -> int:
        return len(self.items)

    @property
    def chosen(self) -> T | None:
        return self.items[self.cursor] if self.cursor < self.count else None

    def show(self, items: Sequence[T], follow_item: bool = True) -> None:
        """The cursor follows its item if that is still there, and otherwise stays in its place."""
        chosen, self.items = self.chosen, items
        if follow_item and chosen in items:
            self.cursor = items.index(chosen)
        self.redraw()

    def draw(self, index: int, colours: Palette) -> Strip:
        return self._draw(self.items[index], self.width, colours)

    def moved(self) -> None:
        self.post_message(self.Moved())

    def clicked(self, twice: bool) -> None:
        if twice:
            self.action_open()

    def action_open(self) -> None:
        if self.items:
            self.post_message(self.Opened())
