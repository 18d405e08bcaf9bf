"""How an imported call ended, from what its model was told and from its span."""

from __future__ import annotations

import dataclasses
import re

from playground.analysis.recorded_text import as_value, exception_in
from playground.importers import values
from playground.importers.found import TracedResult, TracedRun
from playground.sessions import events as ev

NO_RESULT = "The trace holds no result for this call."
_PAUSE = re.compile(r"(\w+\.)*(GraphInterrupt|ApprovalRequired|CallDeferred)($|[(:])")
"""A trace has only the name of an exception with which a tool handed control to its framework."""
_UNFLAGGED = "The trace has no error flag: the failure was read from the text."


def finished(call_id: str, at: float, told: TracedResult | None, run: TracedRun | None) -> ev.CallFinished:
    own = run.result if run else None
    result = told or own
    text = result.text if result else ""
    if result and result.body is not None:
        result = dataclasses.replace(result, text=result.body)
    status, error, notes = _ending(result, run)
    if told and told.by_order:
        notes.append("The trace's ids do not say which call this result answers, so their order decided.")
    duration = run.duration_ms if run else told.duration_ms if told else None
    value = None
    if result and status == "ok":
        # Our own export has the value itself, where the model may have been sent only its start.
        source = own if own and run and run.status else result
        value = source.exact[0] if source.exact else as_value(source.text)
    return ev.CallFinished(
        at=at,
        id=call_id,
        status=status,
        result=value,
        error=error,
        duration_ms=duration or 0,
        timed=duration is not None,
        stand_in=run.stand_in if run else told.stand_in if told else None,
        spans=tuple(_inner(run, None) if run else ()),
        attachments=tuple(result.attachments if result else ()),
        notes=tuple(notes),
        sent=text or (error.message if error else "") or '""',
    )


def _ending(result: TracedResult | None, run: TracedRun | None) -> tuple[ev.Status, ev.Failure | None, list[str]]:
    if run and run.status:
        return run.status, run.error, []
    if run and run.error:
        error = run.error
        told = values.failure(result.text if result else "")
        if not error.message or (not error.type and told.message == error.message):
            error = error.replace(type=error.type or told.type, message=told.message)
        if _PAUSE.match(error.type or error.message):
            return "paused", error, []
        return "error", *_described(error, [])
    if result is None:
        return "unknown", ev.Failure(type="NotRecorded", message=NO_RESULT), []
    status = result.status or (run.result.status if run and run.result else None)
    if status and status != "ok":
        error, notes = _described(values.failure(result.text), [])
        return status, error, notes if status == "error" else []
    if not status and not (run and run.result) and exception_in(result.text):
        return "error", *_described(values.failure(result.text), [_UNFLAGGED])
    return "ok", None, []


def _described(error: ev.Failure, notes: list[str]) -> tuple[ev.Failure, list[str]]:
    if lacked := " or ".join(name for name in ("type", "message") if not getattr(error, name)):
        notes = [*notes, f"The trace does not hold the error's {lacked}."]
    return error, notes


def _inner(run: TracedRun, parent: str | None, depth: int = 0) -> list[ev.Span]:
    spans = []
    for number, each in enumerate(run.inner if depth < 20 else []):
        if each.start and each.end:
            name = f"{parent or 'span'}.{number}"
            spans.append(
                ev.Span(
                    id=name,
                    parent=parent,
                    name=each.name,
                    kind="tool",
                    start=each.start,
                    end=each.end,
                    input=each.unnamed or each.arguments,
                    output=as_value(each.result.text) if each.result else None,
                    error=each.error.message if each.error else None,
                )
            )
            spans += _inner(each, name, depth + 1)
    return spans
