"""A trace's requests, joined into conversations in which each turn appears once.

`traffic/conversations.py` says which conversation a request continues, as it does under `run`. A trace adds three
things: it holds thousands of strangers' conversations, may hold one request twice, and shows where two of them part.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Hashable
from dataclasses import dataclass, field

from playground.importers.found import TracedReply, TracedRequest, TracedResult, TracedRun, Turn
from playground.importers.values import arguments_of, canonical, label
from playground.traffic import conversations
from playground.traffic import turns as traffic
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


@dataclass(eq=False)
class TracedConversation:
    position: int
    """Of its first request in the file."""
    threads: list[Thread] = field(default_factory=list)
    runs: list[TracedRun] = field(default_factory=list)
    """Those that no reply in the file asked for."""
    orphans: int = 0
    """Results whose call is not in the file."""


@dataclass(eq=False, kw_only=True)
class Thread(conversations.Conversation):
    """One course of a conversation. One with a `parent` goes on from the first `kept` of that one's items."""

    conversation: TracedConversation
    parent: Thread | None = None
    kept: int = 0
    items: list[Said | ThreadStep] = field(default_factory=list)
    last: ThreadStep | None = None
    marks: list[Hashable] = field(default_factory=list)
    """Those by which its next request will find it."""
    open_calls: dict[str, list[ThreadCall]] = field(default_factory=dict)


class _Asking:
    """`prefixes` has a hash of the history up to each turn. `replied` counts the turns up to the last reply."""

    def __init__(self, request: TracedRequest, hashes: dict[int, tuple[int, int]]) -> None:
        self.turns: list[traffic.Turn] = []
        self.turn_prints: list[int] = []
        self.prefixes, self.replied = [hash(request.conversation)], 0
        self.systems: list[str] = []
        """The system prompt in force at each turn, and then at the end."""
        parts, system = {request.system: None}, request.system
        for turn in request.history:
            if (found := hashes.get(id(turn))) is None:
                if _is_system(turn):
                    parts[turn.text] = None
                    system = "\n\n".join(filter(None, parts))
                    continue
                found = hashes[id(turn)] = _key(turn), traffic.fingerprint(turn)
            self.turns.append(turn)
            self.systems.append(system)
            self.turn_prints.append(found[1])
            self.prefixes.append(hash((self.prefixes[-1], found[0])))
            if type(turn) is TracedReply:
                self.replied = len(self.turns)
        self.systems.append(system)
        self.previous: str | None = request.follows or None
        self.thread: str | None = None
        self.scopes = [each for each in (request.trace, request.conversation) if each]


@functools.lru_cache(256)  # each request repeats the calls before it
def _arguments_key(written: str) -> int:
    return hash(canonical(arguments_of(written)[0]))


def _key(turn: traffic.Turn) -> int:
    """The same for a reply as it came and as it was sent back, whether its pieces were joined by lines or not."""
    if isinstance(turn, TracedReply):
        calls = [(each.id, each.name, _arguments_key(each.arguments)) for each in turn.calls]
        return hash(tuple(calls) or ("reply", turn.text.replace("\n", "").strip()))
    return hash((turn.id if isinstance(turn, TracedResult) else None, turn.text.strip()))


def links(request: TracedRequest) -> list[Hashable]:
    """Two requests that `Threads` may join share one of these, or their trace."""
    turns = [*request.history, request.answer] if request.answer else request.history
    found: list[Hashable] = [each for each in (request.conversation, request.follows) if each]
    found += map(_key, itertools.islice(itertools.filterfalse(_is_system, turns), 1))
    for turn in turns:
        if isinstance(turn, TracedReply):
            found += [each.id for each in turn.calls if len(each.id) >= _UNIQUE_ID]
            if turn.id and (turn is request.answer or not request.answer):
                found.append(label(turn.id))
        elif isinstance(turn, TracedResult) and len(turn.id) >= _UNIQUE_ID:
            found.append(turn.id)
    return found


def _is_system(turn: Turn) -> bool:
    return isinstance(turn, Said) and turn.role == "system"


def _order(request: TracedRequest) -> tuple[float, int]:
    answer = request.answer
    return (answer.start or answer.end or 0) if answer else 0, len(request.history)


class Threads:
    """A request is compared only with threads that share a mark with it, so the time is linear in the file."""

    def __init__(self, requests: list[TracedRequest]) -> None:
        self.conversations: list[TracedConversation] = []
        self.named: dict[str, TracedConversation] = {}
        """By trace id and by conversation id."""
        self._waiting: dict[Hashable, dict[Thread, None]] = {}
        self._passed: dict[Hashable, tuple[Thread, int]] = {}
        """For each mark, a thread and how many items it had there."""
        self._kept: set[str] = set()
        """The conversations that the provider has proved to keep."""
        self._hashes: dict[int, tuple[int, int]] = {}
        """For each turn by its `id`, as requests share them."""
        self._seen: dict[int, tuple[str, float, float]] = {}
        self._ends: dict[int, float] = {}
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
        asking, answer = _Asking(request, self._hashes), request.answer
        turns, prefixes, tip = asking.turns, asking.prefixes, asking.prefixes[-1]
        reply = None if not answer or answer.error else answer
        if reply and self._is_echo(request, turns, reply, tip := hash((tip, _key(reply)))):
            return
        marks: list[Hashable] = []
        # A tracer's conversation id may cover several agents. The provider's own does not.
        kept_as = f"{request.conversation}\n{'' if request.is_kept else asking.systems[-1]}"
        sends_only_news = not asking.replied and TracedResult in map(type, turns)
        if request.is_kept or (kept_as in self._kept and not (asking.replied or asking.previous or sends_only_news)):
            asking.thread = kept_as
        thread, known = self._continued(request, asking)
        if thread is None:
            thread = Thread(conversation=self.conversation(request.conversation, request.trace, position))
            thread.conversation.threads.append(thread)
        if request.trace:
            self.named.setdefault(request.trace, thread.conversation)
        if request.conversation and sends_only_news:
            self._kept.add(kept_as)
            asking.thread = kept_as
        has_result = TracedResult in map(type, turns[:known])
        for index, turn in enumerate([*turns[known:], answer] if answer else turns[known:], known):
            self._append(thread, turn, request, asking.systems[index])
            has_result = has_result or isinstance(turn, TracedResult)
            place = thread, len(thread.items)
            if has_result or request.conversation:  # two users may well say the same, and be told the same
                self._passed.setdefault(prefixes[index + 1] if index < len(turns) else tip, place)
            if isinstance(turn, TracedReply) and not turn.error:
                self._passed.update(dict.fromkeys(marks := _marks_of(turn, asking.scopes), place))
        thread.go_on(asking)
        thread.reply, thread.in_flight = reply, False
        if reply:
            marks += [(scope, prefixes[-1]) for scope in asking.scopes]  # a program may put the reply in its own words
            marks += [(request.trace, prefixes[-2]), ("", prefixes[-2])] if thread.is_paused else []
        self._wait(thread, [(request.trace, tip), ("", tip), asking.thread, *(marks if reply else ())])

    def _wait(self, thread: Thread, marks: list[Hashable]) -> None:
        for mark in thread.marks:
            self._waiting[mark].pop(thread, None)
        thread.marks = marks
        for mark in thread.marks:
            self._waiting.setdefault(mark, {})[thread] = None

    def _continued(self, request: TracedRequest, asking: _Asking) -> tuple[Thread | None, int]:
        """The thread that a request goes on with, and how many of its turns that already has."""
        turns, replied, scopes = asking.turns, asking.replied, [*asking.scopes, ""]
        named: list[Hashable] = [each for each in (asking.previous, asking.thread) if each]
        named += [(scope, each.id) for each in turns[replied:] if isinstance(each, TracedResult) for scope in scopes]
        if replied and request.trace:  # a program may drop or shorten old messages
            named += [(scope, _key(turns[replied - 1])) for scope in asking.scopes]
        waiting: list[dict[Thread, None]] = []
        for length in range(len(turns), 0, -1):
            waiting += filter(None, [self._waiting.get((scope, asking.prefixes[length])) for scope in scopes])
            if waiting and length <= replied:
                break
        near = {next(reversed(each)): None for each in [*waiting, *map(self._waiting.get, named)] if each}
        thread = conversations.continued(near, asking)
        known = _count_known(thread, asking) if thread else None
        further = range(len(turns) if replied else 0, known or 0, -1)
        parted = next((length for length in further if asking.prefixes[length] in self._passed), 0)
        if known is not None and not parted:
            return thread, known
        place = next(filter(None, map(self._passed.get, named)), None)
        if place and parted < max(replied, 1) and (not replied or _has_reply(*place, turns[replied - 1])):
            return _from(*place), replied
        return (_from(*self._passed[asking.prefixes[parted]]), parted) if parted else (None, 0)

    def _is_echo(self, request: TracedRequest, turns: list[traffic.Turn], answer: TracedReply, tip: int) -> bool:
        """Whether it is a second instrumentor's span for a request, which may lie in a trace of its own."""
        if not (request.trace and answer.start):
            return False
        trace, start, end = self._seen.get(tip, ("", 0, 0))
        if answer.start < end:
            replies = [each for each in [*turns, answer] if isinstance(each, TracedReply)]
            has_ids = any(call.id for each in replies for call in each.calls)
            if trace == request.trace or (has_ids and start < answer.start):
                return True
        # Two instrumentors may give one call different ids.
        said = [each.text for each in turns if not isinstance(each, TracedReply)]
        asked = [(each.name, _arguments_key(each.arguments)) for each in answer.calls]
        alike = hash((request.trace, *said, tuple(asked) or answer.text))
        if answer.end and answer.end <= self._ends.get(alike, 0):
            return True
        self._ends[alike] = answer.end or 0
        self._seen[tip] = request.trace, answer.start, answer.end or 0
        return False

    def _append(self, thread: Thread, turn: traffic.Turn, request: TracedRequest, system: str) -> None:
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
        elif isinstance(turn, TracedReply):
            answer = TracedReply(**vars(turn))
            if turn is request.answer or not request.trace:  # one that a span only repeats may be another model's
                answer.model = turn.model or request.model
            answer.system, answer.tools = turn.system or system, turn.tools or request.tools
            answer.trace, answer.within = request.trace, request.within
            step = ThreadStep(answer, [ThreadCall(each) for each in turn.calls])
            thread.items.append(step)
            if not turn.error:
                thread.last = step
                thread.open_calls |= {each.id: [] for each in turn.calls}  # an id that comes again is another call's
                for call in step.calls:
                    thread.open_calls[call.wanted.id].append(call)


def _marks_of(reply: traffic.Reply, scopes: list[str]) -> list[Hashable]:
    """Those that a request has if it names this reply, ends with it or answers its calls."""
    ids = [each.id for each in reply.calls]
    everywhere = [("", each) for each in ids if len(each) >= _UNIQUE_ID]
    return [*itertools.product(scopes, [_key(reply), *ids]), *everywhere, reply.id]


def _count_known(thread: Thread, asking: _Asking) -> int | None:
    """How many of the request's turns the thread has. None if other calls stand in the place of its reply."""
    asked = len(thread.asked)
    extends = asking.turn_prints[:asked] == thread.asked
    if thread.reply is None:
        return asked * extends
    if not asking.replied or thread.has_grown_in(asking):
        return asking.replied and asked
    known = asked + 1 if extends and asked < asking.replied else asking.replied
    if not isinstance(echo := asking.turns[known - 1], TracedReply):
        return asked
    return None if echo.calls and _key(echo) != _key(thread.reply) else known


def _has_reply(thread: Thread, length: int, reply: traffic.Turn) -> bool:
    step = thread.items[length - 1]
    return isinstance(step, ThreadStep) and _key(step.answer) == _key(reply)


def _next_without_call_id(step: ThreadStep | None, result: TracedResult) -> ThreadCall | None:
    """A result may have only a name. OpenLLMetry records a Responses call under its item's id, not the result's."""
    waiting = [each for each in step.calls if each.result is None] if step else []
    if not result.id:
        return next((each for each in waiting if result.name in ("", each.wanted.name)), None)
    return next((each for each in waiting if each.wanted.id.startswith("fc_")), None)


def _from(parent: Thread, kept: int) -> Thread:
    """The thread itself if it has gone no further than this, or else a fork."""
    if kept == len(parent.items):
        return parent
    thread = Thread(conversation=parent.conversation, parent=parent, kept=kept, open_calls=dict(parent.open_calls))
    parent.conversation.threads.append(thread)
    return thread
