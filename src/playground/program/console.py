"""A program's output as notes in the session, and the descriptor to which its input is written."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Callable

from playground.ipc.connection import READ_SIZE
from playground.program.launch import Launch
from playground.program.terminal import as_plain_text, without_sequences
from playground.sessions import events as ev
from playground.sessions.session import Session, new_id
from playground.toolbox.output import Output

_FLUSH_SECONDS = 0.1
_FLOOD_BYTES = 8_000
"""What each flush keeps, as a head and a tail, once `max_output_bytes` have been printed since the last request."""
_KEPT_BYTES, _TAIL_BYTES = 5_000_000, 20_000
_REDRAWS = re.compile(rb"\r[^\r\n]|\x1b\[\d*[AF]")
_FRAME_SECONDS, _ANIMATION_SECONDS = 0.3, 10.0


class Console:
    """Output is gathered for a moment, so that a note holds whole lines.

    Attributes:
        listeners: Told of each piece of output as it comes.
        is_held: Says whether gathering must go on for now.
        echo: What the terminal is about to print by itself, which is left out.
    """

    def __init__(self, launch: Launch, session: Session, limit: int) -> None:
        self.terminal, self._session, self._limit = launch.terminal, session, limit
        self._loop, self._pipe = asyncio.get_running_loop(), launch.process.stdin
        self._output, self._input = (
            self.terminal.ours if self.terminal else pipe.fileno() if pipe else None
            for pipe in (launch.process.stdout, self._pipe)
        )
        self.listeners: list[Callable[[bytes], object]] = []
        self.is_held: Callable[[], bool] = lambda: False
        self.echo, self.is_input_ended, self.printed_at = b"", False, 0.0
        self._printed: Output | None = None
        self._redrawn_at = 0.0
        self._unsent, self._kept = bytearray(), bytearray()
        self._tail_size = self._since_request = 0
        for descriptor in filter(None, [self._output, self._input]):
            os.set_blocking(descriptor, False)
        if self._output:
            self._loop.add_reader(self._output, self.read)

    @property
    def is_fed(self) -> bool:
        return self._input is not None

    @property
    def output(self) -> str:
        """What the program has printed, if that is captured."""
        return without_sequences(self._kept.decode("utf-8", "replace"))

    def tail(self) -> str:
        """The latest output, since `forget_tail`."""
        return without_sequences(self._kept[len(self._kept) - self._tail_size :].decode("utf-8", "replace"))

    def forget_tail(self) -> None:
        self._tail_size = 0

    def write(self, data: bytes = b"") -> None:
        if self._input is None:
            return
        self._unsent += data
        try:
            del self._unsent[: os.write(self._input, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()
        if self._unsent:
            self._loop.add_writer(self._input, self.write)
            return
        self._loop.remove_writer(self._input)
        if self.is_input_ended and self._pipe:
            self._pipe.close()
            self._input = None

    def read(self) -> bool:
        if self._output is None:
            return False
        try:
            data = os.read(self._output, READ_SIZE)
        except BlockingIOError:
            return False
        except OSError:  # a terminal that has been hung up
            data = b""
        if not data:
            self._loop.remove_reader(self._output)
            return False
        if self.terminal:
            self.terminal.printed(data)
        self._kept += data
        del self._kept[:-_KEPT_BYTES]
        self.printed_at, self._tail_size = self._loop.time(), min(self._tail_size + len(data), _TAIL_BYTES)
        self._redrawn_at = self.printed_at if _REDRAWS.search(data) else self._redrawn_at
        if self._printed is None:
            self._printed = Output(max(self._limit - self._since_request, _FLOOD_BYTES))
            self._loop.call_later(_FLUSH_SECONDS, self._flush_when_ready, self._printed, self.printed_at)
        self._printed.add("stdout", data.removeprefix(self.echo))
        self.echo, self._since_request = b"", self._since_request + len(data)
        for listener in self.listeners:
            listener(data)
        return True

    def _flush_when_ready(self, printed: Output, began: float) -> None:
        """Wait a moment for the rest of a line, as long as that is still growing. A prompt is not.

        A spinner or a progress bar is waited for longer, so that it takes one line and not one for each frame.
        """
        now = self._loop.time()
        is_growing = now < min(self.printed_at + _FLUSH_SECONDS / 4, began + 1) and not self._kept.endswith(b"\n")
        is_animated = now < min(self._redrawn_at + _FRAME_SECONDS, began + _ANIMATION_SECONDS)
        if printed is self._printed and (is_growing or is_animated or self.is_held()):
            self._loop.call_later(_FLUSH_SECONDS / 4, self._flush_when_ready, printed, began)
        elif printed is self._printed:
            self.flush()

    def flush(self) -> None:
        printed, self._printed = self._printed, None
        text = printed.text("stdout") if printed else ""
        text = as_plain_text(text, self.terminal.size[0]) if self.terminal else text
        if text := text.strip("\n"):
            self._session.append(ev.Noted(id=new_id("note"), text=text, kind="output"))

    def begin_request(self) -> None:
        self.flush()
        self._since_request = 0

    def close(self) -> None:
        for _ in range(100):  # a child that is left may go on printing
            if not self.read():
                break
        self.flush()
        if self._output:
            self._loop.remove_reader(self._output)
        self._unsent, self.is_input_ended = bytearray(), True
        self.write()
        self._output = self._input = None
