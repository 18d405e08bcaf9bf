"""OTLP's spans and log records in JSON, also as the SDK's console exporter prints them.

Each convention for a span's attributes has a file of its own.
"""

from __future__ import annotations

import re
from typing import Any, TypedDict

import msgspec

from playground.analysis.recorded_text import MAX_DEPTH, is_too_deep
from playground.importers import genai, langfuse, openinference, openllmetry, values, vercel
from playground.importers.found import TracedSpan
from playground.importers.tool_spans import REDACTED
from playground.importers.values import first, label, mapping
from playground.sessions import events as ev
from playground.traffic.turns import Json

_CONVENTIONS = (langfuse, openinference, openllmetry, vercel, genai)
_RESOURCES = ("resourceSpans", "resource_spans", "batches")
_LOG_RESOURCES = ("resourceLogs", "resource_logs")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_LOG_SCOPES = ("scopeLogs", "scope_logs")
_LOGS = ("logRecords", "log_records")
_START = re.compile(r'\{\s*"(resource|batches)')
_LARGE = 200_000  # characters
_CONVERSATION = (
    "gen_ai.conversation.id",
    "session.id",
    "ai.telemetry.metadata.sessionId",
    "langfuse.session.id",
    "traceloop.association.properties.session_id",
    "traceloop.association.properties.thread_id",
)


def _holding(kind: Any, *names: str) -> Any:
    """The type of an object that may have a list of `kind` under each of these names."""
    return TypedDict("Part", dict.fromkeys(names, list[kind]), total=False)  # type: ignore[operator]


_Scope = _holding(msgspec.Raw, "spans", *_LOGS)
_outlines = msgspec.json.Decoder(_holding(_holding(_Scope, *_SCOPES, *_LOG_SCOPES), *_RESOURCES, *_LOG_RESOURCES))


def outline(text: str) -> Json | None:
    """A large document with each span and log record left as text, which takes a fifth of the memory."""
    return _outlines.decode(text) if len(text) > _LARGE and _START.match(text) else None


def recognises(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    return isinstance(first(record, *_RESOURCES, *_LOG_RESOURCES), list) or _is_bare(record)


def _is_bare(record: Json) -> bool:
    if "attributes" not in record:
        return False
    return "trace_id" in mapping(record.get("context")) or record.keys() >= {"severity_number", "span_id"}


def entries(record: Json) -> list[tuple[str, Json | msgspec.Raw]]:
    """Its spans and log records, each after its place."""
    if _is_bare(record):
        return [("", record)]
    spans = [
        each
        for resource in first(record, *_RESOURCES) or []
        for scope in first(resource, *_SCOPES) or []
        for each in scope.get("spans") or []
    ]
    logs = [
        each
        for resource in first(record, *_LOG_RESOURCES) or []
        for scope in first(resource, *_LOG_SCOPES) or []
        for each in first(scope, *_LOGS) or []
    ]
    named = {"span": spans, "log record": logs}
    return [(f"{kind} {number}", each) for kind, listed in named.items() for number, each in enumerate(listed, 1)]


def has_logs(record: Json) -> bool:
    return "severity_number" in record or bool(first(record, *_LOG_RESOURCES))


def is_log(raw: Json, place: str) -> bool:
    return place.startswith("log") or "severity_number" in raw


def span(raw: Json) -> tuple[TracedSpan, Any, bool]:
    """Also gives its content as plain JSON, and says whether it follows a known convention."""
    attributes = _attributes(raw.get("attributes"))
    listed = [(each.get("name"), _attributes(each.get("attributes"))) for each in raw.get("events") or []]
    events = dict(listed)
    if genai.DETAILS in events:
        attributes = events[genai.DETAILS] | attributes
    if any(map(list(attributes.values()).__contains__, REDACTED)):
        attributes = {key: value for key, value in attributes.items() if value not in REDACTED}
    convention = next((each for each in _CONVENTIONS if each.recognises(attributes)), None)
    ids, name = mapping(raw.get("context")) or raw, label(raw.get("name"))
    found = TracedSpan(
        _id(ids, "traceId", "trace_id"),
        _id(ids, "spanId", "span_id"),
        _id(raw, "parentSpanId", "parent_span_id", "parent_id"),
        values.moment(first(raw, "startTimeUnixNano", "start_time_unix_nano", "start_time")),
        values.moment(first(raw, "endTimeUnixNano", "end_time_unix_nano", "end_time")),
        convention.read(name, attributes) if convention else None,
        _error(raw.get("status") or {}, attributes, events.get("exception", {})),
        label(first(attributes, *_CONVERSATION)),
        not attributes.get("playground.duration_unknown"),
    )
    if convention is genai and genai.lacks_messages(attributes):
        found.attributes = attributes
    elif convention is langfuse and not found.holds:
        found.plain = langfuse.plain(name, attributes)
    return found, [attributes, *(each for _, each in listed)], convention is not None


def log(raw: Json) -> tuple[TracedSpan, Any, bool]:
    """Like `span`. A program's ordinary logs follow no convention, and that is no fault."""
    attributes, body = _attributes(raw.get("attributes")), raw.get("body")
    body = _shallow(body) if isinstance(raw.get("attributes"), dict) or "resource" in raw else _value(body or {})
    said = genai.logged(label(first(raw, "eventName", "event_name") or attributes.get("event.name")), attributes, body)
    times = "timeUnixNano", "time_unix_nano", "timestamp", "observedTimeUnixNano", "observed_timestamp"
    at = next(filter(None, (values.moment(raw.get(name)) for name in times)), None)
    own = _id(raw, "spanId", "span_id") if said else ""
    found = TracedSpan(_id(raw, "traceId", "trace_id"), own, "", None, at, None, attributes=said, is_log=bool(said))
    found.conversation, found.error = label(first(said, *_CONVERSATION)), _error({}, said, {})
    return found, said or [attributes, body], True


def _id(holder: Json, *names: str) -> str:
    return label(first(holder, *names)).removeprefix("0x")


def _error(status: Json, attributes: Json, raised: Json) -> ev.Failure | None:
    is_failed = first(status, "code", "status_code") in (2, "STATUS_CODE_ERROR", "ERROR") or "error.type" in attributes
    if not (is_failed or attributes.get("langfuse.observation.level") == "ERROR"):
        return None
    kind = raised.get("exception.type") or attributes.get("error.type")
    message = raised.get("exception.message") or first(status, "message", "description")
    message = message or attributes.get("langfuse.observation.status_message")
    if "playground.status" in attributes:
        return ev.Failure(type=label(kind).removeprefix("_OTHER"), message=label(message))
    if label(kind).endswith(("ToolRetryError", "ToolFailedError", "ModelRetry", "ToolFailed", "_OTHER")):
        kind = None  # PydanticAI's wrapper, which no tool raises itself
    return values.failure(message, kind, raised.get("exception.stacktrace"))


def _attributes(listed: Any) -> Json:
    if isinstance(listed, dict):
        return dict(_shallow(listed))
    return {each["key"]: (held := each.get("value") or {}).get("stringValue") or _value(held) for each in listed or []}


def _value(held: Json, depth: int = 0) -> Any:
    if type(text := held.get("stringValue")) is str:
        return text
    if depth > MAX_DEPTH:
        raise RecursionError
    for kind, value in held.items():
        if kind.startswith("array"):
            return [_value(each, depth + 1) for each in value.get("values") or []]
        if kind.startswith("kvlist"):
            return {each["key"]: _value(each.get("value") or {}, depth + 1) for each in value.get("values") or []}
        return int(value) if kind.startswith("int") else _shallow(value)
    return None


def _shallow(value: Any) -> Any:
    if is_too_deep(value):
        raise RecursionError
    return value
