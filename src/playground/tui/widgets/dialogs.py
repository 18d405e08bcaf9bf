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
    """A titled box over the app. Esc closes it with None. Subclasses supply `body`."""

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

    hints: dict[str, str] = {}
    """Labels for the last line, by a binding's id, or by its key if it has none."""

    def __init__(self, title: str, large: bool = False) -> None:
        super().__init__(classes="-large" if large else None)
        self._title = title
        self._hints = Static(id="hints")
        self._hints.auto_links = False

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = content(self._title)
            yield from self.body()
            yield self._hints

    def on_screen_resume(self) -> None:
        self._show_hints()

    def refresh_bindings(self) -> None:
        super().refresh_bindings()
        self.call_next(self._show_hints)

    def _show_hints(self) -> None:
        """Only keys that work now are shown, and a click on one presses it."""
        active, wanted = self.active_bindings, self.hints | {"dialog.close": "close"}
        keys = {name: key for key, each in reversed(active.items()) for name in (key, each.binding.id)}
        hints = [(keys[name], wanted[name], f"app.simulate_key({keys[name]!r})") for name in wanted if name in keys]
        if (text := Content("  ").join(key_hints(hints))) != self._hints.content:
            self._hints.update(text)

    def action_cancel(self) -> None:
        self.dismiss(None)


class TextDialog(Dialog[T]):
    """Asks for text. `convert` may raise `UsageError`, which is shown while the text stays."""

    hints = {"text.newline": "new line"}

    def __init__(
        self, title: str, convert: Callable[[str], T], explanation: str = "", text: str = "", verb: str = "accept"
    ) -> None:
        super().__init__(title)
        self._convert, self._explanation, self._text = convert, explanation, text
        self.hints = {"text.submit": verb} | self.hints

    def body(self) -> ComposeResult:
        if self._explanation:
            yield Static(content(self._explanation), classes="explanation")
        yield TextBox()
        yield ErrorLine()

    def on_mount(self) -> None:
        self.query_one(TextBox).set_text(self._text)

    def on_text_box_submitted(self) -> None:
        try:
            self.dismiss(self._convert(self.query_one(TextBox).text))
        except UsageError as error:
            self.query_one(ErrorLine).say(str(error))


class LineDialog(TextDialog[T]):
    """Asks for a name, a path or an address, so it offers no new line."""

    hints = {}


class ChoiceDialog(Dialog[str]):
    """`choices` maps each possible result to its label and a remark."""

    hints = {"enter": "choose"}

    def __init__(self, title: str, choices: dict[str, tuple[str, str]], current: str | None = None) -> None:
        super().__init__(title)
        self._choices, self._current = choices, current

    def body(self) -> ComposeResult:
        width = max(len(label) for label, _ in self._choices.values()) + 2
        yield OptionList(
            *(content(label.ljust(width), "bold") + content(remark) for label, remark in self._choices.values())
        )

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
        self._question, self.hints = question, {"y": verb, "n": refusal}

    def body(self) -> ComposeResult:
        yield Static(content(self._question))

    def action_yes(self) -> None:
        self.dismiss(True)


class PageDialog(Dialog[None]):
    def __init__(self, title: str, drawing: Drawing) -> None:
        super().__init__(title, large=True)
        self._drawing = drawing

    def body(self) -> ComposeResult:
        yield DrawingView(self._drawing)
