"""Matching tools' spans with the calls that a model made. Spans often lack the call's id, or its arguments' names."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Iterable
from typing import Any

from playground.importers.found import TracedRun
from playground.importers.threads import ThreadCall, Threads, ThreadStep
from playground.importers.values import arguments_of
from playground.text import as_text

Key = tuple[str, ...]
_CLOCK_SLACK = 0.002  # seconds; some formats keep only milliseconds


def _values(given: Iterable[Any]) -> str:
    """Without their names, and with 2 the same as 2.0 and "2", as a span may be written after validation."""
    return "\n".join(sorted(as_text(each).removesuffix(".0") for each in given))


class _Calls:
    def __init__(self, threads: Threads) -> None:
        self._replies: dict[Key, list[tuple[float, list[ThreadCall]]]] = {}
        items = (item for each in threads.conversations for thread in each.threads for item in thread.items)
        for step in sorted((each for each in items if isinstance(each, ThreadStep)), key=_began):
            grouped: dict[Key, list[ThreadCall]] = {}
            for call in step.calls:
                name, arguments = call.wanted.name, arguments_of(call.wanted.arguments)[0]
                values = _values(arguments.values() if isinstance(arguments, dict) else [arguments])
                for trace in {step.answer.trace, ""}:
                    for key in ("id", call.wanted.id), ("values", values), ("name", ""):
                        grouped.setdefault((trace, name, *key), []).append(call)
            for whole, calls in grouped.items():
                self._replies.setdefault(whole, []).append((_began(step), calls))

    def free(self, run: TracedRun, trace: str, *key: str) -> list[ThreadCall]:
        """Those without a span yet, in the latest reply before this run that has such calls."""
        replies = self._replies.get((trace, run.name, *key), [])
        end = bisect.bisect(replies, (run.start or 1e12) + _CLOCK_SLACK, key=lambda each: each[0])
        for _, calls in reversed(replies[max(end - 20, 0) : end]):
            if free := [each for each in calls if each.run is None]:
                return free
        return []


def _began(step: ThreadStep) -> float:
    return step.answer.start or 0


def match(threads: Threads, runs: list[TracedRun]) -> int:
    """The surest way first. A run that no call fits is a call of its own. Returns how many had no content."""
    if not runs:
        return 0
    calls = _Calls(threads)

    def by_id(run: TracedRun, trace: str) -> list[ThreadCall]:
        return calls.free(run, trace, "id", run.call_id) if run.call_id else []

    def by_values(run: TracedRun, trace: str) -> list[ThreadCall]:
        if run.arguments is None:
            return []
        free = calls.free(run, trace, "values", _values([*run.unnamed, *run.arguments.values()]))
        if not free and isinstance(inside := run.arguments.get("input"), dict):  # an envelope
            return calls.free(run, trace, "values", _values(inside.values()))
        return sorted(free, key=lambda call: not _agrees(call, run))

    def by_name(run: TracedRun, trace: str) -> list[ThreadCall]:
        free = [] if run.within else calls.free(run, trace, "name", "")
        agreeing = [each for each in free if _agrees(each, run)]
        return agreeing if len(agreeing) == 1 or run.arguments else []

    ways: list[tuple[Callable[[TracedRun, str], list[ThreadCall]], bool]]
    ways = [(by_id, True), (by_values, True), (by_name, True), (by_id, False), (by_values, False)]
    left = sorted(runs, key=lambda run: (run.within is not None, run.start or 0))
    for way, in_trace in ways:
        unmatched = []
        for run in left:
            # Another trace is looked in only for a span whose own has no model in it, or that names its call.
            may_match = not run.by_hand and (in_trace or way is by_id or run.trace not in threads.named)
            if may_match and (free := way(run, run.trace if in_trace else "")):
                free[0].run = run
            else:
                unmatched.append(run)
        left = unmatched
    empty = 0
    for run in (each for each in left if not each.is_guess):
        if run.within:
            run.within.inner.append(run)
        elif run.arguments is None and run.result is None and run.status is None:
            empty += 1
        else:
            found = threads.named.get(run.trace) or threads.conversation(run.conversation, run.trace, 1 << 60)
            found.runs.append(run)
    return empty


def _agrees(call: ThreadCall, run: TracedRun) -> bool:
    """Whether no argument that both name differs. The span may have defaults besides."""
    written, given = arguments_of(call.wanted.arguments)[0], run.arguments or {}
    if not isinstance(written, dict):
        return True
    if written and given and not run.unnamed and not written.keys() & given.keys():
        return False
    rest = [_values([value]) for name, value in written.items() if name not in given]
    is_same = all(_values([written[name]]) == _values([given[name]]) for name in written.keys() & given.keys())
    return is_same and (not run.unnamed or set(rest) <= {_values([each]) for each in run.unnamed})
