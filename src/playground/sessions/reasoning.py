"""Which of a conversation's reasoning goes back to a provider, and in what form."""

from __future__ import annotations

import itertools
from typing import Any

from playground.sessions import events as ev
from playground.sessions.providers import provider

_SIGNED_BY_CLAUDE = ("thinking_blocks", "reasoning_details")  # the second is OpenRouter's name


def has_thinking(reply: ev.Replied) -> bool:
    return any(name in reply.extra for name in _SIGNED_BY_CLAUDE)


def without_thinking(reply: ev.Replied) -> ev.Replied:
    extra = {name: value for name, value in reply.extra.items() if name not in _SIGNED_BY_CLAUDE}
    return reply.replace(extra=extra)


def plain_reasoning(reply: ev.Replied, model: str, is_own: bool) -> dict[str, str]:
    """DeepSeek and Kimi refuse an earlier reply that lacks `reasoning_content`. Other providers refuse the field."""
    own = reply.reasoning if is_own else ""
    if provider(model) in ("deepseek", "moonshot"):
        return {"reasoning_content": own or " "}  # the least that they accept
    if own and provider(model) == "openai" and any(name in model.lower() for name in ("deepseek", "kimi")):
        return {"reasoning_content": own}
    return {}


def in_order(message: dict[str, Any], cuts: tuple[tuple[int, int, int], ...]) -> list[dict[str, Any]]:
    """LiteLLM puts a message's thinking first and its calls last, but joins neighbouring messages as they stand."""
    if not cuts or "thinking_blocks" not in message:
        return [message]
    names = "thinking_blocks", "content", "tool_calls"
    bounds: list[tuple[int | None, ...]] = [(0, 0, 0), *cuts, (None, None, None)]
    pieces = []
    for starts, ends in itertools.pairwise(bounds):
        piece: dict[str, Any] = {"role": "assistant", "content": None}
        for name, start, end in zip(names, starts, ends, strict=True):
            if part := (message.get(name) or [])[start:end]:
                piece[name] = part
        pieces.append(piece)
    return pieces
