"""Spans under OpenTelemetry's GenAI conventions, our own among them."""

from __future__ import annotations

from pydantic import TypeAdapter

from playground.analysis.recorded_text import as_value
from playground.importers import messages, values
from playground.importers.found import TracedReply, TracedRequest, TracedResult, TracedRun
from playground.importers.tool_spans import run_of
from playground.importers.values import first, label
from playground.sessions import events as ev
from playground.traffic.turns import Json

_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content")
_STATUS: TypeAdapter[ev.Status] = TypeAdapter(ev.Status)
_STAND_IN: TypeAdapter[ev.StandInKind | None] = TypeAdapter(ev.StandInKind | None)


def recognises(attributes: Json) -> bool:
    return bool(attributes.keys() & {"gen_ai.operation.name", "gen_ai.tool.name", "playground.branch"})


def read(name: str, attributes: Json) -> TracedRequest | TracedRun | None:
    operation = attributes.get("gen_ai.operation.name")
    if operation in _MODEL_OPERATIONS:
        return request(attributes)
    if operation == "execute_tool" or (not operation and "gen_ai.tool.name" in attributes):
        return _run(name, attributes)
    return None


def request(attributes: Json) -> TracedRequest:
    found = messages.request_of(attributes.get("gen_ai.input.messages"))
    found.tools = messages.definitions(attributes.get("gen_ai.tool.definitions"))
    system = as_value(attributes.get("gen_ai.system_instructions"))
    if isinstance(system, list):
        system = "\n".join(label(each.get("content") if isinstance(each, dict) else each) for each in system)
    found.system = label(system)
    found.follows = label(first(attributes, "gen_ai.request.previous_response_id", "openai.previous_response_id"))
    provider = first(attributes, "gen_ai.provider.name", "gen_ai.system")
    found.model = values.model_name(first(attributes, "gen_ai.request.model", "gen_ai.response.model"), provider)
    found.answer = messages.answer_of(attributes.get("gen_ai.output.messages"))
    if found.answer:
        add_facts(found.answer, attributes)
    return found


def add_facts(answer: TracedReply, attributes: Json) -> None:
    def counted(*names: str) -> object:
        return first(attributes, *(f"gen_ai.usage.{name}" for name in names))

    answer.id = attributes.get("gen_ai.response.id")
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
        run.status = _STATUS.validate_python(attributes["playground.status"])
        run.stand_in = _STAND_IN.validate_python(attributes.get("playground.stand_in"))
        run.duration_ms = values.number(attributes.get("playground.duration_ms"))
        run.by_hand = "gen_ai.agent.name" not in attributes
        run.arguments, run.unnamed = (given if isinstance(given := as_value(given), dict) else None), []
        if output is not None:
            is_text = attributes.get("playground.result_is_text")
            exact = None if is_text is None else (output if is_text else as_value(output, scalars=True),)
            run.result = TracedResult("", "", label(output), exact=exact)
    return run
