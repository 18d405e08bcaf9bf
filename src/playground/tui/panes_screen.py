"""What the opening screen and the main one share: three panes side by side, or one at a time if they do not fit."""

from __future__ import annotations

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widget import Widget


class PanesScreen(Screen[None]):
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (108, "-wide")]

    def lay_out(self, header: Widget, panes: list[Widget], keys: Widget) -> ComposeResult:
        # Ahead of the first resize, which would have every widget styled and laid out again.
        self.add_class(*self._get_breakpoint_classes(self.app.size.width, self.HORIZONTAL_BREAKPOINTS or []))
        yield header
        yield Horizontal(*panes, id="panes")
        yield keys

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles &= self.stack_updates > 0  # at first, every widget has only just been styled
