"""Some exceptions are how a tool hands control to its framework, and are no failures.

A framework's `PAUSES` names each by its module and class, with a function that reads the value which it carries.
"""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

from playground.authoring.values import to_json
from playground.ipc.outcome import Outcome
from playground.text import one_line
from playground.worker.frameworks import FRAMEWORKS


@functools.cache
def _known() -> dict[tuple[str, str], Callable[[Any], Any]]:
    listed = (getattr(importlib.import_module(each.folder), "PAUSES", {}) for each in FRAMEWORKS)
    return {name: read for pauses in listed for name, read in pauses.items()}


def _reader(error: BaseException) -> Callable[[Any], Any] | None:
    return next(filter(None, (_known().get((kind.__module__, kind.__name__)) for kind in type(error).__mro__)), None)


def is_pause(error: BaseException) -> bool:
    return _reader(error) is not None


def class_named(name: str) -> type[Exception] | None:
    """Among those of the frameworks that the program has imported."""
    found = (getattr(sys.modules.get(module), kind, None) for module, kind in _known() if kind == name)
    return next(filter(None, found), None)


def value_of(pause: BaseException) -> Any:
    read = _reader(pause)
    assert read
    return read(pause)


def outcome_of(pause: BaseException) -> Outcome:
    value = to_json(value_of(pause), consume=False)
    message = "The tool handed control to its framework." if value is None else one_line(value, 2000)
    return Outcome("paused", value, {"type": type(pause).__name__, "message": message})
