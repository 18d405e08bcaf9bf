"""A child process that speaks the framed protocol and dies with the host."""

from __future__ import annotations

import contextlib
import json
import os
import select
import socket
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from playground import posix
from playground.protocol import HEADER, Message, encode

if TYPE_CHECKING:
    import asyncio

STREAMS = ("stdout", "stderr", "logs")
_READ_SIZE = 100_000  # more than a pipe holds, so a read never splits a short write


class Child:
    """Starts at once, with no event loop, so that it can load while the host does.

    The child gets three descriptors as its last arguments: the connection, the lifeline for
    `posix.die_with_host`, and a pipe for logs. It leads a session of its own, away from the terminal.
    """

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._socket, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        pipes = {stream: os.pipe() for stream in STREAMS}
        passed = (theirs.detach(), lifeline, pipes["logs"][1])
        self._pipes = {stream: read for stream, (read, _) in pipes.items()}
        try:
            self._process = subprocess.Popen(
                [*command, *map(str, passed)],
                stdin=subprocess.DEVNULL,
                stdout=pipes["stdout"][1],
                stderr=pipes["stderr"][1],
                pass_fds=passed,
                env={**environment, posix.FAMILY: os.urandom(16).hex()},
                start_new_session=True,
            )
        except OSError:
            self._close_descriptors()
            raise
        finally:
            for descriptor in *passed, pipes["stdout"][1], pipes["stderr"][1]:
                os.close(descriptor)
        for descriptor in self._socket.fileno(), *self._pipes.values():
            os.set_blocking(descriptor, False)
        self._poll = select.poll()
        for descriptor in self._pipes.values():
            self._poll.register(descriptor, select.POLLIN)
        self._incoming = bytearray()
        self._outgoing = bytearray()
        self._writing = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self.alive = True
        self.pid = self._process.pid

    def attach(self, on_message: Callable[[Message], None], on_output: Callable[[str, bytes], None]) -> None:
        """Begin to listen, on the running loop. `exited` then resolves to how the child ended."""
        import asyncio

        loop = self._loop = asyncio.get_running_loop()
        self._on_message, self._on_output = on_message, on_output
        self.exited: asyncio.Future[str] = loop.create_future()
        loop.add_reader(self._socket, self._read_messages)
        for stream, descriptor in self._pipes.items():
            loop.add_reader(descriptor, self._read_output, stream)
        self._flush()

        def wait() -> None:  # not for the socket's end: a process that the child forked may keep it open
            code = self._process.wait()
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self._ended, code)

        threading.Thread(target=wait, daemon=True).start()

    def send(self, message: Message) -> None:
        if self.alive:
            self._outgoing += encode(message)
            self._flush()

    def signal(self, number: int) -> None:
        self._process.send_signal(number)

    def kill(self) -> None:
        """End the child and everything that it started."""
        if self.alive:
            posix.kill_group(self.pid)
            if self._loop is None:
                self.alive = False
                self._process.wait()
                self._close_descriptors()

    async def close(self, grace: float = 0.0) -> None:
        """Hang up, let the child run its exit handlers for `grace` seconds, then kill it."""
        import asyncio

        if grace and self.alive and self._loop:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)
            await asyncio.wait([self.exited], timeout=grace)
        self.kill()
        if self._loop:
            await asyncio.shield(self.exited)

    def drain_output(self) -> None:
        """Deliver what the child has printed so far."""
        ready = dict(self._poll.poll(0))
        for stream, descriptor in self._pipes.items():
            if descriptor in ready:
                self._read_output(stream)

    def _flush(self) -> None:
        try:
            if self._outgoing:
                del self._outgoing[: self._socket.send(self._outgoing)]
        except BlockingIOError:
            pass
        except OSError:  # the child is gone, which `exited` reports
            self._outgoing.clear()
        if self._loop and bool(self._outgoing) != self._writing:
            self._writing = not self._writing
            if self._writing:
                self._loop.add_writer(self._socket, self._flush)
            else:
                self._loop.remove_writer(self._socket)

    def _read_messages(self) -> bool:
        assert self._loop
        try:
            data = self._socket.recv(_READ_SIZE)
        except BlockingIOError:
            return False
        except OSError:
            data = b""
        if not data:
            self._loop.remove_reader(self._socket)
            return False
        self._incoming += data
        while len(self._incoming) >= HEADER.size:
            end = HEADER.size + HEADER.unpack_from(self._incoming)[0]
            if len(self._incoming) < end:
                break
            message = json.loads(self._incoming[HEADER.size : end].decode())
            del self._incoming[:end]
            self._on_message(message)
        return True

    def _read_output(self, stream: str) -> None:
        assert self._loop
        try:
            data = os.read(self._pipes[stream], _READ_SIZE)
        except BlockingIOError:
            return
        if data:
            self._on_output(stream, data)
        else:
            self._loop.remove_reader(self._pipes[stream])

    def _ended(self, code: int) -> None:
        assert self._loop
        posix.kill_group(self.pid)
        self.alive = False
        while self._read_messages():
            pass
        self.drain_output()
        self._loop.remove_writer(self._socket)
        for descriptor in self._socket.fileno(), *self._pipes.values():
            self._loop.remove_reader(descriptor)
        self._close_descriptors()
        if not self.exited.done():
            self.exited.set_result(posix.describe_exit(code))

    def _close_descriptors(self) -> None:
        self._socket.close()
        for descriptor in self._lifeline, *self._pipes.values():
            os.close(descriptor)
        self._pipes = {}
