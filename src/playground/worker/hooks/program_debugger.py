"""The worker's debugger, inside a user's program."""

from __future__ import annotations

import sys
import threading
from bdb import BdbQuit
from types import CodeType, FrameType
from typing import Any

from playground.worker.execution.pdb_bridge import Debugger
from playground.worker.hooks import tracing


class ProgramDebugger(Debugger):
    """Before Python 3.12 it shares the thread's one trace function with `tracing`."""

    def is_skipped_module(self, module_name: str | None) -> bool:
        return module_name != "__main__" and super().is_skipped_module(module_name)

    def stop_in_any_thread(self, code: CodeType) -> None:
        """A framework may hand a sync tool to another thread."""
        self.stop_on_entering(code)
        threading.settrace(sys.gettrace())

    def trace_dispatch(self, frame: FrameType, event: str, arg: Any) -> Any:
        try:
            following = super().trace_dispatch(frame, event, arg)
        except BdbQuit as error:
            tracing.give_up(frame, error)
            raise
        tracing.relay_event(frame, event, arg)
        return following

    def set_continue(self) -> None:
        super().set_continue()
        tracing.trace_this_thread()

    def detach(self) -> None:
        sys.settrace(None)
        threading.settrace(None)
        tracing.trace_this_thread()
