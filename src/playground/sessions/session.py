"""A session in progress: real values in memory, masked ones on disk."""

from __future__ import annotations

import asyncio
import contextlib
import operator
import os
import re
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal

from playground.ipc.definition import ToolSpec
from playground.masking.credentials import without_credentials
from playground.masking.secrets import MASK
from playground.sessions import events as ev
from playground.sessions import known_keys, store
from playground.sessions.entries import Entry
from playground.sessions.event_json import dump_event, dump_gently
from playground.sessions.late_secrets import LateSecrets
from playground.sessions.masker import Masker
from playground.sessions.timeline import Timeline
from playground.sessions.writer import Writer
from playground.settings import Settings

Severity = Literal["information", "warning", "error"]
_MOMENT = 0.02


def new_id(kind: str) -> str:
    return f"{kind}_{os.urandom(6).hex()}"


def _session_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"


class Session:
    """No file is made until something is asked or called.

    Args:
        saved: A session to continue. If it is an export, or open elsewhere, a copy is continued.
        save: False keeps the session in memory alone.
    """

    def __init__(self, settings: Settings, saved: store.Saved | None = None, save: bool = True) -> None:
        self.masker = _masker(settings)
        self.listeners: list[Callable[[Entry | None], None]] = []
        """Told of each entry that is added or changes, live text included; None if the branch or the settings did."""
        self.notices: list[str] = []
        """What the user should hear about how the session was opened."""
        self.on_warning: Callable[[str], None] = self.notices.append
        self._save = save
        self._writer: Writer | None = None
        self._inherited = self._written = 0
        """How many of the timeline's events the file had when it was opened, and has now."""
        self._late: LateSecrets | None = None
        self._ready: tuple[ev.Event, Writer, bytes, int] | None = None
        self._failing = self._is_due = self._closed_whole = False
        self.has_begun = False
        """Whether it should have a file. A copy has none until something is asked or called."""
        if saved and self._take_over(saved):
            self.timeline, self.path, self.has_begun = saved.timeline, saved.path, True
            self._inherited = self._written = len(saved.timeline.events)
            self._mask_inherited()
        else:
            self.timeline = Timeline()
            self._record(ev.SessionStarted(id=_session_id()))
            self.path = Path(settings.sessions, self.timeline.id + store.SUFFIX)
            for event in saved.timeline.events if saved else []:
                if not isinstance(event, ev.SessionStarted):
                    self._record(event)
        self._restore_address(settings)

    def _mask_inherited(self) -> None:
        """Today's keys and masks may cover more than those that the file was written with."""
        events = self.timeline.events
        for event in events:
            self.masker.learn(event)
        self.masker.has_late_marks = any(self.masker.mask(event) != event for event in events)
        self.masker.newly_learned()  # the line above has looked for them
        if self.masker.has_late_marks:
            self._flush()

    def _restore_address(self, settings: Settings) -> None:
        """A saved `api_base` has lost its password. The settings may have it; `[masked]` is never sent for one."""
        config = self.timeline.config
        if not config.api_base or MASK not in config.api_base:
            return
        address = settings.api_base or ""
        if self.masker.secrets.scrub_text(without_credentials([address])[0]) != config.api_base:
            address = re.sub(rf"(?<=://)[^/]*{re.escape(MASK)}[^/]*@", "", config.api_base).replace(MASK, "")
            if "api_base" not in settings.flags:
                self.notices.append(f"The key in {config.api_base} was not saved. Give it again with --api-base.")
        self._record(ev.Configured(config=config.replace(api_base=address)))

    def _take_over(self, saved: store.Saved) -> bool:
        self.notices += [f"{saved.path.name}: {problem}." for problem in saved.problems]
        if not self._save:
            return False
        if saved.path.suffix != store.SUFFIX:
            self.notices.append(f"{saved.path.name} is an export, so anything new is saved in a copy.")
            return False
        try:
            self._writer = Writer(saved.path)
        except OSError as error:
            self.notices.append(
                f"{saved.path.name} cannot be written ({error.strerror}), so anything new is saved in a copy."
            )
            return False
        return True

    def append(self, event: ev.Event, soon: bool = False) -> Entry | None:
        """With `soon` it is written with the next event, or else after a moment."""
        entry = self._record(event)
        self.has_begun = self.has_begun or isinstance(event, ev.Prompted | ev.Requested | ev.CallProposed | ev.Titled)
        if not soon:
            self._flush()
        elif not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_later(_MOMENT, self._flush_due)
        self.changed(entry)
        return entry

    def _flush_due(self) -> None:
        self._is_due = False
        if self._written < len(self.timeline.events):
            self._flush()

    def note(self, text: str, detail: str = "", severity: Severity = "information", source: str = "") -> None:
        self.append(ev.Noted(id=new_id("note"), text=text, detail=detail, severity=severity, source=source))

    def record_tools(self, specs: Iterable[ToolSpec], removed: Sequence[str] = ()) -> None:
        """Store the definitions that are not yet stored as they are."""
        recorded = self.timeline.tools
        changed = [spec for spec in specs if (old := recorded.get(spec.name)) is not spec and old != spec]
        if changed or removed:
            self.append(ev.ToolsChanged(tools=changed, removed=list(removed)))

    async def make_ready(self, event: ev.Event) -> None:
        """Mask and encode a large event in a thread, so that appending it next takes no time."""

        def prepared(writer: Writer) -> tuple[ev.Event, Writer, bytes, int]:
            self.masker.learn(event)
            knowledge = self.masker.knowledge
            return event, writer, writer.line_for(dump_gently(writer.attach(self.masker.mask(event)))), knowledge

        with contextlib.suppress(OSError):  # `append` will meet it again, and report it
            if self._writer:
                self._ready = await asyncio.to_thread(prepared, self._writer)

    def changed(self, entry: Entry | None) -> None:
        for listener in self.listeners:
            listener(entry)

    def _record(self, event: ev.Event) -> Entry | None:
        entry = self.timeline.apply(event)
        if not (self._ready and self._ready[0] is event):
            self.masker.learn(event)
        return entry

    def _flush(self, closing: bool = False) -> None:
        """What cannot be written is kept, and tried again with the next event."""
        if not (self._save and self.has_begun):
            return
        try:
            writer = self._sound_writer()
            self._late = self._late or LateSecrets(writer)
            if self.masker.has_late_marks:
                writer.mask_again(self.masker.mask_anew, self.masker.secrets.scrub_text, lambda _: True, writer.size)
                self.masker.has_late_marks = False
            self._late.remove(self.masker.newly_learned(), now=closing)
            self._write_rest(writer)
        except OSError as error:
            if not self._failing:
                self.on_warning(
                    f"The session is not being saved to {self.path}: {error.strerror}. "
                    "It is kept in memory and can be exported elsewhere."
                )
            self._failing = True
        else:
            self._failing = False

    def _sound_writer(self) -> Writer:
        """One whose file is still at `path`, with all that was written to it."""
        state = self._writer.state() if self._writer else None
        if self._writer and state == "lost":
            self._write_again(self._writer)
            self.on_warning(f"{self.path} was removed, replaced or cut short, so the session was written again.")
        elif self._writer and state == "foreign":
            self._close_file()
            old = self.path
            self._begin_copy()
            self.on_warning(f"{old} was changed by another program and is left alone. The session goes to {self.path}.")
        self._writer = self._writer or Writer(self.path)
        return self._writer

    def _begin_copy(self) -> None:
        started, events = ev.SessionStarted(id=_session_id()), self.timeline.events
        if events and isinstance(events[0], ev.SessionStarted):
            events[0] = events[0].replace(id=started.id)
        else:
            events.insert(0, started)
        self.timeline.id, self.path = started.id, self.path.with_name(started.id + store.SUFFIX)
        self._inherited = self._written = 0

    def _write_rest(self, writer: Writer) -> None:
        if lines := [self._line(event, writer) for event in self.timeline.events[self._written :]]:
            writer.append(*lines)
            self._written += len(lines)

    def _line(self, event: ev.Event, writer: Writer) -> bytes:
        if (ready := self._ready) and ready[0] is event and ready[1] is writer:
            self._ready = None
            if ready[3] == self.masker.knowledge:
                return ready[2]
            writer.discard(ready[2])
        masked, text = self.masker.mask_and_dump(event, dump_event)
        writer.attach(masked)
        return writer.line_for(text)

    def _write_again(self, writer: Writer) -> None:
        events, mask = self.timeline.events, self.masker.mask
        writer.write_again(map(mask, events[: self._inherited]), map(mask, events[self._inherited :]))
        self._written, self._ready = len(events), None

    @property
    def is_saved(self) -> bool:
        """Whether the file at `path` holds everything. After `close`, whether it did then."""
        if self._writer is None:
            return self._closed_whole
        try:
            return not self._failing and self._written == len(self.timeline.events) and self._writer.state() == "whole"
        except OSError:
            return False

    def set_down(self) -> None:
        """Free the memory of all that is finished and saved, for a long run that nobody looks back through."""
        self._flush()
        if self._writer and self.is_saved:
            self._writer.set_down()
            self.timeline.forget_finished()
            self.masker.forget_calls(self.timeline.calls)
            self._inherited = self._written = 0

    def masked(self) -> Timeline:
        """The timeline for export, without any secret that is known by now."""
        return Timeline(map(self.masker.mask, self.timeline.events))

    def close(self) -> None:
        self._flush(closing=True)
        self._closed_whole = self.is_saved
        self._close_file()
        self._save = False

    def _close_file(self) -> None:
        for each in self._late, self._writer:
            if each:
                each.close()
        self._late = self._writer = None


def masked_again(timeline: Timeline, settings: Settings) -> Timeline:
    """A saved timeline under today's `mask` setting and keys, which may be more than when it was written."""
    masker = _masker(settings)
    for event in timeline.events:
        masker.learn(event)
    events = [masker.mask_and_dump(each, dump_event)[0] for each in timeline.events]  # quicker than `mask`
    if all(map(operator.is_, events, timeline.events)):
        return timeline
    masked = Timeline(events)
    masked.id = timeline.id
    return masked


def _masker(settings: Settings) -> Masker:
    known_keys.learn_settings(settings)
    return Masker(settings.mask)
