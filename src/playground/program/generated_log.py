"""Recording which of the UUIDs in a session the program made itself, so that a replay may have others."""

from __future__ import annotations

import asyncio

from playground.replay.generated import Generated
from playground.sessions import events as ev
from playground.sessions.entries import Entry
from playground.sessions.session import Session

_MAY_HOLD_IDS = ev.Requested, ev.CallProposed, ev.CallFinished, ev.SideRequest, ev.Noted
_REMEMBERED = 100_000


class GeneratedLog:
    """A framework makes many more than ever show, so only those in the session's events are stored."""

    def __init__(self, session: Session, generated: Generated) -> None:
        self._session, self._generated = session, generated
        self._searched: ev.Event | None = None
        self._stored: set[str] = set()
        self._waiting: list[str] = []
        self._utc_offset: int | None = None
        session.listeners.append(self._search)

    def _search(self, entry: Entry | None) -> None:
        events = self._session.timeline.events
        if not events or events[-1] is self._searched or not isinstance(event := events[-1], _MAY_HOLD_IDS):
            return
        self._searched = event
        found = [each for each in self._generated.ids.found_in(event) if each not in self._stored]
        if len(self._stored) > _REMEMBERED:
            self._stored.clear()
        self._stored.update(found)
        self._waiting += found
        if found or (isinstance(event, ev.Requested) and self._utc_offset != self._generated.utc_offset):
            asyncio.get_running_loop().call_soon(self._store)  # the other listeners have yet to hear of this event

    def _store(self) -> None:
        if self._waiting or self._utc_offset != self._generated.utc_offset:
            ids, self._waiting, self._utc_offset = self._waiting, [], self._generated.utc_offset
            self._session.append(ev.ValuesGenerated(ids=ids, utc_offset=self._utc_offset), soon=True)

    def close(self) -> None:
        self._session.listeners.remove(self._search)
        self._store()
