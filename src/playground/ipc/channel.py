"""How messages travel: as JSON, each after its length. `Channel` is the end that is not the host's."""

from __future__ import annotations

import json
import os
import socket
import struct
import threading
from typing import Generic, TypeVar

Request = TypeVar("Request")
Event = TypeVar("Event")

HEADER = struct.Struct("!Q")

LARGE = 500_000
"""Characters of JSON beyond which the host handles a result off its event loop."""

# On a child's output pipes, text between two marks names the call that the following output belongs to.
OWNER_MARK = b"\x00\xffowner\xff\x00"


def _fields(value: object) -> dict[str, object]:
    """A dataclass, without the plain defaults that the other end's class has too. They are most of an `Outcome`."""
    defaults = vars(type(value))
    return {name: each for name, each in vars(value).items() if each is not defaults.get(name, value)}


_encoder = json.JSONEncoder(separators=(",", ":"), default=_fields)


def encode(message: object) -> bytes:
    body = _encoder.encode(message).encode("ascii")
    return HEADER.pack(len(body)) + body


class Channel(Generic[Request, Event]):
    """A child's blocking end of the connection. Any thread may send; one thread receives."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._socket = socket.socket(fileno=descriptor)
        self._socket.setblocking(True)
        self._sending = threading.Lock()

    def send(self, message: Event) -> None:
        frame = encode(message)
        with self._sending:
            self._socket.sendall(frame)

    def receive(self) -> Request | None:
        """The next message, or None once the host has hung up."""
        try:
            (size,) = HEADER.unpack(self._read(HEADER.size))
            message: Request = json.loads(self._read(size).decode())
        except OSError:
            return None
        return message

    def fileno(self) -> int:
        return self._socket.fileno()

    def is_readable(self) -> bool:
        """Whether a message has begun to arrive, or the host has hung up."""
        try:
            self._socket.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return True

    def _read(self, size: int) -> bytearray:
        """Without a buffer, which would hide the next message from `is_readable`."""
        data = bytearray()
        while len(data) < size:
            if not (part := self._socket.recv(size - len(data), socket.MSG_WAITALL)):
                raise ConnectionResetError
            data += part
        return data
