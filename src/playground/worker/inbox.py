"""The host's requests, in order, for a main thread that is often busy."""

from __future__ import annotations

import selectors
import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from playground.ipc.channel import Channel
from playground.worker.execution import tool_loop

if TYPE_CHECKING:
    from playground.ipc.messages import WorkerEvent, WorkerRequest


class Inbox:
    """An idle main thread reads for itself, since a hand-over between threads would add a third to a short call.

    While it works, a second thread reads in its place, so that a stop or an async call need not wait.

    Args:
        settle: Called with each request, on either thread. True if it left nothing for the main thread to do.
    """

    def __init__(self, channel: Channel[WorkerRequest, WorkerEvent], settle: Callable[[WorkerRequest], bool]) -> None:
        self._channel = channel
        self._settle = settle
        self._waiting: deque[WorkerRequest] = deque()
        self._open = True
        self._reading = threading.Lock()
        self._watch = selectors.DefaultSelector()

    def __iter__(self) -> Iterator[WorkerRequest]:
        threading.Thread(target=self._cover, name="tools-reader", daemon=True).start()
        while True:
            if tool_loop.on_main_thread:
                self._watch.register(self._channel.fileno(), selectors.EVENT_READ)
                tool_loop.run_until(lambda: self._waiting or not self._open)
                self._watch.unregister(self._channel.fileno())
            with self._reading:
                while self._open and not self._waiting:
                    self._read()
            if not self._waiting:
                return
            self._watch.register(self._channel.fileno(), selectors.EVENT_READ)
            yield self._waiting.popleft()
            self._watch.unregister(self._channel.fileno())

    def _cover(self) -> None:
        while self._open:
            self._watch.select()
            with self._reading:
                if self._channel.is_readable():  # unless the main thread got there first
                    self._read()

    def _read(self) -> None:
        if (request := self._channel.receive()) is None:
            self._open = False
        elif not self._settle(request):
            self._waiting.append(request)
        tool_loop.wake()
