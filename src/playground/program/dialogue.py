"""The host's end of the messages about one HTTP request of the program's."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any

from playground.ipc.program_messages import ProgramEvent, ProgramRequest
from playground.program.run_state import Send


class Abandoned(Exception):
    """The program no longer waits for an answer."""


class Dialogue:
    """`is_over` once the program has said its last, though that may be yet to be read."""

    task: asyncio.Task[None]

    def __init__(self, id: str, send: Send) -> None:
        self.id, self.send = id, send
        self.is_over = self.is_abandoned = False
        self._stops: list[Callable[[], None]] = []
        self._events: asyncio.Queue[ProgramEvent | None] = asyncio.Queue()

    def hear(self, event: ProgramEvent) -> None:
        self.is_over |= event["event"] == "ended" and not event["is_whole"]
        self._events.put_nowait(event)

    def abandon(self) -> None:
        self.is_over = self.is_abandoned = True
        self._events.put_nowait(None)
        self.on_abandoned(self._stops)

    def on_abandoned(self, stops: list[Callable[[], None]]) -> None:
        """Call these when it is abandoned, or now if it has been."""
        self._stops = stops
        for stop in stops if self.is_abandoned else ():
            stop()

    async def next(self) -> Any:
        """Raises `Abandoned`."""
        if (event := await self._events.get()) is None:
            raise Abandoned
        return event

    async def ask(self, message: ProgramRequest) -> Any:
        self.send(message)
        return await self.next()
