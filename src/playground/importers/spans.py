"""The requests and tool runs in a tree of spans, with what each takes from the spans around it."""

from __future__ import annotations

from collections.abc import Iterator

from playground.importers import genai
from playground.importers.found import TracedReply, TracedRequest, TracedResult, TracedRun, TracedSpan
from playground.importers.tool_spans import run_of
from playground.traffic.turns import Said


class SpanTree:
    def __init__(self, spans: list[TracedSpan]) -> None:
        self.requests: list[TracedRequest] = []
        self.runs: list[TracedRun] = []
        self._spans = {(each.trace, each.id or f"#{n}"): each for n, each in enumerate(spans) if not each.is_log}
        self._add_logs([each for each in spans if each.is_log])
        self._find_plain_tools()
        repeats = self._repeats()
        outermost = [each for each in self._spans.values() if each.conversation and not self._run_above(each)]
        conversations = {span.trace: span.conversation for span in outermost}
        for span in self._spans.values():
            if not (held := span.holds) or id(span) in repeats:
                continue
            held.trace, held.within = span.trace, self._run_above(span)
            # A sub-agent may have an id of its own, yet it belongs to the conversation that called it.
            own = "" if held.within else span.conversation or held.conversation
            held.conversation = own or conversations.get(span.trace, "")
            if isinstance(held, TracedRun):
                held.start, held.end, held.error = span.start, span.end, span.error
                if held.duration_ms is None and span.timed and span.start and span.end and span.end >= span.start:
                    held.duration_ms = (span.end - span.start) * 1000
                self.runs.append(held)
                continue
            if span.error:
                held.answer = held.answer or TracedReply()
            if answer := held.answer:
                answer.start, answer.end = span.start if span.timed else None, span.end
                answer.error = span.error
            self.requests.append(held)

    def _add_logs(self, logs: list[TracedSpan]) -> None:
        """Give each request the content that was logged for it. Logs whose span is not in the file stand for it."""
        by_span: dict[tuple[str, str], list[TracedSpan]] = {}
        for each in logs:
            by_span.setdefault((each.trace, each.id), []).append(each)
        for (trace, name), records in by_span.items():
            span = self._spans.get((trace, name))
            if span and has_content(span.holds) and not span.attributes:
                continue
            if span and span.attributes:
                span.holds = genai.request(genai.with_logs([span.attributes, *(each.attributes for each in records)]))
                continue
            for number, own in enumerate(genai.by_request(records)):
                request = genai.request(genai.with_logs([each.attributes for each in own]))
                made = TracedSpan(trace, f"{name}.{number}", name, None, own[-1].end, request)
                made.conversation, made.error = own[-1].conversation, own[-1].error
                self._spans[trace, made.id] = made

    def _find_plain_tools(self) -> None:
        """A span of no special type is a tool's if a model asked for its name, and no span says that it is that."""
        asked, typed = set(), set()
        for span in self._spans.values():
            if isinstance(span.holds, TracedRun):
                typed.add((span.trace, span.holds.name))
            elif span.holds and span.holds.answer:
                asked |= {(span.trace, call.name) for call in span.holds.answer.calls}
        asked -= typed
        for span in self._spans.values():
            if span.plain and (span.trace, span.plain[0]) in asked:
                span.holds = run_of(*span.plain)
                span.holds.is_guess = True

    def _repeats(self) -> set[int]:
        """Where a framework and its client are both instrumented, one request has a span inside a span.

        The inner one is nearer to what was sent, so it is kept unless the outer one knows more of the calls.
        """
        inside: dict[int, tuple[TracedSpan, list[TracedSpan]]] = {}
        for span in self._spans.values():
            outer = next(self._above(span), None) if has_content(span.holds) else None
            if outer and isinstance(outer.holds, TracedRequest):
                inside.setdefault(id(outer), (outer, []))[1].append(span)
        repeats: set[int] = set()
        for outer, inner in inside.values():
            knows_more = _tool_turns(outer) > max(map(_tool_turns, inner)) and len(inner) == 1
            repeats.update(map(id, inner if knows_more else [outer]))
        return repeats

    def _above(self, span: TracedSpan) -> Iterator[TracedSpan]:
        """The requests and runs that it lies within, the nearest first."""
        current = span
        for _ in range(50):  # parents may form a circle
            if (above := self._spans.get((span.trace, current.parent))) is None or above is span:
                return
            if (current := above).holds:
                yield above

    def _run_above(self, span: TracedSpan) -> TracedRun | None:
        return next((each.holds for each in self._above(span) if isinstance(each.holds, TracedRun)), None)


def _tool_turns(span: TracedSpan) -> tuple[int, int]:
    """How many calls its reply makes, and how many results its request holds."""
    request = span.holds
    assert isinstance(request, TracedRequest)
    results = sum(isinstance(each, TracedResult) for each in request.history)
    return len(request.answer.calls) if request.answer else 0, results


def has_content(held: TracedRequest | TracedRun | None) -> bool:
    """Whether it is a request, and more than its outline was recorded."""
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
