"""One call in a worker, whatever happens to that worker on the way."""

from __future__ import annotations

import itertools
import time
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from playground.ipc import messages
from playground.ipc.outcome import Outcome
from playground.settings import Settings
from playground.toolbox import outcomes
from playground.toolbox.catalog import Catalog
from playground.toolbox.loaded_files import LoadedFiles, Stamps, stamp
from playground.toolbox.output import Output
from playground.toolbox.source import CodeChanged, Refused, Validated, Watch
from playground.toolbox.worker_process import Job, Reply, WorkerProcess

_keys = itertools.count()


class Workers(Protocol):
    settings: Settings
    catalog: Catalog

    @property
    def files(self) -> LoadedFiles: ...

    def worker_for(self, tool: str) -> Awaitable[WorkerProcess | None]: ...

    def refresh(self) -> Awaitable[None]: ...


class WorkerCall:
    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._job: Job | None = None
        self._stopped = False
        self._held: Stamps | None = None

    def stop(self) -> None:
        self._stopped = True
        if self._job:
            self._job.stop()

    def answer(self, value: Any) -> None:
        if self._job and self._job.worker:
            self._job.worker.answer(self._job, value)

    def hold_code(self) -> None:
        self._held = self._workers.files.unread_sources()

    def _is_stale(self) -> bool:
        """Even where edits are not followed, an import inside the tool would read them."""
        if self._held and any(stamp(file) != then for file, then in self._held.items()):
            raise CodeChanged
        return self._held is not None and bool(self._workers.files.edited())

    def _new_job(self, key: str, watch: Watch = lambda news: None) -> Job:
        settings = self._workers.settings
        self._job = Job(key, settings.timeout, Output(settings.max_output_bytes), watch=watch)
        if self._stopped:
            self._job.stop()
        return self._job

    async def validate(self, tool: str, arguments: dict[str, Any], context: messages.CallContext) -> Validated:
        job = self._new_job(str(next(_keys)))
        while True:
            worker = await self._workers.worker_for(tool)
            spec = self._workers.catalog.tools.get(tool)
            if worker is None or spec is None:
                raise Refused.invalid("UnknownTool", self._workers.catalog.unknown(tool))
            request = messages.Prepare(op="prepare", id=job.id, tool=spec.key, arguments=arguments, context=context)
            if (reply := await _perform(worker, job, request)) is None:
                continue
            if reply["event"] == "accepted":
                return Validated(spec, arguments, context, reply["values"], reply["needs_approval"], job.id)
            assert reply["event"] != "unprepared"
            raise Refused(await outcomes.outcome(job, reply))

    async def run(self, call: Validated, watch: Watch, debug: messages.Debug | None, skip_cache: bool) -> Outcome:
        asked, settings = time.perf_counter(), self._workers.settings
        while True:
            if self._is_stale():
                await self._workers.refresh()
            worker = await self._workers.worker_for(call.spec.name)
            spec = self._workers.catalog.tools.get(call.spec.name)
            if worker is None or spec is None or spec.code != call.spec.code:
                raise CodeChanged
            job = self._new_job(call.key or str(next(_keys)), watch)
            job.on_main_thread, job.timeout = not spec.is_async, spec.timeout or settings.timeout
            request = messages.RunCall(
                op="run",
                id=job.id,
                tool=spec.key,
                context=call.context,
                debug=debug,
                skip_cache=skip_cache,
                max_result_bytes=settings.max_result_bytes,
                max_result_items=settings.max_result_items,
            )
            if call.is_unchecked:
                request["arguments"], job.timeout, job.run_timeout = call.arguments, settings.timeout, job.timeout
            if (reply := await _perform(worker, job, request, self._is_stale)) is None:
                continue
            if reply["event"] == "unprepared":
                call = await self._again(call)
                continue
            assert reply["event"] != "accepted"
            if job.run_timeout:  # it got no further than validation
                if reply["event"] == "lost" and not job.stopping:
                    raise CodeChanged  # to validate it alone, as the worker may have died before it heard of the call
                return await outcomes.outcome(job, reply)
            queued = ((job.started or time.perf_counter()) - asked) * 1000
            outcome = await outcomes.outcome(job, reply)
            outcome.queued_ms, outcome.worker = queued, worker.id
            return outcome

    async def _again(self, call: Validated) -> Validated:
        """Prepare the call in a worker that has replaced the first, and has the same code."""
        try:
            again = await WorkerCall(self._workers).validate(call.spec.name, call.arguments, call.context)
        except Refused:
            raise CodeChanged from None
        if (again.values, again.spec.code) != (call.values, call.spec.code):
            raise CodeChanged
        return again


async def _perform(
    worker: WorkerProcess, job: Job, request: messages.Prepare | messages.RunCall, is_stale: Callable[[], bool] = bool
) -> Reply | None:
    """None if the worker went away or became stale before the job began, so that it is safe to try again."""
    held = await worker.take_main_thread(job)
    try:
        if job.stopping:
            return {"event": "finished", "id": job.id, "outcome": Outcome("cancelled")}
        if not worker.usable or is_stale():
            return None
        reply = await worker.perform(job, request)
    finally:
        if held:
            worker.main_thread.release()
    return None if reply["event"] == "lost" and job.started is None and not job.stopping else reply
