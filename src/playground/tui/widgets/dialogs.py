"""Small dialogs: ask for text, choose from a list, read a page."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import OptionList, Static

from playground.errors import UsageError
from playground.tui.widgets.bars import key_hints
from playground.tui.widgets.closes_once import ClosesOnce
from playground.tui.widgets.lines import Drawing, DrawingView
from playground.tui.widgets.styled_text import content
from playground.tui.widgets.text_box import TextBox

T = TypeVar("T")


class ErrorLine(Static):
    """Says what is wrong with what was entered. It takes no room while nothing is."""

    DEFAULT_CSS = "ErrorLine { display: none; height: auto; color: $error; }"

    def say(self, message: str) -> None:
        self.update(content(f"✗ {message}"))
        self.display = bool(message)


class Dialog(ModalScreen[T | None], ClosesOnce[T | None], Generic[T]):
    """A titled box over the app. Esc closes it with None. Subclasses supply `body` and `hints`."""

    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 65%; }
    Dialog > #box {
        width: 78; max-width: 96%; height: auto; max-height: 92%;
        padding: 1 2 0 2; background: $background;
        border: round $primary; border-title-style: bold;
    }
    Dialog.-large { background: $background; }  /* to show through, the app would be drawn again for each frame */
    Dialog.-large > #box { width: 120; height: 92%; }
    Dialog .explanation { color: $foreground 70%; margin-bottom: 1; }
    Dialog #hints { dock: bottom; height: auto; padding-top: 1; }
    Dialog TextBox, Dialog TextBox:focus { background: $surface; padding: 0 1; }
    Dialog OptionList, Dialog OptionList:focus {
        border: none; padding: 0; background: transparent; background-tint: transparent; max-height: 16;
    }
    """
    BINDINGS = [Binding("escape", "cancel", "Close", id="dialog.close")]

    def __init__(self, title: str, large: bool = False) -> None:
        super().__init__(classes="-large" if large else None)
        self._title = title

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def hints(self) -> list[tuple[str, str, str]]:
        """The keys, each with its label and its action."""
        return []

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = content(self._title)
            yield from self.body()
            hints = Static(self._hints_text(), id="hints")
            hints.auto_links = False
            yield hints

    def _hints_text(self) -> Content:
        return Content("  ").join(key_hints([*self.hints(), ("esc", "close", "screen.cancel")]))

    def update_hints(self) -> None:
        """Background work may still ask for this while the dialog closes."""
        for hints in self.query("#hints").results(Static):
            hints.update(self._hints_text())

    def action_cancel(self) -> None:
        self.dismiss(None)


class TextDialog(Dialog[T]):
    """Asks for text. `convert` may raise `UsageError`, which is shown while the text stays."""

    def __init__(
        self, title: str, convert: Callable[[str], T], explanation: str = "", text: str = "", verb: str = "accept"
    ) -> None:
        super().__init__(title)
        self._convert, self._explanation, self._text, self._verb = convert, explanation, text, verb

    def body(self) -> ComposeResult:
        if self._explanation:
            yield Static(content(self._explanation), classes="explanation")
        yield TextBox()
        yield ErrorLine()

    def hints(self) -> list[tuple[str, str, str]]:
        return [("enter", self._verb, "screen.submit"), ("^j", "new line", "focused.newline")]

    def on_mount(self) -> None:
        self.query_one(TextBox).set_text(self._text)

    def on_text_box_submitted(self) -> None:
        self.action_submit()

    def action_submit(self) -> None:
        try:
            self.dismiss(self._convert(self.query_one(TextBox).text))
        except UsageError as error:
            self.query_one(ErrorLine).say(str(error))


class LineDialog(TextDialog[T]):
    """Asks for a name, a path or an address, so it offers no new line."""

    def hints(self) -> list[tuple[str, str, str]]:
        return [("enter", self._verb, "screen.submit")]


class ChoiceDialog(Dialog[str]):
    """`choices` maps each possible result to its label and a remark."""

    def __init__(self, title: str, choices: dict[str, tuple[str, str]], current: str | None = None) -> None:
        super().__init__(title)
        self._choices, self._current = choices, current

    def body(self) -> ComposeResult:
        width = max(len(label) for label, _ in self._choices.values()) + 2
        yield OptionList(
            *(content(label.ljust(width), "bold") + content(remark) for label, remark in self._choices.values())
        )

    def hints(self) -> list[tuple[str, str, str]]:
        return [("enter", "choose", "focused.select")]

    def on_mount(self) -> None:
        keys = list(self._choices)
        self.query_one(OptionList).highlighted = keys.index(self._current) if self._current in keys else 0

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(list(self._choices)[event.option_index])


class Confirm(Dialog[bool]):
    """Only `y` says yes, so that a stray Enter does nothing."""

    BINDINGS = [Binding("y", "yes", "Yes"), Binding("n", "cancel", "No")]

    def __init__(self, title: str, question: str, verb: str, refusal: str) -> None:
        super().__init__(title)
        self._question, self._verb, self._refusal = question, verb, refusal

    def body(self) -> ComposeResult:
        yield Static(content(self._question))

    def hints(self) -> list[tuple[str, str, str]]:
        return [("y", self._verb, "screen.yes"), ("n", self._refusal, "screen.cancel")]

    def action_yes(self) -> None:
        self.dismiss(True)


class PageDialog(Dialog[None]):
    def __init__(self, title: str, drawing: Drawing) -> None:
        super().__init__(title, large=True)
        self._drawing = drawing

    def body(self) -> ComposeResult:
        yield DrawingView(self._drawing)
