"""The effects of one call, and the wrapper that times a library's function as one of them."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import sys
import time
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from types import FrameType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playground.ipc.outcome import EffectData, EffectKind

MOST_KEPT = 500
"""Effects after these are added up by their summary."""
_MOST_SUMS = 50


class OpenEffect:
    """`seconds` is the time spent inside the library, so a tool's own work between two reads is left out."""

    def __init__(self, kind: EffectKind, summary: str) -> None:
        self.kind, self.summary, self.start = kind, summary, time.time()
        self.seconds, self.count, self.outcome, self.failed = 0.0, 1, "", False
        self.open_since: float | None = None
        """Set while it is under way."""


class EffectLog:
    def __init__(self) -> None:
        self.is_open = True
        self.owners: dict[int, OpenEffect] = {}
        """The latest effect of each cursor, connection or response, by its `id`."""
        self._effects: list[OpenEffect] = []
        self._sums: dict[tuple[str, str], OpenEffect] = {}
        self._files: set[str] = set()
        self._importing = _import_under_way()

    def begin(self, kind: EffectKind, summary: str) -> OpenEffect | None:
        """Returns None for what an import does, and for a file that is listed already."""
        if _import_under_way() not in (None, self._importing) or (kind == "file" and summary in self._files):
            return None
        if kind == "file":
            self._files.add(summary)
        return self._keep(OpenEffect(kind, summary))

    def _keep(self, effect: OpenEffect) -> OpenEffect:
        if len(self._effects) < MOST_KEPT:
            self._effects.append(effect)
            return effect
        if len(self._sums) >= _MOST_SUMS and (effect.kind, effect.summary) not in self._sums:
            effect.summary = "others"
        if (total := self._sums.setdefault((effect.kind, effect.summary), effect)) is not effect:
            total.count, total.seconds = total.count + effect.count, total.seconds + effect.seconds
        return total

    def close(self, into: EffectLog | None = None) -> list[EffectData]:
        """`into` gets the effects too. A file that is gone again was only a temporary one, and is left out."""
        self.is_open, self._importing, now = False, None, time.perf_counter()
        effects = [*self._effects, *self._sums.values()]
        data: list[EffectData] = [
            {
                "kind": each.kind,
                "summary": each.summary.encode("utf-8", "backslashreplace").decode(),
                "start": each.start,
                "duration_ms": (each.seconds + now - (each.open_since or now)) * 1000,
                "count": each.count,
                "outcome": "still running" if each.open_since else each.outcome,
                "failed": each.failed,
            }
            for each in effects
            if each.kind != "file" or each.count > 1 or os.path.isfile(each.summary)  # noqa: PTH113 (a slow import)
        ]
        if into:
            for each in effects:
                into._keep(each)
        return data


def _import_under_way() -> FrameType | None:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename != "<frozen importlib._bootstrap>":
        frame = frame.f_back
    return frame


current: ContextVar[EffectLog | None] = ContextVar("effect_log", default=None)
inside: ContextVar[OpenEffect | None] = ContextVar("effect", default=None)
"""One library is often built on another, and only the outermost of a kind counts."""
_started_in: weakref.WeakKeyDictionary[Any, EffectLog] = weakref.WeakKeyDictionary()


def open_log() -> EffectLog | None:
    """The log of the call that this task or thread works for."""
    log = current.get()
    if log is None and _started_in:
        log = _started_in.get(sys.modules["threading"].current_thread())
    return log if log and log.is_open else None


def begin(kind: EffectKind, summary: str, owner: object = None) -> OpenEffect | None:
    """A new effect, or the one that this is a part of. Later work on `owner` belongs to it."""
    if (log := open_log()) is None:
        return None
    outer = inside.get()
    effect = outer if outer and outer.kind == kind and outer.open_since else log.begin(kind, summary)
    log.owners.pop(id(owner), None)
    own(effect, owner)
    return effect


def own(effect: OpenEffect | None, owner: object) -> None:
    if effect and owner is not None and (log := open_log()):
        log.owners[id(owner)] = effect


def effect_of(owner: object, *_: Any, **__: Any) -> OpenEffect | None:
    log = open_log()
    return log.owners.get(id(owner)) if log else None


class _Timing:
    """Times one use of a library. A use inside the same effect has been counted already."""

    def __init__(self, effect: OpenEffect) -> None:
        self._effect, self._outer = effect, inside.get()
        if effect is not self._outer:
            inside.set(effect)
            self._began = effect.open_since = time.perf_counter()

    def end(self, error: BaseException | None) -> None:
        if (effect := self._effect) is not self._outer:
            inside.set(self._outer)
            effect.seconds, effect.open_since = effect.seconds + time.perf_counter() - self._began, None
            if error is not None:  # its message may hold a parameter
                effect.outcome, effect.failed = type(error).__name__, True

    def returned(self, then: Callable[..., object] | None, result: Any, args: Any) -> None:
        self.end(None)
        if then:
            with contextlib.suppress(Exception):
                then(self._effect, result, *args[:1])


def _start(find: Callable[..., OpenEffect | None], args: Any, kwargs: Any) -> _Timing | None:
    """A fault of ours costs the effect, and never reaches the tool."""
    try:
        effect = find(*args, **kwargs) if open_log() else None
    except Exception:
        return None
    return _Timing(effect) if effect else None


def timed(
    old: Callable[..., Any],
    find: Callable[..., OpenEffect | None],
    then: Callable[..., object] | None = None,
    is_open: bool = False,
) -> Callable[..., Any]:
    """Wrap a function so that its time counts towards an effect. The wrapper takes itself out of tracebacks.

    Args:
        find: Gets the function's arguments, and returns the effect, if there is one.
        then: Gets the effect, the function's result and its first argument.
        is_open: It is `open`, whose reads are too common and too quick to be worth a call of `find`.
    """

    def call(*args: Any, **kwargs: Any) -> Any:
        is_read = is_open and (args[1] if len(args) > 1 else kwargs.get("mode", "r")) in ("r", "rb")
        timing = None if is_read else _start(find, args, kwargs)
        try:
            result = old(*args, **kwargs)
        except BaseException as error:
            _raised(timing, error)
            raise
        if timing:
            timing.returned(then, result, args)
        return result

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        timing = _start(find, args, kwargs)
        try:
            result = await old(*args, **kwargs)
        except BaseException as error:
            _raised(timing, error)
            raise
        if timing:
            timing.returned(then, result, args)
        return result

    is_async = hasattr(old, "__code__") and old.__code__.co_flags & 0x80  # `inspect` is slow to import
    return functools.wraps(old)(call_async if is_async else call)


def _raised(timing: _Timing | None, error: BaseException) -> None:
    if timing:
        timing.end(error)
    BaseException.with_traceback(error, error.__traceback__ and error.__traceback__.tb_next)


def watch(
    kind: type, names: str, find: Callable[..., OpenEffect | None], then: Callable[..., object] | None = None
) -> None:
    """Make each of a class's named methods `timed`."""
    for name in names.split():
        wrapper = timed(getattr(kind, name), find, then)
        try:
            setattr(kind, name, wrapper)
        except TypeError:  # It is written in C. A subclass in its place would change the type of the tool's objects.
            gc.get_referents(vars(kind))[0][name] = wrapper
            import ctypes

            ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def follow_threads(threading: Any) -> None:
    """A thread works for the call that started it."""
    start = threading.Thread.start

    @functools.wraps(start)
    def start_for_call(thread: Any) -> None:
        if (log := open_log()) and type(thread).__hash__ is not None:
            _started_in[thread] = log
        start(thread)

    threading.Thread.start = start_for_call


def follow_thread_pools(module: Any) -> None:
    follow_jobs(module.ThreadPoolExecutor, "submit")


def follow_jobs(kind: type, name: str) -> None:
    """A job that this method hands to another thread works for the call that handed it over."""
    submit = getattr(kind, name)

    @functools.wraps(submit)
    def submit_for_call(pool: Any, job: Any, /, *args: Any, **kwargs: Any) -> Any:
        log, effect = open_log(), inside.get()
        if log is None or type(pool).__name__ == "InterpreterPoolExecutor":  # that one pickles its jobs
            return submit(pool, job, *args, **kwargs)

        def work(*args: Any, **kwargs: Any) -> Any:
            tokens = current.set(log), inside.set(effect)
            try:
                return job(*args, **kwargs)
            except BaseException as error:
                _raised(None, error)
                raise
            finally:
                current.reset(tokens[0])
                inside.reset(tokens[1])

        return submit(pool, work, *args, **kwargs)

    setattr(kind, name, submit_for_call)
