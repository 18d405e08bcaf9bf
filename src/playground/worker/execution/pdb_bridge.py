"""Pdb, talking to the host in place of a terminal."""

from __future__ import annotations

import inspect
import io
import linecache
import pdb
import reprlib
import sys
from collections.abc import Callable
from types import CodeType, FrameType, TracebackType
from typing import Any

from playground.authoring.values import to_json
from playground.ipc.messages import DebuggerPause, StackLine
from playground.worker.failures import is_ours

_MACHINERY = [
    "playground.*",
    "asyncio.*",
    "concurrent.*",
    "threading",
    "selectors",
    "contextlib",
    "queue",
    "_*",
]
_SOURCE_LINES = 200

_repr = reprlib.Repr()
_repr.maxstring = _repr.maxother = 300
_repr.maxlist = _repr.maxdict = _repr.maxset = _repr.maxtuple = 20


class Debugger(pdb.Pdb):
    """Each time pdb wants a line, `ask` gets the state of the program and returns the user's command."""

    def __init__(self, ask: Callable[[DebuggerPause], str]) -> None:
        self._ask = ask
        self._output = io.StringIO()
        self._after_failure = False
        super().__init__(stdin=self, stdout=self._output, nosigint=True, readrc=False)  # type: ignore[arg-type]
        self.prompt = ""

    def is_skipped_module(self, module_name: str | None) -> bool:
        import fnmatch

        name = module_name or ""
        return not name.startswith("_tools_") and any(fnmatch.fnmatch(name, each) for each in _MACHINERY)

    def stop_here(self, frame: FrameType) -> bool:
        return not self.is_skipped_module(frame.f_globals.get("__name__")) and super().stop_here(frame)

    def readline(self) -> str:
        output = self._output.getvalue()
        self._output.seek(0)
        self._output.truncate()
        frame, line = self.stack[self.curindex]
        file = frame.f_code.co_filename
        first = max(1, line - _SOURCE_LINES)
        stack: list[StackLine] = [
            {
                "file": each.f_code.co_filename,
                "line": number,
                "function": each.f_code.co_name,
                "current": each is frame,
            }
            for each, number in self.stack
            if not self.is_skipped_module(each.f_globals.get("__name__")) and not is_ours(each.f_code.co_filename)
        ]
        names = vars(self).get("curframe_locals") or frame.f_locals  # reading f_locals anew would undo assignments
        state: DebuggerPause = {
            "kind": "debugger",
            "file": file,
            "line": line,
            "first_line": first,
            "source": "".join(linecache.getlines(file)[first - 1 : line + _SOURCE_LINES]),
            "stack": stack,
            "locals": {name: _shown(value) for name, value in names.items() if not name.startswith("__py")},
            "output": output,
            "after_failure": self._after_failure,
        }
        return self._ask(to_json(state)) + "\n"

    def stop_on_entering(self, code: CodeType) -> None:
        sys.settrace(lambda frame, event, argument: self.enter(frame) if frame.f_code is code else None)

    def enter(self, frame: FrameType) -> Callable[..., Any]:
        """Stop at the first line of a frame that is just starting. Returns the frame's trace function."""
        self.reset()
        self.botframe = frame.f_back
        self.set_step()
        sys.settrace(self.trace_dispatch)
        return self.trace_dispatch

    def examine(self, error: BaseException) -> None:
        """Stop at the frame where the exception was raised."""
        trace: TracebackType | None = error.__traceback__
        if trace is None or all(is_ours(each.filename) for each in inspect.getinnerframes(trace, 0)):
            return
        self._after_failure = True
        self.message(f"{type(error).__name__}: {error}")
        self.reset()
        self.interaction(None, trace)


def _shown(value: Any) -> str:
    try:
        return _repr.repr(value)
    except Exception as error:
        return f"<repr failed: {error}>"
