"""A call's effects as rows for people to read, with the repeats of one folded together."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from dataclasses import dataclass

from playground.sessions import events as ev
from playground.sessions.entries import Call
from playground.text import duration, one_line, short_path

_FOLDED_FROM = 3
_AT_APPROVAL = 4
_READS = ("GET ", "HEAD ", "SELECT ", "PRAGMA ", "SHOW ", "BEGIN", "COMMIT")
_ID_IN_PATH = re.compile(r"(?<=[^/]/)(\d+|[0-9a-f-]{32,36})(?=/|$)")


@dataclass
class EffectRow:
    """One effect, or all that have the same summary."""

    summary: str
    effects: list[ev.Effect]

    @property
    def kind(self) -> str:
        return self.effects[0].kind

    @property
    def count(self) -> int:
        return sum(each.count for each in self.effects)

    @property
    def ms(self) -> float:
        """The time in which any of them was under way."""
        total, reached = 0.0, 0.0
        for each in self.effects:
            total += max(each.end - max(each.start, reached), 0) if each.start < reached else each.duration_ms / 1000
            reached = max(reached, each.end)
        return total * 1000

    @property
    def label(self) -> str:
        text = f"{'could not write' if self.failed else 'wrote'} {short_path(self.summary)}"
        return f"{self.count:,} × " * (self.count > 1) + (text if self.kind == "file" else self.summary)

    @property
    def outcome(self) -> str:
        """Such as `200`, or `200 (7), 404 (1)` where they differ."""
        tally = Counter(each.outcome or "ok" for each in self.effects)
        if len(tally) == 1:
            return self.effects[0].outcome
        return ", ".join(f"{name} ({times})" for name, times in tally.most_common(4))

    @property
    def failed(self) -> bool:
        return any(each.failed for each in self.effects)

    def __str__(self) -> str:
        facts = [self.outcome, "" if self.kind == "file" else duration(self.ms)]
        return "  ".join(filter(None, [self.label, *facts]))


def effect_rows(call: Call) -> list[EffectRow]:
    """In the order in which they began. Requests that differ only by an id in the path count as repeats."""
    alike: dict[tuple[str, str], list[ev.Effect]] = {}
    for each in sorted(call.effects, key=lambda each: each.start):
        summary = _ID_IN_PATH.sub("{id}", each.summary) if each.kind == "http" else each.summary
        alike.setdefault((each.kind, summary), []).append(each)
    rows = []
    for (_, summary), effects in alike.items():
        if len(effects) < _FOLDED_FROM:
            rows += [EffectRow(each.summary, [each]) for each in effects]
        else:
            is_one = len({each.summary for each in effects}) == 1
            rows.append(EffectRow(effects[0].summary if is_one else summary, effects))
    return sorted(rows, key=lambda row: row.effects[0].start)


def last_time(earlier: Call | None, width: int) -> list[str]:
    """What a tool touched in an earlier call, for someone who decides on the next. What may change things is first."""
    rows = sorted(effect_rows(earlier), key=lambda row: row.summary.upper().startswith(_READS)) if earlier else []
    labels = list(dict.fromkeys(row.label for row in rows))
    if len(labels) > _AT_APPROVAL:
        labels[_AT_APPROVAL - 1 :] = [f"and {len(labels) - _AT_APPROVAL + 1:,} more"]
    titles = itertools.chain(["Last time: "], itertools.repeat(" " * 11))
    return [title + one_line(label, max(width - 11, 20)) for title, label in zip(titles, labels, strict=False)]
