"""Finding the call that a command's CALL stands for."""

from __future__ import annotations

from playground.errors import UsageError, suggestion
from playground.sessions.entries import Call
from playground.sessions.timeline import Timeline

_LONGEST_ID = 40


def find_call(timeline: Timeline, name: str) -> Call:
    """`name` is an id, `failed`, a tool's name or a unique prefix of an id, tried in that order."""
    if name in timeline.calls:
        return timeline.calls[name]
    calls = [each for each in timeline.calls.values() if not is_repeated(each)]
    named = [each for each in calls if (each.status != "ok" if name == "failed" else each.tool == name)]
    if named:
        return named[-1]
    begun = [each for each in timeline.calls.values() if name and each.id.startswith(name)]
    if len(begun) == 1:
        return begun[0]
    listing = f"`playground show {timeline.id}` lists its calls."
    if begun:
        raise UsageError(f"{len(begun)} calls have ids that begin with {name!r}. {listing}")
    if name == "failed":
        raise UsageError(f"No call failed in session {timeline.id}. `playground sessions` lists the others.")
    hint = suggestion(name, {"failed", *(each.tool for each in calls)})
    raise UsageError(f"Session {timeline.id} has no call or tool called {name!r}.{hint} {listing}")


def is_repeated(call: Call) -> bool:
    """Whether a restarted program was only given an earlier call's outcome again."""
    return call.origin == "program" and not call.decided and (call.stand_in is not None or call.status == "denied")


def short_id(timeline: Timeline, call: Call) -> str:
    """Some providers put kilobytes in an id. Its start will do, if that is unique."""
    start = call.id[:_LONGEST_ID]
    return call.id if start == call.id or sum(each.startswith(start) for each in timeline.calls) > 1 else start
