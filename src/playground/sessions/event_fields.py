"""Which fields of an event are masked, and in which of them a secret may be found."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args, get_origin

from msgspec import structs

from playground.sessions.records import Record

_NOT_LEARNED_FROM = {"tools", "tool_calls", "frames", "fields", "exchanged", "location", "state", "user"}
"""Definitions and source code, in which a name has no value beside it, and what has its own treatment."""


@functools.cache
def treatments(kind: type[Record]) -> dict[str, str]:
    """The fields to mask, each as a `label`, an `echo` or `content`. Numbers and fixed words need no masking."""
    found = {}
    for field in structs.fields(kind):
        marks = getattr(field.type, "__metadata__", ())
        if "safe" not in marks and _can_hold_text(field.type):
            found[field.name] = next((each for each in ("label", "echo") if each in marks), "content")
    return found


def _can_hold_text(annotation: Any) -> bool:
    if get_origin(annotation) is Annotated:
        return _can_hold_text(get_args(annotation)[0])
    if get_origin(annotation) is Literal or annotation in (bool, int, float, type(None), ...):
        return False
    return any(map(_can_hold_text, get_args(annotation))) if get_args(annotation) else True


def is_records(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and isinstance(value[0], Record)


def content(record: Any) -> Iterator[Any]:
    """The data and the text of an event, in which a masked field may stand."""
    for name, treatment in treatments(record.__class__).items():
        if treatment != "content" or name in _NOT_LEARNED_FROM:
            continue
        value = getattr(record, name)
        if isinstance(value, Record) or is_records(value):
            for each in [value] if isinstance(value, Record) else value:
                yield from content(each)
        else:
            yield list(value) if isinstance(value, tuple) else value
