"""A fault in the playground's own code is shown, and the app goes on.

Textual ends the app on any exception, and a widget whose handler raises takes no more messages. It has no public
hook for either, so this overrides private methods. tests/tui/test_faults.py fails if they change.
"""

from __future__ import annotations

import contextlib
import time
import traceback
from collections.abc import Iterator
from typing import Any, cast

from rich.cells import chop_cells
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual._context import active_message_pump
from textual.app import App
from textual.dom import DOMNode
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget
from textual.worker import WorkerFailed

from playground.text import one_line
from playground.tui.textual_patches import is_stale, patch_widget, release

_NOTICE_SECONDS = 10


class SurvivingApp(App[None]):
    """Subclasses supply `keep_fault` and `hang_up`."""

    def __init__(self, **options: Any) -> None:
        self.faults: dict[str, str] = {}
        """The traceback of each fault so far, by the kind of exception and the line that raised it."""
        self._noticed: dict[str, float] = {}
        super().__init__(**options)

    def keep_fault(self, summary: str, detail: str) -> None:
        """Put the fault where the user can read it later."""
        raise NotImplementedError

    async def hang_up(self) -> None:
        """End, now that the terminal is gone."""
        raise NotImplementedError

    def report(self, error: BaseException, always: bool = False) -> None:
        """A view can fail in every frame, so a fault that comes again is kept only with `always`."""
        frames = traceback.extract_tb(error.__traceback__)[-1:]
        place = " ".join([type(error).__name__, *(f"{frame.filename}:{frame.lineno}" for frame in frames)])
        summary = f"A fault in the playground itself: {one_line(repr(error), 300)}"
        if always or place not in self.faults:
            self.faults[place] = detail = "".join(traceback.format_exception(error))
            self.call_later(self.keep_fault, summary, detail)  # not while the notebook is being drawn
        # A notice that goes away redraws the view under it, which must not bring the notice back.
        if place not in self._noticed or time.monotonic() - self._noticed[place] > _NOTICE_SECONDS + 2:
            self._noticed[place] = time.monotonic()
            self.notify(f"{summary}\nThe notebook has its traceback.", severity="error", timeout=_NOTICE_SECONDS)

    def _handle_exception(self, error: Exception) -> None:
        """Textual sends here what fails in timers, workers, callbacks and layout."""
        if not self._is_mounted:  # there is no screen to show it on
            super()._handle_exception(error)
        elif not _is_leaving(active_message_pump.get(None)):
            self.report(error.error if isinstance(error, WorkerFailed) else error)

    async def _dispatch_message(self, message: Message) -> None:
        try:
            await super()._dispatch_message(message)
        except Exception as error:
            if not self._is_mounted:
                raise
            self.report(error)

    def _register_child(self, parent: DOMNode, child: Widget, before: int | None, after: int | None) -> None:
        patch_widget(child)
        _shield(child)
        super()._register_child(parent, child, before, after)

    def _start_widget(self, parent: Widget, widget: Widget) -> None:
        _shield(widget)
        super()._start_widget(parent, widget)


@contextlib.contextmanager
def contained(node: DOMNode) -> Iterator[None]:
    """A fault in the block is reported, and what follows the block still runs."""
    try:
        yield
    except Exception as error:
        cast(SurvivingApp, node.app).report(error)


def in_place_of_drawing(node: DOMNode, error: Exception, width: int) -> list[Strip]:
    """Report the fault, and give the lines to show where the drawing would have been."""
    cast(SurvivingApp, node.app).report(error)
    text = f"✗ This could not be drawn: {one_line(repr(error), 200)}"
    return [Strip([Segment(line, Style(color="red"))]) for line in chop_cells(text, max(width, 2))]


def _is_leaving(node: object) -> bool:
    """A widget that is being removed still gets its queued messages, but may have lost its children or had none.

    So does every widget once the app ends: from then on Textual mounts a screen without waiting for what is in it.
    """
    return isinstance(node, Widget) and (node._pruning or not node.app.is_running)


def _shield(widget: Widget) -> None:
    """Wrap the places where Textual calls into a widget: to handle a message, to draw it and to measure it."""
    kind = type(widget)

    async def dispatch(message: Message) -> None:
        if is_stale(widget, message):
            return
        with contained(widget):
            try:
                await kind._dispatch_message(widget, message)
            except Exception:
                if isinstance(message, events.Unmount) or not _is_leaving(widget):
                    raise
        if isinstance(message, events.Unmount):
            release(widget)

    def render_lines(crop: Region) -> list[Strip]:
        try:
            return kind.render_lines(widget, crop)
        except Exception as error:
            lines = [] if _is_leaving(widget) else in_place_of_drawing(widget, error, widget.outer_size.width)
            lines += [Strip([])] * (crop.bottom - len(lines))
            return [line.crop_extend(crop.x, crop.right, Style()) for line in lines[crop.y : crop.bottom]]

    def content_width(*sizes: Any, **named: Any) -> int:
        with contained(widget):
            return kind.get_content_width(widget, *sizes, **named)
        return 30

    def content_height(*sizes: Any, **named: Any) -> int:
        with contained(widget):
            return kind.get_content_height(widget, *sizes, **named)
        return 1

    vars(widget).update(
        _dispatch_message=dispatch,
        render_lines=render_lines,
        get_content_width=content_width,
        get_content_height=content_height,
    )
