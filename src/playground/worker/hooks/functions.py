"""Finding the function that gets an approved call's arguments, so that the call has a duration, output and traceback.

Approval never depends on this. A function that only may be the tool is reported as a guess, and the host chooses
among the guesses when it sees what the model is sent.
"""

from __future__ import annotations

import gc
import inspect
import os
import time
from collections import Counter
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from playground.worker.frameworks import FRAMEWORKS
from playground.worker.hooks import likeness, link, tracing, values
from playground.worker.hooks.likeness import Rank
from playground.worker.hooks.tool_runs import ToolRun, current

if TYPE_CHECKING:
    from playground.ipc.program_messages import WatchedCall

_PLUMBING = {
    "_playground",
    "playground",
    "langchain",
    "langgraph",
    "google",
    "litellm",
    "openai",
    "anthropic",
    "cohere",
}
_PLUMBING |= {
    "mistralai",
    "ollama",
    "botocore",
    "httpx",
    "httpx2",
    "httpcore",
    "httpcore2",
    "requests",
    "urllib3",
    "h11",
}
_PLUMBING |= {"aiohttp", "anyio", "pydantic", "pydantic_core", "jsonschema", "typing_extensions", "rich", "jinja2"}
_PLUMBING |= {"opentelemetry", "langsmith", "gevent", *(each.package for each in FRAMEWORKS)}
"""Installed packages that only pass a call along. Passing over them saves time and wrong guesses."""
_STANDARD_LIBRARY = (os.path.dirname(os.__file__) + os.sep, "<frozen")  # noqa: PTH120
_OURS = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep  # noqa: PTH120
_MOST_STARTS = 100_000
"""Of functions that are looked at for one call. A program may never run a call, and must not stay slowed."""
_MOST_GUESSES = 40
_MOST_YIELDS = 10_000
_BUSY_SECONDS = 0.25
_SLOWED = "Before Python 3.12, watching a call slows pure Python code, so this one may be several times quicker alone."


class _Sought:
    def __init__(self, call: WatchedCall) -> None:
        inside = current.get()
        self.call, self.inside, self.starts = call, inside.id if inside else None, 0
        self.guesses = Counter[CodeType]()
        self.has_debugged = False


class _IgnoredFiles(dict[str, bool]):
    def __missing__(self, file: str) -> bool:
        package = file.partition("-packages" + os.sep)[2].partition(os.sep)[0].removesuffix(".py")
        return self.setdefault(file, package in _PLUMBING if package else file.startswith((*_STANDARD_LIBRARY, _OURS)))


class _Finder:
    def __init__(self) -> None:
        self.sought: dict[str, _Sought] = {}
        self.ignores: dict[str, bool] = _IgnoredFiles()

    def started(self, frame: FrameType) -> _Found | None:
        if frame.f_code.co_name in ("<module>", "<genexpr>", "<listcomp>", "<dictcomp>", "__init__"):
            return None
        with link.ours("looking for a tool's function", fatal=False):
            return self._match(frame)
        self.sought.clear()
        return None

    def _match(self, frame: FrameType) -> _Found | None:
        given, running, code = likeness.parameters_of(frame), current.get(), frame.f_code
        best: tuple[tuple[bool, Rank, int], _Sought] | None = None
        for key, each in list(self.sought.items()):
            each.starts += 1
            if each.starts > _MOST_STARTS:
                self.sought.pop(key, None)
            if running and running.id not in (key, each.inside):  # one tool's use of another is part of its own call
                continue
            rank, setting = likeness.rank(frame, given, each.call), each.call["function"]
            is_named = bool(setting) and likeness.is_named_by(setting, frame)
            if is_named or (rank and not setting and (rank == Rank.SURE or each.guesses.total() < _MOST_GUESSES)):
                score = is_named, rank, -each.guesses[code]
                best = (score, each) if best is None or score > best[0] else best
        if best is None:
            return None
        (is_named, rank, _), sought = best
        if is_named or rank == Rank.SURE:
            rank = Rank.SURE
            self.sought.pop(sought.call["id"], None)
        return _Found(sought, rank, frame, given)


class _Found:
    """A function that got a call's arguments, from its start to its end."""

    def __init__(self, sought: _Sought, rank: Rank, frame: FrameType, given: dict[str, Any]) -> None:
        call, code = sought.call, frame.f_code
        self._rank, self._given, self._code, self._order = rank, given, code, sought.guesses.total()
        self._is_generator = bool(code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR))
        self._yielded: list[Any] = []
        sought.guesses[code] += 1
        if secrets := values.secrets_among(given.values()):
            link.tell({"event": "keys", "keys": secrets})
        is_sure = rank == Rank.SURE
        link.tell(
            {
                "event": "entered",
                "id": call["id"],
                "is_sure": is_sure,
                "file": code.co_filename,
                "line": code.co_firstlineno,
            }
        )
        self._is_likely = is_sure or (
            bool(call["file"]) and code.co_filename.endswith(call["file"]) and rank > Rank.HELPER
        )
        self._run, self._busy_since = ToolRun(call["id"], call["options"]), time.thread_time()
        if self._is_likely and call["options"]["debug"] == "entry" and not sought.has_debugged:
            sought.has_debugged = True
            frame.f_trace = self._run.debugger().enter(frame)

    def suspended(self, value: Any) -> None:
        if self._code.co_flags & inspect.CO_ASYNC_GENERATOR:
            if type(value).__name__ != "async_generator_wrapped_value":  # an await, and no yield
                return
            (value,) = gc.get_referents(value)
        if self._is_generator:
            self._run.leave()
            self._yielded += [value] if len(self._yielded) < _MOST_YIELDS else []

    def resumed(self) -> None:
        if self._is_generator:
            self._run.enter()

    def ended(self, value: Any, error: BaseException | None) -> None:
        with link.ours("recording a result", fatal=False):
            self._run.error = error = None if isinstance(error, GeneratorExit) else error
            result = self._yielded if self._is_generator else value
            is_slowed = tracing.SLOWS_CODE and time.thread_time() - self._busy_since > _BUSY_SECONDS
            report = self._run.end(result, self._is_likely)
            report["outcome"].notes += [_SLOWED] if is_slowed else []
            if self._rank != Rank.SURE:
                report["guess"] = {
                    "rank": self._rank,
                    "order": self._order,
                    "file": self._code.co_filename,
                    "line": self._code.co_firstlineno,
                    "clues": self._clues(result, report["outcome"].error),
                }
            link.tell(report)

    def _clues(self, result: Any, error: Any) -> list[str]:
        """A function that only gets the whole call may be a formatter, so what it was given proves nothing.

        Its own object is another matter: a tool's result often comes from there.
        """
        if error:
            return likeness.clues(error["message"]) or [error["type"]]
        if self._rank >= Rank.PARAMETERS:
            return likeness.clues(result) or [str(result)[:20] if type(result) in (bool, type(None)) else ""]
        return likeness.clues(result, self._given | {"self": None})


_finder = _Finder()
link.on_stop_watching = lambda call: _finder.sought.pop(call, None)


def watch(calls: list[WatchedCall]) -> None:
    _finder.sought.update({call["id"]: _Sought(call) for call in calls})
    tracing.start(_finder)
