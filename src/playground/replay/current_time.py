"""Times as programs write them, and whether two of them are each the current time of their own run."""

from __future__ import annotations

import calendar
import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

_DAY = 86_400
_MONTHS = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]
_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_MONTH, _WEEKDAY = ("|".join(f"{name[:3]}(?:{name[3:]})?" for name in names) for names in (_MONTHS, _WEEKDAYS))
_DAY_NUMBER = r"\d\d?(?:st|nd|rd|th)?"
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?(?: ?([AaPp])[Mm]\b)?(Z| ?[+-]\d\d:?\d\d(?![\d:]))?"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    rf"|(?:{_MONTH}) {_DAY_NUMBER},? \d{{4}}|(?:{_DAY_NUMBER}[ -])?(?:{_MONTH}),?[ -]\d{{4}}"
)
_COMPACT = r"(\d{4})(\d\d)(\d\d)(?:[T_-]?(\d\d)(\d\d)(\d\d))?"
TIME = (
    rf"(?<!\d)(?:(?:(?:{_WEEKDAY}),? )?"
    rf"(?:(?:{_MONTH})  ?\d\d? {_CLOCK}(?: [A-Z]{{3,5}})? \d{{4}}|(?:{_DATE})(?:(?:T|,? |,? at ){_CLOCK})?)"
    rf"|{_CLOCK}|\d{{8}}[T_-]\d{{6}}(?![a-fA-F])|\d{{10}}(?:\d{{3}})?\.\d+|\b(?:{_WEEKDAY})\b)(?!\d)"
)
"""Matches every form but a plain run of digits, which may as well be a part of an id."""

_ZONES = range(-12 * 3600, 14 * 3600 + 1, 900)
_SLACK = 2.0
"""Seconds. A program starts just before its launch is recorded."""


@dataclass(frozen=True)
class Period:
    """When a run took place, in seconds since the epoch, and the offset of its local time."""

    start: float
    end: float
    utc_offset: int


@dataclass(frozen=True)
class _Reading:
    """What a clock showed, read as if in UTC. `zone` is its stated offset, and a time of day `repeats` each day."""

    seconds: float
    precision: float
    zone: int | None = None
    repeats: int = 0

    def falls_in(self, period: Period, zone: int) -> bool:
        after_start = self.seconds - zone + self.precision - (period.start - _SLACK)
        if self.repeats:
            after_start %= self.repeats
        return 0 < after_start <= period.end - period.start + self.precision + 2 * _SLACK


def is_current(text: str, period: Period) -> bool:
    """Whether it may be the time of that run, in some zone."""
    return are_current(text, period, text, period)


def are_current(old: str, then: Period, new: str, now: Period) -> bool:
    """Both must be written in the same form and the same zone, where the local zones count as the same."""
    if _form(old) != _form(new):
        return False
    for before, after in zip(_readings(old), _readings(new), strict=True):
        if before is None or after is None:
            continue
        zones = [(then.utc_offset, now.utc_offset), (0, 0)]
        if before.zone is not None and after.zone is not None:
            is_daylight_saving = abs(before.zone - after.zone) == 3600 and now.start - then.end > _DAY
            is_same = before.zone == after.zone or (before.zone, after.zone) in zones or is_daylight_saving
            zones = [(before.zone, after.zone)] * is_same
        elif before.precision <= 60 and not before.repeats:  # a coarser one would fit some zone by chance
            zones += zip(_ZONES, _ZONES, strict=True)
        if any(before.falls_in(then, first) and after.falls_in(now, second) for first, second in zones):
            return True
    return False


def _form(text: str) -> str:
    """Python leaves out a fraction of zero, and pads a day with a space."""
    text = re.sub(r"(?<=:\d\d)[.,]\d+|(?<=\d)(st|nd|rd|th)", "", text)
    return re.sub(r"\d{1,9}", "0", re.sub(r"[A-Za-z]{2,}", "a", " ".join(text.replace("+", "-").split())))


def _readings(text: str) -> tuple[_Reading | None, _Reading | None]:
    """With the month before the day, and with the day first."""
    found: list[_Reading | None] = [None, None]
    for place in range(2):
        with contextlib.suppress(ValueError, OverflowError):
            found[place] = _read(text, is_day_first=bool(place))
    return found[0], found[1]


def _read(text: str, is_day_first: bool) -> _Reading:
    if epoch := re.fullmatch(r"\d{10}((?:\d{3}){0,3})(\.\d+)?", text):
        return _Reading(float(text) / 10 ** len(epoch[1]), 1, zone=0)
    if compact := re.fullmatch(_COMPACT, text):
        year, month, day, *clock = (int(each) for each in compact.groups() if each)
        return _Reading(_midnight(year, month, day) + sum(_in_seconds(clock)), 1 if clock else _DAY)
    seconds, precision, zone = 0, _DAY, None
    if time := re.search(_CLOCK, text):
        hour = int(time[1]) % 12 + 12 * (time[4] in "Pp") if time[4] else int(time[1])
        seconds, precision = sum(_in_seconds([hour, int(time[2]), int(time[3] or 0)])), 1 if time[3] else 60
        if stated := time[5]:
            zone = sum(_in_seconds(list(map(int, re.findall(r"\d\d", stated))))) * (-1 if "-" in stated else 1)
        text = f"{text[: time.start()]} {text[time.end() :]}"
    numbers = list(map(int, re.findall(r"\d+", text)))
    weekday, month_name = (
        next((number for number, name in enumerate(names) if name[:3] in text), None) for names in (_WEEKDAYS, _MONTHS)
    )
    if not numbers and weekday is not None:
        return _Reading((weekday - calendar.THURSDAY) * _DAY, _DAY, repeats=7 * _DAY)
    if not numbers and time:
        return _Reading(seconds, precision, zone, repeats=_DAY)
    if month_name is not None:
        month, (*days, year) = month_name + 1, numbers
        day, precision = (days[0], precision) if days else (1, calendar.monthrange(year, month)[1] * _DAY)
    elif numbers and numbers[0] > 31:
        year, month, day = numbers
    else:
        month, day, year = numbers
        month, day = (day, month) if is_day_first else (month, day)
    if weekday not in (None, calendar.weekday(year, month, day)):
        raise ValueError("The date is on another weekday.")
    return _Reading(_midnight(year, month, day) + seconds, precision, zone)


def _midnight(year: int, month: int, day: int) -> float:
    return datetime(year, month, day, tzinfo=UTC).timestamp()


def _in_seconds(clock: list[int]) -> Iterator[int]:
    return (number * unit for number, unit in zip(clock, (3600, 60, 1), strict=False))
