"""Telling a key that is meant as a command from the first letter of a sentence."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Protocol

from textual import events
from textual.timer import Timer
from textual.widget import Widget

from playground.text import visible

PAUSE = 0.9
"""Seconds of silence on both sides that make a key a lone one. The slowest typists need 0.8 for a letter."""


class LoneKeyListener(Protocol):
    def means_something(self, keys: list[events.Key]) -> bool:
        """Whether these keys would be a command if nothing followed them."""

    def held(self, keys: list[events.Key]) -> None:
        """These keys, or none, now wait to be told from a sentence."""

    def lone(self, keys: list[events.Key]) -> None: ...


class LoneKeys:
    """Holds back the characters that are typed at `widget`, until a pause or Enter shows that they stand alone.

    Args:
        write: Adds text to the prompt.
        hand_over: Gives the prompt the keyboard.
    """

    def __init__(
        self, widget: Widget, listener: LoneKeyListener, write: Callable[[str], None], hand_over: Callable[[], None]
    ) -> None:
        self._widget, self._listener, self._write, self._hand_over = widget, listener, write, hand_over
        self.keys: list[events.Key] = []
        self._timer: Timer | None = None
        self._writing = False
        self._typed_elsewhere = -PAUSE

    def heard_elsewhere(self, event: events.Key) -> None:
        """A sentence may begin in another pane and end here."""
        self._typed_elsewhere = event.time if event.is_printable else -PAUSE

    def is_quiet(self, when: float) -> bool:
        return when > self._typed_elsewhere + PAUSE

    def take(self, event: events.Key) -> bool:
        """Whether the key has been dealt with."""
        if event.is_printable:
            self._hold([*self.keys, event])
            if self._writing or not self.is_quiet(event.time) or not self._listener.means_something(self.keys):
                self.write()
        elif self.keys and event.key == "enter":
            self._release()
        elif self.keys and event.key == "backspace":
            self._hold(self.keys[:-1])
        else:
            return False
        return True

    def write(self, more: str = "") -> None:
        """What is held is text after all. The prompt gets it, and then the keyboard."""
        self.give_up(more)
        self._writing = True
        self._widget.call_later(self._hand_over_in_order)

    def give_up(self, more: str = "") -> None:
        text = "".join(key.character or "" for key in self.keys) + visible(more)
        self._hold([])
        if text:
            self._write(text)

    def _hand_over_in_order(self) -> None:
        """Keys that still wait in the widget's queue would be overtaken by those that go straight to the prompt."""
        if self._widget.message_queue_size and self._widget.has_focus:
            self._widget.set_timer(0.001, self._hand_over_in_order)
        elif self._writing:
            self._writing = False
            self._hand_over()

    def _hold(self, keys: list[events.Key]) -> None:
        if self._timer:
            self._timer.stop()
        self.keys, self._timer = keys, None
        if keys:
            self._wait(PAUSE)
        self._listener.held(keys)

    def _wait(self, seconds: float) -> None:
        due = time.monotonic() + seconds
        self._timer = self._widget.set_timer(seconds, lambda: self._paused(due))

    def _paused(self, due: float) -> None:
        if not self.keys or time.monotonic() < self.keys[-1].time + PAUSE:
            return
        # After a stall, the next letter may have been typed in time and not have arrived yet.
        if time.monotonic() > due + 0.05 or self._widget.app.message_queue_size:
            self._wait(0.05)
        else:
            self._release()

    def _release(self) -> None:
        keys = self.keys
        self._hold([])
        self._listener.lone(keys)
