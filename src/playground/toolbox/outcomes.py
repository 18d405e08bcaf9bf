"""A worker's reply, or its lack, as the outcome of a call."""

from __future__ import annotations

import asyncio
import json
import time
from typing import Any

from playground.ipc.channel import LARGE
from playground.ipc.child import STREAMS
from playground.ipc.messages import Finished
from playground.ipc.outcome import FailureData, Outcome
from playground.toolbox.worker_process import Job, Lost, dumped_frames

_STATE_LOST = "The worker is restarted for the next call, so the tools' module state is lost."


async def outcome(job: Job, reply: Finished | Lost) -> Outcome:
    ended = reply["outcome"] if reply["event"] == "finished" else _crashed(job, reply["how"])
    ended.stdout, ended.stderr, ended.logs = map(job.output.text, STREAMS)
    # A tool that caught its interruption and returned has still run out of time.
    late = job.stopping == "timeout" and ended.duration_ms > job.timeout * 1000
    if job.stopping and (late or ended.status in ("cancelled", "crashed")):
        ended.status, ended.result, ended.error = job.stopping, None, _stopped(job, ended)
        ended.told, ended.handoff, ended.final = None, "", False
        ended.result_text, ended.attachments, ended.notes = "", [], []
    elif reply["event"] == "finished" and "result_json" in reply:
        ended.result, ended.large = await asyncio.to_thread(_parse_gently, reply["result_json"]), True
    else:
        ended.large = bool(ended.attachments) or (isinstance(ended.result, str) and len(ended.result) > LARGE)
    return ended


def _crashed(job: Job, how: str) -> Outcome:
    message = f"The worker process {how} during this call. {_STATE_LOST}"
    error = FailureData(type="WorkerCrashed", message=message, frames=dumped_frames(job.output.text("stderr")))
    duration = (time.perf_counter() - job.started - job.paused_for) * 1000 if job.started else 0
    return Outcome("crashed", error=error, duration_ms=duration)


def _stopped(job: Job, ended: Outcome) -> FailureData:
    if job.stopping == "timeout":
        kind, message = "Timeout", f"No result after {job.timeout:g} s (the timeout setting)."
    else:
        kind, message = "Cancelled", f"The call was stopped before it {'finished' if job.started else 'began'}."
    if ended.status == "crashed":
        why = "" if job.on_main_thread else ", or an async call beside it is blocking the event loop"
        message += f" It ignored the interruption{why}. {_STATE_LOST}"
    said = FailureData(type=kind, message=message)
    return {**ended.error, **said} if ended.error else said


def _parse_gently(text: str) -> Any:
    """Without holding up other threads: each hook lets them run."""
    return json.loads(
        text,
        object_hook=lambda each: each,
        parse_int=lambda digits: int(digits),
        parse_float=lambda digits: float(digits),
    )
