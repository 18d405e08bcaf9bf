"""LangSmith's runs, from its API, its SDK, its bulk export or `langsmith trace export`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from playground.analysis.recorded_text import as_value
from playground.importers import messages, values
from playground.importers.found import TracedRequest, TracedRun, TracedSpan
from playground.importers.tool_spans import run_of
from playground.importers.values import first, label, mapping
from playground.traffic.turns import Json

_OBJECTS = ("inputs", "outputs", "extra")


def recognises(record: Any) -> bool:
    return isinstance(record, dict) and "run_type" in record


def runs(record: Json) -> Iterator[Json]:
    """The bulk export holds each object as JSON text."""
    yield {name: as_value(each) if name in _OBJECTS else each for name, each in record.items() if name != "child_runs"}
    for child in as_value(record.get("child_runs")) or []:
        yield from runs({"trace_id": first(record, "trace_id", "id"), "parent_run_id": record.get("id")} | child)


def span(run: Json) -> TracedSpan:
    metadata = mapping(mapping(run.get("extra")).get("metadata") or run.get("custom_metadata"))
    kind = run["run_type"]
    return TracedSpan(
        label(run.get("trace_id")),
        label(first(run, "id", "run_id")),
        label(run.get("parent_run_id") or _parent_in(label(run.get("dotted_order")))),
        values.moment(run.get("start_time")),
        values.moment(run.get("end_time")),
        _request(run, metadata) if kind == "llm" else _run(run) if kind == "tool" else None,
        values.failure(run.get("error")) if run.get("error") or run.get("status") == "error" else None,
        # A run's own `session_id` is its project.
        label(first(metadata, "thread_id", "session_id", "conversation_id")),
        plain=(label(run.get("name")), *_payloads(run)) if kind == "chain" else None,
    )


def _parent_in(dotted_order: str) -> str:
    """It has the start and the id of each run from the root down."""
    return "".join(dotted_order.split(".")[-2:-1]).partition("Z")[2]


def _request(run: Json, metadata: Json) -> TracedRequest:
    request = messages.request_of(run.get("inputs"))
    options = mapping(mapping(run.get("extra")).get("invocation_params"))
    request.tools = request.tools or messages.definitions(options.get("tools"))
    model = metadata.get("ls_model_name") or request.model or options.get("model")
    request.model = values.model_name(model, metadata.get("ls_provider"))
    request.answer = answer = messages.answer_of(run.get("outputs"))
    if answer:
        counts = run.get("token_usage") or mapping(run.get("outputs")).get("usage_metadata") or run
        answer.tokens = answer.tokens or values.usage(counts)
        answer.cost = values.number(first(run | mapping(run.get("costs")), "total_cost"))
    return request


def _run(run: Json) -> TracedRun:
    return run_of(run.get("name"), *_payloads(run), mapping(run.get("extra")).get("tool_call_id"))


def _payloads(run: Json) -> tuple[Any, Any]:
    given, output = run.get("inputs"), run.get("outputs")
    if isinstance(given, dict) and given.keys() == {"input"} and isinstance(as_value(given["input"]), dict):
        given = given["input"]
    if isinstance(output, dict) and output.keys() == {"output"}:
        output = output["output"]
    return given, output
