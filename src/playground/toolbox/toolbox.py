"""The tools, ready to validate and run, whatever happens to the worker."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import hashlib
import itertools
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from playground.child import STREAMS, Child
from playground.definition import Problem, ToolSpec, short_path
from playground.protocol import LARGE, Message
from playground.settings import ENV_FILE, Settings, UsageError
from playground.toolbox import launch
from playground.toolbox.catalog import Catalog, Change
from playground.toolbox.files import LoadedFiles, stamp
from playground.toolbox.output import Output
from playground.toolbox.process import Job, WorkerLost, WorkerProcess, dumped_frames
from playground.toolbox.servers import Servers

Debug = Literal["breakpoints", "entry", "failure"]
"""Where a call may pause: at `breakpoint()`, and also at its first line or at its exception."""

_STATE_LOST = "The worker is restarted for the next call, so the tools' module state is lost."


@dataclass
class Validated:
    """A call that a worker has accepted. It holds only for the code named in `spec`."""

    spec: ToolSpec
    arguments: dict[str, Any]
    context: dict[str, Any]
    values: dict[str, Any]
    needs_approval: bool
    key: str


class Refused(Exception):
    """Validation did not pass. `outcome` has the status and the error."""

    def __init__(self, outcome: Message) -> None:
        super().__init__(outcome["error"]["message"])
        self.outcome = outcome

    @classmethod
    def invalid(cls, kind: str, message: str) -> Refused:
        return cls({"status": "invalid", "error": {"type": kind, "message": message}})


class CodeChanged(Exception):
    """The tool is no longer the one that was validated. Nothing ran."""


class Toolbox:
    def __init__(self, settings: Settings, loading: Child | None = None) -> None:
        """`loading` is a worker from `launch.start_loading`, for a front end that started one early."""
        self.settings = settings
        self.catalog = Catalog()
        self.files = LoadedFiles()
        self.listeners: list[Callable[[Change], None]] = []
        self.live = False
        """Whether edits are followed. If so, a spare worker is kept and no call starts on stale code."""
        self._early = loading
        self._worker: WorkerProcess | None = None
        self._workers: list[WorkerProcess] = []
        self._spare: asyncio.Task[WorkerProcess | None] | None = None
        self._loaded: Message = {}
        self._loading = asyncio.Lock()
        self._keys = itertools.count()
        self._servers = Servers(settings, self._announce)
        self._python_catalog = Catalog()

    async def load(self) -> Catalog:
        """Load the tools in a new worker. Calls that are running finish in the old one."""
        async with self._loading:
            return await self._load(restart_servers=True)

    async def ready(self) -> None:
        """Wait for a load that is under way."""
        async with self._loading:
            pass

    async def refresh(self) -> None:
        """Load again if a file has changed."""
        async with self._loading:
            if self.files.changed():
                await self._load()

    async def _load(self, restart_servers: bool = False) -> Catalog:
        (worker, catalog), _ = await asyncio.gather(self._load_python(), self._servers.start(restart_servers))
        self.files.stamps |= self._servers.stamps()
        return self._publish(worker, catalog)

    async def _load_python(self) -> tuple[WorkerProcess | None, Catalog]:
        fatal: dict[str, Problem] = {}
        env_stamp, began = stamp(ENV_FILE), time.time() - 1  # file times lag the clock
        while True:
            try:
                worker = await self._start(list(fatal))
                loaded = await worker.wait_for("loaded", self.settings.import_timeout)
                break
            except UsageError as error:
                return self._give_up(str(error))
            except WorkerLost as lost:
                if lost.file is None or lost.file in fatal:
                    python = launch.find_interpreter(self.settings).path
                    return self._give_up(f"The worker ({python}) {lost}. {lost.stderr.strip()[-500:]}".strip())
                message = f"The process {lost} while this file was loading."
                fatal[lost.file] = Problem(short_path(lost.file), lost.line, message, lost.stderr)
        self._loaded = loaded
        stamps = {file: tuple(each) for file, each in loaded["stamps"].items()}
        named = [*self.settings.tools, *(each["file"] for each in loaded["problems"])]
        missing = {str(Path(each).absolute()): None for each in named if not Path(each).exists()}
        self.files = LoadedFiles({**missing, **stamps, str(ENV_FILE.absolute()): env_stamp}, loaded["folders"], began)
        worker.on_imported = self._note_imports
        salt = ENV_FILE.read_bytes() if ENV_FILE.is_file() else b""
        specs = [_spec(each, salt) for each in loaded["tools"]]
        problems = [Problem(**each | {"file": short_path(each["file"])}) for each in loaded["problems"]]
        printed = "".join(worker.idle_output.text(stream) for stream in STREAMS)
        catalog = Catalog({spec.name: spec for spec in specs}, [*fatal.values(), *problems], loaded["python"], printed)
        return worker, catalog

    def _give_up(self, message: str) -> tuple[None, Catalog]:
        self.files = LoadedFiles({file: stamp(file) for file in self.files.stamps}, self.files.folders)
        return None, Catalog(problems=[Problem(", ".join(self.settings.tools), None, message)])

    def _publish(self, worker: WorkerProcess | None, catalog: Catalog) -> Catalog:
        if self._worker:
            self._worker.retire()
        self._worker, self._python_catalog = worker, catalog
        self._announce()
        self.keep_spare()
        return self.catalog

    def _announce(self) -> None:
        before, self.catalog = self.catalog, self._servers.added_to(self._python_catalog)
        for listener in self.listeners:
            listener(Change(before, self.catalog))

    def _note_imports(self, event: Message) -> None:
        self.files.stamps = {file: tuple(each) for file, each in event["stamps"].items()} | self.files.stamps

    async def _start(self, skip: list[str]) -> WorkerProcess:
        if self._early:
            child, self._early = self._early, None
            return self._adopt(child)
        task, self._spare = self._spare, None
        worker = await task if task else None
        if worker and (not worker.usable or str(ENV_FILE.absolute()) in self.files.edited()):
            worker.retire()
            worker = None
        worker = worker or self._adopt(launch.start_worker(self.settings))
        launch.request_load(worker.child, self.settings, skip)
        return worker

    def _adopt(self, child: Child) -> WorkerProcess:
        worker = WorkerProcess(child, self.settings.max_output_bytes)
        self._workers = [*(each for each in self._workers if each.child.alive), worker]
        return worker

    def keep_spare(self) -> None:
        if self.live and self._worker and self._spare is None:
            self._spare = asyncio.create_task(self._make_spare(self._loaded))

    async def spare_ready(self) -> None:
        if self._spare:
            await asyncio.shield(self._spare)

    async def _make_spare(self, loaded: Message) -> WorkerProcess | None:
        """A worker with the libraries already imported, if that is the same as importing them later."""
        try:
            spare = self._adopt(launch.start_worker(self.settings))
            spare.child.send({"op": "preload", "modules": loaded["libraries"]})
            ready = await spare.wait_for("preloaded", self.settings.import_timeout)
        except (WorkerLost, UsageError):
            return None
        # If the user's code sets variables, a library may read them on import.
        if ready["environment"] == loaded["environment"] and not ready["user_files"]:
            return spare
        spare.retire()
        return None

    async def _current(self, tool: str) -> WorkerProcess | None:
        if self._loading.locked() or self._needs_load(tool):
            async with self._loading:
                if self._needs_load(tool):
                    await self._load()
        return await server.current() if (server := self._servers.owners.get(tool)) else self._worker

    def _needs_load(self, tool: str) -> bool:
        lost = not (self._worker and self._worker.usable) and tool not in self._servers.owners
        return lost or (self.live and bool(self.files.edited()))

    def job(self, watch: Callable[[Message], None] = lambda event: None) -> Job:
        """A handle on one validation or run, through which it can be stopped."""
        return Job("", self.settings.timeout, Output(self.settings.max_output_bytes), watch=watch)

    async def validate(
        self, tool: str, arguments: dict[str, Any], context: dict[str, Any], job: Job | None = None
    ) -> Validated:
        """Check arguments as the tool's framework would. Raises `Refused`."""
        job = job or self.job()
        job.id = str(next(self._keys))
        while True:
            worker = await self._current(tool)
            spec = self.catalog.tools.get(tool)
            if worker is None or spec is None:
                raise Refused.invalid("UnknownTool", self.catalog.unknown(tool))
            request = {
                "op": "prepare",
                "id": job.id,
                "tool": tool,
                "arguments": arguments,
                "context": context,
            }
            if (reply := await self._perform(worker, job, request)) is None:
                continue
            if "error" in reply:
                raise Refused(reply)
            return Validated(spec, arguments, context, reply["values"], reply["needs_approval"], job.id)

    async def run(self, call: Validated, job: Job, debug: Debug | None = None, skip_cache: bool = False) -> Message:
        """Run a validated call and return its outcome. Raises `CodeChanged` in place of running other code."""
        asked = time.perf_counter()
        while True:
            worker = await self._current(call.spec.name)
            spec = self.catalog.tools.get(call.spec.name)
            if worker is None or spec is None or spec.code != call.spec.code:
                raise CodeChanged
            job.id, job.timeout, job.on_main_thread = (
                call.key,
                spec.timeout or self.settings.timeout,
                not spec.is_async,
            )
            request = {
                "op": "run",
                "id": call.key,
                "tool": spec.name,
                "context": call.context,
                "debug": debug,
                "skip_cache": skip_cache,
                "max_result_bytes": self.settings.max_result_bytes,
                "max_result_items": self.settings.max_result_items,
            }
            reply = await self._perform(worker, job, request)
            if reply is not None and "unprepared" not in reply:
                if text := reply.pop("result_json", None):
                    reply["result"] = await asyncio.to_thread(_parse_large, text)
                reply["large"] = bool(text) or (isinstance(result := reply.get("result"), str) and len(result) > LARGE)
                return {
                    "status": "ok",
                    "queued_ms": ((job.started or time.perf_counter()) - asked) * 1000,
                } | reply
            if reply is not None:  # another worker, with the same code
                try:
                    again = await self.validate(spec.name, call.arguments, call.context)
                except Refused:
                    raise CodeChanged from None
                if (again.values, again.spec.code) != (call.values, call.spec.code):
                    raise CodeChanged
                call = again

    async def _perform(self, worker: WorkerProcess, job: Job, request: Message) -> Message | None:
        """None if the worker went away before the job began, so that it is safe to try again."""
        async with worker.main_thread if job.on_main_thread else contextlib.nullcontext():
            if job.stopping:
                return _stopped(job, {})
            if not worker.usable:
                return None
            reply = await worker.perform(job, request)
        if "lost" in reply and job.started is None and not job.stopping:
            return None
        reply |= {stream: job.output.text(stream) for stream in STREAMS}
        if "lost" in reply:
            reply["duration_ms"] = (time.perf_counter() - job.started - job.paused_for) * 1000 if job.started else 0
            message = f"The worker process {reply['lost']}. {_STATE_LOST}"
            error = {"type": "WorkerCrashed", "message": message, "frames": dumped_frames(reply["stderr"])}
            reply |= {"status": "crashed", "error": error}
        return (
            _stopped(job, reply)
            if job.stopping and reply.get("status") in ("cancelled", "crashed")
            else _late(job, reply)
        )

    async def close(self, grace: float = 1.0) -> None:
        """End every worker. The current one gets `grace` seconds to flush files and run exit handlers."""
        self.live = False
        if self._spare:
            self._spare.cancel()
        if self._early:
            self._early.kill()
        workers = (each.child.close(grace if each is self._worker else 0) for each in self._workers)
        await asyncio.gather(self._servers.close(grace), *workers)


def _parse_large(text: str) -> Any:
    """Without holding up other threads: each hook lets them run, and no collection walks the new objects."""
    gc.disable()
    try:
        return json.loads(
            text,
            object_hook=lambda each: each,
            parse_int=lambda digits: int(digits),
            parse_float=lambda digits: float(digits),
        )
    finally:
        gc.freeze()
        gc.enable()


def _spec(definition: Message, salt: bytes) -> ToolSpec:
    code = hashlib.sha256(definition["code"].encode() + salt).hexdigest()[:12]
    definition.update(file=short_path(definition["file"]), code=code)
    return ToolSpec(**definition)


def _stopped(job: Job, reply: Message) -> Message:
    if job.stopping == "timeout":
        kind, message = "Timeout", f"No result after {job.timeout:g} s (the timeout setting)."
    else:
        kind, message = (
            "Cancelled",
            "The call was stopped before it finished." if job.started else "The call was stopped before it began.",
        )
    if "lost" in reply:
        message += f" It ignored the interruption. {_STATE_LOST}"
    return reply | {
        "status": job.stopping,
        "error": reply.get("error", {}) | {"type": kind, "message": message},
    }


def _late(job: Job, reply: Message) -> Message:
    """A tool that caught its interruption and returned has still run out of time."""
    return (
        _stopped(job, reply | {"result": None})
        if job.stopping == "timeout" and "values" not in reply and reply.get("duration_ms", 0) > job.timeout * 1000
        else reply
    )
