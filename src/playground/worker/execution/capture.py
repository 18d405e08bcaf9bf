"""Printed and logged text, sent down the worker's output pipes.

The host reads descriptors 1 and 2 itself, so C code and subprocesses are heard, and nothing is lost in a
crash. It credits what it reads to the running call. Async calls overlap, so their text names its owner.
"""

from __future__ import annotations

import io
import itertools
import logging
import os
import sys
import threading
from contextvars import ContextVar
from typing import Any

from playground.ipc.channel import OWNER_MARK
from playground.worker.execution import descriptors

owner: ContextVar[bytes] = ContextVar("owner", default=b"")

_DESCRIPTORS = {"stdin": 0, "stdout": 1, "stderr": 2}
_call_numbers = itertools.count(1)
_call_number: ContextVar[int] = ContextVar("call_number", default=0)


class _Pipe(io.FileIO):
    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._writing = threading.RLock()

    def write(self, data: Any, /) -> int:
        name = owner.get()
        with self._writing:
            target = descriptors.target(self.fileno())
            marked = name and descriptors.reaches_host(target)  # a file of the tool's own gets no marks
            if marked:
                os.write(target, OWNER_MARK + name + OWNER_MARK)
            rest = memoryview(data).cast("B")
            while rest:
                rest = rest[os.write(target, rest) :]
            if marked:
                os.write(target, OWNER_MARK + OWNER_MARK)
        return len(data)

    def close(self) -> None:
        """Stays open: other calls share it, and any wrapper that a tool put on it closes it when collected."""


class _Fork:
    """Stands for a replaced stream while calls overlap: it may be a running call's, but is not for later ones."""

    def __init__(self, replacement: Any, usual: Any) -> None:
        self._replacement, self._usual, self._since = replacement, usual, _call_number.get()

    def __getattr__(self, name: str) -> Any:
        is_earlier = _call_number.get() < self._since and _is_open(self._replacement)
        return getattr(self._replacement if is_earlier else self._usual, name)


def _text(descriptor: int) -> io.TextIOWrapper:
    if descriptor == 0:
        return io.TextIOWrapper(io.BufferedReader(io.FileIO(0, closefd=False)), "utf-8")
    return io.TextIOWrapper(_Pipe(descriptor), "utf-8", "backslashreplace", write_through=True)


def _is_open(stream: Any) -> bool:
    try:
        return not getattr(stream, "closed", stream is None)
    except ValueError:  # its buffer was detached
        return False


_streams: dict[str, Any] = {}


def keep_streams() -> None:
    """Take the streams as they are now, with any wrapper that an import put on them, as the ones to go back to."""
    _streams.update({name: getattr(sys, name, None) for name in _DESCRIPTORS})


def attach_streams(alone: bool = True) -> None:
    """Called before each call, in case an earlier one closed or replaced a stream or its descriptor.

    Unless the call is `alone`, a replacement may belong to one that is still running, and stays for that one.
    """
    _call_number.set(next(_call_numbers))
    if alone:
        for name in _streams:  # first, as a replacement that is dropped may close its descriptor
            setattr(sys, name, _streams[name])
    descriptors.restore(alone)
    for name, descriptor in _DESCRIPTORS.items():
        current, usual = getattr(sys, name, None), _streams.get(name)
        is_replaced = usual is not None and current is not usual and _is_open(current)
        if not _is_open(usual):
            usual = _streams[name] = _text(descriptor)
        if not is_replaced:
            setattr(sys, name, usual)
        elif descriptor and not (isinstance(current, _Fork) and current._usual is usual):
            setattr(sys, name, _Fork(current, usual))
        if not _is_open(getattr(sys, f"__{name}__", None)):
            setattr(sys, f"__{name}__", usual)


def capture_logs(descriptor: int) -> None:
    """Copy every log record to the host. No handler is added: one would turn `basicConfig` into a no-op."""
    os.set_inheritable(descriptor, False)
    handler = logging.StreamHandler(_text(descriptor))
    handler.setFormatter(logging.Formatter("%(levelname)s %(name)s: %(message)s"))
    call_handlers = logging.Logger.callHandlers

    def copy_and_call(self: logging.Logger, record: logging.LogRecord) -> None:
        if record.name not in ("httpx", "httpx2"):  # they log each request with its query string
            handler.handle(record)
        call_handlers(self, record)

    logging.Logger.callHandlers = copy_and_call  # type: ignore[method-assign]
    logging.lastResort = logging.NullHandler()
    logging.root.setLevel(logging.INFO)
