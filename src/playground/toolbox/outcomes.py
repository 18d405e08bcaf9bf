"""A worker's reply, or its lack, as the outcome of a call."""

from __future__ import annotations

import asyncio
import gc
import json
import time
from typing import Any

from playground import heap
from playground.child import STREAMS
from playground.protocol import LARGE, Message
from playground.toolbox.process import Job, dumped_frames

_STATE_LOST = "The worker is restarted for the next call, so the tools' module state is lost."


def outcome(job: Job, reply: Message) -> Message:
    reply |= {stream: job.output.text(stream) for stream in STREAMS}
    if "lost" in reply:
        duration = (time.perf_counter() - job.started - job.paused_for) * 1000 if job.started else 0
        message = f"The worker process {reply['lost']} during this call. {_STATE_LOST}"
        error = {"type": "WorkerCrashed", "message": message, "frames": dumped_frames(reply["stderr"])}
        reply |= {"status": "crashed", "error": error, "duration_ms": duration}
    # A tool that caught its interruption and returned has still run out of time.
    late = job.stopping == "timeout" and reply.get("duration_ms", 0) > job.timeout * 1000
    return stopped(job, reply) if late or (job.stopping and reply.get("status") in ("cancelled", "crashed")) else reply


def stopped(job: Job, reply: Message) -> Message:
    if job.stopping == "timeout":
        kind, message = "Timeout", f"No result after {job.timeout:g} s (the timeout setting)."
    else:
        kind, message = "Cancelled", f"The call was stopped before it {'finished' if job.started else 'began'}."
    if "lost" in reply:
        why = "" if job.on_main_thread else ", or an async call beside it is blocking the event loop"
        message += f" It ignored the interruption{why}. {_STATE_LOST}"
    error = reply.get("error", {}) | {"type": kind, "message": message}
    return reply | {"status": job.stopping, "error": error, "result": None, "result_json": None}


async def with_result(reply: Message) -> Message:
    """The reply with its result parsed, if it came as text, and `large` set if it is."""
    if text := reply.pop("result_json", None):
        return reply | {"result": await asyncio.to_thread(_parse_gently, text), "large": True}
    return reply | {"large": isinstance(result := reply.get("result"), str) and len(result) > LARGE}


def _parse_gently(text: str) -> Any:
    """Without holding up other threads: each hook lets them run, and no collection walks the new objects."""
    with heap.collector_paused():
        result = json.loads(
            text,
            object_hook=lambda each: each,
            parse_int=lambda digits: int(digits),
            parse_float=lambda digits: float(digits),
        )
        gc.freeze()
    return result
