"""Spans under OpenTelemetry's GenAI conventions, our own among them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec

from playground.analysis.recorded_text import as_value
from playground.importers import messages, values
from playground.importers.found import TracedReply, TracedRequest, TracedResult, TracedRun, TracedSpan
from playground.importers.tool_spans import run_of
from playground.importers.values import first, label, mapping
from playground.sessions import events as ev
from playground.traffic.turns import Json

_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content")
_KOOGS_STEPS = ("koog.node.id", "koog.strategy.name", "koog.subgraph.id")
_SIGNS = ("gen_ai.operation.name", "gen_ai.tool.name", "playground.branch", *_KOOGS_STEPS)
DETAILS = "gen_ai.client.inference.operation.details"
INPUT, _OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_PREVIOUS = "gen_ai.request.previous_response.id", "gen_ai.request.previous_response_id", "openai.previous_response_id"


def recognises(attributes: Json) -> bool:
    return not attributes.keys().isdisjoint(_SIGNS)


def read(name: str, attributes: Json) -> TracedRequest | TracedRun | None:
    operation = attributes.get("gen_ai.operation.name")
    if operation in _MODEL_OPERATIONS:
        return request(attributes)
    if operation == "execute_tool" or (not operation and "gen_ai.tool.name" in attributes):
        return _run(name, attributes)
    return None


def request(attributes: Json) -> TracedRequest:
    found = messages.request_of(attributes.get(INPUT))
    found.tools = messages.definitions(attributes.get("gen_ai.tool.definitions"))
    system = as_value(attributes.get("gen_ai.system_instructions"))
    if isinstance(system, list):
        system = "\n".join(label(each.get("content") if isinstance(each, dict) else each) for each in system)
    found.system = label(system)
    found.follows = label(first(attributes, *_PREVIOUS))
    provider = first(attributes, "gen_ai.provider.name", "gen_ai.system")
    found.model = values.model_name(first(attributes, "gen_ai.request.model", "gen_ai.response.model"), provider)
    found.answer = messages.answer_of(attributes.get(_OUTPUT))
    if found.answer:
        add_facts(found.answer, attributes)
    return found


def lacks_messages(attributes: Json) -> bool:
    return attributes.get("gen_ai.operation.name") in _MODEL_OPERATIONS and INPUT not in attributes


def logged(event: str, attributes: Json, body: Any) -> Json:
    """What a log record says of a request, as a span's attributes. Older instrumentors log each message alone."""
    body = mapping(body)
    if role := _MESSAGE_EVENTS.get(event):
        answering = {"tool_call_id": body.get("id")} if role == "tool" else {}
        return attributes | {INPUT: [{"role": role, "content": None} | body | answering]}
    if event == "gen_ai.choice" and not body.get("index"):
        message = {"role": "assistant", "content": None} | mapping(body.get("message"))
        return attributes | {_OUTPUT: {"choices": [body | {"message": message}]}}
    return attributes | body if event == DETAILS else {}


def with_logs(parts: list[Json]) -> Json:
    """The attributes of a span and of its log records, as one."""
    whole: Json = {}
    for each in parts:
        earlier, added = whole.get(INPUT), each.get(INPUT)
        whole |= each
        if isinstance(earlier, list) and isinstance(added, list) and "gen_ai.operation.name" not in each:
            whole[INPUT] = earlier + added
    return whole


def by_request(logs: list[TracedSpan]) -> Iterator[list[TracedSpan]]:
    """A request's log records end with its reply."""
    start = 0
    for end, each in enumerate(logs, 1):
        if _OUTPUT in each.attributes or end == len(logs):
            yield logs[start:end]
            start = end


def add_facts(answer: TracedReply, attributes: Json) -> None:
    def counted(*names: str) -> object:
        return first(attributes, *(f"gen_ai.usage.{name}" for name in names))

    answer.id = label(attributes.get("gen_ai.response.id")) or answer.id
    answer.cost = values.number(first(attributes, "operation.cost", "playground.errors.cost_usd"))
    answer.tokens = values.tokens(
        counted("input_tokens", "prompt_tokens"),
        counted("output_tokens", "completion_tokens"),
        counted("cache_read.input_tokens", "cache_read_input_tokens"),
        counted("reasoning.output_tokens", "details.reasoning_tokens", "reasoning_tokens"),
    )


def _run(name: str, attributes: Json) -> TracedRun:
    tool = attributes.get("gen_ai.tool.name", name.removeprefix("execute_tool "))
    given = first(attributes, "gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args")
    output = attributes.get("gen_ai.tool.call.result", attributes.get("tool_response"))
    run = run_of(tool, given, output, attributes.get("gen_ai.tool.call.id"))
    if "playground.status" in attributes:  # ours, in which nothing is in an envelope
        run.status = msgspec.convert(attributes["playground.status"], ev.Status)
        run.stand_in = msgspec.convert(attributes.get("playground.stand_in"), ev.StandInKind | None)
        run.duration_ms = values.number(attributes.get("playground.duration_ms"))
        run.by_hand = "gen_ai.agent.name" not in attributes
        run.arguments, run.unnamed = (given if isinstance(given := as_value(given), dict) else None), []
        if output is not None:
            is_text = attributes.get("playground.result_is_text")
            exact = None if is_text is None else (output if is_text else as_value(output, scalars=True),)
            run.result = TracedResult("", "", label(output), exact=exact)
    return run
