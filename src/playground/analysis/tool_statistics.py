"""How each tool has fared, in one session or many."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from playground.sessions import history
from playground.sessions.entries import FAILED, Call, Step
from playground.sessions.timeline import Timeline
from playground.text import as_text, duration, one_line

TokenCounter = Callable[[list[str]], Awaitable[list[int]]]

HEADINGS = ("Tool", "Calls", "Failed", "Invalid", "Cached", "Median", "p95", "Worst", "Durations")
TOKEN_HEADINGS = ("Definition", "All requests", "Results")
TOKEN_NOTE = (
    "The last three columns are estimated tokens: the definition once and over all requests, and each result once."
)

_LEVELS = "▁▂▃▄▅▆▇"
_BATCH_CHARS = 200_000


@dataclass
class Figures:
    """One tool's. A stand-in's answer counts as a call, but says nothing of the tool's failures or speed.

    Attributes:
        durations: In milliseconds and in order, of the calls in which the tool's own code ran.
        definitions: Each text of the definition, with the number of requests that held it. The latest is last.
        results: Each text that answered a model, with the number of calls that it answered.
    """

    tool: str
    calls: int = 0
    failures: int = 0
    invalid: int = 0
    cache_hits: int = 0
    stand_ins: int = 0
    untimed: int = 0
    durations: list[float] = field(default_factory=list)
    definitions: Counter[str] = field(default_factory=Counter)
    results: Counter[str] = field(default_factory=Counter)
    definition_tokens: int | None = None
    definition_tokens_total: int | None = None
    result_tokens: int | None = None

    def add(self, call: Call) -> None:
        done = call.finished
        self.calls += 1
        self.invalid += call.status == "invalid"
        if done is None:
            return
        self.cache_hits += done.cached
        self.stand_ins += done.stand_in is not None
        self.failures += not done.stand_in and (done.status in FAILED or call.reported_error)
        self.untimed += not done.timed
        if call.started and done.duration_ms and not (done.cached or done.stand_in):
            self.durations.append(done.duration_ms)

    def define(self, text: str, requests: int) -> None:
        self.definitions[text] = self.definitions.pop(text, 0) + requests

    def record(self) -> dict[str, Any]:
        ordered = sorted(self.durations)
        return {
            "tool": self.tool,
            "calls": self.calls,
            "failures": self.failures,
            "invalid": self.invalid,
            "invalid_rate": self.invalid / self.calls if self.calls else None,
            "cache_hits": self.cache_hits,
            "stand_ins": self.stand_ins,
            "unknown_durations": self.untimed,
            "median_ms": statistics.median(ordered) if ordered else None,
            "p95_ms": p95(ordered),
            "worst_ms": ordered[-1] if ordered else None,
            "requests": self.definitions.total(),
            "definition_tokens": self.definition_tokens,
            "definition_tokens_total": self.definition_tokens_total,
            "result_tokens": self.result_tokens,
        }

    def cells(self) -> list[str]:
        """Text for `HEADINGS` and then `TOKEN_HEADINGS`."""
        record = self.record()
        times = [record[name] for name in ("median_ms", "p95_ms", "worst_ms")]
        tokens = [self.definition_tokens, self.definition_tokens_total, self.result_tokens]
        return [
            one_line(self.tool, 40),
            f"{self.calls:,}" + (f" ({self.stand_ins:,} mocked)" if self.stand_ins else ""),
            f"{self.failures:,}",
            f"{self.invalid / self.calls:.{1 if 0 < self.invalid * 100 < self.calls else 0}%}" if self.calls else "-",
            f"{self.cache_hits:,}",
            *("-" if each is None and not self.untimed else duration(each) for each in times),
            sparkline(self.durations),
            *("-" if each is None else f"{each:,}" for each in tokens),
        ]


def p95(ordered: list[float]) -> float | None:
    """By nearest rank."""
    return ordered[math.ceil(len(ordered) * 0.95) - 1] if ordered else None


def sparkline(values: list[float], width: int = 12) -> str:
    """From first to last. Where values share a cell, it shows the greatest, so that no spike is lost."""
    cells, top = min(width, len(values)), max(values, default=0) or 1
    peaks = (max(values[n * len(values) // cells : (n + 1) * len(values) // cells]) for n in range(cells))
    return "".join(_LEVELS[max(0, round(peak / top * (len(_LEVELS) - 1)))] for peak in peaks)


def collect(timelines: Iterable[Timeline]) -> list[Figures]:
    """Figures over every branch, the most called tool first. Give the oldest session first."""
    tools: dict[str, Figures] = {}
    counted: set[tuple[str, float, str | None]] = set()

    def of(name: str) -> Figures:
        return tools.get(name) or tools.setdefault(name, Figures(name))

    def is_new(entry: Call | Step) -> bool:
        """A session that was continued in a copy shares its beginning with the original."""
        # Imported calls of different conversations can share both their id and their time.
        key = entry.id, entry.at, entry.proposed.step if isinstance(entry, Call) else None
        known = key in counted
        counted.add(key)
        return not known

    for timeline in timelines:
        adopted = {rerun for branch in list(timeline.branches.values()) for rerun in branch.answers.values()}
        for call in filter(is_new, list(timeline.calls.values())):
            of(call.tool).add(call)
            if call.finished and (call.in_conversation or call.id in adopted):
                of(call.tool).results[call.sent] += 1
        for step, requests in _offers(filter(is_new, list(timeline.steps.values()))):
            for spec in history.offered(step.config, step.tools):
                of(spec.name).define(as_text(spec.as_openai()), requests)
        for spec in list(timeline.tools.values()):
            of(spec.name).define(as_text(spec.as_openai()), 0)
    return sorted(tools.values(), key=lambda each: (-each.calls, each.tool))


def _offers(steps: Iterable[Step]) -> Iterator[tuple[Step, int]]:
    """One step for each set of tools that was offered, with the number of requests that offered it."""
    alike: dict[tuple[int, tuple[str, ...]], list[Step]] = {}
    for step in steps:
        alike.setdefault((id(step.tools), step.config.withheld), []).append(step)
    return ((same[0], len(same)) for same in alike.values())


async def add_tokens(figures: list[Figures], count: TokenCounter) -> None:
    """Fill in the token figures. Each text is counted once, in batches that are quick to send."""
    texts = list(dict.fromkeys(text for each in figures for text in (*each.definitions, *each.results)))
    tokens: dict[str, int] = {}
    batch: list[str] = []
    size = 0
    for text in texts:
        batch.append(text)
        if (size := size + len(text)) > _BATCH_CHARS or text is texts[-1]:
            tokens.update(zip(batch, await count(batch), strict=True))
            batch, size = [], 0
    for each in figures:
        each.definition_tokens = tokens[next(reversed(each.definitions))] if each.definitions else 0
        each.definition_tokens_total = sum(tokens[text] * times for text, times in each.definitions.items())
        each.result_tokens = sum(tokens[text] * times for text, times in each.results.items())
