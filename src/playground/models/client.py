"""The host's side of the model process."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import sys
from collections.abc import AsyncGenerator, Sequence
from typing import Any, Literal, TypedDict

from playground.ipc import messages
from playground.ipc.child import Child
from playground.ipc.definition import ToolSpec
from playground.ipc.messages import ModelEvent, ModelRequest
from playground.models.failures import ModelFailed
from playground.models.local.servers import LocalModels
from playground.sessions.providers import is_local
from playground.settings import Settings, read_environment

__all__ = ["ModelFailed", "Models"]

_READ_MARGIN = 5  # seconds by which LiteLLM's limit trails ours, so that a timeout is always told in the same words


class Stage(TypedDict):
    """What a request waits for before it can begin."""

    event: Literal["status"]
    text: str


ModelChild = Child[ModelRequest, ModelEvent]


class Models:
    """The process starts on first use, and again after it has died."""

    def __init__(self, settings: Settings) -> None:
        self.local = LocalModels(settings)
        self._settings = settings
        self._child: ModelChild | None = None
        self._waiting: dict[int, asyncio.Queue[ModelEvent]] = {}
        self._ids = itertools.count()
        self._last_words = b""

    def start(self) -> ModelChild:
        if self._child is None or not self._child.alive:
            # -P keeps the working directory, where a user's `openai.py` may lie, off the path.
            self._child = ModelChild(
                [sys.executable, "-P", "-m", "playground.models.litellm_process"], read_environment()
            )
            waiting = self._waiting = dict[int, asyncio.Queue[ModelEvent]]()
            self._child.attach(self._on_message, self._on_output)
            self._child.exited.add_done_callback(lambda exited: self._on_exit(exited.result(), waiting))
        return self._child

    def _on_message(self, message: ModelEvent) -> None:
        if queue := self._waiting.get(message["id"]):
            queue.put_nowait(message)

    def _on_output(self, stream: str, data: bytes) -> None:
        self._last_words = (self._last_words + data)[-300:]

    def _on_exit(self, how: str, waiting: dict[int, asyncio.Queue[ModelEvent]]) -> None:
        message = f"The model process {how}. {self._last_words.decode('utf-8', 'replace').strip()}".strip()
        for number, queue in waiting.items():
            queue.put_nowait(
                {"event": "failed", "id": number, "error": {"type": "ModelProcessEnded", "message": message}}
            )

    def _start_clock(self, number: int, queue: asyncio.Queue[ModelEvent]) -> asyncio.TimerHandle:
        """LiteLLM's own limit is for each read, so a server that drips would never reach it.

        The failure queues behind what has arrived, so none of that is lost.
        """
        limit = self._settings.model_timeout
        message = f"The model did not finish its reply within {limit:g} s (the model_timeout setting)."
        failed: messages.Failed = {
            "event": "failed",
            "id": number,
            "error": {"type": "ModelTimeout", "message": message},
        }
        return asyncio.get_running_loop().call_later(limit, queue.put_nowait, failed)

    async def _exchange(
        self, request: messages.Chat | messages.CanSee | messages.CountTokens | messages.AsGemini
    ) -> AsyncGenerator[ModelEvent]:
        child, number = self.start(), request["id"]
        waiting = self._waiting
        queue = waiting[number] = asyncio.Queue()
        child.send(request)
        clock = None
        try:
            while True:
                message = await queue.get()
                if message["event"] == "failed":
                    raise ModelFailed(message["error"]["type"], message["error"]["message"])
                if message["event"] == "begun":  # loading LiteLLM is not the model's time
                    clock = self._start_clock(number, queue)
                yield message
                if message["event"] in ("done", "sight", "counted", "declarations"):
                    return
        finally:
            if clock:
                clock.cancel()
            del waiting[number]
            child.send({"op": "cancel", "id": number})

    async def chat(self, request: dict[str, Any]) -> AsyncGenerator[ModelEvent | Stage]:
        """Stream a request: any `status`, `begun`, each `delta`, then `done`. Raises `ModelFailed`."""
        if is_local(model := request["model"]):
            self.start()  # LiteLLM loads while the model does
            async with contextlib.aclosing(self.local.serve(model)) as stages:
                async for progress in stages:
                    yield {"event": "status", "text": str(progress)}
        with self.local.route(model) if is_local(model) else contextlib.nullcontext() as route:
            if route:
                async with contextlib.aclosing(self.local.read_start(request)) as statuses:
                    async for status in statuses:
                        yield {"event": "status", "text": status}
            timeout = self._settings.model_timeout + _READ_MARGIN
            chat = messages.Chat(
                op="chat",
                id=next(self._ids),
                environment=read_environment(),
                request=request,
                route=route,
                timeout=timeout,
            )
            async with contextlib.aclosing(self._exchange(chat)) as stream:
                async for message in stream:
                    yield message

    async def warm(self, request: dict[str, Any]) -> None:
        """Have a local model read the next request as far as it is known, so that only the prompt is left to read."""
        history = [*request["messages"], {"role": "user", "content": "Hello"}]
        async with contextlib.aclosing(self.chat(request | {"messages": history, "max_tokens": 1})) as stream:
            async for _ in stream:
                pass

    async def can_see(self, model: str) -> bool:
        """Whether a model takes pictures, by LiteLLM's table."""
        exchange = self._exchange({"op": "can_see", "id": next(self._ids), "model": model})
        async with contextlib.aclosing(exchange) as stream:
            return any([each["sees"] async for each in stream if each["event"] == "sight"])

    async def count_tokens(self, texts: list[str]) -> list[int]:
        exchange = self._exchange({"op": "count_tokens", "id": next(self._ids), "texts": texts})
        async with contextlib.aclosing(exchange) as stream:
            return [count async for each in stream if each["event"] == "counted" for count in each["counts"]]

    async def as_gemini(self, specs: Sequence[ToolSpec]) -> dict[str, dict[str, Any]]:
        """Each tool's declaration as LiteLLM makes it for Gemini, by name. With no tools, nothing is started."""
        request = messages.AsGemini(op="as_gemini", id=next(self._ids), tools=[each.as_openai() for each in specs])
        made: list[dict[str, Any] | None] = []
        if specs:
            async with contextlib.aclosing(self._exchange(request)) as stream:
                made = [
                    each async for event in stream if event["event"] == "declarations" for each in event["declarations"]
                ]
        return {spec.name: each for spec, each in zip(specs, made, strict=True) if each}

    async def close(self) -> None:
        await self.local.close()
        if self._child:
            await self._child.close()
