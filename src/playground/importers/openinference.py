"""Spans under OpenInference's conventions, which Arize Phoenix's instrumentors write."""

from __future__ import annotations

from playground.importers import messages, values
from playground.importers.found import TracedRequest, TracedRun
from playground.importers.tool_spans import run_of
from playground.importers.values import first, label, mapping, numbered, unflattened
from playground.traffic.turns import Json

_KINDS_OF_TOKEN = ("prompt", "completion", "prompt_details.cache_read", "completion_details.reasoning")
_COUNTS = [f"llm.token_count.{name}" for name in _KINDS_OF_TOKEN]


def recognises(attributes: Json) -> bool:
    return "openinference.span.kind" in attributes


def read(name: str, attributes: Json) -> TracedRequest | TracedRun | None:
    kind = label(attributes["openinference.span.kind"]).upper()
    if kind == "TOOL":
        call_id = first(attributes, "tool.id", "tool_call.id")
        call_id = call_id or mapping(attributes.get("metadata")).get("lc_tool_call_id")
        given, output = attributes.get("input.value"), attributes.get("output.value")
        return run_of(attributes.get("tool.name", name), given, output, call_id)
    return _request(attributes) if kind == "LLM" else None


def _request(attributes: Json) -> TracedRequest:
    """The bodies come first: the flattened messages lose error flags, and all but one of a message's results."""
    body, reply = mapping(attributes.get("input.value")), mapping(attributes.get("output.value"))
    request = messages.request_of(body)
    if not request.history:
        request = messages.request_of(_flattened(attributes, "llm.input_messages"))
    options = attributes.get("llm.invocation_parameters")
    if not request.tools:
        schemas = [each["tool"]["json_schema"] for each in unflattened(attributes, "llm.tools")]
        request.tools = messages.definitions(schemas or mapping(options).get("tools"))
    model = attributes.get("llm.model_name") or request.model or mapping(options).get("model")
    request.model = values.model_name(model, first(attributes, "llm.provider", "llm.system"))
    is_body = reply.keys() & {"choices", "generations", "candidates", "stop_reason", "object"}
    request.answer = messages.answer_of(reply if is_body else _flattened(attributes, "llm.output_messages"))
    if answer := request.answer:
        answer.tokens = values.tokens(*map(attributes.get, _COUNTS)) or answer.tokens
        answer.finish_reason = answer.finish_reason or attributes.get("llm.finish_reason")
        answer.cost = values.number(attributes.get("llm.cost.total"))
    return request


def _flattened(attributes: Json, prefix: str) -> list[Json]:
    """As OpenAI's chat messages."""
    found = []
    for message in (each.get("message", {}) for each in unflattened(attributes, prefix)):
        parts = [each["message_content"] for each in numbered(message.get("contents"))]
        calls = [each["tool_call"] for each in numbered(message.get("tool_calls"))]
        role = "tool" if "tool_call_id" in message else message.get("role")
        content = message.get("content") or [each for each in parts if each.get("type") != "tool_use"] or ""
        found.append(
            message | {"role": "assistant" if role == "model" else role, "content": content, "tool_calls": calls}
        )
    return found
