"""The host's side of the model process."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import sys
from collections.abc import AsyncGenerator
from typing import Any

from playground.child import Child
from playground.protocol import Message
from playground.settings import Settings, read_environment


class ModelFailed(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Models:
    """The process starts on first use, and again after it has died."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._child: Child | None = None
        self._waiting: dict[int, asyncio.Queue[Message]] = {}
        self._ids = itertools.count()
        self._last_words = b""

    def start(self) -> Child:
        if self._child is None or not self._child.alive:
            # -P keeps the working directory, where a user's `openai.py` may lie, off the path.
            self._child = Child([sys.executable, "-P", "-m", "playground.models.process"], read_environment())
            waiting = self._waiting = dict[int, asyncio.Queue[Message]]()
            self._child.attach(self._on_message, self._on_output)
            self._child.exited.add_done_callback(lambda exited: self._on_exit(exited.result(), waiting))
        return self._child

    def _on_message(self, message: Message) -> None:
        if queue := self._waiting.get(message["id"]):
            queue.put_nowait(message)

    def _on_output(self, stream: str, data: bytes) -> None:
        self._last_words = (self._last_words + data)[-300:]

    def _on_exit(self, how: str, waiting: dict[int, asyncio.Queue[Message]]) -> None:
        message = f"The model process {how}. {self._last_words.decode('utf-8', 'replace').strip()}".strip()
        for queue in waiting.values():
            queue.put_nowait({"event": "failed", "error": {"type": "ModelProcessEnded", "message": message}})

    async def _exchange(self, op: str, **fields: Any) -> AsyncGenerator[Message]:
        child, number = self.start(), next(self._ids)
        waiting = self._waiting
        queue = waiting[number] = asyncio.Queue()
        child.send({"op": op, "id": number, "environment": read_environment(), **fields})
        try:
            while (message := await queue.get())["event"] != "failed":
                yield message
                if message["event"] == "done":
                    return
            raise ModelFailed(message["error"]["type"], message["error"]["message"])
        finally:
            del waiting[number]
            child.send({"op": "cancel", "id": number})

    def chat(self, request: dict[str, Any]) -> AsyncGenerator[Message]:
        """Stream a request: `begun`, each `delta`, then `done`. Raises `ModelFailed`."""
        return self._exchange("chat", request=request, timeout=self._settings.model_timeout)

    async def query(self, op: str, **fields: Any) -> Any:
        """The result of one of the process's `_do_` methods."""
        async with contextlib.aclosing(self._exchange(op, **fields)) as messages:
            return [message async for message in messages][-1]["result"]

    async def close(self) -> None:
        if self._child:
            await self._child.close()
