"""Hearing functions start and end, without changing them. It is on only while a call's function is looked for or runs.

From Python 3.12 this is `sys.monitoring`, which covers every thread. Before that it is `sys.settrace`, which covers
this thread, new threads and thread pools, and gives way to a debugger or coverage tool that is there already.
"""

from __future__ import annotations

import atexit
import contextlib
import dis
import inspect
import os
import sys
import threading
from types import CodeType, FrameType
from typing import Any, Protocol

_RESUMABLE = inspect.CO_COROUTINE | inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_monitoring: Any = getattr(sys, "monitoring", None)
SLOWS_CODE = _monitoring is None


class Follower(Protocol):
    """Hears of one frame until it ends."""

    def suspended(self, value: Any) -> None: ...

    def resumed(self) -> None: ...

    def ended(self, value: Any, error: BaseException | None) -> None: ...


class Listener(Protocol):
    """Attributes, since before 3.12 they are read at every call of any function."""

    sought: dict[str, Any]
    """Empty unless it is looking for a function."""
    ignores: dict[str, bool]
    """By any file's name, whether its code is never of interest."""

    def started(self, frame: FrameType) -> Follower | None: ...


_listener: Listener | None = None
_followed: dict[FrameType, Follower] = {}
_raised: dict[FrameType, tuple[BaseException, int]] = {}
"""Before 3.12: the latest exception in each followed frame, with the instruction at which it came."""
_tool: int | None = None
_switching = threading.RLock()
_is_pool_patched = False


def start(listener: Listener) -> None:
    """It stops by itself once the listener no longer looks, and the frames that it follows have ended."""
    global _listener
    _listener = listener
    if _monitoring:
        with _switching:
            _monitor()
    else:
        _trace_thread_pools()
        if threading.gettrace() is None:
            threading.settrace(_on_call)
        trace_this_thread()


def _is_needed() -> bool:
    return _listener is not None and bool(_followed or _listener.sought)


def _forget_in_child() -> None:
    global _listener, _switching
    _listener, _switching = None, threading.RLock()
    _followed.clear()


def _stop() -> None:
    """A call may still be looked for at exit, when Python empties this module and then goes on calling into it."""
    if _tool is not None:
        for event in _CALLBACKS:
            _monitoring.register_callback(_tool, getattr(_monitoring.events, event), None)
    elif sys.gettrace() is _on_call:
        sys.settrace(None)


os.register_at_fork(after_in_child=_forget_in_child)
atexit.register(_stop)

# From Python 3.12


def _monitor() -> None:
    global _tool
    events = _monitoring.events
    if _tool is None:
        if (free := next((each for each in (4, 3) if _monitoring.get_tool(each) is None), None)) is None:
            return
        _monitoring.use_tool_id(_tool := free, "playground")
        for event, callback in _CALLBACKS.items():
            _monitoring.register_callback(_tool, getattr(events, event), callback)
    looking = events.PY_START if _listener and _listener.sought else 0
    _monitoring.set_events(_tool, looking | events.PY_UNWIND if _is_needed() else 0)


def _on_start(code: CodeType, offset: int) -> Any:
    frame = sys._getframe(1)
    if _listener and _listener.sought:
        if _listener.ignores[code.co_filename]:
            return _monitoring.DISABLE
        if follower := _listener.started(frame):
            _followed[frame], events = follower, _monitoring.events
            _monitoring.set_local_events(_tool, code, events.PY_RETURN | events.PY_YIELD | events.PY_RESUME)
    else:
        with _switching:
            _monitor()
    return None


_CALLBACKS = {
    "PY_START": _on_start,
    "PY_RETURN": lambda code, offset, value: _end(sys._getframe(1), value, None),
    "PY_UNWIND": lambda code, offset, error: _end(sys._getframe(1), None, error),
    "PY_YIELD": lambda code, offset, value: _suspend(sys._getframe(1), value),
    "PY_RESUME": lambda code, offset: _resume(sys._getframe(1)),
}


def _end(frame: FrameType, value: Any, error: BaseException | None) -> None:
    if follower := _followed.pop(frame, None):
        follower.ended(value, error)


def _suspend(frame: FrameType, value: Any) -> None:
    if follower := _followed.get(frame):
        follower.suspended(value)


def _resume(frame: FrameType) -> None:
    if follower := _followed.get(frame):
        follower.resumed()


# Before Python 3.12


def trace_this_thread() -> None:
    """Also for a debugger that has taken the trace function, and gives it back."""
    if not _monitoring and _is_needed() and sys.gettrace() is None:
        sys.settrace(_on_call)
        for frame in list(_followed):
            frame.f_trace = frame.f_trace or _on_event


def give_up(frame: FrameType | None, error: BaseException) -> None:
    """A trace function that raises is taken away, so the end of this frame and its callers would never be heard."""
    while frame and not _monitoring:
        _raised.pop(frame, None)
        _end(frame, None, error)
        frame = frame.f_back


def _trace_thread_pools() -> None:
    global _is_pool_patched
    if not _is_pool_patched and (pools := sys.modules.get("concurrent.futures.thread")):
        _is_pool_patched, run = True, pools._WorkItem.run

        def run_traced(item: Any) -> None:
            trace_this_thread()
            run(item)

        pools._WorkItem.run = run_traced


def _on_call(frame: FrameType, event: str, arg: Any) -> Any:
    if frame in _followed:
        _resume(frame)
        return frame.f_trace or _on_event
    if _listener and _listener.sought:
        if _listener.ignores[frame.f_code.co_filename]:
            return None
        if _is_first_entry(frame) and (follower := _listener.started(frame)):
            _followed[frame] = follower
            return frame.f_trace or _on_event
    elif not _followed:
        sys.settrace(None)
        if threading.gettrace() is _on_call:
            threading.settrace(None)
    return None


def _is_first_entry(frame: FrameType) -> bool:
    if not frame.f_code.co_flags & _RESUMABLE or frame.f_lasti < 0:
        return True
    return _instruction(frame) == "RESUME" and frame.f_code.co_code[frame.f_lasti + 1] == 0


def _instruction(frame: FrameType, ahead: int = 0) -> str:
    with contextlib.suppress(IndexError):
        return dis.opname[frame.f_code.co_code[frame.f_lasti + 2 * ahead]]
    return ""


def _on_event(frame: FrameType, event: str, arg: Any) -> Any:
    relay_event(frame, event, arg)
    return frame.f_trace


def relay_event(frame: FrameType, event: str, arg: Any) -> None:
    """A trace function hears `return` alike for a result, a suspension and an exception that leaves the frame."""
    if _monitoring or event == "line" or frame not in _followed:
        return
    if event == "exception" and not isinstance(arg[1], StopIteration | StopAsyncIteration):
        _raised[frame] = arg[1].with_traceback(arg[2]), frame.f_lasti
    elif event == "return":
        error, place = _raised.get(frame, (None, -1))
        is_at_yield = _instruction(frame) == "YIELD_VALUE" or _instruction(frame, 1) == "YIELD_FROM"
        if is_at_yield and not (arg is None and place == frame.f_lasti):
            _suspend(frame, arg)
        else:
            _raised.pop(frame, None)
            _end(frame, arg, None if _instruction(frame) == "RETURN_VALUE" else error)
