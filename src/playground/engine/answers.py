"""The text that tells the model how its call went."""

from __future__ import annotations

from typing import Any

from playground.sessions import events as ev
from playground.text import json_start, text_start

_OPENINGS = {"denied": "Denied", "cancelled": "Cancelled", "paused": "Paused", "invalid": "Error: nothing ran"}


def answer_text(
    status: str,
    result: Any,
    error: ev.Failure | None,
    edited: dict[str, Any] | None,
    limit: int,
    beside: str = "",
    told: str | None = None,
) -> str:
    if told is not None:
        text, more = told[:limit] or '""', len(told) > limit
    elif error is None:
        text, more = text_start(result, limit)
        if beside:
            text = f"{beside}\n{text}"
            text, more = text[:limit], more or len(text) > limit
        text = text or '""'  # some providers refuse empty content
    else:
        opening = _OPENINGS.get(status)
        text = f"{opening}. {error.message}" if opening else f"Error: {error.type}: {error.message}"
        text, more = text[:limit], len(text) > limit
    text += _cut(limit) if more else ""
    return text if edited is None else edit_notice(edited, limit) + text


def edit_notice(edited: dict[str, Any], limit: int) -> str:
    """Without this, a model takes the result for a mistake and repeats its own call."""
    arguments, more = json_start(edited, limit)
    return f"The user changed the arguments to {arguments}{_cut(limit) if more else ''} and wants this outcome used:\n"


def _cut(limit: int) -> str:
    return f"\n[Cut after {limit:,} characters (the max_sent_chars setting). The rest was not sent.]"
