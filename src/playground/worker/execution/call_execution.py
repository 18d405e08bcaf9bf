"""One call, from its first line to its report."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from playground.authoring.context import ToolContext, current_context
from playground.authoring.runs import Recorder, recording
from playground.authoring.signature import innermost
from playground.authoring.values import TooLarge, TooMany, to_json
from playground.ipc.channel import LARGE
from playground.ipc.outcome import Outcome, SpanData
from playground.worker import failures, pauses, variables
from playground.worker.binding import Binding, Prepared
from playground.worker.effects import recording as effects
from playground.worker.execution import capture, direct_calls, results, tool_loop
from playground.worker.execution.conversion import outcome_of

if TYPE_CHECKING:
    from playground.ipc import messages
    from playground.worker.execution.pdb_bridge import Debugger

_NO_ANSWER = object()
_MAX_SPANS = 2_000
_MAX_SPAN_VALUE = 100_000

running: ContextVar[Execution | None] = ContextVar("running", default=None)


class Execution:
    def __init__(
        self,
        request: messages.RunCall,
        binding: Binding,
        prepared: Prepared,
        send: Callable[[messages.CallEvent], None],
        started: messages.Started,
    ) -> None:
        self._started = started
        self.id: str = request["id"]
        self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._asking = threading.Lock()
        self._request = request
        self._binding = binding
        self._prepared = prepared
        self._send = send
        self._context = ToolContext(**request["context"], on_progress=self._progress)
        self._cancel: Callable[[], object] | None = None
        self._stopped = False
        self._debugger: Debugger | None = None
        self._paused = self._returned = 0.0
        self._reports, self._last_report = 0, 0.0
        self._outcome = Outcome()
        self._report: messages.Finished = {"event": "finished", "id": self.id, "outcome": self._outcome}
        self._direct = direct_calls.direct_call(binding, prepared.values)
        prepared.skip_cache = request["skip_cache"]

    def run(self, interruptible: Callable[[], contextlib.AbstractContextManager[None]]) -> None:
        """Run a sync tool on this thread."""
        with self._observed(), interruptible():
            result = self._binding.run(self._prepared, self._context)
            if results.needs_loop(result):
                result, error = tool_loop.wait_for(self._caught(result))
                if error:
                    raise error
            self._keep(result)

    async def run_async(self) -> None:
        import asyncio

        capture.owner.set(self.id.encode())
        task = asyncio.current_task()
        assert task
        self._cancel = lambda: task.get_loop().call_soon_threadsafe(task.cancel)
        with self._observed():
            self._keep(await results.finish_async(self._binding.run(self._prepared, self._context)))

    def _stop_on_entry(self) -> None:
        if self._request["debug"] == "entry" and hasattr(inner := innermost(self._binding.function), "__code__"):
            self.debugger().stop_on_entering(inner.__code__)

    async def _caught(self, result: Any) -> tuple[Any, BaseException | None]:
        """Hands an exception over as a value, since `SystemExit` would not cross from the loop."""
        self._stop_on_entry()  # tracing is set for each thread
        try:
            return await results.finish_async(result), None
        except BaseException as error:
            return None, error
        finally:
            if self._debugger:
                sys.settrace(None)

    def _keep(self, result: Any) -> None:
        if not direct_calls.is_literal(result):
            self._direct = None
        if not isinstance(result, Iterator):  # making JSON of a finished value is not the tool's time
            self._returned = time.perf_counter()
        self._outcome = self._report["outcome"] = outcome_of(result, *results.limits.get())
        result = self._outcome.result
        if not isinstance(result, str) and len(text := json.dumps(result)) > LARGE:
            self._report["result_json"], self._outcome.result = text, None

    def take_report(self) -> messages.Finished:
        """And let go of the result. This object is in cycles, and their collector counts objects, not bytes."""
        report = self._report
        del self._report, self._outcome, self._prepared
        return report

    def answer(self, value: Any) -> None:
        self._answers.put(value)

    def stop(self) -> None:
        """From the reading thread. A sync call is stopped by the host's signal."""
        self._stopped = True
        self._answers.put(_NO_ANSWER)
        if self._cancel:
            self._cancel()

    @contextlib.contextmanager
    def _observed(self) -> Iterator[None]:
        running.set(self)
        current_context.set(self._context)
        results.limits.set((self._request["max_result_bytes"], self._request["max_result_items"]))
        failure = None
        with recording() as recorder:
            self._send(self._started)
            effects.current.set(log := effects.EffectLog())
            start = time.perf_counter()
            try:
                self._stop_on_entry()
                yield
            except BaseException as error:
                failure = error
            duration = (self._returned or time.perf_counter()) - start - self._paused
        if self._debugger:
            sys.settrace(None)
        self._outcome.effects = log.close()
        if failure is not None:
            self._fail(failure)
        self._answers.put(_NO_ANSWER)  # a thread may still wait with a question that the call gave up
        outcome = self._outcome
        outcome.duration_ms, outcome.paused_ms = duration * 1000, self._paused * 1000
        outcome.cached, outcome.secrets = self._prepared.cached, list(recorder.secrets)
        self._add_what_follows()
        outcome.spans = _spans(recorder)
        outcome.spans_dropped = len(recorder.runs) - len(outcome.spans)

    def _add_what_follows(self) -> None:
        outcome, prepared = self._outcome, self._prepared
        outcome.direct = self._direct
        outcome.notes += prepared.notes
        if prepared.exchanged:
            outcome.exchanged = to_json(prepared.exchanged)
        if outcome.status == "ok":
            outcome.handoff, outcome.final = prepared.handoff, prepared.final
        # A framework's text for a picture would be its bytes, and an outcome of our own making has no such text.
        is_ours = outcome.status == "cancelled" or (outcome.error and outcome.error["type"] == "ResultTooLarge")
        if prepared.told is not None and not (outcome.attachments or is_ours):
            outcome.told = to_json(prepared.told)

    def _fail(self, error: BaseException) -> None:
        outcome, described = self._outcome, failures.describe(error)
        outcome.status, outcome.result, outcome.error = "error", None, described
        outcome.variables = variables.of_failure(error)
        self._report.pop("result_json", None)
        if isinstance(error, TooLarge):
            unit = "items" if isinstance(error, TooMany) else "bytes"
            limit = self._request["max_result_items" if unit == "items" else "max_result_bytes"]
            message = f"The result has more than {limit:,} {unit} (the max_result_{unit} setting) and was not kept."
            outcome.error = {**described, "type": "ResultTooLarge", "message": message, "traceback": ""}
        elif self._stopped or isinstance(error, failures.Stopped):
            outcome.status = "cancelled"
        elif pauses.is_pause(error):
            paused = pauses.outcome_of(error)
            outcome.status, outcome.result, outcome.error = paused.status, paused.result, paused.error
        elif type(error).__name__ == "BdbQuit":
            message = "Quit in the debugger." if self._debugger else "Use breakpoint() in place of pdb.set_trace()."
            outcome.status, outcome.error = "cancelled", {"type": "Cancelled", "message": message}
        elif self._request["debug"] == "failure":
            with contextlib.suppress(failures.Stopped):
                self.debugger().examine(error)

    def _progress(self, message: str, fraction: float | None) -> None:
        self._reports += 1
        # A tight loop must not flood the host, and a single report must never be dropped.
        if (now := time.monotonic()) - self._last_report > 0.02 or self._reports < 200 or fraction == 1:
            self._last_report = now
            fraction = None if fraction is None else float(fraction)
            self._send(
                {
                    "id": self.id,
                    "event": "progress",
                    "message": to_json(str(message)[:1000]),
                    "fraction": fraction,
                }
            )

    def debugger(self) -> Debugger:
        if self._debugger is None:
            start = time.perf_counter()
            from playground.worker.execution.pdb_bridge import Debugger

            self._debugger = Debugger(self.ask)
            self._paused += time.perf_counter() - start
        return self._debugger

    def ask(self, question: messages.Pause) -> Any:
        """Wait for a person's answer. The time is not the tool's."""
        start = time.perf_counter()
        try:
            with self._asking:
                self._send({"id": self.id, "event": "asked", "question": question})
                answer = self._answers.get()
        finally:
            self._paused += time.perf_counter() - start
        if answer is _NO_ANSWER:
            self._answers.put(_NO_ANSWER)  # for the call's other questions
            raise failures.Stopped
        return answer

    @property
    def can_debug(self) -> bool:
        return bool(self._request["debug"])


def _spans(recorder: Recorder) -> list[SpanData]:
    spans = []
    for run in recorder.runs[:_MAX_SPANS]:
        # A run that is still going in another thread has not been masked yet.
        shown = run if run.end else dataclasses.replace(run, input=None, output=None, end=time.time())
        spans.append(to_json(dataclasses.replace(shown, input=_bounded(shown.input), output=_bounded(shown.output))))
    return spans


def _bounded(value: Any) -> Any:
    try:
        return to_json(value, limit=_MAX_SPAN_VALUE)
    except TooLarge:
        return f"<more than {_MAX_SPAN_VALUE:,} bytes>"
