"""A recorded run of a program, to answer its requests again: as a test, or to bring it back to one call."""

from __future__ import annotations

import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from playground import wires
from playground.errors import UsageError
from playground.ipc.program_messages import Canned
from playground.masking.secrets import MASK
from playground.program.request import Request
from playground.replay.comparison import Difference, Ignored, differences
from playground.replay.masked_arguments import Supplies, variable
from playground.sessions import events as ev
from playground.sessions.entries import Call, Step
from playground.sessions.masker import is_masked
from playground.sessions.recorded_requests import body_of
from playground.sessions.timeline import Timeline
from playground.settings import read_environment
from playground.wires.gemini_contents import join_parts
from playground.wires.turns import Json, items

_COMPARED = 50


@dataclass(eq=False)
class Take:
    """A recorded request with its reply, and the call that came of each that the reply asked for."""

    number: int
    step: Step
    body: Json
    reply: ev.RecordedReply
    calls: list[Call | None]

    def canned(self, url: str) -> Canned:
        """Raises `UsageError` if a masked argument is not supplied."""
        wire, kind = wires.for_url(url), self.reply.content_type
        assert wire
        body = _supplied(self.reply.body, self.step) if is_masked(self.reply.body) else self.reply.body
        if self.reply.status >= 400 or not ("event-stream" in kind or "ndjson" in kind):
            text = body if isinstance(body, str) else json.dumps(body)
        elif "ndjson" in kind:
            text = "".join(f"{json.dumps(event)}\n" for event in wire.stream(body))
        else:
            text = "".join(map(_server_sent, wire.stream(body)))
        return Canned(status=self.reply.status, content_type=kind, text=text)


def _server_sent(event: Json | str) -> str:
    name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
    return f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n"


def _supplied(value: Any, step: Step) -> Any:
    """A tool must not run on `[masked]`."""
    if isinstance(value, list):
        return [_supplied(each, step) for each in value]
    if not isinstance(value, dict):
        return value
    member = next((name for name in ("arguments", "input", "args") if is_masked(value.get(name))), None)
    if member is None or (spec := step.tools.get(str(value.get("name")))) is None:
        return {name: _supplied(each, step) for name, each in value.items()}
    supplies, given = Supplies(read_environment(), spec.input_schema), value[member]
    filled = supplies.fill(json.loads(given) if isinstance(given, str) and given != MASK else given, member)
    if missing := list(dict.fromkeys(supplies.missing)):
        raise UsageError(f"{spec.name}'s {', '.join(missing)} was masked. Set {', '.join(map(variable, missing))}.")
    return value | {member: json.dumps(filled) if isinstance(given, str) else filled}


class Tape:
    """The latest run in a session, or the one that `until` was made in, up to that call.

    Attributes:
        takes: Those that have yet to be asked for.
        typed: What was given to the program's standard input.
        loose: Calls that belong to no reply.
    """

    def __init__(self, timeline: Timeline, ignore: Sequence[str] = (), until: Call | None = None) -> None:
        self.until, self.ignore = until, list(ignore)
        events = timeline.events[: timeline.events.index(until.proposed)] if until else timeline.events
        launches = [n for n, each in enumerate(events) if isinstance(each, ev.Noted) and each.kind == "launch"]
        self.takes: list[Take] = []
        self.typed: list[str] = []
        self.loose: list[Call] = []
        bodies: dict[str, Json] = {}
        for event in events[launches[-1] :] if launches else ():
            if isinstance(event, ev.Noted) and event.kind == "input":
                self.typed.append(event.text)
            elif isinstance(event, ev.CallProposed) and event.step is None:
                self.loose.append(timeline.calls[event.id])
            elif isinstance(event, ev.Requested) and (reply := timeline.steps[event.id].reply) and reply.recorded:
                step, calls = timeline.steps[event.id], [timeline.calls.get(each.id) for each in reply.tool_calls]
                self.takes.append(
                    Take(len(self.takes) + 1, step, body_of(timeline, step, bodies), reply.recorded, calls)
                )
        self.loose += [until] if until and not until.in_conversation else []
        self.length = len(self.takes)

    def answer(self, request: Request, excused: Sequence[int] = ()) -> tuple[Take | None, list[Difference]]:
        """Take the recording that is the same, or else the nearest, with how it differs.

        `excused` are items of the conversation that are not compared.
        """
        member, history, sent = request.wire.HISTORY, _history(request, request.body), items(request.wire, request.body)
        size, excused = len(history), [history.index(sent[place]) for place in excused]
        alike = [each for each in self.takes if len(_history(request, each.body)) == size][:_COMPARED]
        paths = [each.removeprefix("request.") for each in self.ignore]
        ignored = Ignored([*paths, *(f"{member}[{place}]" for place in excused)], "request")
        new = {"status": "ok", "result": _comparable(request, request.body)}
        nearest: tuple[Take | None, list[Difference]] = None, []
        for take in alike or self.takes[:1]:
            old = {"status": "ok", "result": _comparable(request, take.body)}
            found = [] if old == new else differences(old, new, ignored)
            if nearest[0] is None or len(found) < len(nearest[1]):
                nearest = take, [replace(each, path=each.path.replace("result", "request", 1)) for each in found]
            if not found:
                break
        if nearest[0] and alike:
            self.takes.remove(nearest[0])
        elif self.until:  # a reply to another point in the conversation would be no use
            return None, nearest[1]
        return nearest

    def loose_call(self, tool: str, arguments: dict[str, Any]) -> Call | None:
        named = [call for call in self.loose if call.tool == tool]
        if call := next((each for each in named if each.proposed.arguments == arguments), None):
            self.loose.remove(call)
        return call


def _history(request: Request, body: Json) -> list[Any]:
    """The conversation, without what is left to chance: some programs send results as their calls end."""
    history = items(request.wire, body)
    if request.wire.PROVIDER != "gemini":
        runs = itertools.groupby(history, key=lambda item: bool(_answers(item)))
        return [item for _, run in runs for item in sorted(run, key=_answers)]
    # Gemini's client keeps each piece of a stream as an item, and a recording is played in one piece.
    joined: list[Any] = []
    for item in history:
        if joined and item.get("role") == joined[-1].get("role") == "model":
            join_parts(joined[-1]["parts"], item.get("parts") or [])
        else:
            joined.append(item | {"parts": list(item.get("parts") or [])})
    return joined


def _answers(item: Any) -> str:
    """The id of the call that an item is the result of, if it is one."""
    return (
        str(item.get("tool_call_id") or ("output" in item and item.get("call_id")) or "")
        if isinstance(item, dict)
        else ""
    )


def _comparable(request: Request, body: Json) -> Json:
    member = request.wire.HISTORY
    return body | {member: _history(request, body)} if isinstance(body.get(member), list) else body
