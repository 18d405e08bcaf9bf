"""The Perfetto export: trace events, with a process for each branch."""

from __future__ import annotations

import dataclasses
import heapq
import itertools
from collections.abc import Iterator
from typing import Any

from playground.analysis.waterfall import PHASE_NAMES, Bar, Waterfall
from playground.exports.details import cut
from playground.sessions.entries import Call, Prompt, Step
from playground.sessions.timeline import Timeline
from playground.text import as_json

_MAX_VALUE = 2_000

TraceEvent = dict[str, Any]


@dataclasses.dataclass
class _Slice:
    """Times are whole microseconds, so that rounding cannot push a child out of its parent."""

    name: str
    category: str
    start: int
    end: int
    args: dict[str, Any]
    inner: list[Bar | _Slice]


def render(timeline: Timeline) -> str:
    waterfall = Waterfall(timeline)
    branches = [(branch, waterfall.groups(branch, entries)) for branch, entries in timeline.tree.sections()]
    origin = min((group.start for _, groups in branches for group in groups), default=0.0)
    events: list[TraceEvent] = []
    for process, (branch, groups) in enumerate(branches, 1):
        slices = list(_events(groups, origin))
        events.append({"ph": "M", "name": "process_name", "pid": process, "args": {"name": f"Branch {branch.id}"}})
        for lane in sorted({event["tid"] for event in slices}):
            events.append({"ph": "M", "name": "thread_name", "pid": process, "tid": lane, "args": {"name": "Lane"}})
        events += [event | {"pid": process} for event in slices]
    about = as_json({"session": timeline.id, "title": timeline.title, "origin": origin})
    listed = ",\n".join(map(as_json, events))
    return f'{{"traceEvents": [\n{listed}\n], "displayTimeUnit": "ms", "otherData": {about}}}\n'


def _events(groups: list[Bar], origin: float) -> Iterator[TraceEvent]:
    """Slices on one lane must nest, so one that overlaps its sibling or outlasts its parent moves to a free lane."""
    order, lanes = itertools.count(), itertools.count(1)
    free_from: list[tuple[int, int]] = []
    waiting: list[tuple[int, int, _Slice, int | None]] = []

    def enqueue(items: list[Bar | _Slice], lane: int | None, start: int, end: int) -> None:
        slices = [each if isinstance(each, _Slice) else _slice(each, origin) for each in items]
        for each in sorted(slices, key=lambda each: each.start):
            fits = start <= each.start and each.end <= end
            start = each.end if fits else start
            heapq.heappush(waiting, (each.start, next(order), each, lane if fits else None))

    enqueue(list(groups), None, 0, 0)
    while waiting:
        start, _, each, lane = heapq.heappop(waiting)
        if lane is None:
            lane = heapq.heappop(free_from)[1] if free_from and free_from[0][0] <= start else next(lanes)
            heapq.heappush(free_from, (each.end, lane))
        event = {"ph": "X", "name": each.name, "cat": each.category, "ts": start, "dur": each.end - start, "tid": lane}
        yield event | ({"args": each.args} if each.args else {})
        enqueue(each.inner, lane, start, each.end)


def _slice(bar: Bar, origin: float) -> _Slice:
    def micros(moment: float) -> int:
        return max(0, round((moment - origin) * 1e6))

    inner: list[Bar | _Slice] = []
    children: list[Bar | _Slice] = list(bar.children)
    for kind, start, end in bar.phases if bar.kind != "span" else []:
        held, children = (children, []) if kind == "run" and all(each.span for each in bar.children) else ([], children)
        inner.append(_Slice(PHASE_NAMES[kind], kind, micros(start), micros(end), {}, held))
    name = bar.label + "".join(f" ({mark})" for mark in bar.marks if mark.startswith("mock"))
    name += " (duration unknown)" * (bar.own_ms is None)
    args = {"status": bar.status} | {key: value for key, value in _args(bar).items() if value is not None}
    return _Slice(name, bar.kind, micros(bar.start), micros(bar.end), args, inner + children)


def _args(bar: Bar) -> dict[str, Any]:
    def text(value: Any) -> str | None:
        return None if value is None else cut(value, _MAX_VALUE, None)

    entry, span = bar.entry, bar.span
    if row := bar.effects:
        return {"kind": row.kind, "count": row.count, "duration_ms": row.ms, "outcome": row.outcome or None}
    if span:
        return {"kind": span.kind, "input": text(span.input), "output": text(span.output), "error": text(span.error)}
    if bar.kind == "call" and isinstance(entry, Call):
        return {
            "id": entry.id,
            "arguments": text(entry.arguments),
            "result": text(entry.result),
            "pause" if entry.status == "paused" else "error": text(entry.error and entry.error.line),
            "duration_ms": entry.duration_ms,
            "marks": ", ".join(entry.marks) or None,
        }
    if bar.kind == "model" and isinstance(entry, Step) and (reply := entry.reply):
        facts = {"text": text(reply.text), "finish_reason": reply.finish_reason, "first_token_ms": reply.first_token_ms}
        return (
            facts
            | {"error": text(reply.error and reply.error.message)}
            | (reply.usage.as_dict() if reply.usage else {})
        )
    return {"prompt": text(entry.text)} if isinstance(entry, Prompt) else {}
