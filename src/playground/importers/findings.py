"""Telling each record's format from its content, and gathering the spans and requests of a whole file."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import msgspec

from playground.analysis.recorded_text import decode, is_too_deep
from playground.importers import (
    claude_code,
    codex,
    genai,
    langfuse,
    langsmith,
    message_lists,
    messages,
    otlp,
    records,
    sightings,
    threads,
)
from playground.importers.found import TracedRequest, TracedRun, TracedSpan, Turn, cause
from playground.importers.groups import Groups
from playground.importers.values import first
from playground.text import count, one_line
from playground.traffic.turns import MALFORMED

_BY_LINES = ("a conversation that takes many lines",)


class Findings:
    def __init__(self, problems: list[str]) -> None:
        self.formats: dict[str, None] = {}
        self.groups = Groups()
        self._problems = problems
        self._unknown: dict[str, tuple[str, int]] = {}
        """For the name of spans of no known convention, the place of the first and how many there are."""
        self._transcripts = claude_code.Transcripts()
        self._rollout = codex.Rollout()
        self._loose: list[Turn] = []
        """The messages of a file that has one a line."""

    @contextlib.contextmanager
    def _reading(self, place: str, record: Any = None) -> Iterator[None]:
        try:
            yield
        except MALFORMED as error:
            self._add_damaged(place, record, error)

    def _add_damaged(self, place: str, record: Any, error: Exception) -> None:
        self._problems.append(f"{place} is not laid out as its format says: {cause(error)}")
        with contextlib.suppress(RecursionError):
            self.groups.add(None, sightings.look(record, place), _BY_LINES)

    def add(self, record: Any, place: str, advance: Callable[[float], None] = lambda part: None) -> None:
        """`advance` is told what part of the record has been read."""
        with self._reading(place, record):
            if otlp.recognises(record):
                self._add_otlp(otlp.entries(record), place, advance)
            elif is_too_deep(record):
                self._problems.append(f"{place} {records.TOO_DEEP}")
            elif observations := langfuse.observations(record):
                self.formats["Langfuse"] = None
                for number, each in enumerate(observations, 1):
                    with self._reading(own := f"{place}, observation {number}" if observations[1:] else place, each):
                        self._add_span(langfuse.span(each), each, own)
                    advance(number / len(observations))
            elif langsmith.recognises(record):
                self.formats["LangSmith"] = None
                for number, each in enumerate(langsmith.runs(record)):
                    with self._reading(own := f"{place}, child run {number}" if number else place, each):
                        self._add_span(langsmith.span(each), each, own)
            elif codex.recognises(record):
                self._add_line("Codex", self._rollout.add, record, place)
            elif claude_code.recognises(record):
                self._add_line("Claude Code", self._transcripts.add, record, place)
            elif message_lists.recognises(record):
                self._add_messages(record, place)
            elif messages.is_message(record):
                self._add_line("messages", self._add_loose, record, place)
            elif isinstance(listed := _listed(record), list) and listed:
                for number, each in enumerate(listed, 1):
                    self.add(each, f"{place}, item {number}")
                    advance(number / len(listed))
            else:
                self._problems.append(f"{place} is of no known format")
                self.groups.add(None, sightings.look(record, place), _BY_LINES)

    def _add_line(self, format: str, read: Callable[[Any], None], record: Any, place: str) -> None:
        self.formats[format] = None
        read(record)
        if seen := sightings.look(record, place):
            self.groups.add(None, seen, _BY_LINES)

    def _add_loose(self, message: Any) -> None:
        messages.extend(self._loose, messages.turns_of([message]))

    def _add_messages(self, record: Any, place: str) -> None:
        """One bad message must not cost the whole conversation."""
        self.formats["messages"] = None
        items = record if isinstance(record, list) else first(record, *messages.HISTORIES)
        seen = sightings.look(record, place)
        if isinstance(items, list):
            kept = []
            for number, item in reversed(list(enumerate(items, 1))):
                seen |= sightings.look(item, f"{place}, message {number}")
            for number, item in enumerate(items, 1):
                with self._reading(own := f"{place}, message {number}"):
                    if messages.is_message(item):
                        messages.turns_of([item])
                        kept.append(item)
                    else:
                        self._problems.append(f"{own} is of no known format")
            items[:] = kept
        self.groups.add(message_lists.read(record), seen)

    def _add_otlp(self, entries: list[tuple[str, Any]], place: str, advance: Callable[[float], None]) -> None:
        self.formats["OTLP"] = None
        for number, (name, entry) in enumerate(entries, 1):
            own, raw = f"{place}, {name}" if name else place, None
            try:
                raw = decode(entry) if isinstance(entry, msgspec.Raw) else entry
                span, content, is_known = otlp.log(raw) if otlp.is_log(raw, name) else otlp.span(raw)
                self._add_span(span, content, own)
                if not is_known:
                    at, times = self._unknown.get(called := one_line(raw.get("name"), 60), (own, 0))
                    self._unknown[called] = at, times + 1
            except MALFORMED as error:
                self._add_damaged(own, raw, error)
            if not number % 50:
                advance(number / len(entries))

    def _add_span(self, span: TracedSpan, content: Any, place: str) -> None:
        """What a tool took and gave is its own data, however much it looks like a call."""
        seen = {} if isinstance(span.holds, TracedRun) else sightings.look(content, place)
        links = threads.links(genai.request(span.attributes)) if span.is_log else ()
        self.groups.add(span, seen, *links)

    def finish(self) -> None:
        self._problems += [
            f"{count(times, 'span')} called {name!r} followed no known convention, from {place}"
            for name, (place, times) in self._unknown.items()
        ]
        loose = [TracedRequest(self._loose)] * bool(self._loose)
        for each in chain(self._transcripts.requests(), loose, self._rollout.pieces()):
            self.groups.add(each, {}, _BY_LINES)


def _listed(record: Any) -> Any:
    """The records inside a list, or inside a page of an API's answer."""
    return first(record, "data", "runs", "traces", "spans", "conversations") if isinstance(record, dict) else record
