"""Reading a piece of JSON once, as each request of a conversation repeats its messages and its tools."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

_MOST_BYTES = 1_000_000
_MOST_PIECES = 2_000


def read_once(read: Callable[[Any], T]) -> Callable[[Any], T]:
    """Remember what `read` gave for recent values. That is then shared, so it must not be changed."""
    known: dict[bytes, T] = {}
    size = 0

    def remembering(value: Any) -> T:
        nonlocal size
        try:
            text = msgspec.json.encode(value)
        except (TypeError, ValueError):  # such as a lone surrogate
            return read(value)
        if (found := known.get(text)) is None:
            if size > _MOST_BYTES or len(known) > _MOST_PIECES:
                known.clear()
                size = 0
            found = known[text] = read(value)
            size += len(text)
        return found

    return remembering
