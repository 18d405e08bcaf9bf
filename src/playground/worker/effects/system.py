"""Subprocesses and written files as effects."""

from __future__ import annotations

import builtins
import functools
import io
import os
import time
import weakref
from collections.abc import Callable
from typing import Any

from playground.worker.effects.recording import OpenEffect, begin, timed, watch

_CACHES = {"__pycache__", "Caches", "site-packages"}
_processes: weakref.WeakKeyDictionary[Any, tuple[OpenEffect, float]] = weakref.WeakKeyDictionary()


def _builtin(old: Any, module: str, find: Callable[..., OpenEffect | None], then: Any = None) -> Any:
    """A wrapper that passes for a built-in function: it equals it, pickles, and is not bound as a class's attribute."""

    class Builtin:
        __call__ = staticmethod(timed(old, find, then, is_open=module == "io"))
        __class__ = type(old)

        def __eq__(self, other: object) -> bool:
            return other is self or other is old

        def __hash__(self) -> int:
            return hash(old)

        def __repr__(self) -> str:
            return repr(old)

        def __reduce__(self) -> str:
            return str(old.__name__)

        def __getattr__(self, name: str) -> Any:
            return getattr(old, name)

    wrapper = functools.update_wrapper(Builtin(), old)
    wrapper.__module__ = module
    return wrapper


def watch_os() -> None:
    def opening(file: Any, mode: str = "r", *rest: Any, **options: Any) -> OpenEffect | None:
        return _writing(file) if mode.strip("rbt") else None

    def opening_descriptor(path: Any, flags: int, mode: int = 0, dir_fd: int | None = None) -> OpenEffect | None:
        return _writing(path) if flags & (os.O_WRONLY | os.O_RDWR) and dir_fd is None else None

    def moving(src: Any, dst: Any) -> OpenEffect | None:
        return _writing(dst)

    builtins.open = io.open = _builtin(io.open, "io", opening)
    os.open = _builtin(os.open, "os", opening_descriptor)
    os.rename, os.replace = _builtin(os.rename, "os", moving), _builtin(os.replace, "os", moving)
    os.system = _builtin(
        os.system, "os", _running, lambda effect, status, *_: _exited(effect, os.waitstatus_to_exitcode(status))
    )


def _writing(file: Any) -> OpenEffect | None:
    if isinstance(file, int):
        return None
    path = os.path.abspath(os.fsdecode(file))  # noqa: PTH100 (pathlib is slow to import)
    folders = path.removeprefix(os.getcwd() + os.sep).split(os.sep)[:-1]  # noqa: PTH109, PTH206
    is_cache = any(each in _CACHES or (each.startswith(".") and each.endswith("cache")) for each in folders)
    return None if is_cache else begin("file", path)


def _running(command: Any) -> OpenEffect | None:
    from playground.worker.effects import summaries

    return begin("process", summaries.command(command))


def _exited(effect: OpenEffect, code: int) -> None:
    effect.outcome, effect.failed = f"exit {code}", code != 0


def _notice_end(process: Any, code: int | None) -> None:
    """A process counts from its start until its end is noticed."""
    if code is not None and (started := _processes.pop(process, None)):
        effect, since = started
        effect.seconds, effect.open_since = effect.seconds + time.perf_counter() - since, None
        _exited(effect, code)


def watch_subprocess(subprocess: Any) -> None:
    def started(effect: OpenEffect, result: None, process: Any) -> None:
        effect.open_since = time.perf_counter()
        _processes[process] = effect, effect.open_since

    def set_and_notice(process: Any, name: str, value: Any) -> None:
        object.__setattr__(process, name, value)
        if name == "returncode" and type(process).__hash__ is not None:  # `wait`, `poll` and asyncio all set it
            _notice_end(process, value)

    watch(subprocess.Popen, "__init__", lambda process, args, *rest, **options: _running(args), started)
    subprocess.Popen.__setattr__ = set_and_notice
