"""An event as JSON text, without the fields that hold their defaults."""

from __future__ import annotations

import io
import json
import re
from typing import Any

import msgspec

from playground.sessions import events as ev
from playground.sessions.records import Record


def _plain(value: Any) -> Any:
    if not isinstance(value, Record):
        return vars(value)
    fields = value.without_defaults()
    if isinstance(value, ev.Attachment):
        fields.pop("data", None)  # it is in a file of its own
    return fields


_ODD_FLOAT = re.compile(rb"\xcb(?![\x40-\x42\xc0-\xc2]|[\x3f\xbf][\x20-\xff]|\0\0)(?<!\xa2at\xcb\x41.\xcb)", re.DOTALL)
"""In MessagePack, a float that msgspec's JSON spells in its own way: NaN, or a very large or small one.

The same byte may stand inside an event's time, and then would for days on end.
"""
_encoder = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":"), default=_plain
)


def dump_event(event: Any) -> str:
    """Strict JSON. A NaN or an infinity is written as its name, as one such event would hold back all after it."""
    try:
        if not (getattr(event, "attachments", None) or _ODD_FLOAT.search(msgspec.msgpack.encode(event))):
            return msgspec.json.encode(event).decode()
    except (ValueError, TypeError, OverflowError):
        pass  # msgspec refuses lone surrogates, which models can send, and huge integers
    try:
        return _encoder.encode(event)
    except ValueError:
        return _encoder.encode(json.loads(json.dumps(event, ensure_ascii=False, default=_plain), parse_constant=str))


def dump_gently(event: ev.Event) -> str:
    """The same text, slowly, without the long hold on the GIL that would freeze the screen."""
    text = io.StringIO()
    try:
        text.writelines(_encoder.iterencode(event))
    except ValueError:
        return dump_event(event)
    return text.getvalue()
