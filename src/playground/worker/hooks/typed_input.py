"""Telling the host what the program reads from its user, and when that is a password."""

from __future__ import annotations

import builtins
import contextlib
import os
import sys
from typing import Any

from playground.ipc.program_names import INPUT, file_identity, terminal_mode
from playground.worker.hooks import link
from playground.worker.patching import around


def _is_users_input() -> bool:
    """Not if the host feeds it and so knows it already, and not in a child that has a pipe of its own."""
    return os.environ.get(INPUT) == file_identity(0)


def _tell(data: bytes) -> bytes:
    if data and _is_users_input():
        link.tell({"event": "read", "data": data.decode("latin-1"), "mode": terminal_mode(0)})
    return data


def patch_input() -> None:
    if not _is_users_input():
        return

    @around(builtins, "input")
    def _(read: Any, prompt: object = "", /) -> str:
        text: str = read(prompt)
        is_direct = sys.stdin.isatty() and sys.stdout.isatty()  # then C code reads it, past `sys.stdin`
        link.tell({"event": "typed", "text": text, "prompt": str(prompt), "is_unreported": is_direct})
        return text

    @around(os, "read")
    def _(read: Any, descriptor: int, size: int, /) -> bytes:
        data: bytes = read(descriptor, size)
        return _tell(data) if descriptor == 0 else data

    with contextlib.suppress(AttributeError):  # there is no standard input
        raw: Any = sys.stdin.buffer.raw  # type: ignore[union-attr]
        read_into, read_all = raw.readinto, raw.readall

        def read_into_and_tell(buffer: Any) -> Any:
            size = read_into(buffer)
            _tell(bytes(buffer[: size or 0]))
            return size

        raw.readinto, raw.readall = read_into_and_tell, lambda: _tell(read_all())


def patch_getpass(module: Any) -> None:
    @around(module, "getpass")
    def _(read: Any, *args: Any, **options: Any) -> str:
        link.tell({"event": "asks_secret"})
        text: str = read(*args, **options)
        link.tell({"event": "typed", "text": text, "prompt": None, "is_unreported": _is_users_input() and os.isatty(0)})
        return text
