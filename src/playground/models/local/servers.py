"""The host's side of local models: one download and one server for each file, however many requests want them."""

from __future__ import annotations

import asyncio
import contextlib
import secrets
import sys
from collections.abc import AsyncGenerator, Callable
from pathlib import Path
from typing import Any

from playground.child import Child
from playground.models.failures import ModelFailed
from playground.models.local import starter
from playground.models.local.starter import Progress
from playground.protocol import Message
from playground.settings import Settings, read_environment


def weights(model: str) -> Path:
    """The file that `local` or `local/PATH.gguf` names."""
    return starter.path() if model == starter.NAME else Path(model.partition("/")[2]).expanduser().absolute()


def obstacle(model: str) -> str | None:
    """Why this local model cannot run, apart from a download that has yet to be made."""
    if not starter.can_run():
        return starter.NEEDS_EXTRA
    if model != starter.NAME and not (file := weights(model)).is_file():
        return f"There is no file {file}. Write local/PATH.gguf, or local//PATH.gguf for a path from the root."
    return None


class _Job:
    def __init__(self, what: str, job: Message, on_progress: Callable[[Progress], None] = lambda _: None) -> None:
        self.progress = Progress(what)
        self.result: str | None = None
        self.error: str | None = None
        self.followers = 0
        self._what, self._on_progress = what, on_progress
        self._printed = b""
        self._changed = asyncio.Event()
        self.child = Child([sys.executable, "-P", "-m", "playground.models.local.process"], read_environment())
        self.child.attach(self._on_message, self._on_output)
        self.child.exited.add_done_callback(self._on_exit)
        self.child.send(job)

    def _on_message(self, message: Message) -> None:
        if "progress" in message:
            self.progress = Progress(**message["progress"])
            self._on_progress(self.progress)
        self.result, self.error = message.get("result"), message.get("error")
        self._wake()

    def _on_output(self, stream: str, data: bytes) -> None:
        self._printed = (self._printed + data)[-500:]

    def _on_exit(self, exited: asyncio.Future[str]) -> None:
        printed = " ".join(self._printed.decode("utf-8", "replace").split())
        self.error = self.error or f"While {self._what}, the process {exited.result()}. {printed}".strip()
        self._wake()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def follow(self, failure: str) -> AsyncGenerator[Progress]:
        while self.result is None:
            if self.error:
                raise ModelFailed(failure, self.error)
            changed = self._changed
            yield self.progress
            await changed.wait()


class LocalModels:
    def __init__(self, settings: Settings) -> None:
        self.may_download = "model" in settings.flags and settings.model == starter.NAME
        """The user has agreed to the starter model's download."""
        self.on_download: Callable[[Progress | None], None] = lambda progress: None
        """Told how the download goes, and None when it has ended."""
        self._settings = settings
        self._key = secrets.token_urlsafe(24)
        self._download: _Job | None = None
        self._servers: dict[Path, _Job] = {}

    async def download(self) -> AsyncGenerator[Progress]:
        """Get the starter model if it is missing. The download stops when nobody follows it, and can be resumed."""
        if starter.path().exists():
            return
        if not self.may_download:
            raise ModelFailed(
                "NotDownloaded",
                f"The starter model is not downloaded yet. Give --model local to agree to the {starter.SIZE} download.",
            )
        if self._download is None:
            self._download = _Job(f"getting {starter.TITLE}", {"op": "download"}, self.on_download)
        job = self._download
        job.followers += 1
        try:
            async for progress in job.follow("DownloadFailed"):
                yield progress
        finally:
            job.followers -= 1
            if not job.followers:
                self._download = None
                await job.child.close()
                self.on_download(None)

    async def serve(self, model: str) -> AsyncGenerator[Progress]:
        """Have the model's server running by the time this ends. Raises `ModelFailed`."""
        if problem := obstacle(model):
            raise ModelFailed("LocalModelMissing", problem)
        if model == starter.NAME:
            async with contextlib.aclosing(self.download()) as download:
                async for progress in download:
                    yield progress
        file = weights(model)
        if file not in self._servers or not self._servers[file].child.alive:
            options = {"context": self._settings.local_context, "threads": self._settings.local_threads}
            job = {"op": "serve", "path": str(file), "key": self._key} | options
            self._servers[file] = _Job(f"loading {file.name}", job)
        async for progress in self._servers[file].follow("LocalModelFailed"):
            yield progress

    def route(self, model: str) -> dict[str, Any]:
        """How LiteLLM reaches a model that is being served."""
        return {"custom_llm_provider": "openai", "api_base": self._servers[weights(model)].result, "api_key": self._key}

    async def stop(self, keep: str | None = None) -> None:
        """End every server but that of one model, to free their memory."""
        kept = weights(keep) if keep else None
        ending = [self._servers.pop(file) for file in list(self._servers) if file != kept]
        await asyncio.gather(*(job.child.close() for job in ending))

    async def close(self) -> None:
        if self._download:
            await self._download.child.close()
        await self.stop()
