"""Keeping the cycle collector's pauses short."""

from __future__ import annotations

import contextlib
import gc
import time
from collections.abc import Iterator

_LONG_PAUSE = 0.025


@contextlib.contextmanager
def gc_paused() -> Iterator[None]:
    """Imports make no garbage, and what they make lives as long as the process, so it is never walked."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def freeze_after_long_pauses() -> None:
    """A full collection walks all that is alive, and holds up every thread. What made one long is not walked again.

    It is still freed when nothing refers to it, unless it is in a cycle, and a session's data has none.
    """
    began = 0.0

    def watch(phase: str, info: dict[str, int]) -> None:
        nonlocal began
        if phase == "start":
            began = time.thread_time()
        elif info["generation"] == 2 and time.thread_time() - began > _LONG_PAUSE:
            gc.freeze()

    gc.callbacks.append(watch)
