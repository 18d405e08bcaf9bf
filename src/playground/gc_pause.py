"""Importing without the cycle collector."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def gc_paused() -> Iterator[None]:
    """Imports make no garbage, and what they make lives as long as the process, so it is never walked."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
