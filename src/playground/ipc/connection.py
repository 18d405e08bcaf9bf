"""The host's end of a socket, whoever is at the other: a child that it started, or a program that came to it."""

from __future__ import annotations

import contextlib
import socket
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic

from playground.ipc.channel import HEADER, Event, Request, encode

if TYPE_CHECKING:
    import asyncio

READ_SIZE = 100_000  # more than a pipe holds, so a read never splits a short write


class Connection(Generic[Request, Event]):
    """It never blocks, and can send before there is an event loop."""

    def __init__(self, link: socket.socket) -> None:
        link.setblocking(False)
        self._socket = link
        self._incoming = bytearray()
        self._outgoing = bytearray()
        self._writing = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self.is_open = True

    def listen(self, on_message: Callable[[Event], None], on_end: Callable[[], None] = lambda: None) -> None:
        """On the running loop. `on_end` is called when the other side hangs up."""
        import asyncio

        from playground.ipc import messages

        self._loop, self._loads = asyncio.get_running_loop(), messages.loads
        self._on_message, self._on_end = on_message, on_end
        self._loop.add_reader(self._socket, self._read)
        self._flush()

    def send(self, message: Request) -> None:
        if self.is_open:
            self._outgoing += encode(message)
            self._flush()

    def stop_sending(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def drain(self) -> None:
        """Deliver every message that has arrived."""
        while self.is_open and self._read():
            pass

    def close(self) -> None:
        if self.is_open and self._loop:
            self._loop.remove_writer(self._socket)
            self._loop.remove_reader(self._socket)
        self.is_open = False
        self._socket.close()

    def _flush(self) -> None:
        try:
            if self._outgoing:
                del self._outgoing[: self._socket.send(self._outgoing)]
        except BlockingIOError:
            pass
        except OSError:  # the other side is gone, which reading reports
            self._outgoing.clear()
        if self._loop and bool(self._outgoing) != self._writing:
            self._writing = not self._writing
            if self._writing:
                self._loop.add_writer(self._socket, self._flush)
            else:
                self._loop.remove_writer(self._socket)

    def _read(self) -> bool:
        assert self._loop
        try:
            data = self._socket.recv(READ_SIZE)
        except BlockingIOError:
            return False
        except OSError:
            data = b""
        if not data:
            if self._loop.remove_reader(self._socket):
                self._on_end()
            return False
        self._incoming += data
        while len(self._incoming) >= HEADER.size:
            end = HEADER.size + HEADER.unpack_from(self._incoming)[0]
            if len(self._incoming) < end:
                break
            message = self._loads(self._incoming[HEADER.size : end].decode())
            del self._incoming[:end]
            self._on_message(message)
        return True
