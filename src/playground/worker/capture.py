"""Printed and logged text, sent down the worker's output pipes.

The host reads descriptors 1 and 2 itself, so C code and subprocesses are heard, and nothing is lost in a
crash. It credits what it reads to the running call. Async calls overlap, so their text names its owner.
"""

from __future__ import annotations

import io
import logging
import os
import sys
import threading
from contextvars import ContextVar
from typing import Any

from playground.protocol import OWNER_MARK

owner: ContextVar[bytes] = ContextVar("owner", default=b"")


class _Pipe(io.FileIO):
    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._writing = threading.RLock()

    def write(self, data: Any, /) -> int:
        name = owner.get()
        with self._writing:
            if name:
                os.write(self.fileno(), OWNER_MARK + name + OWNER_MARK)
            rest = memoryview(data).cast("B")
            while rest:
                rest = rest[os.write(self.fileno(), rest) :]
            if name:
                os.write(self.fileno(), OWNER_MARK + OWNER_MARK)
        return len(data)


def _text(descriptor: int) -> io.TextIOWrapper:
    return io.TextIOWrapper(_Pipe(descriptor), "utf-8", "backslashreplace", write_through=True)


_streams: dict[str, Any] = {}


def keep_streams() -> None:
    """Take the streams as they are now, with any wrapper that an import put on them, as the ones to go back to."""
    _streams.update(stdout=sys.stdout, stderr=sys.stderr)


def attach_streams(alone: bool = True) -> None:
    """Called before each call, in case an earlier one closed or replaced a stream.

    Unless the call is `alone`, a replacement may belong to one that is still running, and stays.
    """
    for name, descriptor in ("stdout", 1), ("stderr", 2):
        stream = _streams.get(name) if alone else getattr(sys, name)
        if getattr(stream, "closed", stream is None):
            stream = _streams[name] = _text(descriptor)
        setattr(sys, name, stream)


def capture_logs(descriptor: int) -> None:
    """Copy every log record to the host. No handler is added: one would turn `basicConfig` into a no-op."""
    os.set_inheritable(descriptor, False)
    handler = logging.StreamHandler(_text(descriptor))
    handler.setFormatter(logging.Formatter("%(levelname)s %(name)s: %(message)s"))
    call_handlers = logging.Logger.callHandlers

    def copy_and_call(self: logging.Logger, record: logging.LogRecord) -> None:
        handler.handle(record)
        call_handlers(self, record)

    logging.Logger.callHandlers = copy_and_call  # type: ignore[method-assign]
    logging.lastResort = logging.NullHandler()
    logging.root.setLevel(logging.INFO)
