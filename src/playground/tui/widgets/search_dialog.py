"""A dialog with a search box over a list. The keyboard stays in the box."""

from __future__ import annotations

from typing import Generic, TypeVar, cast

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from playground.tui.widgets.dialogs import Dialog
from playground.tui.widgets.rows import Rows

T = TypeVar("T")
Row = TypeVar("Row")

_MOVES = {"up": "move(-1)", "down": "move(1)", "pageup": "page(-1)", "pagedown": "page(1)"}


class SearchDialog(Dialog[T], Generic[T, Row]):
    """It closes with the chosen row. Subclasses supply `fits`, and perhaps `tally`."""

    DEFAULT_CSS = """
    SearchDialog Input { margin-bottom: 1; }
    SearchDialog Rows { height: 1fr; }
    """
    BINDINGS = [Binding(key, f"list('{action}')", show=False, priority=True) for key, action in _MOVES.items()]

    def __init__(self, title: str, placeholder: str, rows: Rows[Row], everything: list[Row]) -> None:
        super().__init__(title, large=True)
        self.list, self.everything = rows, everything
        rows.can_focus = False
        self.search = Input(placeholder=placeholder, compact=True)
        self.search.cursor_blink = False

    def fits(self, each: Row) -> bool:
        raise NotImplementedError

    def action_choose(self) -> None:
        if chosen := self.list.chosen:
            self.dismiss(cast(T, chosen))

    def tally(self) -> str:
        """For the bottom border."""
        return ""

    def has_every_word(self, *texts: str) -> bool:
        text = " ".join(texts).casefold()
        return all(word in text for word in self.search.value.casefold().split())

    def body(self) -> ComposeResult:
        yield self.search
        yield self.list

    def show_matches(self) -> None:
        """Background work may still ask for this while the dialog closes."""
        for box in self.query("#box"):
            self.list.show(list(filter(self.fits, self.everything)), follow_item=False)
            box.border_subtitle = self.tally()

    def on_mount(self) -> None:
        self.show_matches()

    def on_input_changed(self) -> None:
        self.show_matches()
        self.list.go_to(0)

    def on_input_submitted(self) -> None:
        self.action_choose()

    def on_rows_opened(self) -> None:
        self.action_choose()

    async def action_list(self, action: str) -> None:
        await self.list.run_action(action)
