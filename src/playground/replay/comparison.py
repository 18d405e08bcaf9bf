"""Where two outcomes differ, apart from the paths that are ignored."""

from __future__ import annotations

import fnmatch
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from playground.files.data_paths import Steps, dotted
from playground.masking.secrets import MASK
from playground.replay.recorded import Expectation
from playground.text import strict_json

ABSENT: Any = object()


@dataclass(frozen=True)
class Difference:
    """`old` or `new` is `ABSENT` where there is no such member."""

    path: str
    old: Any
    new: Any

    def record(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not ABSENT}


class Ignored:
    """Paths such as `time`, `rows[*].id`, `**.id` or `error.message`, each perhaps after `tool:`."""

    def __init__(self, entries: Iterable[str], tool: str) -> None:
        self._patterns = []
        for entry in entries:
            scope, colon, rest = entry.partition(":")
            for path in [entry, *([rest] if colon and fnmatch.fnmatchcase(tool, scope) else [])]:
                steps = re.findall(r"[^.\[\]]+", path.removeprefix("$"))
                # `error` alone is a field of the result: it must not hide which exception was raised.
                is_whole = steps[:1] == ["result"] or steps in (["error", "message"], ["error", "type"])
                self._patterns += [steps] * is_whole + [["result", *steps]] * bool(steps)

    def covers(self, steps: Steps) -> bool:
        return any(_matches(pattern, steps) for pattern in self._patterns)


def _matches(pattern: Sequence[str], steps: Steps) -> bool:
    if not pattern or not steps:
        return not pattern and not steps
    if pattern[0] == "**":
        return len(pattern) == 1 or any(_matches(pattern[1:], steps[start:]) for start in range(len(steps)))
    # A name with a dot in it reads as several steps.
    own = str(steps[0]).split(".")
    return (
        len(own) <= len(pattern)
        and all(map(fnmatch.fnmatchcase, own, pattern))
        and _matches(pattern[len(own) :], steps[1:])
    )


def differences(old: Expectation, new: Expectation, ignored: Ignored) -> list[Difference]:
    """The status is never ignored: a path that was meant for a field of the result must not hide a failure."""
    if old["status"] != new["status"]:
        return [Difference(name, old.get(name, ABSENT), new.get(name, ABSENT)) for name in old | new]
    if "result" in old:
        return list(_within(old["result"], new["result"], ("result",), ignored))
    # A case may leave out what it does not care about: an error's message, or all but the status.
    stated = old.get("error", {})
    return [each for name in stated for each in _within(stated[name], new["error"][name], ("error", name), ignored)]


def _within(old: Any, new: Any, steps: Steps, ignored: Ignored) -> Iterator[Difference]:
    if _same(old, new) or ignored.covers(steps):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _within(old.get(name, ABSENT), new.get(name, ABSENT), (*steps, name), ignored)
    elif isinstance(old, list) and isinstance(new, list):
        for index in range(max(len(old), len(new))):
            pair = (each[index] if index < len(each) else ABSENT for each in (old, new))
            yield from _within(next(pair), next(pair), (*steps, index), ignored)
    elif inner := _as_data(old, new):
        yield from _within(*inner, steps, ignored)
    else:
        yield Difference(dotted(steps), old, new)


def _same(old: Any, new: Any) -> bool:
    """1, 1.0 and true all differ, as the model reads them differently. What was masked matches anything."""
    if isinstance(old, str) and MASK in old and new is not ABSENT:
        return old == MASK or (isinstance(new, str) and _fills(old.split(MASK), new))
    if isinstance(new, float) and not math.isfinite(new):  # a file has its name
        return str(old) in (str(new), json.dumps(new))
    return type(old) is type(new) and not isinstance(old, dict | list) and bool(old == new)


def _fills(pieces: list[str], text: str) -> bool:
    position = len(pieces[0])
    for piece in pieces[1:-1]:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return text.startswith(pieces[0]) and text[position:].endswith(pieces[-1])


def _as_data(old: Any, new: Any) -> tuple[Any, Any] | None:
    """Many tools return JSON as text. Paths reach into it, unless only its layout has changed."""
    if not all(isinstance(each, str) and each.lstrip().startswith(("{", "[")) for each in (old, new)):
        return None
    try:
        before, after = strict_json(old), strict_json(new)
    except ValueError:
        return None
    return None if json.dumps(before, sort_keys=True) == json.dumps(after, sort_keys=True) else (before, after)
