"""Spans that Traceloop's OpenLLMetry writes. Its newer model spans follow the GenAI conventions."""

from __future__ import annotations

from playground.importers import genai, messages
from playground.importers.found import TracedRequest, TracedRun
from playground.importers.tool_spans import run_of
from playground.importers.values import first, numbered, unflattened
from playground.traffic.turns import Json


def recognises(attributes: Json) -> bool:
    return bool(attributes.keys() & {"traceloop.span.kind", "llm.request.type", "gen_ai.prompt.0.role"})


def read(name: str, attributes: Json) -> TracedRequest | TracedRun | None:
    if attributes.get("traceloop.span.kind") == "tool":
        tool = first(attributes, "gen_ai.tool.name", "traceloop.entity.name") or name.removesuffix(".tool")
        given = first(attributes, "traceloop.entity.input", "gen_ai.tool.call.arguments")
        output = first(attributes, "traceloop.entity.output", "gen_ai.tool.call.result")
        return run_of(tool, given, output, attributes.get("gen_ai.tool.call.id"))
    if "gen_ai.prompt.0.role" not in attributes or genai.INPUT in attributes:
        is_chat = attributes.get("llm.request.type") == "chat"
        return genai.request(attributes) if is_chat else genai.read(name, attributes)
    request = genai.request(attributes)
    request.history = messages.turns_of(map(_message, unflattened(attributes, "gen_ai.prompt")))
    request.tools = request.tools or messages.definitions(unflattened(attributes, "llm.request.functions"))
    choices = [_message(each) | {"role": "assistant"} for each in unflattened(attributes, "gen_ai.completion")]
    request.answer = messages.answer_of(choices)
    if request.answer:
        genai.add_facts(request.answer, attributes)
    return request


def _message(flat: Json) -> Json:
    return flat | {
        "tool_calls": [{"id": each.get("id"), "function": each} for each in numbered(flat.get("tool_calls"))]
    }
