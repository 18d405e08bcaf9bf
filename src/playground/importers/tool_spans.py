"""A tool's span, out of the envelopes that decorators and callbacks put its input and output in."""

from __future__ import annotations

from typing import Any

from playground.analysis.recorded_text import as_value
from playground.importers import langchain
from playground.importers.found import TracedResult, TracedRun
from playground.importers.results import returned
from playground.importers.values import label, mapping

REDACTED = ("__REDACTED__", "HIDDEN:non-empty")
"""What OpenInference and Koog write in the place of content that is not to be recorded."""


def run_of(name: Any, given: Any, output: Any, call_id: Any = None) -> TracedRun:
    run = TracedRun(label(name), label(call_id))
    given = as_value(given)
    if isinstance(given, dict) and "input_str" in given:
        run.call_id = run.call_id or label(mapping(given.get("kwargs")).get("tool_call_id"))
        given = given["inputs"] if isinstance(given.get("inputs"), dict) else as_value(given["input_str"])
    if isinstance(given, dict) and given.keys() == {"args", "kwargs"} and isinstance(given["args"], list):
        run.arguments, run.unnamed = mapping(given["kwargs"]), given["args"]
    elif isinstance(given, dict) and given.get("type") == "tool_call" and "args" in given:
        run.arguments, run.call_id = mapping(given["args"]), run.call_id or label(given.get("id"))
    elif isinstance(given, dict):
        run.arguments = given
    elif given not in (None, *REDACTED):
        run.arguments, run.unnamed = {}, [given]
    if output not in (None, *REDACTED):
        run.result = _result(output)
        run.call_id = run.call_id or run.result.id
    return run


def _result(output: Any) -> TracedResult:
    value = as_value(output)
    if isinstance(value, dict) and value.keys() == {"output", "kwargs"}:
        output = value = value["output"]
    if isinstance(value, dict) and "tool_call_id" in (
        value | mapping(value.get("data")) | mapping(value.get("kwargs"))
    ):
        for turn in langchain.turns(message) if (message := langchain.fields(value)) else []:
            if isinstance(turn, TracedResult):
                return turn
    return returned("", "", output)
