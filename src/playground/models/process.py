"""The model process: the only place where LiteLLM is imported, as that takes seconds and 250 MB."""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
import threading
from typing import Any

from playground import posix
from playground.models.failures import explain
from playground.protocol import Channel, Message


def _import_litellm() -> Any:
    os.environ["LITELLM_OFFLINE_MODE"] = "true"  # no price table or tokenizer from the network
    os.environ["LITELLM_MODE"] = "PRODUCTION"  # the host reads .env and passes it on
    import litellm

    litellm.suppress_debug_info = True
    return litellm


class Server:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._litellm = _import_litellm()
        self._tasks: dict[int, asyncio.Task[None]] = {}

    async def run(self) -> None:
        loop = asyncio.get_running_loop()

        def read() -> None:
            while request := self._channel.receive():
                loop.call_soon_threadsafe(self._dispatch, request)
            os._exit(0)

        threading.Thread(target=read, daemon=True).start()
        await loop.create_future()

    def _dispatch(self, request: Message) -> None:
        if request["op"] == "cancel":
            if task := self._tasks.get(request["id"]):
                task.cancel()
        else:
            self._tasks[request["id"]] = asyncio.create_task(self._answer(request))

    async def _answer(self, request: Message) -> None:
        os.environ.update(request["environment"])
        try:
            result = await getattr(self, f"_do_{request['op']}")(request)
            self._channel.send({"id": request["id"], "event": "done", "result": result})
        except Exception as error:
            self._channel.send(
                {"id": request["id"], "event": "failed", "error": explain(error, request.get("request", {}))}
            )
        finally:
            del self._tasks[request["id"]]

    async def _do_chat(self, request: Message) -> Message:
        litellm, given = self._litellm, request["request"]
        self._channel.send({"id": request["id"], "event": "begun"})
        stream = await litellm.acompletion(**given, max_retries=0, timeout=request["timeout"])
        end: Message = {}
        usage = None
        try:
            async for chunk in stream:
                end["response_id"] = chunk.id
                usage = getattr(chunk, "usage", None) or usage
                for choice in chunk.choices[:1]:
                    end["finish_reason"] = choice.finish_reason or end.get("finish_reason")
                    if delta := choice.delta.model_dump(exclude_none=True, exclude={"role"}):
                        self._channel.send({"id": request["id"], "event": "delta", "delta": delta})
        finally:
            with contextlib.suppress(Exception):
                await stream.aclose()
        # LiteLLM makes up a finish reason when a stream simply ends.
        if not (stream.received_finish_reason or stream.intermittent_finish_reason):
            raise EOFError("the stream ended before the reply did")
        return end | {"usage": usage and self._usage(given["model"], usage, stream)}

    def _usage(self, model: str, usage: Any, stream: Any) -> Message:
        reported = any(getattr(getattr(chunk, "usage", None), "total_tokens", 0) for chunk in stream.chunks)
        try:
            cost = sum(self._litellm.cost_per_token(model=model, usage_object=usage))
        except Exception:  # LiteLLM has no price for this model
            cost = None
        return {
            "input_tokens": usage.prompt_tokens,
            "output_tokens": usage.completion_tokens,
            "cached_tokens": getattr(usage.prompt_tokens_details, "cached_tokens", 0) or 0,
            "reasoning_tokens": getattr(usage.completion_tokens_details, "reasoning_tokens", 0) or 0,
            "estimated": not reported,
            "cost": cost or None,
        }

    async def _do_count_tokens(self, request: Message) -> list[int]:
        return [len(self._litellm.encode(text=text)) for text in request["texts"]]


def main() -> None:
    connection, lifeline, _ = map(int, sys.argv[1:])
    channel = Channel(connection)
    posix.die_with_host(lifeline)
    os.nice(5)  # the screen comes first while LiteLLM loads
    asyncio.run(Server(channel).run())


if __name__ == "__main__":
    main()
