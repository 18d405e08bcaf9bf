"""OTLP's JSON encoding. Each convention for a span's attributes has a file of its own."""

from __future__ import annotations

from typing import Any

from playground.importers import genai, langfuse, openinference, openllmetry, values
from playground.importers.found import TracedSpan
from playground.importers.values import first, label
from playground.sessions import events as ev
from playground.traffic.turns import Json

_CONVENTIONS = (langfuse, openinference, openllmetry, genai)
_RESOURCES = ("resourceSpans", "resource_spans", "batches")
_CONVERSATION = (
    "gen_ai.conversation.id",
    "session.id",
    "langfuse.session.id",
    "traceloop.association.properties.session_id",
    "traceloop.association.properties.thread_id",
)


def recognises(record: Any) -> bool:
    return isinstance(record, dict) and isinstance(first(record, *_RESOURCES), list)


def spans(record: Json) -> list[Json]:
    return [
        each
        for resource in first(record, *_RESOURCES)
        for scope in first(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans") or []
        for each in scope.get("spans") or []
    ]


def span(raw: Json) -> tuple[TracedSpan, bool]:
    """Also says whether it follows a known convention."""
    attributes = _attributes(raw.get("attributes"))
    events = {each.get("name"): _attributes(each.get("attributes")) for each in raw.get("events") or []}
    attributes = events.get("gen_ai.client.inference.operation.details", {}) | attributes
    convention = next((each for each in _CONVENTIONS if each.recognises(attributes)), None)
    found = TracedSpan(
        label(first(raw, "traceId", "trace_id")),
        label(first(raw, "spanId", "span_id")),
        label(first(raw, "parentSpanId", "parent_span_id")),
        values.moment(first(raw, "startTimeUnixNano", "start_time_unix_nano")),
        values.moment(first(raw, "endTimeUnixNano", "end_time_unix_nano")),
        convention.read(label(raw.get("name")), attributes) if convention else None,
        _error(raw.get("status") or {}, attributes, events.get("exception", {})),
        label(first(attributes, *_CONVERSATION)),
        not attributes.get("playground.duration_unknown"),
    )
    return found, convention is not None


def _error(status: Json, attributes: Json, raised: Json) -> ev.Failure | None:
    is_failed = status.get("code") in (2, "STATUS_CODE_ERROR", "ERROR") or "error.type" in attributes
    if not (is_failed or attributes.get("langfuse.observation.level") == "ERROR"):
        return None
    kind = raised.get("exception.type") or attributes.get("error.type")
    message = raised.get("exception.message") or status.get("message")
    message = message or attributes.get("langfuse.observation.status_message")
    if "playground.status" in attributes:
        return ev.Failure(type=label(kind).removeprefix("_OTHER"), message=label(message))
    if label(kind).endswith(("ToolRetryError", "ToolFailedError", "ModelRetry", "ToolFailed", "_OTHER")):
        kind = None  # PydanticAI's wrapper, which no tool raises itself
    return values.failure(message, kind, raised.get("exception.stacktrace"))


def _attributes(listed: Any) -> Json:
    if isinstance(listed, dict):
        return listed
    return {each["key"]: _value(each.get("value") or {}) for each in listed or []}


def _value(held: Json) -> Any:
    for kind, value in held.items():
        if kind.startswith("array"):
            return [_value(each) for each in value.get("values") or []]
        if kind.startswith("kvlist"):
            return _attributes(value.get("values"))
        return int(value) if kind.startswith("int") else value
    return None
