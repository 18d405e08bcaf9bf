"""What the hooks report of the program's tools: a call at a framework's seam, and a function that starts or ends."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from playground.ipc.outcome import Outcome
from playground.ipc.program_messages import AtSeam, Entered, GiveInstead, Handled, Rejected, Returned
from playground.program import outcomes
from playground.program.call_source import ProgramCall
from playground.program.calls import Expected, OpenCall, ProgramCalls
from playground.program.precedents import is_answered_from_record
from playground.program.run_state import RunState, Send
from playground.sessions import events as ev
from playground.sessions.entries import Call
from playground.text import same_json
from playground.traffic.turns import Result

_PATIENCE_AFTER_FAILURE = 1.0
"""Seconds. A web server may turn a tool's exception into a response, and never ask the model again."""


class ToolEvents:
    def __init__(self, state: RunState, calls: ProgramCalls) -> None:
        self._state, self._calls, self._session = state, calls, state.runner.session
        self._asking: dict[str, OpenCall] = {}
        self._running: dict[OpenCall, int] = {}
        """How many functions that may be a call's tool have started and not ended."""
        self._found: set[OpenCall] = set()
        """Calls whose tool is known to be running."""
        self._given: WeakKeyDictionary[Expected, dict[str, Any]] = WeakKeyDictionary()
        """The arguments with which each of the model's calls last reached a seam."""
        self._held: set[str] = set()
        """Calls at a seam that wait until their own pause has been recorded."""
        self._partial: dict[str, OpenCall] = {}
        """Approved calls, by the id of a run on a part of their arguments that is under way."""

    # At a seam

    def at_seam(self, event: AtSeam, expected: Iterable[Expected], send: Send) -> None:
        named = [each for each in expected if event["name"] in (each.asked.name, each.asked.name.rpartition(".")[2])]
        if same := [each for each in self._approved(named) if _is_same_call(event, each)]:
            self._let_through(max(same, key=lambda each: _likeness(event, each.expected)), event, send)
            return
        begun = [each for each in named if self._may_be_resumed(event, each)]
        if ending := [found for each in begun if (found := self._calls.open.get(each.id))]:
            self._held.add(event["id"])
            self._state.start(self._after_pause(ending, event, named, send))
            return
        fresh = max(
            (each for each in named if each.call is None), key=lambda each: _likeness(event, each), default=None
        )
        if event["output"] == "partial" and (tape := self._state.tape) and not tape.has_gone_live:
            whole = fresh.old if fresh else tape.next_output(event["name"])
            if whole and is_answered_from_record(self._state, whole):
                send(self._instead(event["id"], whole))
                return
        paused, is_unchanged = None, False
        if begun and not (fresh and fresh.asked.id == event["call_id"]):
            fresh, paused = begun[-1], begun[-1].call
            is_unchanged = same_json(self._given[fresh], event["arguments"])
        if fresh:
            self._given[fresh] = event["arguments"]
        name = fresh.asked.name if fresh else event["name"]
        spec = self._state.tools.change(name, kind=event["framework"], file=event["file"], line=event["line"])
        written = fresh.asked.parsed() if fresh else None
        source = ProgramCall(
            self._state,
            spec,
            event["arguments"] if written is None else written,
            send,
            values=event["arguments"],
            needs_approval=spec.requires_approval,
        )
        inside = self._calls.id_of(event["inside"])
        if fresh and paused:
            if not is_unchanged:
                source.notes.append(f"The program passed its tool other arguments: {event['arguments']}")
            opened = self._calls.resume(source, fresh, inside, is_unchanged)
        else:
            opened = self._calls.propose(source, fresh, inside, output=event["output"])
        self._asking[event["id"]] = opened
        self._state.start(self._answer_seam(event["id"], opened))

    def _let_through(self, opened: OpenCall, event: AtSeam, send: Send) -> None:
        """A call that was approved in its reply has come to a seam. Only its run on the whole arguments is recorded."""
        source = opened.source
        self._locate(opened, event["file"], event["line"], kind=event["framework"])
        source.send({"op": "stop_watching", "id": source.key})
        source.send = send
        if event["output"] == "partial":
            self._partial[event["id"]] = opened
            source.notes += [] if outcomes.ALSO_PARTIAL in source.notes else [outcomes.ALSO_PARTIAL]
            options = source.options | {"debug": None, "keep": False}
            send({"op": "run", "id": event["id"], "changes": {}, "removed": [], "options": options})
            return
        if not _fits(event["arguments"], opened.run.call.arguments or {}):
            source.notes.append(f"The program passed its tool other arguments: {event['arguments']}")
        self._remember_seam(opened)
        if opened.expected:
            self._given[opened.expected] = event["arguments"]
        self._let_run(opened, event["id"], {}, [])

    def _may_be_resumed(self, event: AtSeam, expected: Expected) -> bool:
        """Whether this is a call of the model's that has paused, and that its framework now starts again."""
        opened = self._calls.open.get(expected.id)
        ended = opened.source.outcome.result() if opened and opened.source.outcome.done() else expected.call
        if ended is None or ended.status != "paused" or expected not in self._given:
            return False
        if expected.asked.id and event["call_id"]:
            return expected.asked.id == event["call_id"]
        return same_json(self._given[expected], event["arguments"])

    async def _after_pause(self, ending: list[OpenCall], event: AtSeam, named: list[Expected], send: Send) -> None:
        await asyncio.wait([each.task for each in ending])
        if event["id"] in self._held:
            self._held.remove(event["id"])
            self.at_seam(event, named, send)

    def _approved(self, expected: list[Expected]) -> list[OpenCall]:
        """Those that were approved in a reply, and have yet to reach their tools."""
        opened = filter(None, (self._calls.open.get(each.id) for each in expected))
        return [
            each for each in opened if each.source.key and each not in self._found and not each.source.outcome.done()
        ]

    async def _answer_seam(self, key: str, opened: OpenCall) -> None:
        may_run, call = await opened.source.decided, opened.run.call
        self._remember_seam(opened)
        if self._asking.pop(key, None) is None:
            return
        if may_run:
            self._let_run(opened, key, *opened.source.edit(call.arguments or {}))
        else:
            opened.source.send(self._instead(key, call))

    def _instead(self, key: str, call: Call) -> GiveInstead:
        """What a seam gives in place of running a call that has its outcome already."""
        instead = GiveInstead(op="give", id=key, value=call.result, refusal=False)
        if call.error and call.status == "error":
            instead["value"], instead["raises"] = call.error.message, call.error.type
        elif call.error and call.status == "paused":
            instead["raises"] = call.error.type
        elif call.error:
            instead["value"], instead["refusal"] = self._calls.our_result(call, None).text, True
        if self._state.memory and call.id in self._state.memory.keepsakes:
            instead["keepsake"] = self._state.memory.keepsakes[call.id]
        return instead

    def _remember_seam(self, opened: OpenCall) -> None:
        if self._state.memory:
            self._state.memory.at_seam.add(opened.run.call.id)

    def _let_run(self, opened: OpenCall, key: str, changes: dict[str, Any], removed: list[str]) -> None:
        self._calls.hand_over(opened, key)
        self._mark_found(opened)
        opened.source.send(
            {"op": "run", "id": key, "changes": changes, "removed": removed, "options": opened.source.options}
        )

    def withdraw(self, key: str) -> None:
        self._held.discard(key)
        if opened := self._asking.pop(key, None):
            opened.run.stop()

    def rejected(self, event: Rejected, expected: Iterable[Expected]) -> None:
        if found := _unrecorded(event, expected):
            self._calls.record(found, event["name"], Outcome.failed("invalid", "InvalidArguments", event["message"]))

    def handled(self, event: Handled, expected: Iterable[Expected]) -> None:
        named = [each for each in expected if each.asked.name == event["name"]]
        outcome = Outcome(notes=[outcomes.WITHOUT_WORK], timed=False)
        if found := _unrecorded(event, named):
            self._calls.record(found, event["name"], outcome)
        elif approved := self._approved(named):  # a rule had it decided in the reply
            approved[0].source.send({"op": "stop_watching", "id": approved[0].source.key})
            approved[0].source.finish(outcome)

    # A function

    def entered(self, event: Entered) -> None:
        if (opened := self._calls.by_key.get(event["id"])) is None or opened in self._found:
            return
        if event["is_sure"]:
            self._mark_found(opened)
            self._locate(opened, event["file"], event["line"])
            opened.source.begin(event["id"])
        else:
            if opened not in self._running:
                opened.task.add_done_callback(lambda task: self._running.pop(opened))
            self._running[opened] = self._running.get(opened, 0) + 1
            opened.source.set_seen(True)

    def _mark_found(self, opened: OpenCall) -> None:
        self._found.add(opened)
        opened.source.set_seen(True)
        opened.task.add_done_callback(lambda task: self._found.discard(opened))

    def _locate(self, opened: OpenCall, file: str, line: int | None, **more: Any) -> None:
        call = opened.run.call
        call.spec = self._state.tools.change(call.tool, file=file, line=line, **more)
        self._session.record_tools([call.spec])

    def returned(self, event: Returned) -> None:
        if opened := self._partial.pop(event["id"], None):
            spec = self._state.tools.spec(opened.run.call.tool)
            opened.source.guesses[:] = [(outcomes.partial_run(spec.file, spec.line), event["outcome"])]
        if (opened := self._calls.by_key.get(event["id"])) is None:
            return
        if "guess" not in event:
            memory, kept = self._state.memory, event.get("keepsake", "")
            if memory and kept:
                memory.keepsakes[opened.run.call.id] = kept
            elif memory and kept is None and opened.steers and not event["outcome"].error:
                memory.at_seam.discard(opened.run.call.id)  # the program itself uses this result, so no text will do
            opened.source.finish(event["outcome"])
        elif opened in self._running:
            self._running[opened] -= 1
            if not self._running[opened] and opened not in self._found:
                opened.source.set_seen(False)
            opened.source.guesses.append((event["guess"], event["outcome"]))
            if event["outcome"].error:
                asyncio.get_running_loop().call_later(_PATIENCE_AFTER_FAILURE, self._end_if_failed, opened)

    def _end_if_failed(self, opened: OpenCall) -> None:
        if self._running.get(opened) == 0 and opened.source.guesses[-1][1].error:
            self.conclude(opened, None)

    def conclude(self, opened: OpenCall, result: Result | None) -> None:
        """End a call whose tool was not seen for certain, by the `result` that the model is sent, if it is sent one."""
        source, call = opened.source, opened.run.call
        if source.outcome.done() or not source.key or (opened in self._found and result is None):
            return
        source.send({"op": "stop_watching", "id": source.key})
        best = outcomes.best_guess(source.guesses, result.text if result else None)
        has_function, is_blind = call.tool in self._state.tools.defaults, source.send in self._state.blind
        not_found = outcomes.NOT_WATCHED if opened.steers else outcomes.not_found(call.tool)
        if (
            result
            and opened not in self._found
            and outcomes.is_refusal(result, best[0] if best else None, has_function)
        ):
            edited = call.arguments if call.edited else None
            self._session.append(ev.CallDecided(id=call.id, verdict="deny", by=outcomes.THE_PROGRAM, edited=edited))
            source.finish(Outcome.failed("denied", "Denied", result.text))
        elif best:
            self._locate(opened, best[0]["file"], best[0]["line"])
            source.finish(best[1])
        elif result is None:
            outcome = Outcome.failed("unknown", "NoResult", "The program sent the model no result of this call.")
            outcome.notes, outcome.timed = [] if is_blind else [not_found], False
            source.finish(outcome)
        elif is_blind:
            outcome = outcomes.from_result(result, outcomes.FROM_REPLY_TO_RESULT)
            outcome.timed, outcome.duration_ms = True, (time.perf_counter() - source.began) * 1000
            source.finish(outcome)
        else:
            is_still_running = opened in self._found
            note = "The model was sent this before the tool ended." if is_still_running else not_found
            source.finish(outcomes.from_result(result, note))

    def lost(self, send: Send, was_stopped: bool) -> None:
        for opened in list(self._calls.open.values()):
            if opened.source.send == send and not self._running.get(opened):
                self.conclude(opened, None)
        self._calls.lost(send, was_stopped)


def _unrecorded(event: Rejected | Handled, expected: Iterable[Expected]) -> Expected | None:
    waiting = [each for each in expected if each.call is None and each.asked.name == event["name"]]
    return max(waiting, key=lambda each: each.asked.id == event["call_id"], default=None)


def _fits(given: dict[str, Any], written: dict[str, Any]) -> bool:
    return any(
        all(name in each and same_json(each[name], value) for name, value in written.items())
        for each in [given, *given.values()]
        if isinstance(each, dict)
    )


def _is_same_call(event: AtSeam, opened: OpenCall) -> bool:
    """Anything else at the seam is a call of its own, which is asked about."""
    assert opened.expected
    own_id = opened.expected.asked.id
    if own_id and event["call_id"]:
        return own_id == event["call_id"]
    return _fits(event["arguments"], opened.run.call.arguments or {})


def _likeness(event: AtSeam, expected: Expected | None) -> tuple[bool, ...]:
    assert expected
    written = expected.call.arguments if expected.call else expected.asked.parsed()
    return (
        expected.asked.id == event["call_id"],
        _fits(event["arguments"], written or {}),
        expected.request == event["after"],
    )
