"""Requests that repeat each other's history, joined into conversations in which each turn appears once."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from playground.importers.found import TracedReply, TracedRequest, TracedResult, TracedRun, Turn
from playground.importers.values import arguments_of, canonical, label
from playground.traffic.turns import ModelCall, Said

_UNIQUE_ID = 16  # characters; shorter call ids are often counters


@dataclass(eq=False)
class ThreadCall:
    wanted: ModelCall
    result: TracedResult | None = None
    run: TracedRun | None = None


@dataclass(eq=False)
class ThreadStep:
    answer: TracedReply
    calls: list[ThreadCall]
    key: int


@dataclass(eq=False)
class TracedConversation:
    position: int
    """Of its first request in the file."""
    threads: list[Thread] = field(default_factory=list)
    runs: list[TracedRun] = field(default_factory=list)
    """Those that no reply in the file asked for."""
    orphans: int = 0
    """Results whose call is not in the file."""


@dataclass(eq=False)
class Thread:
    """One course of a conversation. One with a `parent` goes on from the first `kept` of that one's items."""

    conversation: TracedConversation
    parent: Thread | None = None
    kept: int = 0
    items: list[Said | ThreadStep] = field(default_factory=list)
    last: ThreadStep | None = None
    tips: list[int] = field(default_factory=list)
    """The hash of each history with which a request would go on from its end."""
    trace: str = ""
    open_calls: dict[str, list[ThreadCall]] = field(default_factory=dict)


@functools.lru_cache(256)  # each request repeats the calls before it
def _arguments_key(written: str) -> int:
    return hash(canonical(arguments_of(written)[0]))


def _key(turn: Turn) -> int:
    """The same for a reply as it came and as it was sent back, whether its pieces were joined by lines or not."""
    if isinstance(turn, TracedReply) and turn.calls:
        return hash(tuple((each.id, each.name, _arguments_key(each.arguments)) for each in turn.calls))
    text = turn.text.replace("\n", "") if isinstance(turn, TracedReply) else turn.text
    return hash((type(turn), turn.id if isinstance(turn, TracedResult) else "", text.strip()))


def links(request: TracedRequest) -> Iterator[Hashable]:
    """Two requests that `Threads` may join share one of these, or their trace."""
    turns = [each for each in [*request.history, request.answer] if each and not _is_system(each)]
    yield from map(_key, turns[:1])
    yield from filter(None, [request.conversation, request.follows])
    for turn in turns:
        ids = [each.id for each in turn.calls] if isinstance(turn, TracedReply) else []
        ids += [turn.id] if isinstance(turn, TracedResult) else []
        yield from (each for each in ids if len(each) >= _UNIQUE_ID)
        if isinstance(turn, TracedReply) and turn.id and (turn is request.answer or not request.answer):
            yield label(turn.id)


def _is_system(turn: Turn) -> bool:
    return isinstance(turn, Said) and turn.role == "system"


def _order(request: TracedRequest) -> tuple[float, int]:
    answer = request.answer
    return (answer.start or answer.end or 0) if answer else 0, len(request.history)


class Threads:
    """Each look-up is by a hash of the history up to some turn, so the time is linear in the file."""

    def __init__(self, requests: list[TracedRequest]) -> None:
        self.conversations: list[TracedConversation] = []
        self.named: dict[str, TracedConversation] = {}
        """By trace id and by conversation id."""
        self._tips: dict[tuple[int, str], dict[Thread, None]] = {}
        self._passed: dict[int, tuple[Thread, int]] = {}
        self._steps: dict[tuple[str, int], tuple[Thread, ThreadStep, int]] = {}
        self._by_id: dict[str, Thread] = {}
        self._seen: dict[int, tuple[str, float, float]] = {}
        self._ends: dict[int, float] = {}
        self._latest: dict[tuple[str, str], Thread] = {}
        """By conversation id and system prompt, for those that the provider has proved to keep."""
        for position, request in sorted(enumerate(requests), key=lambda each: _order(each[1])):
            self._add(request, position)

    def conversation(self, name: str, trace: str, position: int) -> TracedConversation:
        names = [each for each in (name, trace) if each]
        if not names or (found := self.named.get(names[0])) is None:
            self.conversations.append(found := TracedConversation(position))
        for each in names:
            self.named.setdefault(each, found)
        return found

    def _add(self, request: TracedRequest, position: int) -> None:
        turns = [each for each in request.history if not _is_system(each)]
        prefixes = [hash(request.conversation)]
        for turn in turns:
            prefixes.append(hash((prefixes[-1], _key(turn))))
        answer, tip = request.answer, prefixes[-1]
        if answer and not answer.error:
            tip = hash((tip, _key(answer)))
            if self._is_echo(request, answer, tip):
                return
        thread, known = self._continued(request, turns, prefixes)
        if thread is None:
            thread = Thread(self.conversation(request.conversation, request.trace, position))
            thread.conversation.threads.append(thread)
        if request.trace:
            self.named.setdefault(request.trace, thread.conversation)
        if request.conversation and (request.is_kept or _answers_unsent_call(turns)):
            self._latest[_kept_as(request)] = thread
        systems = _system_prompts(request)
        has_result = any(isinstance(each, TracedResult) for each in turns[:known])
        for index in range(known, len(turns)):
            self._append(thread, turns[index], request, systems[index])
            has_result = has_result or isinstance(turns[index], TracedResult)
            if has_result or request.conversation:  # two users may well say the same, and be told the same
                self._passed.setdefault(prefixes[index + 1], (thread, len(thread.items)))
        if answer:
            self._append(thread, answer, request, systems[-1])
            if has_result or request.conversation:
                self._passed.setdefault(tip, (thread, len(thread.items)))
        tips = [tip]
        if answer and not answer.error and turns and isinstance(paused := turns[-1], TracedReply):
            # After `pause_turn`, a program sends the new part joined to the paused one, or in its place.
            whole = TracedReply(paused.text + answer.text, calls=paused.calls + answer.calls)
            tips += [hash((prefixes[-2], _key(each))) for each in (whole, answer)]
        for key in itertools.product(thread.tips, (thread.trace, "")):
            self._tips.get(key, {}).pop(thread, None)
        thread.tips, thread.trace = tips, request.trace
        for key in itertools.product(tips, (thread.trace, "")):
            self._tips.setdefault(key, {})[thread] = None

    def _is_echo(self, request: TracedRequest, answer: TracedReply, tip: int) -> bool:
        """Whether it is a second instrumentor's span for a request, which may lie in a trace of its own."""
        if not (request.trace and answer.start):
            return False
        trace, start, end = self._seen.get(tip, ("", 0, 0))
        has_ids = any(
            call.id for each in [*request.history, answer] if isinstance(each, TracedReply) for call in each.calls
        )
        if answer.start < end and (trace == request.trace or (has_ids and start < answer.start)):
            return True
        # Two instrumentors may give one call different ids.
        said = [each.text for each in request.history if not isinstance(each, TracedReply) and not _is_system(each)]
        asked = [(each.name, _arguments_key(each.arguments)) for each in answer.calls]
        alike = hash((request.trace, *said, tuple(asked) or answer.text))
        if answer.end and answer.end <= self._ends.get(alike, 0):
            return True
        self._ends[alike] = answer.end or 0
        self._seen[tip] = request.trace, answer.start, answer.end or 0
        return False

    def _continued(self, request: TracedRequest, turns: list[Turn], prefixes: list[int]) -> tuple[Thread | None, int]:
        """The thread that a request goes on with, and how many of its turns that already has."""
        replied = max((n for n, each in enumerate(turns, 1) if isinstance(each, TracedReply)), default=0)
        for known in range(len(turns), 0, -1):
            for trace in request.trace, "":
                if waiting := self._tips.get((prefixes[known], trace)):
                    return next(reversed(waiting)), known
            if replied and prefixes[known] in self._passed:
                return _fork(*self._passed[prefixes[known]]), known
            if known == replied and (thread := self._after_cut_history(request, turns, turns[known - 1])):
                return thread, known
        if replied:
            return None, 0
        # The provider keeps the history, so only what is new was sent.
        if request.follows in self._by_id:
            return self._by_id[request.follows], 0
        for turn in turns:
            for scope in request.trace, request.conversation, "":
                if isinstance(turn, TracedResult) and (thread := self._by_id.get(f"{scope}\n{turn.id}")):
                    return thread, 0
        return self._latest.get(_kept_as(request)), 0

    def _after_cut_history(self, request: TracedRequest, turns: list[Turn], reply: Turn) -> Thread | None:
        """A program may drop or shorten old messages. Its latest reply still says where it is."""
        if not request.trace:
            return None
        key = _key(reply)
        for scope in filter(None, (request.trace, request.conversation)):
            if found := self._steps.get((scope, key)):
                thread, step, length = found
                return thread if thread.last is step and len(thread.items) == length else _fork(thread, length)
        for turn in turns:
            other = self._by_id.get(f"\n{turn.id}") if isinstance(turn, TracedResult) else None
            if other and other.last and other.last.key == key:
                return other
        return None

    def _append(self, thread: Thread, turn: Turn, request: TracedRequest, system: str) -> None:
        if isinstance(turn, Said):
            thread.items.append(turn)
        elif isinstance(turn, TracedResult):
            waiting = thread.open_calls.get(turn.id) or thread.open_calls.get("") or []
            if call := next((each for each in waiting if turn.id or turn.name in ("", each.wanted.name)), None):
                call.result = turn
                waiting.remove(call)
            elif call := _next_without_call_id(thread.last, turn):
                call.result = dataclasses.replace(turn, by_order=True)
            elif thread.items or not thread.parent:
                thread.conversation.orphans += 1
        else:
            # An earlier reply that a span only repeats may have come from another model.
            model = turn.model or (request.model if turn is request.answer or not request.trace else None)
            system, tools = turn.system or system, turn.tools or request.tools
            answer = dataclasses.replace(turn, model=model, system=system, tools=tools, trace=request.trace)
            answer.within = request.within
            step = ThreadStep(answer, [ThreadCall(each) for each in turn.calls], _key(turn))
            thread.items.append(step)
            if not answer.error:
                self._remember(thread, step, request)

    def _remember(self, thread: Thread, step: ThreadStep, request: TracedRequest) -> None:
        thread.last = step
        scopes = [each for each in (request.trace, request.conversation) if each]
        for scope in scopes:
            self._steps[scope, step.key] = thread, step, len(thread.items)
        if step.answer.id:
            self._by_id[step.answer.id] = thread
        for call in step.calls:
            thread.open_calls[call.wanted.id] = []  # an id that comes again no longer means the earlier call
        for call in step.calls:
            thread.open_calls[call.wanted.id].append(call)
            for scope in scopes + [""] * (len(call.wanted.id) >= _UNIQUE_ID):
                self._by_id[f"{scope}\n{call.wanted.id}"] = thread


def _kept_as(request: TracedRequest) -> tuple[str, str]:
    """A tracer's conversation id may cover several agents. The provider's own does not."""
    return request.conversation, "" if request.is_kept else _system_prompts(request)[-1]


def _answers_unsent_call(turns: list[Turn]) -> bool:
    kinds = set(map(type, turns))
    return TracedResult in kinds and TracedReply not in kinds


def _next_without_call_id(step: ThreadStep | None, result: TracedResult) -> ThreadCall | None:
    """A result may have only a name. OpenLLMetry records a Responses call under its item's id, not the result's."""
    waiting = [each for each in step.calls if each.result is None] if step else []
    if not result.id:
        return next((each for each in waiting if result.name in ("", each.wanted.name)), None)
    return next((each for each in waiting if each.wanted.id.startswith("fc_")), None)


def _fork(parent: Thread, kept: int) -> Thread:
    thread = Thread(parent.conversation, parent, kept)
    parent.conversation.threads.append(thread)
    return thread


def _system_prompts(request: TracedRequest) -> list[str]:
    """The one in force at each turn that is not itself part of it, and then at the end."""
    parts, current, prompts = {request.system: None}, request.system, []
    for turn in request.history:
        if not _is_system(turn):
            prompts.append(current)
        elif turn.text not in parts:
            parts[turn.text] = None
            current = "\n\n".join(filter(None, parts))
    return [*prompts, current]
