"""The tool list under its filter."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical

from playground.tui.tools.tool_list import ToolList
from playground.tui.widgets.text_box import TextBox


class ToolsPane(Vertical):
    DEFAULT_CSS = "ToolsPane TextBox, ToolsPane TextBox:focus { margin: 0 1; max-height: 1; background: transparent; }"
    BINDINGS = [
        Binding("slash", "filter", "Filter the tools", id="tools.filter"),
        Binding("down", "leave_filter", priority=True),
        Binding("escape", "clear_filter", "Clear the filter", id="tools.clear"),
    ]
    BORDER_TITLE = "Tools"

    def __init__(self) -> None:
        super().__init__(classes="pane")
        self.list = ToolList()
        self._filter = TextBox(placeholder="/ filter")

    def compose(self) -> ComposeResult:
        yield self._filter
        yield self.list

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"leave_filter": self._filter.has_focus, "clear_filter": bool(self._filter.text)}.get(action, True)

    def action_filter(self) -> None:
        self._filter.focus()

    def action_leave_filter(self) -> None:
        self.list.focus()

    def action_clear_filter(self) -> None:
        self._filter.set_text("")
        self.list.focus()

    def on_text_area_changed(self) -> None:
        self.list.filter(self._filter.text)

    def on_text_box_submitted(self) -> None:
        self.list.focus()
