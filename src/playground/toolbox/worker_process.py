"""One worker process, from its load to its end."""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, overload

from playground.ipc import messages, posix
from playground.ipc.channel import OWNER_MARK
from playground.ipc.child import STREAMS
from playground.ipc.outcome import FrameData
from playground.sessions import known_keys
from playground.toolbox.launch import WorkerChild
from playground.toolbox.output import Output
from playground.toolbox.source import Watch

STOP_GRACE = 1.0
"""Seconds that an interrupted call has to end before its worker is killed."""

CLEANUP_TIME = 10.0
"""Seconds that a factory has to close what it opened."""

_PATIENCE = {"installing": 300.0, "signing_in": 330.0}
_DUMPED_FRAME = re.compile(r'^  File "(.+)", line (\d+) in (.+)$', re.MULTILINE)


class Lost(TypedDict):
    """In place of a reply that will never come."""

    event: Literal["lost"]
    how: str


Reply = messages.Accepted | messages.Unprepared | messages.Finished | Lost
Stopping = Literal["timeout", "cancelled"]


class WorkerLost(Exception):
    """The worker ended, or had to be ended, while it was loading."""

    def __init__(self, how: str, file: str | None, stderr: str) -> None:
        super().__init__(how)
        self.file = file
        self.stderr = stderr
        self.line = next((frame["line"] for frame in reversed(dumped_frames(stderr)) if frame["file"] == file), None)


def dumped_frames(stderr: str) -> list[FrameData]:
    """The stack that a dying worker wrote, outermost first, without the worker's own frames."""
    dump = re.split(r"^(?:Current thread|Stack) .*\(most recent call first\):$", stderr, flags=re.MULTILINE)
    frames = _DUMPED_FRAME.findall(dump[-1].split("\n\n")[0]) if len(dump) > 1 else []
    return [
        {
            "file": file,
            "line": int(line),
            "function": function,
            "user": "-packages/" not in file and "/lib/python" not in file,
        }
        for escaped, line, function in reversed(frames)
        if "/playground/worker/" not in (file := escaped.encode().decode("unicode_escape", "replace"))
        and "/playground/authoring/" not in file
        and not file.startswith("<")
    ]


@dataclass(eq=False)
class Job:
    """A validation, a run or both. `watch` hears of its progress, output and pauses as they happen."""

    id: str
    timeout: float
    output: Output
    on_main_thread: bool = True
    watch: Watch = lambda news: None
    run_timeout: float | None = None
    """Set while a job that does both is in its validation. It replaces `timeout` when the tool starts."""
    started: float | None = None
    paused_for: float = 0.0
    in_debugger: bool = False
    stopping: Stopping | None = None
    worker: WorkerProcess | None = None
    reply: asyncio.Future[Reply] = field(init=False)
    timer: asyncio.TimerHandle | None = None
    queueing: asyncio.Task[bool] | None = None

    def stop(self, why: Stopping = "cancelled") -> None:
        if self.stopping is None:
            self.stopping = why
            if self.worker:
                self.worker.interrupt(self)
            elif self.queueing:
                self.queueing.cancel()


class WorkerProcess:
    def __init__(self, child: WorkerChild, output_limit: int) -> None:
        self.child = child
        self.idle_output = Output(output_limit)
        """What was printed outside any call, such as on import."""
        self.main_thread = asyncio.Lock()
        self.id = os.urandom(4).hex()
        self.retired = False
        self.cleans_up = False
        self._closing: asyncio.Task[None] | None = None
        self.on_imported: Callable[[messages.FilesImported], None] = lambda event: None
        self.on_sign_in: Callable[[str], None] = lambda url: None
        self._jobs: dict[str, Job] = {}
        self._owners = dict.fromkeys(STREAMS, "")
        self._events: asyncio.Queue[messages.LoadEvent | Lost] = asyncio.Queue()
        self._paused: dict[str, float] = {}
        self._loop = asyncio.get_running_loop()
        child.attach(self._on_message, self._on_output)
        child.exited.add_done_callback(self._on_exit)

    @property
    def usable(self) -> bool:
        return self.child.alive and not self.retired

    @overload
    async def wait_for(self, wanted: Literal["loaded"], patience: float) -> messages.Loaded: ...
    @overload
    async def wait_for(self, wanted: Literal["preloaded"], patience: float) -> messages.Preloaded: ...
    @overload
    async def wait_for(self, wanted: Literal["listed"], patience: float) -> messages.Listed: ...
    async def wait_for(self, wanted: str, patience: float) -> messages.LoadEvent:
        """Wait for the end of a load or a preload, allowing `patience` seconds for each file."""
        file, allowed = None, patience + 30
        while True:
            try:
                async with asyncio.timeout(allowed):
                    event = await self._events.get()
            except TimeoutError:
                await self._kill_with_stack()
                how = f"was still importing after {patience:g} s (the import_timeout setting)"
                raise WorkerLost(how, file, self.idle_output.text("stderr")) from None
            if event["event"] == "lost":
                raise WorkerLost(event["how"], file, self.idle_output.text("stderr"))
            if event["event"] == wanted:
                self.child.drain_output()
                return event
            if event["event"] == "importing":
                file = event["file"]
            allowed = max(_PATIENCE.get(event["event"], 0), patience + STOP_GRACE)

    async def _kill_with_stack(self) -> None:
        self.child.signal(posix.DUMP_STACK)
        await asyncio.sleep(0.05)
        await self.child.close()

    async def take_main_thread(self, job: Job) -> bool:
        """Wait for `main_thread`, which the caller must release. False if the job needs none, or is stopped."""
        if not job.on_main_thread or job.stopping:
            return False
        if not self.main_thread.locked():
            return await self.main_thread.acquire()
        job.queueing = asyncio.create_task(self.main_thread.acquire())
        try:
            return await job.queueing
        except asyncio.CancelledError:
            if not job.stopping:
                raise
        return False

    async def perform(self, job: Job, request: messages.Prepare | messages.RunCall) -> Reply:
        job.worker, job.reply = self, self._loop.create_future()
        self._jobs[job.id] = job
        self.child.send(request)
        # It needs no timer until it starts: it can only be stuck behind another job, whose timeout frees it.
        if job.run_timeout:  # the worker does not say when this validation starts
            job.started = time.perf_counter()
            self._start_clock(job)
        try:
            return await job.reply
        except asyncio.CancelledError:
            self.retired = True  # nobody is left to see this job end
            raise
        finally:
            self._set_timer(job, None)
            self._resume(job)
            job.worker = None
            del self._jobs[job.id]
            if self.retired:
                self.retire()

    def interrupt(self, job: Job) -> None:
        self.child.send({"op": "stop", "id": job.id})
        if job.on_main_thread and job.started:
            self.child.signal(posix.INTERRUPT)
        self._resume(job)
        self._set_timer(job, STOP_GRACE, self._abandon, job)

    def answer(self, job: Job, value: Any) -> None:
        self._resume(job)
        self.child.send({"op": "answer", "id": job.id, "value": value})

    def retire(self) -> None:
        """Take no more jobs, and end once the running ones have."""
        self.retired = True
        if self._jobs:
            return
        if self.cleans_up:
            self._closing = self._closing or self._loop.create_task(self.child.close(CLEANUP_TIME))
        else:
            self.child.kill()

    async def clean_up_if_idle(self) -> None:
        if self.cleans_up and not self._jobs:
            self.retire()
            assert self._closing
            await asyncio.shield(self._closing)

    def _abandon(self, job: Job) -> None:
        """The job ignored its interruption. Calls beside it may finish; then the worker is killed."""
        self.retired, self.cleans_up = True, False
        self.child.drain_output()
        for each in [job, *(other for other in self._jobs.values() if other.started is None)]:
            if not each.reply.done():
                each.reply.set_result({"event": "lost", "how": "had to be killed"})

    def _set_timer(self, job: Job, seconds: float | None, *callback: Any) -> None:
        if job.timer:
            job.timer.cancel()
        job.timer = None if seconds is None else self._loop.call_later(seconds, *callback)

    def _start_clock(self, job: Job) -> None:
        if job.started and not job.stopping and not self._frozen(job):
            used = time.perf_counter() - job.started - job.paused_for
            self._set_timer(job, job.timeout - used, job.stop, "timeout")

    def _frozen(self, job: Job) -> bool:
        """The debugger in an async call stops the loop, and so every other async call."""
        return any(
            each is job or (each.in_debugger and not (each.on_main_thread or job.on_main_thread))
            for each in map(self._jobs.__getitem__, self._paused)
        )

    def _resume(self, job: Job) -> None:
        if job.id in self._paused:
            frozen = [each for each in self._jobs.values() if self._frozen(each)]
            pause = time.perf_counter() - self._paused.pop(job.id)
            for each in frozen:
                each.paused_for += pause if each.started else 0
                if not each.reply.done():
                    self._start_clock(each)

    def _on_message(self, event: messages.WorkerEvent) -> None:
        match event["event"]:
            case "accepted" | "unprepared" | "finished":
                if job := self._open_job(event["id"]):
                    self.child.drain_output()
                    job.reply.set_result(event)
            case "started" | "progress" | "asked":
                if job := self._open_job(event["id"]):
                    self._keep_time(job, event)
                    job.watch(event)
            case "imported":
                self.on_imported(event)
            case "keys":
                known_keys.known.add(event["keys"])
            case _:
                if event["event"] == "signing_in":
                    self.on_sign_in(event["url"])
                self._events.put_nowait(event)

    def _open_job(self, key: str) -> Job | None:
        job = self._jobs.get(key)
        return job if job and not job.reply.done() else None

    def _keep_time(self, job: Job, event: messages.CallEvent) -> None:
        if event["event"] == "started":
            job.started, job.timeout, job.run_timeout = time.perf_counter(), job.run_timeout or job.timeout, None
            if job.stopping:
                self.interrupt(job)
            else:
                self._start_clock(job)
        elif event["event"] == "asked":
            self.child.drain_output()
            job.in_debugger = event["question"]["kind"] == "debugger"
            self._paused[job.id] = time.perf_counter()
            for each in self._jobs.values():
                if self._frozen(each) and not each.stopping:
                    self._set_timer(each, None)

    def _on_output(self, stream: str, data: bytes) -> None:
        for index, part in enumerate(data.split(OWNER_MARK)):
            if index % 2:
                self._owners[stream] = part.decode("ascii", "replace")
            elif part and (job := self._owner(stream)):
                job.output.add(stream, part)
                job.watch({"event": "printed", "data": part})
            elif part:
                self.idle_output.add(stream, part)

    def _owner(self, stream: str) -> Job | None:
        if name := self._owners[stream]:
            return self._jobs.get(name)
        return max(reversed(self._jobs.values()), key=lambda job: job.on_main_thread, default=None)

    def _on_exit(self, exited: asyncio.Future[str]) -> None:
        how = "was ended" if exited.cancelled() else exited.result()
        self._events.put_nowait({"event": "lost", "how": how})
        for job in self._jobs.values():
            with contextlib.suppress(asyncio.InvalidStateError):
                job.reply.set_result({"event": "lost", "how": how})
