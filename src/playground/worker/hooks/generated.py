"""Telling the host what a replay needs to know of this process: its UUIDs, its time zone and its crash."""

from __future__ import annotations

import atexit
import contextlib
import functools
import sys
import time
from collections import deque
from typing import Any

from playground.worker.hooks import link

_AT_ONCE = 100
"""How many are reported as they are made, which a process that never asks the host needs. More wait for a message."""

_waiting: deque[str] = deque(maxlen=50_000)
_made = 0
_utc_offset: int | None = None


def install() -> None:
    link.before_message = _report
    atexit.register(_report_crash)


def patch_uuid(module: Any) -> None:
    """Versions 3 and 5 follow from a name, so they must not differ."""
    for name in "uuid1", "uuid4", "uuid6", "uuid7":
        if callable(generate := getattr(module, name, None)):
            setattr(module, name, reporting := _reporting(generate))
            reporting.__module__, reporting.__qualname__ = module.__name__, name  # so that it can be pickled


def _reporting(generate: Any) -> Any:
    @functools.wraps(generate)
    def generate_and_report(*args: Any, **options: Any) -> Any:
        global _made
        value = generate(*args, **options)
        _waiting.append(str(value))
        _made += 1
        if _made <= _AT_ONCE:
            _report()
        return value

    return generate_and_report


def _report() -> None:
    global _utc_offset
    ids, offset = [], time.localtime().tm_gmtoff
    with contextlib.suppress(IndexError):
        while True:
            ids.append(_waiting.popleft())
    if ids or offset != _utc_offset:
        _utc_offset = offset
        link.send({"event": "generated", "ids": ids, "utc_offset": offset})


def _report_crash() -> None:
    if (error := getattr(sys, "last_value", None)) is not None:
        link.tell({"event": "crashed", "type": type(error).__name__})
    elif _waiting:
        _report()
