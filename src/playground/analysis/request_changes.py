"""How a model request differs from the one before it, and where its tokens go."""

from __future__ import annotations

import difflib
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from playground.analysis.differences import unified
from playground.sessions import history
from playground.sessions.context_use import estimated_tokens
from playground.sessions.entries import Step
from playground.sessions.recorded_requests import body_of
from playground.sessions.timeline import Timeline
from playground.text import count, one_line
from playground.traffic.formats import CHAT
from playground.traffic.request import Request
from playground.traffic.turns import Reply, Result, Said, Turn

_SMALLEST_CACHED = 1_024
"""Providers cache no prefix with fewer tokens."""
_AROUND = 30


@dataclass
class ChangedPart:
    """`lines` begin with a space, `-` or `+`."""

    what: str
    lines: list[str] = field(default_factory=list)


@dataclass
class RequestChanges:
    """`tokens` has an estimate for each part of the request, largest first."""

    tokens: dict[str, int]
    compared_with: str = ""
    differences: list[ChangedPart] = field(default_factory=list)
    cache_warning: str = ""


class _Gist(NamedTuple):
    """A request with its turns as plain text, which is all that a long session can afford to hold.

    `messages` has each turn's role and text, and `tokens` an estimate for each part.
    """

    request: Request
    messages: list[tuple[str, str]]
    tokens: Counter[str]


def changes(timeline: Timeline, step: Step) -> RequestChanges | None:
    """None if the request cannot be read."""
    if (new := _gist(timeline, step)) is None:
        return None
    found = RequestChanges(_tokens(new, step))
    earlier = _step_before(timeline, step)
    if earlier is None or (old := _gist(timeline, earlier)) is None:
        return found
    before, request = old.request, new.request
    is_same_talk = earlier in timeline.branches[step.branch].entries
    found.compared_with = "the request before" if is_same_talk else f"the last request of {earlier.branch}"
    # In the order in which providers lay a request out, so that the first is where the cached prefix ends.
    setup = _settings(earlier, step, ["model"]) + _tools(before, request)
    if before.system != request.system:
        setup.append(ChangedPart("system prompt changed", _rewritten(before.system, request.system)))
    is_kept_by_provider = bool(request.previous or request.thread)
    messages, is_appended = _messages([] if is_kept_by_provider else old.messages, new.messages)
    found.differences = setup + messages + _settings(earlier, step, ["temperature", "max_tokens", "tool_choice"])
    usage = earlier.reply.usage if earlier.reply else None
    is_related = is_same_talk or not set(old.messages).isdisjoint(new.messages)
    if is_related and (setup or not is_appended):
        size = usage.input_tokens if usage else sum(_tokens(old, earlier).values())
        if size >= _SMALLEST_CACHED:
            found.cache_warning = (
                f"The prefix changed ({(setup + messages)[0].what}), so the provider's cache cannot serve what follows."
            )
    return found


def _step_before(timeline: Timeline, step: Step) -> Step | None:
    """A program's request that continues no conversation is compared with the one that it is stored against."""
    entries = timeline.branches[step.branch].entries
    earlier = (each for each in reversed(entries[: entries.index(step)]) if isinstance(each, Step))
    return next(earlier, None) or timeline.steps.get((step.recorded and step.recorded.base) or "")


def _gist(timeline: Timeline, step: Step) -> _Gist | None:
    if step.recorded:
        request = Request.read(step.recorded.url, body_of(timeline, step))
        return _gist_of(request, request.turns) if request else None
    said = (each for each in history.each_message(timeline, before=step) if each["role"] != "system")
    request = Request("", CHAT, history.request(timeline, step, first=1))
    return _gist_of(request, (turn for each in said for turn in CHAT.turns(each)))


def _gist_of(request: Request, turns: Iterable[Turn]) -> _Gist:
    parts, messages, tools = Counter({"system prompt": estimated_tokens(request.system)}), [], dict[str, str]()
    parts["tool definitions"] = sum(estimated_tokens(spec.as_openai()["function"]) for spec in request.tools.values())
    for turn in turns:
        tools |= {call.id: call.name for call in turn.calls} if isinstance(turn, Reply) else {}
        tool = (turn.name or tools.get(turn.id, "tools")) if isinstance(turn, Result) else ""
        role, text = _role(turn), _text(turn)
        messages.append((role, text))
        parts[f"results of {tool}" if tool else f"{role} messages"] += estimated_tokens(text)
    return _Gist(request, messages, parts)


def _settings(earlier: Step, step: Step, names: list[str]) -> list[ChangedPart]:
    values = {name: (getattr(earlier.config, name), getattr(step.config, name)) for name in names}
    return [ChangedPart(f"{name}: {old} → {new}") for name, (old, new) in values.items() if old != new]


def _tools(before: Request, request: Request) -> list[ChangedPart]:
    old, new = ({name: spec.as_openai()["function"] for name, spec in each.tools.items()} for each in (before, request))
    found = [ChangedPart(f"tool {name} dropped") for name in old if name not in new]
    for name, definition in new.items():
        if name not in old:
            found.append(ChangedPart(f"tool {name} added"))
        elif json.dumps(old[name]) != json.dumps(definition):
            found.append(ChangedPart(f"tool {name} changed", unified(old[name], definition)))
    is_reordered = [name for name in old if name in new] != [name for name in new if name in old]
    return found + [ChangedPart("tools reordered")] * is_reordered


def _text(turn: Turn) -> str:
    calls = [f"{call.name} {call.arguments}" for call in turn.calls] if isinstance(turn, Reply) else []
    return "\n".join(filter(None, [turn.text, *calls]))


def _role(turn: Turn) -> str:
    return turn.role if isinstance(turn, Said) else "assistant" if isinstance(turn, Reply) else "result"


def _messages(old: list[tuple[str, str]], new: list[tuple[str, str]]) -> tuple[list[ChangedPart], bool]:
    """Also returns whether messages were only added at the end."""
    is_appended = new[: len(old)] == old
    edits: list[tuple[str, int, int, int, int]] = [("insert", len(old), len(old), len(old), len(new))]
    if not is_appended:
        edits = [each for each in difflib.SequenceMatcher(None, old, new).get_opcodes() if each[0] != "equal"]
    found = []
    for _, start, end, new_start, new_end in edits:
        while start < end and new_start < new_end and old[start][0] == new[new_start][0]:
            what = f"message {new_start + 1} ({old[start][0]}) rewritten"
            found.append(ChangedPart(what, _rewritten(old[start][1], new[new_start][1])))
            start, new_start = start + 1, new_start + 1
        for sign, verb, turns in ("-", "dropped", old[start:end]), ("+", "added", new[new_start:new_end]):
            if turns:
                lines = [f"{sign}{role}: {one_line(text, 120)}" for role, text in turns]
                found.append(ChangedPart(f"{count(len(turns), 'message')} {verb}", lines))
    return found, is_appended


def _rewritten(old: str, new: str) -> list[str]:
    """Long lines begin just before the first place where the texts differ."""
    place = next(
        (n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), min(len(old), len(new))
    )
    line_start = old.rfind("\n", 0, place) + 1
    start = max(line_start, place - _AROUND)
    return unified(*("…" * (start > line_start) + each[start:] for each in (old, new)))


def _tokens(gist: _Gist, step: Step) -> dict[str, int]:
    """Estimates, scaled to add up to the provider's count where there is one."""
    request, parts = gist.request, gist.tokens.copy()
    total = parts.total()
    counted = step.reply.usage.input_tokens if step.reply and step.reply.usage else 0
    if request.previous or request.thread:
        parts["kept by the provider"], counted = max(counted - total, 0), 0
    return {name: round(size * (counted or total) / max(total, 1)) for name, size in parts.most_common() if size}
