"""A session in progress: real values in memory, masked ones on disk."""

from __future__ import annotations

import asyncio
import contextlib
import os
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from playground.sessions import events as ev
from playground.sessions import store
from playground.sessions.entries import Entry
from playground.sessions.masking import Masker, provider_keys
from playground.sessions.timeline import Timeline
from playground.settings import Settings, read_environment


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
        self.on_warning: Callable[[str], None] = lambda message: None
        self.notices: list[str] = []
        """What the user should hear about how the session was opened."""
        self._save = save
        self._writer: store.Writer | None = None
        self._unwritten: deque[ev.Event | bytes] = deque()
        self._ready: tuple[ev.Event, bytes] | None = None
        self._begun = self._failing = False
        if saved and self._take_over(saved):
            self.timeline, self.path, self._begun = saved.timeline, saved.path, True
            self.masker.know_tools(saved.timeline.tools.values())
            return
        self.timeline = Timeline()
        self._record(ev.SessionStarted(id=_session_id()))
        self.path = Path(settings.sessions, self.timeline.id + store.SUFFIX)
        for event in saved.timeline.events if saved else []:
            if not isinstance(event, ev.SessionStarted):
                self._record(event)

    def _take_over(self, saved: store.Saved) -> bool:
        self.notices += [f"{saved.path.name}: {problem}." for problem in saved.problems]
        if not self._save:
            return False
        if saved.path.suffix != store.SUFFIX:
            self.notices.append(f"{saved.path.name} is an export, so anything new is saved in a copy.")
            return False
        try:
            self._writer = store.Writer(saved.path)
        except OSError as error:
            self.notices.append(
                f"{saved.path.name} cannot be written ({error.strerror}), so anything new is saved in a copy."
            )
            return False
        return True

    def append(self, event: ev.Event) -> Entry | None:
        entry = self._record(event)
        self._begun = self._begun or isinstance(event, ev.Prompted | ev.Requested | ev.CallProposed | ev.Titled)
        self._flush()
        self.changed(entry)
        return entry

    async def make_ready(self, event: ev.Event) -> None:
        """Mask and encode a large event in a thread, so that appending it next takes no time."""

        def line(writer: store.Writer) -> bytes:
            self.masker.learn(event)
            return writer.line_for(store.dump_gently(self.masker.mask(event)))

        with contextlib.suppress(OSError):  # `append` will meet it again, and report it
            if self._writer:
                self._ready = event, await asyncio.to_thread(line, self._writer)

    def changed(self, entry: Entry | None) -> None:
        for listener in self.listeners:
            listener(entry)

    def _record(self, event: ev.Event) -> Entry | None:
        entry = self.timeline.apply(event)
        if self._ready and self._ready[0] is event:
            self._unwritten.append(self._ready[1])
            return entry
        self.masker.learn(event)
        if self._save:
            self._unwritten.append(event)
        return entry

    def _flush(self) -> None:
        """What cannot be written is kept, and tried again with the next event."""
        try:
            while self._begun and self._unwritten:
                self._writer = self._writer or store.Writer(self.path)
                event = self._unwritten[0]
                self._writer.append(event if isinstance(event, bytes) else self.masker.mask(event))
                self._unwritten.popleft()
        except OSError as error:
            if not self._failing:
                self.on_warning(
                    f"The session is not being saved to {self.path}: {error.strerror}. "
                    "It is kept in memory and can be exported elsewhere."
                )
            self._failing = True
        else:
            self._failing = False

    @property
    def is_saved(self) -> bool:
        return self._writer is not None and not self._unwritten

    def masked(self) -> Timeline:
        """The timeline for export, without any secret that is known by now."""
        return Timeline(map(self.masker.mask, self.timeline.events))

    def close(self) -> None:
        self._flush()
        if self._writer:
            self._writer.close()
        self._writer, self._save = None, False
        self._unwritten.clear()


def masked_again(timeline: Timeline, settings: Settings) -> Timeline:
    """A saved timeline under today's `mask` setting and keys, which may be more than when it was written."""
    masker = _masker(settings)
    for event in timeline.events:
        masker.learn(event)
    masked = Timeline(map(masker.mask, timeline.events))
    masked.id = timeline.id
    return masked


def _masker(settings: Settings) -> Masker:
    masker = Masker(settings.mask)
    masker.secrets.add(provider_keys(read_environment()))
    return masker
