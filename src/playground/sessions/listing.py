"""The saved sessions in a folder, each summed up for a list."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from playground.sessions import store
from playground.sessions.entries import Prompt
from playground.sessions.event_json import dump_event
from playground.sessions.timeline import Timeline, Totals
from playground.text import count


@dataclass
class Summary:
    """`error` says why the file did not open; `problems` names the lines that were passed over."""

    path: Path
    title: str = ""
    started: float = 0.0
    turns: int = 0
    calls: int = 0
    failures: int = 0
    models: list[str] = field(default_factory=list)
    totals: Totals = field(default_factory=Totals)
    error: str | None = None
    problems: list[str] = field(default_factory=list)
    words: str = ""

    @property
    def id(self) -> str:
        """The name that finds it. That is the file's, which someone may have changed."""
        return self.path.stem

    @property
    def when(self) -> str:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(self.started)) if self.started else ""

    @property
    def facts(self) -> str:
        calls, failures = count(self.calls, "call"), f"{self.failures:,} not ok" if self.failures else ""
        calls = "" if self.title.startswith(f"{calls} by ") else calls
        parts = [count(self.turns, "turn") if self.turns else "", calls, failures, *self.models[-1:]]
        return " · ".join(filter(None, [*parts, "partly damaged" if self.problems else ""]))

    def matches(self, query: str) -> bool:
        """Whether every word of the query occurs in the session."""
        name = f"{self.id} {self.title}".casefold()
        return all(word in name or word in self.words for word in query.casefold().split())

    def record(self) -> dict[str, Any]:
        fields = ("id", "title", "started", "turns", "calls", "failures", "models", "problems")
        return {name: getattr(self, name) for name in fields} | {
            "path": str(self.path),
            "input_tokens": self.totals.input_tokens,
            "output_tokens": self.totals.output_tokens,
            "cost": self.totals.cost if self.totals.priced else None,
        }


def summaries(folder: Path) -> Iterator[Summary]:
    """The most recently written first. One that cannot be opened is there too, with the cause."""
    for path in store.session_files(folder):
        try:
            saved = store.read(path)
        except store.SessionError as error:
            yield Summary(path, error=str(error))
        else:
            summary = summarize(saved)
            saved.timeline.discard()
            yield summary


def timelines(folder: Path, errors: list[str]) -> Iterator[Timeline]:
    """The oldest first, each emptied before the next is read. Why any did not open is added to `errors`."""
    for path in reversed(store.session_files(folder)):
        try:
            timeline = store.read(path).timeline
        except store.SessionError as error:
            errors.append(str(error))
        else:
            yield timeline
            timeline.discard()


def summarize(saved: store.Saved) -> Summary:
    timeline = saved.timeline
    calls, steps = timeline.calls.values(), timeline.steps.values()
    prompts = {entry for branch in timeline.branches.values() for entry in branch.entries if isinstance(entry, Prompt)}
    models = list(dict.fromkeys(step.config.model for step in steps if step.config.model))
    values: list[Any] = [*models, *(each.text for each in prompts), *(step.text for step in steps)]
    for call in calls:
        values += [call.tool, call.status, call.arguments, call.result]
        values += [call.error.type, call.error.message] if call.error else []
    # A query is matched word by word, so each distinct word is kept once, however large the values are.
    texts = (each if isinstance(each, str) else dump_event(each).replace(",", ", ") for each in values if each)
    words = {word for text in texts for word in text.casefold().split()}
    return Summary(
        saved.path,
        timeline.title,
        timeline.started,
        len(prompts),
        len(calls),
        sum(call.status not in ("ok", "paused") for call in calls),
        models,
        timeline.totals,
        problems=saved.problems,
        words="\n".join(words),
    )
