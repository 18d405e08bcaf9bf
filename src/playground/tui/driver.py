"""The app's end of the terminal, which may close at any moment.

Textual's own driver does not expect that. Its writer dies at the first error, after which the app blocks on the full
queue, and its reader spins at the end of the input.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from typing import IO, Any, cast

from textual.drivers.linux_driver import LinuxDriver

from playground.ipc import posix
from playground.tui.faults import SurvivingApp

_CHECK_SECONDS = 0.25
_SECONDS_TO_END = 5


class _Output:
    """Tells of a failed write, in place of raising."""

    def __init__(self, file: IO[str], on_failure: Callable[[], None]) -> None:
        self._file, self._on_failure = file, on_failure
        self.fileno = file.fileno

    def write(self, text: str) -> None:
        self._attempt(self._file.write, text)

    def flush(self) -> None:
        self._attempt(self._file.flush)

    def _attempt(self, operation: Callable[..., object], *arguments: str) -> None:
        try:
            operation(*arguments)
        except BlockingIOError:  # another program on this terminal has left it so
            os.set_blocking(self.fileno(), True)
        except OSError:
            self._on_failure()


class TerminalDriver(LinuxDriver):
    """Ends the app in good order when the terminal closes or a signal asks, and by force if that takes too long."""

    def __init__(self, app: SurvivingApp, **options: Any) -> None:
        super().__init__(app, **options)
        self._playground = app
        self._file = cast(Any, _Output(cast(IO[str], self._file), self._hang_up))
        self._gone = False
        self._ending: list[object] = []
        # Not the loop's signal handlers: these also run while the loop is held up, and after it has stopped.
        signal.signal(signal.SIGHUP, lambda number, frame: self._hang_up())
        signal.signal(signal.SIGTERM, lambda number, frame: self._end(app.action_quit))
        threading.Thread(target=self._watch, name="terminal-watch", daemon=True).start()

    def _watch(self) -> None:
        """No signal comes unless it is the controlling terminal and the shell passes the signal on."""
        while not self._gone and os.isatty(self.fileno):
            time.sleep(_CHECK_SECONDS)
        self._hang_up()
        while self._writer_thread:  # frees the app if it waits for room in the queue
            with contextlib.suppress(queue.Empty):
                self._writer_thread._queue.get_nowait()
            time.sleep(0.01)

    def _hang_up(self) -> None:
        if not self._gone:
            self._gone = True
            self._end(self._playground.hang_up)
            self.exit_event.set()

    def _end(self, ending: Callable[[], Coroutine[Any, Any, None]]) -> None:
        posix.end_within(_SECONDS_TO_END)

        def begin() -> None:
            with self._playground._context():
                self._ending.append(asyncio.create_task(ending()))

        with contextlib.suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(begin)

    def write(self, data: str) -> None:
        if not self._gone and self._writer_thread and self._writer_thread.is_alive():
            super().write(data)

    def close(self) -> None:
        if not self._gone:
            super().close()

    def start_application_mode(self) -> None:
        """Any SIGCONT leads here, even one that follows no suspension, and a second reader would never be stopped."""
        if self._gone:
            return
        reader, before = self._key_thread, self.attrs_before
        was_running = bool(reader and reader.is_alive())
        if reader and was_running:
            self.exit_event.set()
            reader.join()
            self.exit_event.clear()
        super().start_application_mode()  # type: ignore[no-untyped-call]
        if was_running:
            self.attrs_before = before

    @contextlib.contextmanager
    def input_handed_over(self) -> Iterator[None]:
        """Stop reading the terminal meanwhile, so that other code can ask it something and read the answer."""
        if reader := self._key_thread:
            self.exit_event.set()
            reader.join()
            self.exit_event.clear()
        try:
            yield
        finally:
            if reader:
                self._key_thread = threading.Thread(target=self._run_input_thread, name=reader.name)
                self._key_thread.start()

    def _run_input_thread(self) -> None:
        while not (self._gone or self.exit_event.is_set()):
            try:
                self.run_input_thread()
            except UnicodeDecodeError:
                self._playground.notify("Some input was dropped, as it was not UTF-8.", severity="warning")
            except BlockingIOError:
                os.set_blocking(self.fileno, True)
            except OSError:
                self._hang_up()
            except Exception as error:
                self._playground.call_later(self._playground.report, error)
