"""The prompt: several lines, a history, and completion."""

from __future__ import annotations

from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.message import Message
from textual.strip import Strip

from playground.ipc.definition import ToolSpec
from playground.tui.notebook.completion import Completion, completions, last_word
from playground.tui.theme import BOLD, Palette
from playground.tui.widgets.lines import DrawingView
from playground.tui.widgets.styled_text import plain, row
from playground.tui.widgets.text_box import TextBox

_SHOWN = 6


class Suggestions(DrawingView, can_focus=False):
    DEFAULT_CSS = "Suggestions { height: 0; background: $surface; }"

    @dataclass
    class Picked(Message):
        index: int

    def offer(self, options: list[Completion], chosen: int) -> None:
        def draw(width: int, colours: Palette) -> list[Strip]:
            column = max((len(each.text) for each in options), default=0) + 2
            texts = (
                Text.assemble(" ", plain(each.text.ljust(column), BOLD), plain(each.remark, colours.muted))
                for each in options
            )
            strips = [row(text, None, width, colours).extend_cell_length(width) for text in texts]
            return [
                strip.apply_style(colours.selected + colours.primary) if n == chosen else strip
                for n, strip in enumerate(strips)
            ]

        self.styles.height = min(len(options), _SHOWN)
        self.show(draw, keep_place=True)
        self.scroll_to(y=max(chosen - _SHOWN + 1, 0), animate=False)

    def on_click(self, event: events.Click) -> None:
        self.post_message(self.Picked(event.y + self.scroll_offset.y))


class PromptBox(Vertical):
    DEFAULT_CSS = """
    PromptBox { height: auto; border-top: solid $panel; }
    PromptBox:focus-within { border-top: solid $primary 50%; }
    PromptBox TextBox, PromptBox TextBox:focus { background: transparent; margin: 0 1; }
    """
    BINDINGS = [
        Binding("up", "step(-1)", "Earlier prompt or suggestion", priority=True, id="prompt.previous"),
        Binding("down", "step(1)", "Later prompt or suggestion", priority=True, id="prompt.next"),
        Binding("tab", "complete", "Take the suggestion", priority=True, id="prompt.complete"),
    ]

    @dataclass
    class Entered(Message):
        text: str

    def __init__(self) -> None:
        super().__init__()
        self.box = TextBox(placeholder="Ask the model, or /call a tool")
        self.tools: dict[str, ToolSpec] = {}
        self.takes_commands = True
        self.history: list[str] = []
        self._suggestions = Suggestions()
        self._options: list[Completion] = []
        self._chosen = 0
        self._back = 0
        self._draft = ""

    def compose(self) -> ComposeResult:
        yield self._suggestions
        yield self.box

    def on_text_box_submitted(self) -> None:
        if self.box.text.strip():
            self.post_message(self.Entered(self.box.text.strip()))

    def accept(self, is_password: bool = False) -> None:
        """Clear the box, once what was entered has been taken."""
        if not is_password and self.history[-1:] != [self.box.text.strip()]:
            self.history.append(self.box.text.strip())
        self._back = 0
        self.box.set_text("")

    def on_text_area_changed(self) -> None:
        is_typing = self.takes_commands and self.box.cursor_at_end_of_text and not self._recalled
        options = completions(self.box.text, self.tools) if is_typing else []
        if options or self._options:
            self._options, self._chosen = options, 0
            self._suggestions.offer(options, 0)

    @property
    def _recalled(self) -> bool:
        return bool(self._back) and self.box.text == self.history[-self._back]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "step" and not self._options:
            if self._recalled:
                return True
            navigator, cursor = self.box.navigator, self.box.cursor_location
            return (navigator.is_first_wrapped_line if parameters == (-1,) else navigator.is_last_wrapped_line)(cursor)
        return bool(self._options)

    def action_step(self, step: int) -> None:
        if self._options:
            self._chosen = (self._chosen + step) % len(self._options)
            self._suggestions.offer(self._options, self._chosen)
        elif 0 <= self._back - step <= len(self.history):
            self._draft = self._draft if self._back else self.box.text
            self._back -= step
            self.box.set_text(self.history[-self._back] if self._back else self._draft)

    def action_complete(self) -> None:
        text = self.box.text
        self.box.set_text(text.removesuffix(last_word(text)) + self._options[self._chosen].text)

    def on_suggestions_picked(self, event: Suggestions.Picked) -> None:
        if event.index < len(self._options):  # a key may have changed them since they were drawn
            self._chosen = event.index
            self.action_complete()
        self.box.focus()
