"""The OTLP export: one `ExportTraceServiceRequest` in the protocol's JSON encoding."""

from __future__ import annotations

from typing import Any

from playground.exports import genai
from playground.sessions.timeline import Timeline
from playground.text import as_json

_INTERNAL, _CLIENT = 1, 3
_STATUS_ERROR = 2


def render(timeline: Timeline) -> str:
    resource = as_json({"attributes": _attributes({"service.name": genai.AGENT})})
    spans = ", ".join(as_json(_span(span)) for span in genai.spans(timeline))
    scope = f'{{"scope": {as_json({"name": genai.AGENT})}, "spans": [{spans}]}}'
    return f'{{"resourceSpans": [{{"resource": {resource}, "scopeSpans": [{scope}]}}]}}\n'


def _span(span: genai.ExportedSpan) -> dict[str, Any]:
    return {
        "traceId": span.trace_id,
        "spanId": span.id,
        **({"parentSpanId": span.parent_id} if span.parent_id else {}),
        "name": span.name,
        "kind": _CLIENT if span.is_client else _INTERNAL,
        "startTimeUnixNano": str(span.start_ns),
        "endTimeUnixNano": str(span.end_ns),
        "attributes": _attributes(span.attributes),
        "status": {} if span.error is None else {"code": _STATUS_ERROR, "message": span.error},
    }


def _attributes(attributes: genai.Attributes) -> list[dict[str, Any]]:
    return [{"key": key, "value": _value(value)} for key, value in attributes.items()]


def _value(value: Any) -> dict[str, Any]:
    match value:
        case bool():
            return {"boolValue": value}
        case int():
            return {"intValue": str(value)}
        case float():
            return {"doubleValue": value}
        case list():
            return {"arrayValue": {"values": list(map(_value, value))}}
    return {"stringValue": value}
