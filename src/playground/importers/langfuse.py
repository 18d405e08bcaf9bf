"""Langfuse's observations: as the spans that its SDK sends, and as its app and its API give them back."""

from __future__ import annotations

from typing import Any

from playground.analysis.recorded_text import as_value
from playground.importers import genai, messages, values
from playground.importers.found import TracedRequest, TracedRun, TracedSpan
from playground.importers.tool_spans import run_of
from playground.importers.values import first, label, mapping
from playground.traffic.turns import Json

_PREFIX = "langfuse.observation."


def recognises(attributes: Json) -> bool:
    return f"{_PREFIX}type" in attributes


def read(name: str, attributes: Json) -> TracedRequest | TracedRun | None:
    own = {key.removeprefix(_PREFIX): value for key, value in attributes.items()}
    metadata = {key: as_value(own.get(f"metadata.{key}"), scalars=True) for key in ("tool_call_id", "ls_provider")}
    more = {"model": own.get("model.name"), "usage": own.get("usage_details"), "costDetails": own.get("cost_details")}
    return _held(own | more | {"name": name, "metadata": metadata})


def _held(observation: Json) -> TracedRequest | TracedRun | None:
    kind, given, output = label(observation["type"]).lower(), observation.get("input"), observation.get("output")
    metadata = mapping(observation.get("metadata"))
    # Of a span that another instrumentor sent, Langfuse keeps the attributes that it has no field for.
    kept = mapping(metadata.get("attributes")) | metadata
    if kind == "tool":
        name = first(kept, "gen_ai.tool.name", "tool.name", "ai.toolCall.name") or observation.get("name")
        return run_of(name, given, output, first(kept, "tool_call_id", "gen_ai.tool.call.id", "ai.toolCall.id"))
    if kind != "generation":
        return None
    request, more = messages.request_of(given), genai.request(kept)
    schemas = [each["tool"]["json_schema"] for each in values.unflattened(kept, "llm.tools")]
    request.tools = request.tools or more.tools or messages.definitions(schemas)
    request.system = request.system or more.system or label(mapping(output).get("instructions"))
    provider = first(kept, "ls_provider", "gen_ai.provider.name", "llm.provider", "gen_ai.system")
    request.model = values.model_name(first(observation, "model", "providedModelName") or request.model, provider)
    request.answer = answer = messages.answer_of(output)
    if answer:
        counts = mapping(observation.get("usageDetails")) or observation.get("usage")
        answer.tokens = values.usage(counts) or answer.tokens
        answer.cost = values.number(mapping(observation.get("costDetails")).get("total"))
    return request


def observations(record: Any) -> list[Json] | None:
    """Those of a download, or None if it is not one."""
    if not isinstance(record, dict):
        return None
    if "traceId" in record and "startTime" in record and "type" in record:
        return [record]
    trace = mapping(record.get("trace")) or record
    listed = record.get("observations", trace.get("observations"))
    if not isinstance(listed, list) or not all(isinstance(each, dict) and "type" in each for each in listed):
        return None
    return [{"traceId": trace.get("id"), "sessionId": trace.get("sessionId")} | each for each in listed] or None


def span(observation: Json) -> TracedSpan:
    # The app's download can hold a payload as JSON in a string.
    payloads = {name: _unquoted(observation.get(name)) for name in ("input", "output")}
    return TracedSpan(
        label(observation.get("traceId")),
        label(observation.get("id")),
        label(observation.get("parentObservationId")),
        values.moment(observation.get("startTime")),
        values.moment(observation.get("endTime")),
        _held(observation | payloads),
        values.failure(observation.get("statusMessage")) if observation.get("level") == "ERROR" else None,
        label(observation.get("sessionId")),
    )


def _unquoted(payload: Any) -> Any:
    return as_value(payload, scalars=True) if isinstance(payload, str) and payload.startswith('"') else payload
