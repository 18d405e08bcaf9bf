"""Values that a run makes by itself, and that may therefore differ in a replay: its UUIDs and the current time.

A value is paired with a recorded one only if each was made by its own run, so a stored id or date never is.
"""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from playground.replay.current_time import TIME, Period, are_current, is_current
from playground.sessions.event_json import dump_event
from playground.sessions.events import Event

_SHORTEST = 6
"""The fewest digits of a UUID that stand for it."""
_HEX = "[0-9a-fA-F]"
_REST = rf"{_HEX}{{7}}(?:-{_HEX}{{4}}){{1,3}}(?:-{_HEX}{{12}})?|{_HEX}{{{_SHORTEST - 1},31}}"
_ID = rf"{_HEX}(?<!{_HEX}.)(?:{_REST})(?!{_HEX})"  # a search skips quickly to a pattern that begins with a digit
_IDS = re.compile(_ID)
_VALUES = rf"(?=[\dA-Fa-fJMNOSTW])(?:{TIME}|{_ID})"  # slow to compile, and only a replay needs it
_REMEMBERED = 100_000
_LOOKED_AHEAD = 20


def _digits(text: str) -> str:
    return text.replace("-", "").lower()


class Ids:
    """UUIDs, or parts of them. The oldest are forgotten in a run that makes very many."""

    def __init__(self, ids: Iterable[str] = ()) -> None:
        self._recent: dict[str, set[str]] = {}
        self._earlier: dict[str, set[str]] = {}
        self._added = 0
        self.add(ids)

    def add(self, ids: Iterable[str]) -> None:
        for digits in map(_digits, ids):
            self._added += 1
            if self._added % _REMEMBERED == 0:
                self._earlier, self._recent = self._recent, {}
            for end in digits[:_SHORTEST], digits[-_SHORTEST:]:
                self._recent.setdefault(end, set()).add(digits)

    def whole(self, text: str) -> str | None:
        """The one that `text` is the start or the end of."""
        digits = _digits(text)
        for known in self._recent, self._earlier:
            for end in digits[:_SHORTEST], digits[-_SHORTEST:]:
                if not (ids := known.get(end)):
                    continue
                if digits in ids:
                    return digits
                if found := next((each for each in ids if each.startswith(digits) or each.endswith(digits)), None):
                    return found
        return None

    def found_in(self, event: Event) -> list[str]:
        """As they are written there."""
        written = _IDS.findall(dump_event(event)) if self._added else []
        return [each for each in dict.fromkeys(written) if self.whole(each)]


@dataclass
class Generated:
    """What one run has made. `ended` is None while it goes on."""

    ids: Ids = field(default_factory=Ids)
    started: float = field(default_factory=time.time)
    ended: float | None = None
    utc_offset: int = field(default_factory=lambda: time.localtime().tm_gmtoff)

    @property
    def period(self) -> Period:
        return Period(self.started, self.ended or time.time(), self.utc_offset)

    def is_in(self, value: Any) -> bool:
        texts = (each[0] for each in re.finditer(_VALUES, json.dumps(value)))
        return any(self.ids.whole(each) or is_current(each, self.period) for each in texts)


@dataclass
class Pairs:
    """Recorded values with those that stand for them now. An id has one partner, and a time its latest."""

    ids: dict[str, str] = field(default_factory=dict)
    times: dict[str, str] = field(default_factory=dict)


class NewValues:
    """The one mapping from a recording's generated values to those of the run that replays it."""

    def __init__(self, recorded: Generated) -> None:
        self.recorded, self.current, self.pairs = recorded, Generated(), Pairs()
        self._paired, self._taken = Ids(), Ids()

    def keep(self, pairs: Pairs) -> None:
        self.pairs.ids |= pairs.ids
        self.pairs.times |= pairs.times
        self._paired.add(pairs.ids)
        self._taken.add(pairs.ids.values())

    def aligned(self, old: Any, new: Any, pairs: Pairs) -> Any:
        """`old`, with each generated value replaced by the one at its place in `new`. It adds to `pairs`."""
        if old == new:
            return old
        if isinstance(old, str) and isinstance(new, str):
            return self._aligned_text(old, new, pairs)
        if isinstance(old, list) and isinstance(new, list):
            return [*(self.aligned(*each, pairs) for each in zip(old, new, strict=False)), *old[len(new) :]]
        if isinstance(old, dict) and isinstance(new, dict):
            gone, added = [name for name in old if name not in new], [name for name in new if name not in old]
            names = {was: now for was, now in zip(gone, added, strict=False) if self.aligned(was, now, pairs) == now}
            renamed = {names.get(name, name): value for name, value in old.items()}
            return {name: self.aligned(value, new.get(name), pairs) for name, value in renamed.items()}
        if type(old) is type(new) and type(old) in (int, float) and self._pair(repr(old), repr(new), pairs):
            return new
        return old

    def _aligned_text(self, old: str, new: str, pairs: Pairs) -> str:
        later = [each[0] for each in re.finditer(_VALUES, new)]
        # If the texts differ in more than these values, places no longer match, and only the order is left.
        by_place, position = sum(1 for _ in re.finditer(_VALUES, old)) == len(later), 0

        def partner(match: re.Match[str]) -> str:
            nonlocal position
            for place, candidate in enumerate(later[position : position + (1 if by_place else _LOOKED_AHEAD)]):
                if candidate == match[0] or self._pair(match[0], candidate, pairs):
                    position += place + 1
                    return candidate
            position += by_place
            return match[0]

        return re.sub(_VALUES, partner, old)

    def _pair(self, old: str, new: str, pairs: Pairs) -> bool:
        if self.recorded.ids.whole(old) and self.current.ids.whole(new):
            before, after = _digits(old), _digits(new)
            if _written_like(old, after).lower() != new.lower() or len(before) != len(after):
                return False
            if old.swapcase() != old and new.swapcase() != new and old.isupper() != new.isupper():
                return False
            if partner := pairs.ids.get(before) or self._new_id(before):
                return partner == after
            if after in pairs.ids.values() or self._taken.whole(after):
                return False
            pairs.ids[before] = after
        elif are_current(old, self.recorded.period, new, self.current.period):
            pairs.times[old] = new
        else:
            return False
        return True

    def _new_id(self, digits: str) -> str | None:
        if (whole := self._paired.whole(digits)) is None:
            return None
        start = whole.index(digits)
        return self.pairs.ids[whole][start : start + len(digits)]

    def applied(self, value: Any) -> Any:
        """Recorded data with the new values that are known so far. Signed reasoning must stay as it is."""
        if not (self.pairs.ids or self.pairs.times):
            return value
        if isinstance(value, str):
            return re.sub(_VALUES, lambda match: self._new_text(match[0]), value)
        if isinstance(value, list):
            return list(map(self.applied, value))
        if isinstance(value, dict) and not ("signature" in value and ("thinking" in value or "text" in value)):
            return {self.applied(name): self.applied(item) for name, item in value.items()}
        if type(value) in (int, float) and repr(value) in self.pairs.times:
            return type(value)(self.pairs.times[repr(value)])
        return value

    def _new_text(self, old: str) -> str:
        if _IDS.fullmatch(old) and (digits := self._new_id(_digits(old))):
            return _written_like(old, digits)
        return self.pairs.times.get(old, old)


def _written_like(model: str, digits: str) -> str:
    rest = iter(digits.upper() if model.isupper() else digits)
    return "".join(each if each == "-" else next(rest, "") for each in model)
