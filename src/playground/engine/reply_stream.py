"""One model request, from the stream to a `replied` event."""

from __future__ import annotations

import asyncio
import contextlib
import time
from typing import Any

from playground.models.client import ModelFailed, Models
from playground.sessions import context_use, history
from playground.sessions import events as ev
from playground.sessions.entries import Step
from playground.sessions.pictures import is_sendable
from playground.sessions.providers import is_local, is_ollama
from playground.sessions.session import Session
from playground.settings import Settings


def _own_context(step: Step, settings: Settings) -> int | None:
    """The context size, where it is the playground that sets it."""
    if is_local(step.config.model):
        return settings.local_context
    return settings.ollama_context if is_ollama(step.config.model) else None


def _require_room(request: dict[str, Any], limit: int) -> None:
    if (tokens := context_use.of_definitions(request) + context_use.of_messages(request)) > limit:
        raise ModelFailed(
            "ContextFull",
            f"The request has about {tokens:,} tokens and the context holds {limit:,}. Ollama would cut it without "
            f"saying so, so it was not sent. {context_use.remedy(request['model'])}",
        )


async def stream_reply(models: Models, session: Session, step: Step, settings: Settings) -> None:
    """Always records a reply. If cancelled, the text so far is kept and any half-written call is dropped."""
    from playground.models.assembly import Assembly  # and with it every format, which a launch does without

    own_names = {alias: name for name, alias in history.aliases(step.tools).items()}
    assembly = Assembly([*step.tools, *own_names])
    fields: dict[str, Any] = {}
    start = time.perf_counter()
    step.live, step.live_status = True, "starting the model process"
    try:
        if any(is_sendable(each) for call in session.timeline.calls.values() for each in call.attachments):
            is_auto = settings.vision == "auto"
            sees = await models.can_see(step.config.model or "") if is_auto else settings.vision == "on"
            fields["saw_pictures"] = step.live_sees = sees
        limit = _own_context(step, settings)
        request = history.request(session.timeline, step, limit)
        fields |= history.record_of(session.timeline, step)
        fields |= {"context_limit": limit, "definition_tokens": context_use.of_definitions(request)}
        if limit and is_ollama(step.config.model):
            _require_room(request, limit)
        async with contextlib.aclosing(models.chat(request)) as stream:
            async for message in stream:
                elapsed = (time.perf_counter() - start) * 1000
                if message["event"] == "status":
                    step.live_status = message["text"]
                elif message["event"] == "begun":
                    fields["startup_ms"] = step.live_startup_ms = elapsed
                    step.live_status = "reading the prompt" if is_local(step.config.model) else "waiting for the model"
                elif message["event"] == "delta":
                    assembly.add(message["delta"])
                    step.live_text, step.live_reasoning = assembly.text, assembly.reasoning
                    if assembly.text or assembly.reasoning or assembly.writing is not None:
                        fields.setdefault("first_token_ms", elapsed - fields["startup_ms"])
                        step.live_status = f"writing a call to {assembly.writing}" if assembly.writing else "writing"
                elif message["event"] == "done":
                    fields |= {name: value for name, value in message.items() if name not in ("event", "id")}
                    calls = assembly.calls(session.timeline.calls)
                    calls = [each.replace(name=own_names.get(each.name, each.name)) for each in calls]
                    fields |= {"tool_calls": calls, "extra": assembly.extra}
                    fields |= {"refusal": assembly.refusal, "context_limit": limit or message["context_limit"]}
                    fields["cuts"] = assembly.cuts
                session.changed(step)
    except ModelFailed as failure:
        fields["error"] = ev.Failure(type=failure.kind, message=session.masker.secrets.scrub_text(str(failure)))
    except asyncio.CancelledError:
        fields["finish_reason"] = "stopped"
        raise
    finally:
        fields.setdefault("startup_ms", (time.perf_counter() - start) * 1000)  # the model was never reached
        step.live, step.live_text, step.live_reasoning = False, "", ""
        session.append(ev.Replied(id=step.id, text=assembly.text, reasoning=assembly.reasoning, **fields))
