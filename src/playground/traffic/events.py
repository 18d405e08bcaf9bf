"""A reply as a session event, whether it was watched under `run` or read from a trace."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from playground.sessions import events as ev
from playground.traffic.turns import Reply


def replied(step: str, reply: Reply, call_ids: Sequence[str], cost: float | None, **more: Any) -> ev.Replied:
    """`call_ids` are the ids that the reply's calls have in the session. `more` sets other fields."""
    calls = [
        ev.ToolCall(id=own, name=call.name, arguments=call.arguments, id_invented=own != call.id)
        for own, call in zip(call_ids, reply.calls, strict=True)
    ]
    usage = None
    if tokens := reply.tokens:
        usage = ev.Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cached_tokens=tokens.cached,
            cache_write_tokens=tokens.cache_writes,
            reasoning_tokens=tokens.reasoning,
            cost=cost,
        )
    fields: dict[str, Any] = {
        "text": reply.text,
        "reasoning": reply.reasoning,
        "tool_calls": calls,
        "finish_reason": str(reply.finish_reason) if reply.finish_reason else None,
        "response_id": str(reply.id) if reply.id else None,
        "usage": usage,
    }
    return ev.Replied(id=step, **fields | more)
