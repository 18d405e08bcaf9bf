"""OTLP's protobuf encoding as its JSON one: a request's body, or the Collector's file of bodies after their lengths."""

from __future__ import annotations

import base64
import io
import itertools
import re
from collections.abc import Iterator
from typing import Any

from playground.traffic.turns import Json

# The first resource and its length, then the resource's first field. Text has no such bytes after a line feed.
_BODY = re.compile(rb"\n[\x80-\xff]{0,4}[\x01-\x7f][\n\x12].{0,400}?[\x00-\x08\x0e-\x1a]", re.DOTALL)
_LENGTH = 4


def recognises(head: bytes) -> bool:
    return bool(_BODY.match(head) or (head[:1] < b"\t" and _BODY.match(head, _LENGTH)))


def messages(content: io.BufferedReader, problems: list[str]) -> Iterator[tuple[str, Json]]:
    bodies = [content.read()] if content.peek(1).startswith(b"\n") else _framed(content)
    for number, body in enumerate(bodies, 1):
        if (record := _decoded(body)) is None:
            problems.append(f"protobuf message {number} is cut off, or is not OTLP's traces or logs")
        else:
            yield f"protobuf message {number}", record


def _framed(content: io.BufferedReader) -> Iterator[bytes]:
    while length := content.read(_LENGTH):
        yield content.read(int.from_bytes(length))


def _decoded(body: bytes) -> Json | None:
    """The encoding does not say what a body holds. Only a span begins with an id of 16 bytes."""
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    for kind in TracesData, LogsData:
        try:
            record: Json = MessageToDict(kind.FromString(body))
        except DecodeError:
            continue
        scopes = (scope for each in itertools.chain(*record.values()) for scope in _scopes(each))
        entries = [each for scope in scopes for each in scope.get("spans") or scope.get("logRecords") or []]
        if entries and (kind is LogsData or all("traceId" in each for each in entries)):
            for entry in entries:
                for name in entry.keys() & {"traceId", "spanId", "parentSpanId"}:
                    entry[name] = base64.b64decode(entry[name]).hex()
            return record
    return None


def _scopes(resource: Json) -> Any:
    return resource.get("scopeSpans") or resource.get("scopeLogs") or []
