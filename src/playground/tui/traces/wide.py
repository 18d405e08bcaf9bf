"""The waterfall at the width of the terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual.app import ComposeResult

from playground.tui.dialogs import Dialog
from playground.tui.traces.trace import TraceView

if TYPE_CHECKING:
    from playground.tui.app import PlaygroundApp

_FRAME = 0.2


class WideTrace(Dialog[None]):
    DEFAULT_CSS = """
    WideTrace.-large > #box { width: 100%; max-width: 100%; height: 100%; max-height: 100%; padding: 0 1; }
    WideTrace TraceView { height: 1fr; }
    """

    app: PlaygroundApp

    def __init__(self, like: TraceView) -> None:
        super().__init__("Trace", large=True)
        self.trace = TraceView()
        self.trace.whole, self.trace.fold = like.whole, like.fold

    def body(self) -> ComposeResult:
        yield self.trace

    def on_mount(self) -> None:
        self.trace.show(self.app.engine.session.timeline, self.app.main.selected)
        self.set_interval(_FRAME, self.trace.update)

    def on_trace_view_chosen(self, event: TraceView.Chosen) -> None:
        self.app.main.on_trace_view_chosen(event)
