"""Telling which earlier request a new one continues, when a program has several conversations at once."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from playground.traffic.turns import Json, Reply, Result, Said, Turn, fingerprint


class Asking(Protocol):
    """A request that a program is making, or one in a trace. `request.Request` explains the attributes."""

    turns: list[Turn]
    turn_prints: list[int]
    previous: str | None
    thread: str | None


@dataclass(eq=False)
class Conversation:
    """A conversation as the program knows it.

    Attributes:
        asked: The fingerprint of each turn of its latest request.
        reply: The answer to that request. It is None if that failed or is yet to come.
        thread: Its id, if the provider keeps it.
        is_paused: That request ends with a reply, which the model was to go on with.
    """

    asked: list[int] = field(default_factory=list)
    reply: Reply | None = None
    thread: str | None = None
    in_flight: bool = False
    is_paused: bool = False

    def is_asked_again(self, request: Asking) -> bool:
        return self.reply is None and request.turn_prints == self.asked

    def go_on(self, request: Asking) -> None:
        self.asked, self.reply, self.in_flight = request.turn_prints, None, True
        self.thread, self.is_paused = request.thread, bool(request.turns) and isinstance(request.turns[-1], Reply)

    def has_grown_in(self, request: Asking) -> bool:
        """Whether the request has the paused reply with the latest one joined to it, or in its place."""
        place = len(self.asked) - 1
        if not (self.is_paused and self.reply and place < len(request.turns)):
            return False
        whole, is_same = request.turns[place], request.turn_prints[:place] == self.asked[:place]
        if not (is_same and isinstance(whole, Reply) and whole.text.endswith(self.reply.text)):
            return False
        return {each.id for each in self.reply.calls} <= {each.id for each in whole.calls}


C = TypeVar("C", bound=Conversation)


def continued(known: Iterable[C], request: Asking) -> C | None:
    """The conversation that this request goes on from, or asks again. Of those that fit equally, the first."""
    last_reply = next((turn for turn in reversed(request.turns) if isinstance(turn, Reply)), None)
    most, best = 0, None
    for each in known:
        if not each.in_flight and (score := _likeness(each, request, last_reply)) > most:
            most, best = score, each
    return best


def _likeness(known: Conversation, request: Asking, echo: Reply | None) -> int:
    """`echo` is the model's latest reply, as the request repeats it."""
    reply, asked, prints = known.reply, known.asked, request.turn_prints
    if request.thread:
        return 8 * (request.thread == known.thread)
    if reply is None:
        return 8 * (prints[: len(asked)] == asked)  # a retry
    if request.previous or echo is None:
        new = itertools.takewhile(lambda turn: turn is not echo, reversed(request.turns))
        answered = {turn.id for turn in new if isinstance(turn, Result) and turn.id}
        is_named = request.previous and request.previous == reply.id
        return 8 * bool(is_named or any(call.id in answered for call in reply.calls))
    if known.has_grown_in(request):
        return 6
    extends = len(prints) > len(asked) and prints[: len(asked)] == asked
    has_ids = any(call.id for call in reply.calls)
    repeats = fingerprint(echo) == fingerprint(reply) and all(
        ours.id == theirs.id for ours, theirs in zip(reply.calls, echo.calls, strict=True) if ours.id
    )
    # A program may trim its history, or write the reply into it in words of its own.
    prompts = (each for each, turn in zip(prints, request.turns, strict=True) if isinstance(turn, Said))
    overlaps = bool(asked) and (asked[-1] in prints or not set(asked).isdisjoint(prompts))
    # The reply itself says more than the history before it, which others may share.
    is_own = repeats and (has_ids or (overlaps and _arguments(reply) == _arguments(echo)))
    return 4 * is_own + 2 * extends + (repeats and overlaps)


def _arguments(reply: Reply) -> list[Json | None]:
    return [each.parsed() for each in reply.calls]
