"""Splitting a reply's bytes into JSON events, and writing events as bytes again."""

from __future__ import annotations

import base64
import json
import re
import struct
import zlib
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from sseclient import SSEClient

from playground.traffic.turns import MALFORMED, Json

Framing = Literal["sse", "lines", "aws", "document"]

_CONTENT_TYPES: dict[str, Framing] = {"event-stream": "sse", "ndjson": "lines", "amazon.eventstream": "aws"}
_ENDS = {"sse": re.compile(rb"\r\n\r\n|\n\n|\r\r"), "lines": re.compile(rb"\n")}
_SSE_START = re.compile(rb"\s*(data|event|id|retry)?:")


class Piece(NamedTuple):
    """The bytes of one event, with its JSON. That is None for a comment, a `[DONE]` or something damaged."""

    data: bytes
    value: Any


def framing_of(content_type: str) -> Framing:
    return next((framing for word, framing in _CONTENT_TYPES.items() if word in content_type), "document")


class Splitter:
    """Takes a body's bytes as they arrive. The pieces that it returns add up to exactly those bytes."""

    def __init__(self, content_type: str) -> None:
        self.framing = framing_of(content_type)
        self._rest = bytearray()
        self._searched = 0

    def feed(self, data: bytes) -> list[Piece]:
        self._rest += data
        if self.framing == "document" and _SSE_START.match(self._rest):  # a stream that its server did not label
            self.framing = "sse"
        pieces = []
        while end := self._next_end():
            pieces.append(self._read(bytes(self._rest[:end])))
            del self._rest[:end]
        return pieces

    def end(self) -> list[Piece]:
        rest, self._rest = bytes(self._rest), bytearray()
        piece = self._read(rest)
        if self.framing == "document" and piece.value is None and _json(rest.partition(b"\n")[0]) is not None:
            self.framing = "lines"
            return self.feed(rest) + self.end()
        return [piece] if rest else []

    def _next_end(self) -> int:
        if self.framing == "aws":
            size = int.from_bytes(self._rest[:4])
            return size if 4 <= size <= len(self._rest) else 0
        found = _ENDS[self.framing].search(self._rest, self._searched) if self.framing in _ENDS else None
        self._searched = 0 if found or self.framing == "document" else max(len(self._rest) - 3, 0)
        return found.end() if found else 0

    def _read(self, data: bytes) -> Piece:
        try:
            if self.framing == "sse":
                return Piece(data, next((_json(each.data) for each in SSEClient(iter([data])).events()), None))
            return Piece(data, _aws_event(data) if self.framing == "aws" else _json(data))
        except MALFORMED:
            return Piece(data, None)


def _json(text: bytes | str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _aws_event(data: bytes) -> Any:
    """Converse's events become `{name: payload}`. InvokeModel wraps the model's own event in a `chunk`."""
    from botocore.eventstream import EventStreamBuffer, ParserError

    buffer = EventStreamBuffer()
    buffer.add_data(data)
    try:
        message = next(buffer)
    except (ParserError, StopIteration):
        return None
    name, payload = message.headers.get(":event-type", "error"), json.loads(message.payload)
    return json.loads(base64.b64decode(payload["bytes"])) if name == "chunk" else {name: payload}


def encode(framing: Framing, events: Iterable[Json | str]) -> bytes:
    """A string among the events is an end marker, such as `[DONE]`, which only SSE has."""
    if framing == "sse":
        return b"".join(map(_server_sent, events))
    objects = [each for each in events if isinstance(each, dict)]
    if framing == "aws":
        return b"".join(map(_aws_message, objects))
    return "".join(f"{json.dumps(each)}\n" for each in objects).encode()


def _server_sent(event: Json | str) -> bytes:
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = event.get("type") or event.get("event_type")
    return ((f"event: {name}\n" if name else "") + f"data: {json.dumps(event)}\n\n").encode()


def _aws_message(event: Json) -> bytes:
    """Botocore can only read this framing: two lengths, a checksum, string headers, the payload and a checksum."""
    if "type" in event:
        event = {"chunk": {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}}
    ((name, payload),) = event.items()
    fields = {":event-type": name, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack("!BH", 7, len(value)) + value.encode()
        for key, value in fields.items()
    )
    body = json.dumps(payload).encode()
    message = struct.pack("!II", len(headers) + len(body) + 16, len(headers))
    message += struct.pack("!I", zlib.crc32(message)) + headers + body
    return message + struct.pack("!I", zlib.crc32(message))
