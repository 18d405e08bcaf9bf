"""Telling which earlier request a new one continues, when a program has several conversations at once."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from playground.traffic.request import Request
from playground.traffic.turns import Reply, Said, fingerprint


@dataclass(eq=False)
class Conversation:
    """A conversation as the program knows it.

    Attributes:
        asked: The fingerprint of each turn of its latest request.
        reply: The answer to that request. It is None if that failed or is yet to come.
        thread: Its id, if the provider keeps it.
    """

    asked: list[int] = field(default_factory=list)
    reply: Reply | None = None
    thread: str | None = None
    in_flight: bool = False

    def is_asked_again(self, request: Request) -> bool:
        return self.reply is None and request.turn_prints == self.asked

    def go_on(self, request: Request) -> None:
        self.asked, self.reply, self.in_flight = request.turn_prints, None, True
        self.thread = request.thread


C = TypeVar("C", bound=Conversation)


def continued(known: Iterable[C], request: Request) -> C | None:
    """The conversation that this request goes on from, or asks again."""
    prints = request.turn_prints
    last_reply = next((turn for turn in reversed(request.turns) if isinstance(turn, Reply)), None)
    scored = [(_likeness(each, request, prints, last_reply), each) for each in known if not each.in_flight]
    score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
    return best if score else None


def _likeness(known: Conversation, request: Request, prints: list[int], echo: Reply | None) -> int:
    """`echo` is the model's latest reply, as the request repeats it."""
    reply, asked = known.reply, known.asked
    if request.thread:
        return 8 * (request.thread == known.thread)
    if reply is None:
        return 8 * (prints[: len(asked)] == asked)  # a retry
    if request.previous or echo is None:
        answers_a_call = {turn.id for turn in request.new_results} & {call.id for call in reply.calls if call.id}
        return 8 * bool(answers_a_call or (request.previous and request.previous == reply.id))
    if len(prints) == len(asked) and prints[:-1] == asked[:-1] and echo is request.turns[-1]:
        return 4 * echo.text.endswith(reply.text)  # a paused turn, which has grown by the latest reply
    extends = len(prints) > len(asked) and prints[: len(asked)] == asked
    has_ids = any(call.id for call in reply.calls)
    repeats = fingerprint(echo) == fingerprint(reply) and all(
        ours.id == theirs.id for ours, theirs in zip(reply.calls, echo.calls, strict=True) if ours.id
    )
    # A program may trim its history, or write the reply into it in words of its own.
    prompts = (each for each, turn in zip(prints, request.turns, strict=True) if isinstance(turn, Said))
    overlaps = bool(asked) and (asked[-1] in prints or not set(asked).isdisjoint(prompts))
    return 4 * extends + 2 * (repeats and (overlaps or has_ids)) + (repeats and overlaps)
