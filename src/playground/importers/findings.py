"""Telling each record's format from its content, and gathering the requests and tool runs of a whole file."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from playground.importers import claude_code, langfuse, langsmith, message_lists, messages, otlp
from playground.importers.found import MALFORMED, TracedReply, TracedRequest, TracedRun, TracedSpan, Turn
from playground.importers.values import first
from playground.text import count, one_line
from playground.traffic.turns import Said


class Findings:
    def __init__(self, problems: list[str]) -> None:
        self.formats: dict[str, None] = {}
        self.requests: list[TracedRequest] = []
        self.runs: list[TracedRun] = []
        self.without_content = 0
        self._problems = problems
        self._spans: dict[tuple[str, str], TracedSpan] = {}
        self._unknown: Counter[str] = Counter()
        self._transcripts = claude_code.Transcripts()
        self._loose: list[Turn] = []
        """The messages of a file that has one a line."""

    @contextlib.contextmanager
    def _reading(self, place: str) -> Iterator[None]:
        try:
            yield
        except MALFORMED as error:
            self._problems.append(f"{place} is not laid out as its format says ({type(error).__name__})")

    def add(self, record: Any, place: str, advance: Callable[[float], None]) -> None:
        """`advance` is told what part of the record has been read."""
        with self._reading(place):
            if otlp.recognises(record):
                self._add_otlp(otlp.spans(record), place, advance)
            elif observations := langfuse.observations(record):
                self.formats["Langfuse"] = None
                for number, each in enumerate(observations, 1):
                    with self._reading(f"{place}, observation {number}"):
                        self._add_span(langfuse.span(each))
            elif langsmith.recognises(record):
                self.formats["LangSmith"] = None
                for each in langsmith.runs(record):
                    self._add_span(langsmith.span(each))
            elif claude_code.recognises(record):
                self.formats["Claude Code"] = None
                self._transcripts.add(record)
            elif message_lists.recognises(record):
                self.formats["messages"] = None
                self.requests.append(message_lists.read(self._without_damage(record, place)))
            elif messages.is_message(record):
                self.formats["messages"] = None
                self._add_loose(record)
            elif isinstance(listed := _listed(record), list) and listed:
                for number, each in enumerate(listed, 1):
                    self.add(each, f"{place}, item {number}", lambda part: None)
                    advance(number / len(listed))
            else:
                self._problems.append(f"{place} is of no known format")

    def _without_damage(self, record: Any, place: str) -> Any:
        """One bad message must not cost the whole conversation."""
        items = record if isinstance(record, list) else first(record, *messages.HISTORIES)
        if isinstance(items, list):
            kept = []
            for number, item in enumerate(items, 1):
                with self._reading(f"{place}, message {number}"):
                    if messages.is_message(item):
                        messages.turns_of([item])
                        kept.append(item)
                    else:
                        self._problems.append(f"{place}, message {number} is of no known format")
            items[:] = kept
        return record

    def _add_loose(self, message: Any) -> None:
        for turn in messages.turns_of([message]):
            if isinstance(turn, TracedReply) and self._loose and isinstance(last := self._loose[-1], TracedReply):
                messages.join(last, turn)
            else:
                self._loose.append(turn)

    def _add_otlp(self, spans: list[Any], place: str, advance: Callable[[float], None]) -> None:
        self.formats["OTLP"] = None
        for number, raw in enumerate(spans, 1):
            with self._reading(f"{place}, span {number}"):
                span, is_known = otlp.span(raw)
                self._add_span(span)
                if not is_known:
                    self._unknown[one_line(raw.get("name"), 60)] += 1
                raw.clear()  # what was read takes its place in memory
            advance(number / len(spans))

    def _add_span(self, span: TracedSpan) -> None:
        self._spans[span.trace, span.id or f"#{len(self._spans)}"] = span

    def finish(self) -> None:
        self._problems += [
            f"{count(times, 'span')} called {name!r} followed no known convention"
            for name, times in self._unknown.items()
        ]
        self.requests += self._transcripts.requests() + [TracedRequest(self._loose)] * bool(self._loose)
        conversations = {span.trace: span.conversation for span in self._spans.values() if span.conversation}
        holders = {key: self._holder(span) for key, span in self._spans.items() if span.holds}
        # Where a framework and its client are both instrumented, one request has a span inside a span.
        wrappers = {id(holders[key]) for key in holders if _is_request_with_content(self._spans[key].holds)}
        for key, holder in holders.items():
            span = self._spans[key]
            held = span.holds
            assert held
            held.trace = span.trace
            held.conversation = span.conversation or conversations.get(span.trace, "")
            if isinstance(held, TracedRun):
                held.start, held.end, held.error = span.start, span.end, span.error
                held.within = holder if isinstance(holder, TracedRun) else None
                if held.duration_ms is None and span.timed and span.start and span.end and span.end >= span.start:
                    held.duration_ms = (span.end - span.start) * 1000
                self.runs.append(held)
            elif id(held) not in wrappers:
                if span.error:
                    held.answer = held.answer or TracedReply()
                if answer := held.answer:
                    answer.start, answer.end = span.start if span.timed else None, span.end
                    answer.error = span.error
                self.requests.append(held)
        kept = list(filter(_is_request_with_content, self.requests))
        self.without_content, self.requests = len(self.requests) - len(kept), kept

    def _holder(self, span: TracedSpan) -> TracedRequest | TracedRun | None:
        """The nearest request or run that it lies within."""
        above: TracedSpan | None = span
        for _ in range(50):  # parents may form a circle
            if (above := self._spans.get((span.trace, above.parent)) if above else None) is None or above is span:
                break
            if above.holds:
                return above.holds
        return None


def _listed(record: Any) -> Any:
    """The records inside a list, or inside a page of an API's answer."""
    return first(record, "data", "runs", "traces", "conversations") if isinstance(record, dict) else record


def _is_request_with_content(held: TracedRequest | TracedRun | None) -> bool:
    if not isinstance(held, TracedRequest):
        return False
    for turn in [*held.history, *filter(None, [held.answer])]:
        if isinstance(turn, Said) and turn.role == "system":
            continue
        if turn.text or (
            isinstance(turn, TracedReply) and any(each.arguments not in ("", "{}") for each in turn.calls)
        ):
            return True
    return False
