"""Langfuse's observations: as the spans that its SDK sends, and as its app, API and bulk export give them."""

from __future__ import annotations

import re
from typing import Any

from playground.analysis.recorded_text import as_value
from playground.importers import genai, messages, values
from playground.importers.found import TracedRequest, TracedRun, TracedSpan
from playground.importers.tool_spans import run_of
from playground.importers.values import first, label, mapping
from playground.traffic.turns import Json, Tokens

_PREFIX = "langfuse.observation."
_SNAKE = re.compile(r"_([a-z])")


def recognises(attributes: Json) -> bool:
    return f"{_PREFIX}type" in attributes


def read(name: str, attributes: Json) -> TracedRequest | TracedRun | None:
    own = {key.removeprefix(_PREFIX): value for key, value in attributes.items()}
    metadata = {key: as_value(own.get(f"metadata.{key}"), scalars=True) for key in ("tool_call_id", "ls_provider")}
    more = {"model": own.get("model.name"), "usage": own.get("usage_details"), "costDetails": own.get("cost_details")}
    return _held(own | more | {"name": name, "metadata": metadata})


def plain(name: str, attributes: Json) -> tuple[str, Any, Any]:
    return name, attributes.get(f"{_PREFIX}input"), attributes.get(f"{_PREFIX}output")


def _held(observation: Json) -> TracedRequest | TracedRun | None:
    kind, given, output = label(observation["type"]).lower(), observation.get("input"), observation.get("output")
    metadata = mapping(observation.get("metadata"))
    # Of a span that another instrumentor sent, Langfuse keeps the attributes that it has no field for.
    kept = mapping(metadata.get("attributes")) | metadata
    said = {label(kept.get(name)).lower() for name in ("openinference.span.kind", "traceloop.span.kind")}
    if "tool" in {kind, *said} or kept.get("gen_ai.operation.name") == "execute_tool" or "ai.toolCall.name" in kept:
        name = first(kept, "gen_ai.tool.name", "tool.name", "ai.toolCall.name") or observation.get("name")
        call_id = first(kept, "tool_call_id", "gen_ai.tool.call.id", "ai.toolCall.id", "tool.id")
        return run_of(name, given, output, call_id)
    if kind != "generation":
        return None
    request, more = messages.request_of(given), genai.request(kept)
    schemas = [each["tool"]["json_schema"] for each in values.unflattened(kept, "llm.tools")]
    request.tools = request.tools or more.tools or messages.definitions(schemas)
    request.follows = request.follows or more.follows
    request.system = request.system or more.system or label(mapping(output).get("instructions"))
    provider = first(kept, "ls_provider", "gen_ai.provider.name", "llm.provider", "gen_ai.system")
    request.model = values.model_name(first(observation, "model", "providedModelName") or request.model, provider)
    request.answer = answer = messages.answer_of(output)
    if answer:
        counts = mapping(observation.get("usageDetails")) or observation.get("usage")
        answer.tokens = _tokens(mapping(counts)) or answer.tokens
        answer.id = answer.id or label(kept.get("gen_ai.response.id")) or None
        answer.cost = values.number(mapping(observation.get("costDetails")).get("total"))
    return request


def _tokens(counts: Json) -> Tokens | None:
    """Langfuse's own counts exclude each other: `input` is what remains beside `input_cache_read` and its like."""
    if not counts.keys() & {"input", "output"}:
        return values.usage(counts)

    def total(pattern: str) -> float:
        return sum(values.number(each) or 0 for name, each in counts.items() if re.search(pattern, name))

    return values.tokens(total("input"), total("output"), total("cache_read|cached"), total("reasoning"))


def observations(record: Any) -> list[Json] | None:
    """Those of a download, or None if it is not one."""
    if not isinstance(record, dict):
        return None
    if record.keys() >= {"traceId", "startTime", "type"}:
        return [record]
    if record.keys() >= {"trace_id", "start_time", "type"} and "run_type" not in record:  # the bulk export
        return [{_SNAKE.sub(lambda found: found[1].upper(), name): value for name, value in record.items()}]
    trace = mapping(record.get("trace")) or record
    listed = record.get("observations", trace.get("observations"))
    if not isinstance(listed, list) or not all(isinstance(each, dict) and "type" in each for each in listed):
        return None
    return [{"traceId": trace.get("id"), "sessionId": trace.get("sessionId")} | each for each in listed] or None


def span(observation: Json) -> TracedSpan:
    # The app's download can hold a payload as JSON in a string.
    payloads = {name: _unquoted(observation.get(name)) for name in ("input", "output")}
    held = _held(observation | payloads)
    return TracedSpan(
        label(observation.get("traceId")),
        label(observation.get("id")),
        label(observation.get("parentObservationId")),
        values.moment(observation.get("startTime")),
        values.moment(observation.get("endTime")),
        held,
        values.failure(observation.get("statusMessage")) if observation.get("level") == "ERROR" else None,
        label(observation.get("sessionId")),
        plain=None if held else (label(observation.get("name")), payloads["input"], payloads["output"]),
    )


def _unquoted(payload: Any) -> Any:
    return as_value(payload, scalars=True) if isinstance(payload, str) and payload.startswith('"') else payload
