"""Reading a trace file as masked sessions, and saving them."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playground.errors import UsageError
from playground.importers import records, runs
from playground.importers.findings import Findings
from playground.importers.found import MALFORMED, NoTrace, Progress
from playground.importers.session_events import SessionEvents, session_id
from playground.importers.threads import Threads, TracedConversation
from playground.importers.tool_masks import ToolMasks
from playground.ipc.definition import ToolSpec
from playground.sessions import events as ev
from playground.sessions import known_keys, store
from playground.sessions.entries import FAILED, Call, Prompt, Step
from playground.sessions.masker import Masker
from playground.sessions.timeline import Timeline
from playground.settings import Settings
from playground.text import count, duration, one_line

_PROBLEMS_NAMED = 50
_FORMATS = "OTLP JSON, a list of messages, a Langfuse or LangSmith download, a Claude Code transcript or a JSON export"
_SESSION_LINE = re.compile(r'\s*\{[^\n]{0,60}"type": ?"session"')


@dataclass
class ImportedSession:
    """One conversation, masked. `refusal` says why it must not be saved, if it must not."""

    timeline: Timeline
    refusal: str = ""

    @property
    def tools(self) -> list[str]:
        return list(dict.fromkeys(call.tool for call in self.timeline.calls.values()))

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
        timeline = self.timeline
        return {
            "id": timeline.id,
            "title": timeline.title,
            "turns": sum(isinstance(entry, Prompt) for entry in timeline.entries),
            "calls": len(timeline.calls),
            "tools": self.tools,
            "failures": len(self.failed),
            "failed_tools": list(dict.fromkeys(self.failed)),
            "duration_ms": self.duration_ms,
        }

    def save(self, folder: Path) -> tuple[Path, bool]:
        """Its file, and whether that is new. One that is there may hold the user's own work by now, and stays."""
        path = folder / f"{self.timeline.id}{store.SUFFIX}"
        if path.exists():
            return path, False
        if self.refusal:
            raise UsageError(self.refusal)
        draft = path.with_name(f".{path.stem}.{os.getpid()}.part")
        try:
            with contextlib.closing(store.Writer(draft)) as writer:
                writer.path = path  # side files go beside the finished session
                lines = [writer.line_for(store.dump_event(writer.attach(each))) for each in self.timeline.events]
                writer.append(b"\n".join(lines))
            draft.replace(path)
        except OSError as error:
            raise UsageError(f"{path} could not be written: {error.strerror}.") from None
        finally:
            with contextlib.suppress(OSError):
                draft.unlink()
        return path, True


class TraceFile:
    """Nothing in the file is run. Raises `UsageError` if it holds no conversation.

    Args:
        tools: What these mask is masked in their recorded calls. With None, the tools of the settings are loaded.
    """

    def __init__(
        self,
        path: Path,
        settings: Settings,
        progress: Progress = lambda stage, done, total: None,
        tools: Iterable[ToolSpec] | ToolMasks | None = None,
    ) -> None:
        self._masks = tools if isinstance(tools, ToolMasks) else ToolMasks(settings, tools)
        self.path, self._settings, self._progress = path, settings, progress
        self._problems: list[str] = []
        self._conversations: list[TracedConversation] = []
        self._own: list[Timeline] = []
        self._source = path.name
        known_keys.learn_settings(settings)
        self._read()

    def __len__(self) -> int:
        return len(self._conversations) + len(self._own)

    @property
    def is_session(self) -> bool:
        return bool(self._own)

    @property
    def problems(self) -> list[str]:
        """What was passed over."""
        more = len(self._problems) - _PROBLEMS_NAMED
        named = [known_keys.known.scrub_text(each) for each in self._problems[:_PROBLEMS_NAMED]]
        return named + [f"and {more:,} more"] * (more > 0)

    def _read(self) -> None:
        text, findings = records.read_text(self.path, self._problems), Findings(self._problems)
        if _SESSION_LINE.match(text):
            self._read_own(text)
            return
        start = 0
        self._progress("Reading", 0, len(text))
        for line, end, record in records.records(text, self._problems):
            if isinstance(record, dict) and "format" in record and "events" in record:
                self._read_own(text)
                return
            advance = self._advancer(start, end, len(text))
            findings.add(record, f"line {line}", advance)
            advance(1)
            start = end
        findings.finish()
        if not findings.formats:
            cause = (self.problems or ["it is empty"])[0]
            raise NoTrace(f"{self.path} is not a trace: {cause}. The playground reads {_FORMATS}.")
        try:
            threads = Threads(findings.requests)
            empty = findings.without_content + runs.match(threads, findings.runs)
        except MALFORMED as error:
            raise UsageError(f"{self.path} is not laid out as its format says ({type(error).__name__}).") from None
        self._conversations = sorted(threads.conversations, key=lambda each: each.position)
        self._source += f" ({', '.join(findings.formats)})"
        if empty and not self._conversations:
            raise UsageError(
                f"{self.path} was recorded without content: it has no prompts, arguments or results. "
                "Switch on the capture of content where it is recorded, or export it with inputs and outputs."
            )
        if not self._conversations:
            causes = "".join(f" {each[0].upper()}{each[1:]}." for each in self.problems[:3])
            raise UsageError(f"{self.path} holds no model request and no tool call.{causes}")
        if empty:
            self._problems.append(f"{count(empty, 'span')} had been recorded without content")

    def _advancer(self, start: int, end: int, total: int) -> Callable[[float], None]:
        return lambda part: self._progress("Reading", int(start + (end - start) * part), total)

    def _read_own(self, text: str) -> None:
        saved = store.read(self.path, text.encode())
        self._problems += saved.problems
        name = session_id("".join(store.dump_event(each) for each in saved.timeline.events if each.type != "finished"))
        events: list[ev.Event] = [ev.SessionStarted(at=saved.timeline.started, id=name)]
        for event in saved.timeline.events:
            if event.type != "session":
                events.append(event.model_copy(update={"origin": "import"}) if event.type == "proposed" else event)
        self._own.append(Timeline(events))

    def __iter__(self) -> Iterator[ImportedSession]:
        """One at a time, so that thousands need not be in memory."""
        yield from (self._masked(each.events) for each in self._own)
        undated, seen = self.path.stat().st_mtime, set()
        for number, conversation in enumerate(self._conversations, 1):
            self._progress("Converting", number, len(self))
            try:
                made = SessionEvents(conversation, self._source, undated)
                imported = self._masked(made.events)
            except MALFORMED as error:
                self._problems.append(
                    f"conversation {number} is not laid out as its format says ({type(error).__name__})"
                )
                continue
            if made.id not in seen:
                seen.add(made.id)
                yield imported

    def _masked(self, events: list[ev.Event]) -> ImportedSession:
        masker = Masker(self._settings.mask)
        masker.know_tools(self._masks.specs)
        for event in events:
            masker.learn(event)
            if event.type == "tools":  # a recorded definition has no masks
                masker.know_tools(self._masks.specs)
        timeline = Timeline(map(masker.mask, events))
        return ImportedSession(timeline, self._masks.refusal({call.tool for call in timeline.calls.values()}))
