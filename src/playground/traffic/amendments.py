"""Keeping the model's history true when a program was given something other than the model's reply.

The program never sees a call that was denied or answered, and sees an edited one with its new arguments. So its
later requests are amended: the model gets its own reply back, with our results beside the program's.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from playground.traffic.formats.base import Format
from playground.traffic.request import Request
from playground.traffic.turns import Json, ModelCall, Reply, Result, Said, Turn, as_list, fingerprint

_UNIQUE_ID = 16
"""Characters. Shorter call ids are often counters."""


class OurResult(NamedTuple):
    text: str
    is_error: bool


@dataclass(eq=False)
class Amendment:
    """What the program does not know of one reply. Calls are numbered as in `calls`.

    Attributes:
        position: Where it stands among the program's turns. `after` is a hash of the turn before it.
        rounds: Earlier replies to that request whose calls were all withheld, with our results, as history items.
        seen: What the program was given.
        reply: The model's last reply as history items, or None if the program was given exactly that.
        results: Ours, for the calls that were withheld.
        notices: What the model is told before the result of each edited call.
        is_delivered: A conversation that the provider keeps has been sent `results`.
    """

    format: Format
    position: int
    after: int | None
    rounds: list[Any] = field(default_factory=list)
    seen: Reply = field(default_factory=Reply)
    reply: list[Any] | None = None
    reply_id: str | None = None
    thread: str | None = None
    calls: list[ModelCall] = field(default_factory=list)
    results: dict[int, OurResult] = field(default_factory=dict)
    notices: dict[int, str] = field(default_factory=dict)
    is_delivered: bool = False

    @classmethod
    def following(cls, request: Request) -> Amendment:
        """For the reply to a request, as the program made that."""
        turns = request.turns
        return cls(request.format, len(turns), _anchor(turns[-1]) if turns else None)

    def begin_round(self, format: Format, calls: list[ModelCall]) -> None:
        self.format, self.calls, self.results = format, calls, {}

    def is_continued_by(self, request: Request) -> bool:
        """Whether the provider keeps the history, and this request is the next in it."""
        if request.previous:
            return request.previous in (self.seen.id, self.reply_id)
        return bool(request.thread) and request.thread == self.thread and not self.is_delivered


def follow_up(request: Request, whole: Json, amendment: Amendment) -> Request:
    """The request that answers a reply whose calls were all withheld. The round is added to `amendment`."""
    format = request.format
    reply, answers = format.as_history(whole, request.body), list[Any]()
    _add_results(format, answers, 0, amendment.calls, amendment.results)
    amendment.rounds += reply + answers
    is_kept = format.thread(request.url, whole) and request.body.get("store") is not False
    if request.previous or request.thread or is_kept:
        url, body = format.next_request(request.url, request.body, whole)
        return request.with_body(body | {format.history: answers}, url)
    return request.with_body(request.body | {format.history: request.items + reply + answers})


def amended(request: Request, amendments: Sequence[Amendment]) -> Request:
    """The request that the model must get. It is the same object if nothing had to change."""
    amendments = [each for each in amendments if each.format is request.format]
    places = _places(request, amendments)
    previous = next((each for each in reversed(amendments) if each.is_continued_by(request)), None)
    if not (places or previous):
        return request
    format, body, items = request.format, dict(request.body), list(request.items)
    for place in sorted(places, reverse=True):
        amendment, span, turn = places[place], request.spans[place], request.turns[place]
        assert isinstance(turn, Reply)
        if amendment.seen.calls and not turn.calls:
            _tell_in_prose(format, items, span.stop, amendment)
        else:
            _answer(format, items, span.stop, amendment)
            if amendment.reply is not None:
                items[span.start : span.stop] = amendment.reply
        items[span.start : span.start] = amendment.rounds
    if previous:
        _answer(format, items, 0, previous)
        if request.previous and previous.reply_id:
            format.continue_from(body, previous.reply_id)
    return request.with_body(body | {format.history: items})


def applies(amendment: Amendment, request: Request) -> bool:
    return amendment.is_continued_by(request) or bool(_places(request, [amendment]))


def _anchor(turn: Turn) -> int:
    """A result goes by its id, since programs shorten old results."""
    return hash(turn.id) if isinstance(turn, Result) and turn.id else fingerprint(turn)


def _places(request: Request, amendments: Sequence[Amendment]) -> dict[int, Amendment]:
    """The turn at which each amendment's reply stands. A history that was trimmed has it earlier, or not at all."""
    if not amendments:
        return {}
    by_anchor: dict[int | None, list[int]] = {}
    by_call: dict[str, int] = {}
    for place, turn in enumerate(request.turns):
        if isinstance(turn, Reply):
            by_anchor.setdefault(_anchor(request.turns[place - 1]) if place else None, []).append(place)
            by_call |= {call.id: place for call in turn.calls if len(call.id) >= _UNIQUE_ID}
    places: dict[int, Amendment] = {}
    for each in reversed(amendments):
        found = [by_call[call.id] for call in each.seen.calls if call.id in by_call]
        found = found or [place for place in by_anchor.get(each.after, []) if _repeats(request.turns[place], each.seen)]
        if found := [place for place in found if place not in places]:
            places[min(found, key=lambda place: abs(place - each.position))] = each
    return places


def _repeats(turn: Turn, seen: Reply) -> bool:
    """Programs trim text, invent ids where there are none, and may write calls as prose."""
    assert isinstance(turn, Reply)
    if turn.calls:
        return [(each.name, each.parsed()) for each in turn.calls] == [
            (each.name, each.parsed()) for each in seen.calls
        ]
    ours, theirs = "".join(seen.text.split()), "".join(turn.text.split())
    return all(call.name in turn.text for call in seen.calls) and (ours in theirs or theirs in ours)


def _answer(format: Format, items: list[Any], start: int, amendment: Amendment) -> None:
    """Complete the program's results, which begin at `items[start]`."""
    end = start
    while end < len(items) and any(isinstance(each, Result) for each in format.turns(items[end])):
        items[end] = copy.deepcopy(items[end])
        end += 1
    theirs = [turn for item in items[start:end] for turn in format.turns(item) if isinstance(turn, Result)]
    given = [number for number in range(len(amendment.calls)) if number not in amendment.results]
    for number, notice in amendment.notices.items():
        call, order = amendment.calls[number], given.index(number)
        by_id = [each for each in theirs if call.id and each.id == call.id]
        for result in (by_id or theirs[order:])[:1]:
            format.preface(result.part, notice)
    _add_results(format, items, start, amendment.calls, amendment.results, len(theirs))


def _add_results(
    format: Format, items: list[Any], start: int, calls: list[ModelCall], results: dict[int, OurResult], count: int = 0
) -> None:
    """Put ours among the `count` that are there, in the calls' order, which is all that some formats go by."""
    if not results:
        return
    parts = items
    if member := format.results_in:
        if start == len(items) or items[start].get("role") not in ("user", "function", "tool"):
            items.insert(start, {"role": "user"})
        content = items[start].get(member)
        parts = [format.text_part(content)] if isinstance(content, str) else list(as_list(content))
        items[start], start = items[start] | {member: parts}, 0
    for added, (number, result) in enumerate(sorted(results.items())):
        parts.insert(start + min(number, count + added), format.result_part(calls[number], *result))


def _tell_in_prose(format: Format, items: list[Any], place: int, amendment: Amendment) -> None:
    """For a program that writes calls and results as plain text."""
    calls = amendment.calls
    lines = [
        f"{calls[number].name}({calls[number].arguments}): {each.text}\n" for number, each in amendment.results.items()
    ]
    text = "".join([*lines, *amendment.notices.values()])
    if text and place < len(items) and any(isinstance(each, Said) for each in format.turns(items[place])):
        items[place] = dict(items[place])
        format.preface(items[place], text, "content")
