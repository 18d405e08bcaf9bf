"""The model process: the only place where LiteLLM is imported, as that takes seconds and 250 MB."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import sys
import threading
from typing import Any

from playground.gc_pause import gc_paused
from playground.ipc import messages, posix
from playground.ipc.channel import Channel
from playground.ipc.messages import ModelEvent, ModelRequest
from playground.models import keys
from playground.models.failures import ModelFailed, explain, lost_connection
from playground.sessions.providers import is_local, is_ollama, vendor

_FIXED = {
    "LITELLM_OFFLINE_MODE": "true",  # no price table or tokenizer from the network
    "LITELLM_MODE": "PRODUCTION",  # the host reads .env and passes it on
}


def _import_litellm() -> Any:
    os.environ.update(_FIXED)
    with gc_paused():
        import litellm

    litellm.suppress_debug_info = True
    return litellm


class ModelServer:
    def __init__(self, channel: Channel[ModelRequest, ModelEvent]) -> None:
        self._channel = channel
        self._variables = set(os.environ)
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

    def _dispatch(self, request: ModelRequest) -> None:
        if request["op"] == "cancel":
            if task := self._tasks.get(request["id"]):
                task.cancel()
        elif request["op"] == "can_see":
            self._channel.send({"event": "sight", "id": request["id"], "sees": self._can_see(request["model"])})
        elif request["op"] == "as_gemini":
            declarations = list(map(self._as_gemini, request["tools"]))
            self._channel.send({"event": "declarations", "id": request["id"], "declarations": declarations})
        else:
            self._tasks[request["id"]] = asyncio.create_task(self._answer(request))

    async def _answer(self, request: messages.Chat | messages.CountTokens) -> None:
        try:
            self._channel.send(await self._chat(request) if request["op"] == "chat" else self._count_tokens(request))
        except Exception as error:
            failure = error if isinstance(error, ModelFailed) else explain(error, {}, "", os.environ)
            self._channel.send(
                {"id": request["id"], "event": "failed", "error": {"type": failure.kind, "message": str(failure)}}
            )
        finally:
            del self._tasks[request["id"]]

    def _take_environment(self, environment: dict[str, str]) -> None:
        for name in self._variables - environment.keys():  # taken out of .env since the last request
            os.environ.pop(name, None)
        self._variables = set(environment)
        # A proxy cannot reach a server on this machine, and must not see the local model's key.
        direct = environment.get("no_proxy") or environment.get("NO_PROXY")
        proxied = any(name.lower() in ("http_proxy", "all_proxy") for name in environment) and direct != "*"
        if proxied:
            environment["no_proxy"] = ",".join(filter(None, [direct, "127.0.0.1", "localhost"]))
        os.environ.update(environment | _FIXED)

    async def _chat(self, request: messages.Chat) -> messages.Done:
        self._take_environment(request["environment"])
        given = request["request"]
        provider, route = ("openai", request["route"]) if request["route"] else self._route(given)
        try:
            self._check_thinking_budget(given, provider)
            return await self._stream(request, given | route)
        except ModelFailed:
            raise
        except Exception as error:
            raise explain(error, given, provider, os.environ) from None

    def _route(self, given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        """The provider, and what LiteLLM needs besides the request to reach it."""
        model, address, route = given["model"], given.get("api_base"), {}
        prefix = model.partition("/")[0]
        try:
            # For some providers this look-up signs in, so it is kept for names that do not state theirs.
            known = "/" in model and prefix in self._litellm.provider_list
            provider = prefix if known else self._litellm.get_llm_provider(model)[1]
        except self._litellm.BadRequestError:
            if not address:
                advice = "Write it as provider/model, or give its server's address with --api-base."
                raise ModelFailed("UnknownModel", f"LiteLLM does not know {model!r}. {advice}") from None
            provider = route["custom_llm_provider"] = "openai"
        if provider in keys.REQUIRED and not (given.get("api_key") or keys.found(provider, os.environ)):
            if provider != "openai" or not (address or os.getenv("OPENAI_BASE_URL") or os.getenv("OPENAI_API_BASE")):
                raise ModelFailed("KeyMissing", keys.missing(provider))
            route["api_key"] = "none"  # the server may want no key, but the OpenAI client insists on one
        if is_ollama(model):
            # LiteLLM asks Ollama about a model that is not in its table: at the default address, and blocking.
            self._litellm.model_cost.setdefault(model, {"litellm_provider": provider, "mode": "chat"})
        if provider in ("gemini", "vertex_ai") and (name := model.partition("/")[2]).startswith("gemini-"):
            # For a model that is not in its table, LiteLLM would send the system prompt as the user's words.
            table, row = self._litellm.model_cost, {"mode": "chat", "supports_system_messages": True}
            if model not in table and name not in table:
                table[model] = row | {"litellm_provider": provider}
        return provider, route

    def _check_thinking_budget(self, given: dict[str, Any], provider: str) -> None:
        """For older Claude models LiteLLM turns the effort into a budget, which must be below `max_tokens`."""
        effort, most = given.get("reasoning_effort"), given.get("max_tokens")
        if not (effort and most and vendor(given["model"]) == "anthropic"):
            return
        sent = self._litellm.get_optional_params(
            model=given["model"].removeprefix(f"{provider}/"), custom_llm_provider=provider, reasoning_effort=effort
        )
        if (budget := (sent.get("thinking") or {}).get("budget_tokens", 0)) >= most:
            raise ModelFailed(
                "SettingRefused",
                f"With reasoning effort {effort}, {given['model']} may think for {budget:,} tokens, and max_tokens "
                f"({most:,}) must be more than that. Raise max_tokens or lower the effort.",
            )

    def _context_limit(self, model: str) -> int | None:
        """From the table alone: `get_model_info` asks some providers over the network."""
        table = self._litellm.model_cost
        row = table.get(model) or table.get(model.partition("/")[2]) or {}
        limit = row.get("max_input_tokens")
        return limit if isinstance(limit, int) else None

    async def _stream(self, request: messages.Chat, given: dict[str, Any]) -> messages.Done:
        self._channel.send({"id": request["id"], "event": "begun"})
        stream = await self._litellm.acompletion(**given, max_retries=0, timeout=request["timeout"])
        end = messages.Done(
            event="done", id=request["id"], response_id=None, finish_reason=None, usage=None, context_limit=None
        )
        usage, has_begun = None, False
        self._pass_on_refusals(request["id"], stream)
        try:
            async for chunk in stream:
                end["response_id"], has_begun = chunk.id, True
                usage = getattr(chunk, "usage", None) or usage
                for choice in chunk.choices[:1]:
                    end["finish_reason"] = choice.finish_reason or end["finish_reason"]
                    if delta := choice.delta.model_dump(exclude_none=True, exclude={"role", "refusal"}):
                        self._channel.send({"id": request["id"], "event": "delta", "delta": delta})
        except Exception as error:
            if has_begun and lost_connection(error):
                raise EOFError("the connection was lost") from None
            raise
        finally:
            with contextlib.suppress(Exception):
                await stream.aclose()
        # LiteLLM makes up a finish reason when a stream simply ends.
        if not (stream.received_finish_reason or stream.intermittent_finish_reason):
            raise EOFError("the stream ended before the reply did")
        end["usage"] = self._usage(given, usage, stream) if usage else None
        end["context_limit"] = self._context_limit(given["model"])
        return end

    def _pass_on_refusals(self, number: int, stream: Any) -> None:
        """LiteLLM takes a chunk that holds only a refusal for an empty one, so each is looked at on its way in."""
        convert = stream.chunk_creator

        def looked_at(chunk: Any) -> Any:
            for choice in (getattr(chunk, "choices", None) or [])[:1]:
                if isinstance(refusal := getattr(getattr(choice, "delta", None), "refusal", None), str):
                    self._channel.send({"id": number, "event": "delta", "delta": {"refusal": refusal}})
            return convert(chunk=chunk)

        stream.chunk_creator = looked_at

    def _usage(self, given: dict[str, Any], usage: Any, stream: Any) -> messages.UsageData:
        model = given["model"]
        reported = any(getattr(getattr(chunk, "usage", None), "total_tokens", 0) for chunk in stream.chunks)
        if not reported and given.get("tools"):  # LiteLLM's estimate is of the messages alone
            usage.prompt_tokens += len(self._litellm.encode(text=json.dumps(given["tools"], ensure_ascii=False)))
        try:
            cost = sum(self._litellm.cost_per_token(model=model, usage_object=usage))
        except Exception:  # LiteLLM has no price for this model
            cost = None
        cost = 0.0 if is_local(model) else cost or None  # LiteLLM gives 0 for some prices that it lacks
        if model.startswith("openrouter/") and isinstance(billed := getattr(usage, "cost", None), int | float):
            cost = billed
        return {
            "input_tokens": usage.prompt_tokens,
            "output_tokens": usage.completion_tokens,
            "cached_tokens": getattr(usage.prompt_tokens_details, "cached_tokens", 0) or 0,
            "cache_write_tokens": getattr(usage.prompt_tokens_details, "cache_creation_tokens", 0) or 0,
            "reasoning_tokens": getattr(usage.completion_tokens_details, "reasoning_tokens", 0) or 0,
            "estimated": not reported,
            "cost": cost,
        }

    def _can_see(self, model: str) -> bool:
        """From the table itself, as `supports_vision` asks some providers over the network."""
        parts = model.split("/")
        rows = (self._litellm.model_cost.get("/".join(parts[start:])) for start in range(len(parts)))
        return not is_local(model) and bool(next((row.get("supports_vision") for row in rows if row), False))

    def _as_gemini(self, tool: dict[str, Any]) -> dict[str, Any] | None:
        with contextlib.suppress(Exception):
            sent = self._litellm.get_optional_params("gemini-3-pro-preview", custom_llm_provider="gemini", tools=[tool])
            return dict(sent["tools"][0]["function_declarations"][0])
        return None

    def _count_tokens(self, request: messages.CountTokens) -> messages.Counted:
        counts = [len(self._litellm.encode(text=text)) for text in request["texts"]]
        return {"event": "counted", "id": request["id"], "counts": counts}


def main() -> None:
    connection, lifeline, _ = map(int, sys.argv[1:])
    channel = Channel[ModelRequest, ModelEvent](connection)
    posix.die_with_host(lifeline)
    os.nice(5)  # the screen comes first while LiteLLM loads
    asyncio.run(ModelServer(channel).run())


if __name__ == "__main__":
    main()
