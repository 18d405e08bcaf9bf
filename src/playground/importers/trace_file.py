"""Reading a trace file as masked sessions, and saving them."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from playground.errors import UsageError
from playground.importers import claude_code, records, runs, sightings
from playground.importers.findings import Findings
from playground.importers.found import NoTrace, Progress, TracedRequest, TracedSpan, cause
from playground.importers.groups import Group
from playground.importers.session_events import SessionEvents, session_id
from playground.importers.spans import SpanTree, has_content
from playground.importers.threads import Threads, TracedConversation
from playground.importers.tool_masks import ToolMasks
from playground.sessions import events as ev
from playground.sessions import git_ignore, known_keys, store
from playground.sessions.entries import FAILED, Call, Prompt, Step
from playground.sessions.event_json import dump_event, dump_gently
from playground.sessions.masker import Masker
from playground.sessions.timeline import Timeline
from playground.sessions.writer import write_new
from playground.settings import Settings
from playground.text import count, duration, one_line
from playground.traffic.turns import MALFORMED

T = TypeVar("T")
Events = list[ev.Event]

_PROBLEMS_NAMED = 50
_FORMATS = "OTLP, messages, Langfuse's and LangSmith's exports, Claude Code's and Codex's logs, and its JSON export"


@dataclass
class ImportedSession:
    """One conversation, masked. `refusal` says why it must not be saved, if it must not."""

    timeline: Timeline
    texts: list[str]
    """The JSON of each event."""
    refusal: str
    make_folder: Callable[[Path], None]

    @property
    def tools(self) -> list[str]:
        return list({call.tool: None for call in self.timeline.calls.values()})

    @property
    def failed(self) -> list[str]:
        """The tool of each call that failed, was refused, or reported an error."""
        calls = self.timeline.calls.values()
        return [call.tool for call in calls if call.status in (*FAILED, "invalid") or call.reported_error]

    @property
    def duration_ms(self) -> float | None:
        """The time of its requests and calls together, as far as it is known."""
        parts: list[Step | Call] = [*self.timeline.steps.values(), *self.timeline.calls.values()]
        known = [time for each in parts if (time := each.duration_ms) is not None]
        return sum(known) if known else None

    def fits(self, called: Collection[str], failed: Collection[str] | None) -> bool:
        """An empty `failed` stands for any tool."""
        if called and not set(called) & set(self.tools):
            return False
        return failed is None or any(not failed or tool in failed for tool in self.failed)

    def cells(self) -> list[str]:
        failures = f"failed: {', '.join(dict.fromkeys(self.failed))}" if self.failed else ""
        texts = [count(len(self.timeline.calls), "call"), ", ".join(self.tools), failures]
        return [one_line(self.timeline.title, 40), duration(self.duration_ms), *(one_line(each, 50) for each in texts)]

    def record(self) -> dict[str, Any]:
        timeline, failed = self.timeline, self.failed
        return {
            "id": timeline.id,
            "title": timeline.title,
            "turns": sum(isinstance(entry, Prompt) for entry in timeline.entries),
            "calls": len(timeline.calls),
            "tools": self.tools,
            "failures": len(failed),
            "failed_tools": list(dict.fromkeys(failed)),
            "duration_ms": self.duration_ms,
        }

    def refusal_in(self, folder: Path) -> str:
        """One that was saved before needs no saving, and so is not refused."""
        return "" if (folder / f"{self.timeline.id}{store.SUFFIX}").exists() else self.refusal

    def save(self, folder: Path) -> tuple[Path, bool]:
        """Its file, and whether that is new. One that is there may hold the user's own work by now, and stays."""
        path = folder / f"{self.timeline.id}{store.SUFFIX}"
        if os.access(path, os.F_OK):
            return path, False
        if self.refusal:
            raise UsageError(self.refusal)
        try:
            self.make_folder(folder)
            write_new(path, self.timeline.events, self.texts)
        except OSError as error:
            raise UsageError(f"{path} could not be written: {error.strerror}.") from None
        return path, True


def _in_runs(items: Iterator[T]) -> Iterator[T]:
    """Let a step make several items before the next takes any. Its code then stays in the processor's cache."""
    while run := list(itertools.islice(items, 8)):
        yield from run


def _is_ours(record: Any) -> bool:
    """Whether it is a JSON export, or a session's first line."""
    if not isinstance(record, dict):
        return False
    return record.keys() >= {"format", "events"} or ("at" in record and record.get("type") == "session")


class TraceFile:
    """Nothing in the file is run. It raises `UsageError` if it is no trace, and iterating does if it gives nothing.

    Args:
        masks: With None, the tools of the settings are loaded for theirs.
        companions: Files that are read as part of it.
    """

    def __init__(
        self,
        path: Path,
        settings: Settings,
        progress: Progress = lambda stage, done, total: None,
        masks: ToolMasks | None = None,
        companions: Sequence[Path] = (),
    ) -> None:
        self._masks = masks or ToolMasks(settings)
        self.path, self._settings, self._progress = path, settings, progress
        self._problems: list[str] = []
        self._unread: list[str] = []
        """The calls and results that no conversation has."""
        self._findings = Findings(self._problems)
        self._without_content = 0
        self._make_folder = functools.cache(git_ignore.make_ignored_folder)
        self._own: list[Timeline] = []
        known_keys.learn_settings(settings)
        try:
            self._read(companions)
        except OSError as error:
            raise UsageError(f"{path} could not be sorted in the temporary folder: {error.strerror}.") from None

    @property
    def is_session(self) -> bool:
        return bool(self._own)

    @property
    def problems(self) -> list[str]:
        """What was passed over. It is complete once the conversations have been iterated."""
        named: list[str] = []
        for listed, rest in (self._unread, "calls and results were not imported"), (self._problems, "problems"):
            named += map(known_keys.known.scrub_text, listed[:_PROBLEMS_NAMED])
            named += [f"{len(listed) - _PROBLEMS_NAMED:,} more {rest}"] * (len(listed) > _PROBLEMS_NAMED)
        return named

    def _read(self, companions: Sequence[Path]) -> None:
        findings = self._findings
        for place, record, advance in self._records(self.path, self._problems):
            if _is_ours(record):
                self._problems.clear()
                self._read_own(records.read_text(self.path, self._problems))
                return
            findings.add(record, place, advance)
        for path in claude_code.of_sub_agents(self.path) if "Claude Code" in findings.formats else companions:
            problems: list[str] = []
            for place, record, advance in self._records(path, problems):
                findings.add(record, f"{path.name}, {place}", advance)
            self._problems += [f"in {path.name}, {each}" for each in problems]
        findings.finish()
        if not findings.formats:
            reason = (self.problems or ["it is empty"])[0]
            raise NoTrace(f"{self.path} is not a trace: {reason}. The playground reads {_FORMATS}.")

    def _records(self, path: Path, problems: list[str]) -> Iterator[tuple[str, Any, Callable[[float], None]]]:
        """Each after its place, and with a function that is told what part of it has been read."""
        start, end, size = 0, 0, 1
        with contextlib.suppress(OSError):
            size = path.stat().st_size

        def advance(part: float) -> None:
            self._progress("Reading", int(start + (end - start) * part), size)

        advance(0)
        for place, position, record in records.records(path, problems):
            start, end = end, position
            self._findings.groups.make_room()
            yield place, record, advance
            advance(1)

    def _read_own(self, text: str) -> None:
        saved = store.read(self.path, text.encode())
        self._problems += saved.problems
        name = session_id("".join(dump_gently(each) for each in saved.timeline.events if each.type != "finished"))
        events: list[ev.Event] = [ev.SessionStarted(at=saved.timeline.started, id=name)]
        for event in saved.timeline.events:
            if event.type != "session":
                events.append(event.replace(origin="import") if event.type == "proposed" else event)
        self._own.append(Timeline(events))

    def __iter__(self) -> Iterator[ImportedSession]:
        """A few at a time, so that thousands need not be in memory."""
        if self._own:
            yield from (self._masked(each.events) for each in self._own)
            return
        seen = set()
        for each in _in_runs(self._sessions(_in_runs(self._events(_in_runs(self._conversations()))))):
            if each.timeline.id not in seen:
                seen.add(each.timeline.id)
                yield each
        if self._without_content and not seen:
            raise UsageError(
                f"{self.path} was recorded without content: it has no prompts, arguments or results. If they are in "
                "log records, give their file to the same import. Otherwise switch on the capture of content where it "
                "is recorded, or export it with inputs and outputs."
            )
        if not seen:
            causes = "".join(f" {each[0].upper()}{each[1:]}." for each in self.problems[:3])
            raise UsageError(f"{self.path} holds no model request and no tool call that can be read.{causes}")
        if self._without_content:
            self._problems.append(f"{count(self._without_content, 'span')} had been recorded without content")

    def _conversations(self) -> Iterator[tuple[Group, TracedConversation, list[str]]]:
        """Each after its group, and with what it is known to have lost."""
        groups = self._findings.groups
        for done, group in groups:
            try:
                tree = SpanTree(spans := group.of_kind(TracedSpan))
                requests = group.of_kind(TracedRequest) + tree.requests
                threads = Threads(kept := list(filter(has_content, requests)))
                self._without_content += len(requests) - len(kept) + runs.match(threads, tree.runs)
            except MALFORMED as error:
                self._lose(group, error)
                continue
            self._unread += (lost := list(sightings.unread(group.seen, threads.conversations, bool(spans))))
            for each in sorted(threads.conversations, key=lambda each: each.position):
                yield group, each, lost if len(threads.conversations) == 1 else []
            self._progress("Converting", done, len(groups))

    def _events(self, found: Iterator[tuple[Group, TracedConversation, list[str]]]) -> Iterator[tuple[Group, Events]]:
        source, undated = f"{self.path.name} ({', '.join(self._findings.formats)})", self.path.stat().st_mtime
        for group, conversation, lost in found:
            try:
                yield group, SessionEvents(conversation, source, undated, lost).events
            except MALFORMED as error:
                self._lose(group, error)

    def _sessions(self, made: Iterator[tuple[Group, Events]]) -> Iterator[ImportedSession]:
        for group, events in made:
            try:
                yield self._masked(events)
            except MALFORMED as error:
                self._lose(group, error)

    def _lose(self, group: Group, error: Exception) -> None:
        place = next((f" with a call at {each}" for each in group.seen.values()), "")
        self._problems.append(f"a conversation{place} was not imported: {cause(error)}")

    def _masked(self, events: list[ev.Event]) -> ImportedSession:
        masker = Masker(self._settings.mask)
        masker.know_tools(self._masks.specs)
        for event in events:
            masker.learn(event)
            if event.type == "tools":  # a recorded definition has no masks
                masker.know_tools(self._masks.specs)
        masked = [masker.mask_and_dump(each, dump_event) for each in events]
        timeline = Timeline(event for event, _ in masked)
        refusal = self._masks.refusal({call.tool for call in timeline.calls.values()})
        return ImportedSession(timeline, [text for _, text in masked], refusal, self._make_folder)
