"""Which of a program's conversations a request belongs to. Each is a branch of the session."""

from __future__ import annotations

from dataclasses import dataclass, field

from playground.program.exchange import Expected
from playground.program.request import Request
from playground.sessions import events as ev
from playground.sessions.recorded_requests import Base
from playground.sessions.session import Session
from playground.wires.turns import Reply, Result, Said, Turn

_REMEMBERED = 500


@dataclass(eq=False)
class Conversation:
    """`asked` is its latest request's turns, and `reply` the answer, or None if that failed or is yet to come.

    Attributes:
        expected: The calls of that reply, whose results the next request should bring.
        prefaces: What the model is told before each result of an edited call, in every later request.
    """

    branch: str
    asked: list[object] = field(default_factory=list)
    reply: Reply | None = None
    in_flight: bool = False
    base: Base | None = None
    expected: list[Expected] = field(default_factory=list)
    prefaces: dict[object, str] = field(default_factory=dict)


def mark(turn: Turn) -> object:
    """What stays the same of a turn each time that a program sends it."""
    if isinstance(turn, Reply):
        return hash((turn.text.strip(), *(call.name for call in turn.calls)))
    return hash((turn.id, turn.name, turn.text) if isinstance(turn, Result) else turn.text)


class Conversations:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.known: list[Conversation] = []
        """The one that was heard from last comes last."""

    def find(self, request: Request) -> Conversation | None:
        """The one that this request goes on from, or asks again."""
        marks = list(map(mark, request.turns))
        said = next((turn for turn in reversed(request.turns) if isinstance(turn, Reply)), None)
        scored = [(_likeness(each, request, marks, said), each) for each in self.known if not each.in_flight]
        score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
        return best if score else None

    def begin(self, reason: str) -> Conversation:
        timeline = self._session.timeline
        if timeline.steps or self.known:  # a long run forgets its steps
            branch = str(len(timeline.branches) + 1)
            self._session.append(
                ev.Branched(id=branch, parent=timeline.branch.id, before=None, reason=reason, apart=True)
            )
            return Conversation(branch)
        return Conversation(timeline.branch.id)

    def heard_from(self, conversation: Conversation, request: Request) -> None:
        """The notebook goes over to it, unless something is under way in the one that it shows."""
        timeline = self._session.timeline
        self.known = [*(each for each in self.known[-_REMEMBERED:] if each is not conversation), conversation]
        shown = next((each for each in self.known if each.branch == timeline.branch.id), None)
        is_busy = shown is not None and (
            shown.in_flight or any(each.call and each.call.live for each in shown.expected)
        )
        if shown is not conversation and not is_busy and timeline.branch.id != conversation.branch:
            self._session.append(ev.Switched(id=conversation.branch))
        conversation.asked, conversation.reply, conversation.in_flight = list(map(mark, request.turns)), None, True


def _likeness(known: Conversation, request: Request, marks: list[object], said: Reply | None) -> int:
    reply, asked = known.reply, known.asked
    if reply is None:
        return 8 * (marks[: len(asked)] == asked)  # a retry
    if request.continues or said is None:
        ids = {turn.id for turn in request.results}
        goes_on = bool(request.continues) and request.continues == reply.id
        return 8 * (goes_on or bool(ids & {call.id for call in reply.calls if call.id}))
    extends = len(marks) > len(asked) and marks[: len(asked)] == asked
    repeats = mark(said) == mark(reply) and all(
        ours.id == theirs.id for ours, theirs in zip(reply.calls, said.calls, strict=True) if ours.id
    )
    # A program may trim its history, or write the reply into it in words of its own.
    prompts = {mark(turn) for turn in request.turns if isinstance(turn, Said)}
    overlaps = bool(prompts.intersection(asked) or (asked[-1:] and asked[-1] in marks))
    return 4 * extends + 2 * (repeats and (overlaps or any(call.id for call in reply.calls))) + (repeats and overlaps)
