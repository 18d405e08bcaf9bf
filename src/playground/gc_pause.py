"""Keeping the cycle collector's pauses short."""

from __future__ import annotations

import contextlib
import gc
import time
from collections.abc import Iterator

_LONG_PAUSE = 0.025
_LITTLE_GARBAGE = 5_000
"""Objects. A few closed dialogs are more."""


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
    """A full collection walks all that is alive, and holds up every thread. After a long one in vain, that is skipped.

    What is frozen is still freed unless it is in a cycle. A session's data has none, but a dialog has, so one that is
    open just then stays in memory. Nothing is frozen while dialogs come and go, as they leave garbage.
    """
    began = 0.0

    def watch(phase: str, info: dict[str, int]) -> None:
        nonlocal began
        is_in_vain = info["generation"] == 2 and info["collected"] < _LITTLE_GARBAGE
        if phase == "start":
            began = time.thread_time()
        elif is_in_vain and time.thread_time() - began > _LONG_PAUSE:
            gc.freeze()

    gc.callbacks.append(watch)
