"""A text box in which Enter submits."""

from __future__ import annotations

from textual import events
from textual.binding import Binding
from textual.message import Message
from textual.widgets import TextArea

from playground.text import visible
from playground.tui.widgets.styled_text import content


class TextBox(TextArea):
    DEFAULT_CSS = """
    TextBox, TextBox:focus { height: auto; max-height: 10; border: none; padding: 0; scrollbar-size-vertical: 1; }
    """
    BINDINGS = [
        Binding("enter", "submit", "Submit", priority=True, id="text.submit"),
        Binding("ctrl+j,shift+enter,alt+enter", "newline", "New line", priority=True, id="text.newline"),
    ]

    class Submitted(Message):
        pass

    def __init__(self, text: str = "", placeholder: str = "", id: str | None = None) -> None:
        super().__init__(visible(text), placeholder=content(placeholder), highlight_cursor_line=False, id=id)
        self.cursor_blink = False

    def set_text(self, text: str) -> None:
        self.text = visible(text)
        self.move_cursor(self.document.end)

    def action_submit(self) -> None:
        self.post_message(self.Submitted())

    def action_newline(self) -> None:
        self.replace("\n", *self.selection, maintain_selection_offset=False)

    async def _on_paste(self, event: events.Paste) -> None:
        event.text = visible(event.text.replace("\r\n", "\n").replace("\r", "\n"))
