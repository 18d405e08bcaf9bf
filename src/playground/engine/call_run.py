"""One call's course: validate, approve, run, answer."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from playground.engine.answers import answer_text
from playground.engine.approval import YOU, Decision, Gate, Question, StandIn
from playground.engine.arguments import check_limits
from playground.engine.lost_arguments import dropped_keys, has_rounded_number, refuse_rounding
from playground.engine.rules import always_rule
from playground.ipc.definition import ToolSpec
from playground.ipc.messages import CallContext, Debug
from playground.ipc.outcome import Outcome
from playground.sessions import events as ev
from playground.sessions.entries import Call, Live
from playground.sessions.session import Session
from playground.sessions.store import side_folder
from playground.settings import Settings
from playground.text import same_json
from playground.toolbox.source import CodeChanged, News, Refused, ToolSource, Validated
from playground.toolbox.worker_call import WorkerCall

_LIVE_OUTPUT = 4_000


def _stopped() -> Outcome:
    return Outcome.failed("cancelled", "Cancelled", "The call was stopped before it began.")


@dataclass(eq=False)
class CallRun:
    """Takes a proposed call to its one `finished` event.

    Args:
        context: Gives what the tool is told about the call.
        on_end: Called just before that event.
        debug: Where it may pause, if someone can answer a debugger.
        caution: What a person who is asked should know. Nothing but an answer or a rule then approves it.
        approved_by: Who approved the same call earlier, in a run that is being repeated.
    """

    call: Call
    source: ToolSource
    session: Session
    gate: Gate
    settings: Settings
    context: Callable[[], CallContext]
    on_end: Callable[[], object]
    debug: Debug | None = None
    caution: str = ""
    approved_by: str = ""
    on_pause: Callable[[], object] = lambda: None
    _validated: Validated | None = None
    _edited: dict[str, Any] | None = None
    _stopped: bool = False
    _asked_before: bool = False
    _wake: asyncio.Event = field(default_factory=asyncio.Event)

    def __post_init__(self) -> None:
        self._live = self.call.live = Live()
        self._handle = self.source.handle()
        self._typed = self.session.timeline.needs_no_approval(self.call)

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()
        self._handle.stop()

    def reconsider(self) -> None:
        """The code or the rules have changed, so an open question may no longer hold."""
        self._wake.set()

    def answer(self, value: Any) -> None:
        """To what the running call has asked, such as a command for its debugger."""
        if self._live.pause:
            self._live.pause = None
            self._enter("running")
            self._handle.answer(value)

    async def perform(self) -> None:
        """Validate and complete, in one trip to the worker if that can change nothing."""
        spec, arguments = self.source.catalog.tools.get(self.call.tool), self.call.arguments or {}
        if spec and self._takes_one_trip(spec) and not has_rounded_number(arguments):
            self._validated = Validated(spec, arguments, self.context(), {}, is_unchecked=True)
        else:
            await self.validate()
        await self.complete()

    def _takes_one_trip(self, spec: ToolSpec) -> bool:
        """The verdict must not depend on the values. A first call gains nothing, and an async one changes threads."""
        earlier = self.session.timeline.latest_runs.get(spec.name)
        ran = earlier and earlier.validated and earlier.validated.code == spec.code
        is_decided = (self._typed or self.gate.policy.approves_all) and spec.name not in self.gate.stand_ins
        return bool(ran) and is_decided and isinstance(self._handle, WorkerCall) and not spec.is_async

    async def validate(self) -> None:
        """Finishes the call if it is not valid."""
        self._enter("validating")
        start = time.perf_counter()
        try:
            self._accept(await self._handle.validate(self.call.tool, self.call.arguments or {}, self.context()), start)
        except Refused as refusal:
            self.finish(refusal.outcome)

    async def _check_edit(self, arguments: dict[str, Any]) -> Validated:
        check_limits(arguments, self.settings)
        validated = await self.source.handle().validate(self.call.tool, arguments, self.context())
        refuse_rounding(validated)
        return validated

    def _accept(self, validated: Validated, start: float) -> None:
        refuse_rounding(validated)
        self._validated = validated
        self.session.record_tools([validated.spec])
        elapsed = (time.perf_counter() - start) * 1000
        self.session.append(
            ev.CallValidated(id=self.call.id, values=validated.values, code=validated.spec.code, duration_ms=elapsed),
            soon=True,
        )

    def _accept_late(self, values: dict[str, Any], duration_ms: float) -> None:
        """The tool is running by now. The event gets the time at which validation would have ended with no wait."""
        assert self._validated and self.call.started
        self._validated.values, code = values, self._validated.spec.code
        at = self.call.started.at + duration_ms / 1000
        self.session.append(
            ev.CallValidated(at=at, id=self.call.id, values=values, code=code, duration_ms=duration_ms), soon=True
        )

    async def complete(self) -> None:
        """Approve and run. If the tool changes on the way, the call is validated and approved again."""
        while not self.call.finished:
            try:
                outcome = _stopped() if self._stopped else await self._approve_and_run()
            except CodeChanged:
                await self.validate()
                continue
            except Exception as error:  # the call must get its answer even so
                self.finish(Outcome.failed("unknown", "PlaygroundFault", repr(error)))
                raise
            event = self._finished(outcome)
            if outcome.large:
                self._enter("saving")
                await self.session.make_ready(event)
            self._end(event)

    async def _approve_and_run(self) -> Outcome:
        asked = time.perf_counter()
        decision = await self._decide()
        if decision is None:
            return _stopped()
        waited = 0.0 if self._typed else (time.perf_counter() - asked) * 1000
        if decision.edited:
            self._edited = decision.edited.arguments
            self._accept(decision.edited, time.perf_counter())
            decision = self.gate.policy.denial(decision.edited) or decision
        self.session.append(
            ev.CallDecided(
                id=self.call.id,
                verdict=decision.verdict,
                by=decision.by,
                reason=decision.reason,
                waited_ms=waited,
                edited=self._edited,
            ),
            soon=True,
        )
        if decision.verdict == "deny":
            said = "The user did not allow this call." if decision.by == YOU else "The call was not run."
            return Outcome.failed("denied", "Denied", f"{said} {decision.reason}".strip())
        pinned = self.gate.stand_ins.get(self.call.tool)
        if decision.verdict == "run":
            return await self._run(pinned)
        if decision.by != YOU and pinned and pinned.kind == "error":
            return Outcome("error", error={"type": "ToolError", "message": str(pinned.value)}, stand_in="error")
        return Outcome(result=decision.answer, stand_in="answer" if decision.by == YOU else "result")

    async def _decide(self) -> Decision | None:
        """None if the call was stopped while a person was being asked."""
        assert self._validated
        validated, gate = self._validated, self.gate
        if decision := gate.without_asking(validated, self._typed, self.approved_by):
            return decision
        why = gate.policy.insists(validated) or self.caution
        always = None if why or not validated.spec.runnable else always_rule(self.call.tool)
        if not validated.spec.runnable:
            why = "This definition has no function. Answer in its place."
        elif self._asked_before:
            why = f"The tool changed since you were asked. {why}".strip()
        if self.call.proposed.partial:
            why = f"This is only what has been streamed so far. The function is called again with more. {why}".strip()
        self._asked_before = True
        self._handle.hold_code()
        self._enter("asking")
        earlier = self.session.timeline.latest_runs.get(self.call.tool)
        question = Question(self.call, validated, why, self._check_edit, always, earlier)
        asking = asyncio.ensure_future(gate.approver(question))
        try:
            while not asking.done():
                self._wake.clear()
                waking = asyncio.ensure_future(self._wake.wait())
                await asyncio.wait([asking, waking], return_when=asyncio.FIRST_COMPLETED)
                waking.cancel()
                if self._stopped:
                    return None
                current = self.source.catalog.tools.get(self.call.tool)
                if not asking.done() and (current is None or current.code != validated.spec.code):
                    raise CodeChanged
                if not asking.done() and (decision := gate.without_asking(validated, self._typed, self.approved_by)):
                    return decision
            decision = asking.result()
            return (gate.stand_in(validated, self._typed) if decision.verdict == "run" else None) or decision
        finally:
            asking.cancel()

    async def _run(self, pinned: StandIn | None) -> Outcome:
        assert self._validated
        spec = self._validated.spec
        if not spec.runnable:
            return Outcome.failed("error", "NoFunction", "This definition has no function.")
        delayed = None
        if pinned and pinned.kind == "delay":
            delayed = await self._delay(float(pinned.value), spec.timeout or self.settings.timeout)
            if delayed.error:
                return delayed
        self._enter("validating" if self._validated.is_unchecked else "queued")
        self.session.append(ev.CallStarted(id=self.call.id, unchecked=self._validated.is_unchecked))
        is_rerun = self.call.proposed.rerun_of is not None
        outcome = await self._handle.run(self._validated, self._watch, self.debug, skip_cache=is_rerun)
        if delayed:
            outcome.stand_in, outcome.duration_ms = "delay", outcome.duration_ms + delayed.duration_ms
        return outcome

    async def _delay(self, seconds: float, timeout: float) -> Outcome:
        self._enter("running")
        start = time.perf_counter()
        while not self._stopped and (left := min(seconds, timeout) - (time.perf_counter() - start)) > 0:
            self._wake.clear()
            waking = asyncio.ensure_future(self._wake.wait())
            await asyncio.wait([waking], timeout=left)
            waking.cancel()
        outcome = Outcome()
        if self._stopped:
            outcome = _stopped()
        elif seconds >= timeout:
            outcome = Outcome.failed("timeout", "Timeout", f"No result after {timeout:g} s (the timeout setting).")
        outcome.stand_in, outcome.duration_ms = "delay", (time.perf_counter() - start) * 1000
        return outcome

    def _enter(self, phase: str) -> None:
        live = self._live
        live.phase, live.elapsed, live.since = phase, live.seconds, time.monotonic() if phase == "running" else None
        self.session.changed(self.call)

    def _watch(self, news: News) -> None:
        live, phase = self._live, self._live.phase
        if news["event"] == "printed":
            live.output = (live.output + news["data"][-_LIVE_OUTPUT:].decode("utf-8", "replace"))[-_LIVE_OUTPUT:]
        elif news["event"] == "progress":
            live.progress, live.fraction = news["message"], news["fraction"]
        elif news["event"] == "asked":
            live.pause, phase = news["question"], "paused"
            self.on_pause()
        elif news["event"] == "unseen":
            phase = "unseen"
        else:
            phase = "running"
            if "values" in news:
                self._accept_late(news["values"], news["validation_ms"])
        self._enter(phase)

    def finish(self, outcome: Outcome) -> None:
        self._end(self._finished(outcome))

    def _end(self, event: ev.CallFinished) -> None:
        self.call.live = None
        if self._live.pause:
            self.on_pause()
        self.on_end()
        self.session.append(event)

    def _finished(self, outcome: Outcome) -> ev.CallFinished:
        call, fields = self.call, vars(outcome).copy()
        self.session.masker.secrets.add(fields.pop("secrets"))
        del fields["large"]
        call.told, call.variables = fields.pop("told"), fields.pop("variables")
        error = fields["error"] = ev.Failure.read(outcome.error) if outcome.error else None
        original = self.session.timeline.original(call)
        # What a program tells its model is known only from its next request.
        is_known = call.origin != "program" or call.told is not None
        if call.origin == "mcp" or (original.in_conversation and is_known):
            differs = call.arguments is not None and not same_json(call.arguments, original.proposed.arguments)
            edited = call.arguments if differs else None
            fields["sent"] = answer_text(
                outcome.status,
                outcome.result,
                error,
                edited,
                self.settings.max_sent_chars,
                outcome.result_text,
                call.told,
            )
        if valid := self._validated:
            fields["notes"] = dropped_keys(valid.arguments, valid.values, valid.spec.input_schema) + outcome.notes
        if outcome.attachments:
            folder = side_folder(self.session.path).absolute()
            fields["attachments"] = [each | {"file": str(folder / each["name"])} for each in outcome.attachments]
        return ev.CallFinished(id=call.id, **fields)
