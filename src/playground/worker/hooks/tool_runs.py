"""Recording one run of a tool inside the program: its duration, output, effects and outcome, and its debugger."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from playground.worker.effects import recording as effects
from playground.worker.hooks import link

if TYPE_CHECKING:
    from playground.ipc.messages import Pause
    from playground.ipc.program_messages import Returned, RunOptions
    from playground.worker.hooks.program_debugger import ProgramDebugger

current: ContextVar[ToolRun | None] = ContextVar("tool_run", default=None)
"""The run that this thread or task is inside."""
latest_request: ContextVar[str | None] = ContextVar("latest_request", default=None)


class ToolRun:
    """It begins when it is made. `id` is what the host knows its call by."""

    def __init__(self, id: str, options: RunOptions) -> None:
        from playground.worker.hooks import printed

        self.id, self.options, self.outer = id, options, current.get()
        self.error: BaseException | None = None
        self._debugger: ProgramDebugger | None = None
        self._waits, self._waiting_since, self._paused = 0, 0.0, 0.0
        printed.listen(_tell_printed)
        if options["debug"]:
            sys.breakpointhook = _breakpoint
        self._effects = effects.EffectLog()
        self.enter()
        self._began = time.perf_counter()

    def enter(self) -> None:
        current.set(self)
        effects.current.set(self._effects)

    def leave(self) -> None:
        current.set(self.outer)
        effects.current.set(self.outer._effects if self.outer else None)

    def end(self, result: Any, is_sure: bool = True) -> Returned:
        """Returns the report for the host. If it is not sure to be the tool's run, its failure opens no debugger."""
        elapsed = time.perf_counter() - self._began - self._paused
        self.leave()
        # A dispatcher around the tool may be taken for the same call's function.
        touched = self._effects.close(self.outer._effects if self.outer and self.outer.id == self.id else None)
        from playground.worker.hooks import values

        if self._debugger:
            self._debugger.detach()
        outcome = values.outcome(result, self.error, self.options["max_result_bytes"])
        if self.error and is_sure and self.options["debug"] == "failure" and outcome.status != "paused":
            self.debugger().examine(self.error)
        outcome.duration_ms, outcome.paused_ms = elapsed * 1000, self._paused * 1000
        outcome.effects = touched
        return {"event": "finished", "id": self.id, "outcome": outcome}

    def debugger(self) -> ProgramDebugger:
        if self._debugger is None:
            with waiting(self):  # loading pdb is not the tool's time
                from playground.worker.hooks.program_debugger import ProgramDebugger

                self._debugger = ProgramDebugger(self._pause)
        return self._debugger

    def _pause(self, question: Pause) -> Any:
        with waiting(self):
            answer = link.ask(self.id, {"event": "asked", "id": self.id, "question": question})
        return answer["value"] if answer["op"] == "answer" else "quit"

    def count_wait(self, step: int) -> None:
        """Waits may overlap, and count once."""
        now = time.perf_counter()
        if self._waits:
            self._paused += now - self._waiting_since
        self._waits, self._waiting_since = self._waits + step, now


@contextlib.contextmanager
def waiting(run: ToolRun | None) -> Iterator[None]:
    """Around a wait for a person, which is no part of the duration of this run or of those that enclose it."""
    runs = []
    while run:
        runs.append(run)
        run.count_wait(+1)
        run = run.outer
    try:
        yield
    finally:
        for each in runs:
            each.count_wait(-1)


def _tell_printed(stream: str, text: str) -> None:
    if run := current.get():
        link.tell({"event": "wrote", "id": run.id, "stream": stream, "text": text})


def _breakpoint(*args: Any, **kwargs: Any) -> None:
    if run := current.get():
        run.debugger().set_trace(sys._getframe(1))
    else:
        import pdb

        pdb.Pdb().set_trace(sys._getframe(1))
