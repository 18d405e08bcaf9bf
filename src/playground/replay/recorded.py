"""A call as it was recorded, and which of a session's calls can be made again."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from playground.ipc.definition import ToolSpec
from playground.sessions.entries import Call
from playground.sessions.masker import NOT_TRACED
from playground.sessions.timeline import Timeline

Expectation = dict[str, Any]
"""`status`, with `result` if it is ok and `error` if the tool raised."""


@dataclass(frozen=True)
class Recorded:
    """`id` finds it in its source, and `skip` says why it must not be run."""

    id: str
    tool: str
    arguments: dict[str, Any]
    outcome: Expectation
    skip: str = ""
    given: tuple[str | None, dict[str, Any]] | None = None
    """The user and the state that it had, if they are known."""
    spec: ToolSpec | None = None
    imported: bool = False
    """Its outcome is what a trace kept of it, which may be only text."""


def outcome_of(call: Call) -> Expectation:
    """The wording of a refusal, a timeout or a crash is not the tool's own, so only the status stands for those."""
    if call.status == "ok":
        return {"status": "ok", "result": call.result}
    if call.status == "error" and call.error:
        return {"status": "error", "error": {"type": call.error.type, "message": call.error.message}}
    return {"status": call.status}


def of_session(timeline: Timeline) -> list[Recorded]:
    """The calls of every branch in the order they ran, as they shared the tools' state."""
    accepted: dict[str, Call] = {}
    superseded: set[str] = set()
    tries: dict[str, list[Call]] = {}  # by the call that they are reruns of, which is the first of them
    for call in timeline.calls.values():
        before = tries.setdefault(timeline.original(call).id, [])
        if earlier := timeline.calls.get(call.proposed.rerun_of or ""):
            if call.proposed.accepted:
                accepted[earlier.id] = call
            elif not why_not(call):
                alike = (each for each in before if each.arguments == call.arguments)
                superseded.update(each.id for each in alike if _code(each) != _code(call))
        before.append(call)
    calls = sorted(
        (call for call in timeline.calls.values() if not call.proposed.accepted),
        key=lambda call: call.started.at if call.started else call.at,
    )
    return [
        of_call(call, accepted.get(call.id), "it was rerun after the code changed" if call.id in superseded else "")
        for call in calls
    ]


def of_call(call: Call, accepted: Call | None = None, skip: str = "") -> Recorded:
    given = (call.located.user, call.located.state) if call.located else None
    outcome = outcome_of(accepted or call)
    imported = call.origin == "import" and accepted is None
    return Recorded(
        call.id, call.tool, call.arguments or {}, outcome, why_not(call) or skip, given, call.spec, imported
    )


def _code(call: Call) -> str | None:
    return call.spec.code if call.spec else None


def why_not(call: Call) -> str:
    """Why a call is never replayed; empty if it can be."""
    if call.status == "denied":
        return "it was denied"
    if call.stand_in and (call.stand_in != "delay" or call.status not in ("ok", "error")):
        return "a mock answered it"
    if call.finished is None or call.status in ("cancelled", "unknown"):
        return "the trace holds no outcome for it" if call.origin == "import" else "it did not finish"
    if call.finished.sent == NOT_TRACED:
        return "it was not recorded (trace=False)"
    if call.arguments is None:
        return "its arguments were not usable"
    if call.status == "invalid" and call.error and call.error.type == "UnknownTool":
        return "there was no such tool"
    if call.origin == "import":
        return ""
    if call.status != "invalid" and call.decided is None:  # a validator raised, hung or crashed
        return "it failed before anyone could approve it"
    return ""
