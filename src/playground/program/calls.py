"""Approving and recording the tool calls of a running program, whether they are decided in a reply or at a seam."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from typing import Any, cast

from playground.engine.answers import answer_text
from playground.engine.approval import UNWATCHED
from playground.engine.call_run import CallRun
from playground.ipc.definition import ToolSpec
from playground.ipc.outcome import FailureData, Outcome
from playground.ipc.program_messages import Handling, OutputRun
from playground.program.call_source import ProgramCall
from playground.program.lost_state import lost_state_warning
from playground.program.precedents import Precedent, is_answered_from_record, was_approved
from playground.program.run_state import RunState, Send
from playground.sessions import events as ev
from playground.sessions.entries import Call, Step
from playground.sessions.session import new_id
from playground.text import call_line
from playground.traffic.amendments import Amendment, OurResult
from playground.traffic.turns import ModelCall

_RUNS_AGAIN = "This call ran before the restart. The framework cannot go on without it, so it runs again."


@dataclass(eq=False)
class Expected:
    """A call in a model's reply, from then until the model is sent its result.

    Attributes:
        id: Its id in the session. A server may give its own ids again in conversations that run side by side.
        number: Its place in the reply, and in `amendment`.
        request: The hooks' id for the request that it answered.
        parent: The call that made that request.
        handling: Set if it is not decided in the reply, but left to a framework.
        old: The same call in the recording that the reply came from.
        steers: Set if it is decided in the reply, though the framework needs it to hand over or to end its run.
        ran_unasked: It steers, and the recorded run left it to the framework, so there is no outcome to compare.
    """

    id: str
    asked: ModelCall
    number: int
    step: Step
    amendment: Amendment
    request: str
    parent: str | None
    handling: Handling | None = None
    old: Call | None = None
    call: Call | None = None
    steers: Handling | None = None
    ran_unasked: bool = False


@dataclass(eq=False)
class OpenCall:
    """`task` ends when the call's outcome has been recorded."""

    run: CallRun
    source: ProgramCall
    task: asyncio.Task[None]
    expected: Expected | None

    @property
    def steers(self) -> bool:
        return bool(self.expected and self.expected.steers)


class ProgramCalls:
    def __init__(self, state: RunState) -> None:
        self._state, self._runner = state, state.runner
        self.open: dict[str, OpenCall] = {}
        """By the call's id."""
        self.by_key: dict[str, OpenCall] = {}
        """By the id that the hooks know it by."""
        self._skipped: list[Call] = []

    def id_of(self, key: str | None) -> str | None:
        return self.by_key[key].run.call.id if key in self.by_key else None

    def propose(
        self,
        source: ProgramCall,
        expected: Expected | None,
        parent: str | None = None,
        caution: str = "",
        approved_as: Call | None = None,
        output: OutputRun | None = None,
    ) -> OpenCall:
        """Record a call and start deciding it. `source.decided` tells when that is done."""
        state, tape, (spec,) = self._state, self._state.tape, source.catalog.tools.values()
        old, steers, ran_unasked = None, None, False
        if expected:
            old, steers, ran_unasked = expected.old, expected.steers, expected.ran_unasked
        elif tape and not caution:
            old = tape.loose_call(spec.name, source.written, output == "partial")
            ran_unasked = bool(output and not old and tape.may_lack(spec.name, output == "partial"))
        precedent = Precedent.of(state, old, steers, ran_unasked)
        if (arguments := precedent.arguments(state, source.written)) is None:
            arguments = source.written if approved_as is None else approved_as.arguments or {}
        if precedent.runs_again:
            caution = _RUNS_AGAIN
            source.notes.append(_RUNS_AGAIN)
        proposed = self._proposal(
            spec.name,
            arguments,
            expected,
            parent,
            rerun_of=old.id if old and precedent.is_target else None,
            resumes=expected.call.id if expected and expected.call else None,
            stands_for=precedent.stands_for,
            partial=output == "partial",
        )
        debug = state.restart.debug if precedent.is_target and state.restart else None
        approver = precedent.approver or ("its approval before the pause" if approved_as else "")
        run = self._runner.propose(proposed, source=source, caution=caution, debug=debug, approved_by=approver)
        if precedent.is_target:
            state.rerun = run.call
        if expected:
            expected.call = run.call
        if old and precedent.is_recorded:
            self._answer_from_record(run, old)
        task = state.start(self._complete(run, source, precedent, ran_unasked))
        self.open[run.call.id] = opened = OpenCall(run, source, task, expected)
        return opened

    def resume(self, source: ProgramCall, expected: Expected, parent: str | None, is_unchanged: bool) -> OpenCall:
        """A paused call starts again as a call of its own. With the same arguments, its approval and edit hold."""
        paused, old, tape = expected.call, expected.old, self._state.tape
        assert paused
        expected.id, expected.parent = new_id("call"), parent or expected.parent
        expected.old = old and old.resumed
        # Once a restart has come to its call, what follows from that call is live.
        if old and tape and (old is tape.until or (old.id in tape.enclosing and not _leads_on(old, tape.enclosing))):
            expected.old = None
        return self.propose(source, expected, approved_as=paused if is_unchanged and was_approved(paused) else None)

    @staticmethod
    def _proposal(
        tool: str, arguments: Any, expected: Expected | None, parent: str | None, **more: Any
    ) -> ev.CallProposed:
        place: dict[str, Any] = {"step": expected.step.id, "conversation": expected.step.branch} if expected else {}
        return ev.CallProposed(
            id=expected.id if expected else new_id("call"),
            tool=tool,
            arguments=arguments,
            parent=expected.parent if expected else parent,
            origin="program",
            **place | more,
        )

    def record(self, expected: Expected | None, tool: str, outcome: Outcome, **more: Any) -> Call:
        """A call that never came up for approval, and is known only from its result."""
        old, tape = expected.old if expected else None, self._state.tape
        if old and tape and old is tape.until:
            more["rerun_of"] = old.id
        run = self._runner.propose(self._proposal(tool, expected and expected.asked.parsed(), expected, None, **more))
        if "rerun_of" in more:
            self._state.rerun = run.call
        run.finish(outcome)
        if expected:
            expected.call = run.call
        return run.call

    async def _complete(self, run: CallRun, source: ProgramCall, precedent: Precedent, ran_unasked: bool) -> None:
        old = precedent.old
        try:
            if not run.call.finished:
                await run.perform()
                if precedent.runs_again and not run.call.started and self._state.tape:
                    self._state.tape.go_live()  # the later replies were for the agent that would have taken over
                if warning := self._skipped and lost_state_warning(run.call, old, self._skipped):
                    place = run.call.proposed.conversation
                    self._runner.session.append(
                        ev.Noted(id=new_id("note"), text=warning, severity="warning", conversation=place)
                    )
            if self._state.is_replay and not (ran_unasked and run.call.started):
                self._compare(old, run.call, source.send)
        finally:
            del self.open[run.call.id]
            for key in run.call.id, source.key:
                self.by_key.pop(key, None)
            if not source.decided.done():
                source.decided.set_result(False)

    def hand_over(self, opened: OpenCall, key: str) -> None:
        """The program has an approved call now, and will speak of it by `key`."""
        self.by_key[key] = opened
        opened.source.begin(key)
        opened.source.set_seen(False)

    def our_result(self, call: Call, old: Call | None) -> OurResult:
        """What the model is told of a call that the program does not get."""
        is_replayed = old is not None and old.status == call.status and old.finished is not None
        if old and is_replayed and old.finished and old.finished.sent and is_answered_from_record(self._state, old):
            assert self._state.tape
            return OurResult(self._state.tape.values.applied(old.finished.sent), call.status != "ok")
        limit = self._runner.settings.max_sent_chars
        edited = call.arguments if call.edited else None
        return OurResult(answer_text(call.status, call.result, call.error, edited, limit), call.status != "ok")

    def lost(self, send: Send, was_stopped: bool) -> None:
        """One of the program's processes has ended, by itself or because the playground ended it."""
        for each in [each for each in self.open.values() if each.source.send == send]:
            if each.source.key and was_stopped:
                each.source.finish(
                    Outcome.failed("cancelled", "Cancelled", "The program was stopped during this call.")
                )
            elif each.source.key:
                each.source.finish(Outcome.failed("crashed", "ProgramEnded", "The program ended during this call."))
            each.run.stop()

    # Following a recording

    def _answer_from_record(self, run: CallRun, old: Call) -> None:
        if memory := self._state.memory:
            if was_approved(old):
                self._skipped.append(run.call)
            if old.id in memory.keepsakes:
                memory.keepsakes[run.call.id] = memory.keepsakes[old.id]
        error = old.error and {"type": old.error.type, "message": old.error.message}
        assert self._state.tape
        result, error = self._state.tape.values.applied([old.result, error])
        outcome = Outcome(old.status, result, cast("FailureData | None", error))
        if old.status not in ("denied", "paused"):
            outcome.stand_in = old.stand_in or ("error" if old.error else "result")
        outcome.notes = ["Answered from the record. The tool did not run."]
        run.finish(outcome)

    def _compare(self, old: Call | None, call: Call, send: Send) -> None:
        state, tape, line = self._state, self._state.tape, call_line(call.tool, call.arguments, 100)
        assert tape
        if tape.has_gone_live:
            return
        if old is None:
            state.differ(send, f"{line} was not called in the recording.")
        elif call.status == "denied" != old.status and call.error:
            state.differ(send, f"{line} was not approved. {call.error.message} Replay really runs the tools.")
        elif (old.status == "paused" or are_comparable(old, call)) and (found := tape.compare_outcome(old, call)):
            state.differ(send, f"The outcome of {line} differs.", found)

    # Traffic that cannot be read

    async def may_go_on_unwatched(self, url: str, send: Send) -> bool:
        source = ProgramCall(
            self._state,
            ToolSpec(UNWATCHED, kind="program"),
            {"url": url},
            send,
            why_fixed="An address cannot be edited.",
        )
        source.finish(Outcome(result="The program went on, unwatched.", timed=False))
        caution = (
            "This traffic may hold tool calls, and cannot be read. They would run unseen, unless a supported "
            "framework runs them. Yes lets the program go on, and anything else ends it."
        )
        self.propose(source, None, caution=caution)
        return await source.decided


def _leads_on(paused: Call, enclosing: set[str]) -> bool:
    return paused.resumed is not None and paused.resumed.id in enclosing


def are_comparable(old: Call, new: Call) -> bool:
    """A function's own result cannot be compared with the text that the program made of one."""
    is_value = [bool(each.duration_ms) for each in (old, new)]
    is_untraced = old.spec is not None and not old.spec.trace
    return old.status in ("ok", "error") and is_value[0] == is_value[1] and not is_untraced
