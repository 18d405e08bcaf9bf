"""What a recording settles about a call that the program makes again, in a replay or after a restart."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from playground.engine.approval import YOU
from playground.ipc.program_messages import Handling
from playground.program.run_state import RunState
from playground.sessions.entries import Call
from playground.sessions.masker import is_masked

_SAVED_CASE = "the saved case"


@dataclass
class Precedent:
    """With no recording, it settles nothing.

    Attributes:
        old: The same call in the recording.
        is_target: A restart was for this call.
        approver: Who has approved it already, if anyone has.
        is_recorded: It gets its recorded outcome, and does not run.
        runs_again: It would get that outcome, but its framework cannot go on unless its code runs.
    """

    old: Call | None
    is_target: bool = False
    approver: str = ""
    is_recorded: bool = False
    runs_again: bool = False

    @classmethod
    def of(cls, state: RunState, old: Call | None, steers: Handling | None, ran_unasked: bool) -> Precedent:
        """`calls.Expected` explains `steers` and `ran_unasked`."""
        if old is None or state.tape is None:
            return cls(old, approver=_SAVED_CASE if ran_unasked and state.trusts_tape else "")
        found = cls(old, is_target=old is state.tape.until, is_recorded=is_answered_from_record(state, old))
        if not was_approved(old):
            return found
        if state.trusts_tape:
            found.approver = _SAVED_CASE
        elif found.is_target or old.id in state.tape.enclosing:
            found.approver = YOU
        if found.is_recorded and steers == "no_work":
            found.is_recorded, found.approver = False, YOU
        elif found.is_recorded and steers:
            found.is_recorded, found.runs_again = False, True
        return found

    @property
    def stands_for(self) -> str | None:
        """The id of the call that really ran, if this one gets its outcome."""
        old = self.old
        return old.proposed.stands_for or old.id if old and self.is_recorded and was_approved(old) else None

    def arguments(self, state: RunState, written: dict[str, Any]) -> dict[str, Any] | None:
        """The restart's, or else the model's with the recorded edit. None if the recording lacks them."""
        old, tape = self.old, state.tape
        if self.is_target and state.restart and state.restart.arguments is not None:
            return state.restart.arguments
        if not (old and tape) or old.arguments is None or is_masked(old.arguments) or (old.spec and not old.spec.trace):
            return None
        return written if tape.is_same(old.arguments, written) else dict(tape.values.applied(old.arguments))


def is_answered_from_record(state: RunState, old: Call) -> bool:
    """A call that was never approved always is. So is every earlier call, on the way back to one."""
    assert state.tape
    if old is state.tape.until or old.id in state.tape.enclosing or old.finished is None:
        return False
    if not was_approved(old):
        return old.status in ("ok", "error", "denied")
    return not state.restart.afresh if state.restart else old.id in state.tape.unrepeatable


def was_approved(old: Call) -> bool:
    return bool(old.started or old.proposed.stands_for)
