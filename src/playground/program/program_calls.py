"""Taking the calls that reach a program's gates down the runner's road, and answering the program."""

from __future__ import annotations

import asyncio
import dataclasses
from typing import Any, cast

from playground.engine.answers import answer_text
from playground.engine.approval import YOU, Decision, Question
from playground.engine.call_run import CallRun
from playground.ipc.definition import ToolSpec
from playground.ipc.outcome import FailureData, Outcome
from playground.ipc.program_messages import AtGate, GiveInstead, Returned
from playground.program.exchange import Expected
from playground.program.program_call import ProgramCall
from playground.program.run_state import Run, Send
from playground.replay.comparison import Ignored, differences
from playground.replay.recorded import outcome_of
from playground.sessions import events as ev
from playground.sessions.entries import Call
from playground.sessions.masker import is_masked
from playground.sessions.session import new_id
from playground.text import call_line, same_json
from playground.wires.turns import Result

HELD = "This tool could not be caught, so the model's reply is held. Yes lets the program go on; anything else ends it."
_UNWATCHED = (
    "The program asks a model through a library that cannot be watched, so the calls in its replies will run "
    "unseen unless a framework's gate has them. Yes lets it go on; anything else ends it."
)


class ProgramCalls:
    def __init__(self, run: Run) -> None:
        self._run, self._runner = run, run.runner
        self._open: dict[str, tuple[CallRun, ProgramCall, Send]] = {}
        """By the program's own id for a gate, or by the call's id for one that is held."""
        self._olds: dict[str, Call | None] = {}
        self._holds: dict[str, list[str]] = {}

    def handle_of(self, key: str) -> ProgramCall | None:
        return self._open[key][1] if key in self._open else None

    def at_gate(self, event: AtGate, candidates: list[Expected], send: Send) -> None:
        expected, is_repeat = _match(event, candidates)
        if expected is None and event["seam"] == "function":  # the program's own use of it
            send({"op": "go_on", "id": event["id"]})
            return
        name = expected.wanted.name if expected else event["names"][0]
        written = expected.arguments if expected else None
        written = event["arguments"] if written is None else written
        spec = self._run.tools.located(name, event["seam"], event["file"], event["line"])
        run = self._propose(event["id"], spec, written, event, send, None if is_repeat else expected)
        self._run.start(self._complete(event["id"], run))

    def _propose(
        self,
        key: str,
        spec: ToolSpec,
        written: dict[str, Any],
        gate: AtGate | None,
        send: Send,
        expected: Expected | None,
    ) -> CallRun:
        state, tape = self._run, self._run.tape
        old = expected.old if expected else tape.loose_call(spec.name, written) if tape else None
        is_target = bool(old and tape and old is tape.until)
        arguments = old.arguments if old and old.arguments is not None and not is_masked(old.arguments) else written
        if is_target and state.restart and state.restart.arguments is not None:
            arguments = state.restart.arguments
        handle = ProgramCall(
            spec, written, gate, send, state.interrupt, self._runner.settings, state.memory is not None
        )
        proposed = ev.CallProposed(
            id=expected.id if expected else new_id("call") if gate else key,
            tool=spec.name,
            arguments=arguments,
            step=expected.step.id if expected else None,
            conversation=expected.step.branch if expected else None,
            origin="program",
            rerun_of=old.id if old and is_target else None,
        )
        run = self._runner.propose(proposed, source=handle, caution="" if gate else HELD)
        self._open[key] = run, handle, send
        if expected:
            expected.call = run.call
        if old:
            self._follow_record(run, old, is_target, can_answer=gate is not None)
        self._olds[key] = old
        return run

    def _follow_record(self, run: CallRun, old: Call, is_target: bool, can_answer: bool) -> None:
        state, memory = self._run, self._run.memory
        was_approved = bool(old.started) or bool(memory and old.id in memory.approved)
        spared = state.restart is not None and not state.restart.afresh
        if is_target:
            run.debug = (state.restart and state.restart.debug) or run.debug
            if was_approved:
                self._approve(run, YOU)
        elif can_answer and old.status in ("ok", "error", "denied") and (spared or not was_approved):
            if memory and was_approved:
                memory.approved.add(run.call.id)
            if memory and old.id in memory.keepsakes:
                memory.keepsakes[run.call.id] = memory.keepsakes[old.id]
            run.finish(_from_record(old))
        if was_approved and state.trusts_tape:
            self._approve(run, "the saved case")

    @staticmethod
    def _approve(run: CallRun, by: str) -> None:
        """In a person's place. Rules that deny or insist still hold."""
        gate = run.gate

        async def approve(question: Question) -> Decision:
            return await gate.approver(question) if gate.policy.insists(question.validated) else Decision("run", by)

        run.gate = dataclasses.replace(gate, approver=approve)

    async def _complete(self, key: str, run: CallRun) -> None:
        call, (_, handle, send) = run.call, self._open[key]
        try:
            if not call.finished:
                await run.validate()
                await run.complete()
        finally:
            del self._open[key]
            old = self._olds.pop(key)
        if key != call.id and not handle.released.is_set():
            send(self._instead(key, call))
        if self._run.is_test:
            self._compare(old, call, send)

    def _instead(self, key: str, call: Call) -> GiveInstead:
        instead = GiveInstead(op="give", id=key, value=call.result, refusal=False)
        if call.error and call.status == "error":
            instead["value"], instead["raises"] = call.error.message, call.error.type
        elif call.error:
            limit = self._runner.settings.max_sent_chars
            instead["value"], instead["refusal"] = answer_text(call.status, None, call.error, None, limit), True
        if self._run.memory and call.id in self._run.memory.keepsakes:
            instead["keepsake"] = self._run.memory.keepsakes[call.id]
        return instead

    def _compare(self, old: Call | None, call: Call, send: Send) -> None:
        assert self._run.tape
        line, ignored = call_line(call.tool, call.arguments, 100), Ignored(self._run.tape.ignore, call.tool)
        if old is None:
            self._run.fail(send, f"{line} was not called in the recording.")
        elif call.status == "denied" != old.status and call.error:
            self._run.fail(send, f"{line} was not approved. {call.error.message} Replay really runs the tools.")
        elif old.status in ("ok", "error") and (found := differences(outcome_of(old), outcome_of(call), ignored)):
            self._run.fail(send, f"The outcome of {line} differs.", found)

    def returned(self, event: Returned) -> None:
        if event["id"] in self._open:
            run, handle, _ = self._open[event["id"]]
            if self._run.memory and "keepsake" in event:
                self._run.memory.keepsakes[run.call.id] = event["keepsake"]
            handle.finish(event["outcome"])

    def withdraw(self, key: str) -> None:
        for held in self._holds.pop(key, [key]):
            if held in self._open and not self._open[held][1].released.is_set():
                self._open[held][0].stop()

    def lost(self, send: Send, was_stopped: bool) -> None:
        """One of the program's processes has ended, by itself or because the playground ended it."""
        for key, (run, handle, owner) in list(self._open.items()):
            if owner == send:
                if key == run.call.id:
                    handle.finish(Outcome.failed("unknown", "NotCaught", "The program ended and sent no result."))
                elif was_stopped:
                    handle.finish(Outcome.failed("cancelled", "Cancelled", "The program was stopped during this call."))
                else:
                    handle.finish(Outcome.failed("crashed", "ProgramEnded", "The program ended during this call."))
                run.stop()

    # Where there is no gate

    def hold(self, key: str, held: list[Expected], send: Send) -> None:
        """Let the program see a reply only if every call in it that cannot be caught may run."""
        tools, runs = self._run.tools, []
        for each in held:
            spec = tools.catalog.tools.get(each.wanted.name) or tools.located(each.wanted.name, "program", "", None)
            arguments = {"arguments": each.wanted.arguments} if each.arguments is None else each.arguments
            runs.append(self._propose(each.id, spec, arguments, None, send, each))
        self._holds[key] = [each.id for each in held]
        self._run.start(self._release(key, runs, send))

    def unwatched(self, key: str, url: str, send: Send) -> None:
        run = self._propose(
            call_id := new_id("call"), ToolSpec("unwatched_request", kind="program"), {"url": url}, None, send, None
        )
        run.caution = _UNWATCHED
        self._open[call_id][1].finish(Outcome(result="The program went on, unwatched."))
        self._holds[key] = [call_id]
        self._run.start(self._release(key, [run], send))

    async def _release(self, key: str, runs: list[CallRun], send: Send) -> None:
        async def may_run(run: CallRun) -> bool:
            handle = self._open[run.call.id][1]
            completing = self._run.start(self._complete(run.call.id, run))
            released = asyncio.create_task(handle.released.wait())
            await asyncio.wait([completing, released], return_when=asyncio.FIRST_COMPLETED)
            released.cancel()
            return handle.released.is_set()

        asking = [asyncio.create_task(may_run(run)) for run in runs]
        for answered in asyncio.as_completed(asking):
            if not await answered:
                for run in runs:
                    if handle := self.handle_of(run.call.id):
                        handle.finish(
                            Outcome.failed("cancelled", "Cancelled", "The program was ended before it began.")
                        )
                        run.stop()
                if self._holds.pop(key, None):
                    send(
                        {
                            "op": "halt",
                            "id": key,
                            "message": "a call that cannot be caught was not approved, so the program was stopped.",
                        }
                    )
                return
        self._holds.pop(key, None)
        send({"op": "go_on", "id": key})

    def without_gate(
        self, expected: Expected | None, result: Result, branch: str, outcome: Outcome, ungated: bool
    ) -> Call:
        """Record a call that is known only from its result."""
        proposed = ev.CallProposed(
            id=expected.id if expected else new_id("call"),
            tool=expected.wanted.name if expected else result.name or "unknown",
            arguments=expected.arguments if expected else None,
            step=expected.step.id if expected else None,
            conversation=branch,
            origin="program",
            ungated=ungated,
        )
        run = self._runner.propose(proposed)
        run.finish(outcome)
        if expected:
            expected.call = run.call
        return run.call


def _match(event: AtGate, candidates: list[Expected]) -> tuple[Expected | None, bool]:
    """The model's call that this is, and whether it has been here before, as when a program tries a tool again."""
    named = [each for each in candidates if each.wanted.name in event["names"]]
    if event["seam"] == "function":  # one tool's use of another is part of what was approved
        named = [each for each in named if each.inside == event["inside"]]

    def fits(each: Expected) -> bool:
        written, bound = each.arguments or {}, event["arguments"]
        return any(
            all(name in given and same_json(given[name], value) for name, value in written.items())
            for given in [bound, *bound.values()]
            if isinstance(given, dict)
        )

    def likeness(each: Expected) -> tuple[bool, ...]:
        return each.wanted.id == event["call_id"], fits(each), each.request_id == event["after"]

    if fresh := [each for each in named if each.call is None]:
        return max(fresh, key=likeness), False
    return next(filter(fits, named), None), True


def _from_record(old: Call) -> Outcome:
    assert old.finished
    error = old.error and {"type": old.error.type, "message": old.error.message}
    outcome = Outcome(old.status, old.result, cast("FailureData | None", error))
    if old.status != "denied":
        outcome.stand_in = old.stand_in or ("error" if old.error else "result")
    outcome.notes = ["Answered from the record. The tool did not run."]
    return outcome
