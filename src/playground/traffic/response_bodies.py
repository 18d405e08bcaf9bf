"""A web server's response as data that can be compared, however its stream was split."""

from __future__ import annotations

import re
from typing import Any

from playground.traffic.streams import Splitter

_END_OF_A_PART = re.compile(r'"type": ?"[\w.]*(_part|_text|_arguments)\.done"')
"""Such an event repeats the pieces before it. A replayed reply always has it, and not every provider's does."""


def body_as_data(body: str) -> Any:
    """JSON as its value. A stream is its events, with text joined again, as a replay gives that in one piece."""
    splitter = Splitter("")
    pieces = splitter.feed(body.encode("utf-8", "replace")) + splitter.end()
    if splitter.framing == "document":
        return body if not pieces or pieces[0].value is None else pieces[0].value
    events: list[Any] = []
    for piece in pieces:
        text = piece.data.decode("utf-8", "replace").removeprefix("data: ").removesuffix("\n\n")
        if not (text.startswith(":") or _END_OF_A_PART.search(text)):  # a comment keeps the connection alive
            event = text if piece.value is None else piece.value
            joined = _joined(events[-1], event) if events else None
            events[len(events) - (joined is not None) :] = [event if joined is None else joined]
    return events


def _joined(first: Any, second: Any, name: str = "text") -> Any:
    """Two events as one, if they differ only in a piece of text. Otherwise None."""
    if isinstance(first, str) and isinstance(second, str):
        return first + second if name in ("text", "delta", "content", "token", "chunk") else None
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second) == 1:
        return None if (inner := _joined(first[0], second[0], name)) is None else [inner]
    if not (isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys()):
        return None
    for key in first:
        if first | {key: second[key]} == second and (inner := _joined(first[key], second[key], key)) is not None:
            return first | {key: inner}
    return None
