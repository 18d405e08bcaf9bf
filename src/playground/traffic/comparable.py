"""Views of a request that leave out what is up to chance or layout, so that two requests can be compared."""

from __future__ import annotations

import itertools
import re
from typing import Any

from playground.traffic import formats
from playground.traffic.formats.base import Format
from playground.traffic.formats.gemini_contents import join_parts
from playground.traffic.request import Request
from playground.traffic.turns import Json, Reply, Result, Said, as_list

_LABELS = ("metadata", "requestMetadata", "labels", "safety_identifier", "prompt_cache_key")
"""Members of a request that never reach the model. Clients put random ids in them."""


def without_labels(body: Json) -> Json:
    return {name: value for name, value in body.items() if name not in _LABELS}


def part_named(path: str, request: Request) -> str:
    """The part of a request that a path leads into, in words."""
    member, index = re.split(r"[.\[]", f"{path}.")[1], re.search(r"\[(\d+)", path)
    if member in ("system", "instructions", "systemInstruction", "system_instruction"):
        return " in the system prompt"
    if member in ("tools", "toolConfig"):
        return " in the tools' definitions"
    if member != request.format.history:
        return f" in its {member}" if member else ""
    items = history_of(request.format, request.body)
    item = items[int(index[1])] if index and int(index[1]) < len(items) else None
    turn = next(iter(request.format.turns(item)), None) if isinstance(item, dict) else None
    if isinstance(turn, Said):
        return " in the system prompt" if turn.role == "system" else " in a user's message"
    return " in a tool's result" if isinstance(turn, Result) else " in the conversation"


def latest_prompt(request: Request) -> tuple[str, int] | None:
    """The first line of the latest prompt, and how many replies have followed it."""
    replies_ = 0
    for turn in reversed(request.turns):
        if isinstance(turn, Said):
            return turn.text.strip().partition("\n")[0], replies_
        replies_ += isinstance(turn, Reply)
    return None


def as_read(request: Request) -> Json:
    """A body with its replies and results as the model reads them. The other items keep their places."""
    others: Json = {str(place): item for place, item in enumerate(request.items)}
    replies_, results = list[Any](), dict[str, str]()
    for turn, span in zip(request.turns, request.spans, strict=True):
        if isinstance(turn, Reply):
            replies_.append([turn.text.strip(), *([each.name, each.parsed()] for each in turn.calls)])
        elif isinstance(turn, Result):
            results[f"{len(replies_) if turn.id else len(results)} {turn.id}"] = turn.text
        for place in span:
            item = others.pop(str(place), None)
            if isinstance(turn, Said) and item:  # a program moves the cache marker to its latest message
                others[str(place)] = _without_cache_markers(item)
    return without_labels(request.body) | {request.format.history: others, "replies": replies_, "results": results}


def _without_cache_markers(item: Json) -> Json:
    if not isinstance(content := item.get("content"), list):
        return item
    blocks = [each for each in content if isinstance(each, dict) and "cachePoint" not in each]
    return item | {"content": [{name: each[name] for name in each if name != "cache_control"} for each in blocks]}


def history_of(format: Format, body: Json, in_order: bool = True) -> list[Any]:
    """The conversation, without what is left to chance: some programs send results as their calls end."""
    history = list(as_list(body.get(format.history)))
    if format is not formats.GEMINI:
        runs = itertools.groupby(history, key=lambda item: bool(_answers(item)))
        return [item for _, run in runs for item in sorted(run, key=_answers)] if in_order else history
    # Gemini's client keeps each piece of a stream as an item, and a recording is played in one piece.
    joined: list[Any] = []
    for item in history:
        if joined and item.get("role") == joined[-1].get("role") == "model":
            join_parts(joined[-1]["parts"], as_list(item.get("parts")))
        else:
            joined.append(item | {"parts": list(as_list(item.get("parts")))})
    return joined


def _answers(item: Any) -> str:
    """The id of the call that an item is the result of, if it is one."""
    if not isinstance(item, dict):
        return ""
    return str(item.get("tool_call_id") or ("output" in item and item.get("call_id")) or "")
