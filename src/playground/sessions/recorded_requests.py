"""Requests that someone else made. Each repeats most of an earlier one, so only what is new is stored."""

from __future__ import annotations

import json
import operator
from dataclasses import dataclass
from typing import Any

from playground.sessions import events as ev
from playground.sessions.entries import Step
from playground.sessions.timeline import Timeline


@dataclass
class Base:
    """What is needed of a request to store the next one against it."""

    step: str
    prints: list[int]
    options: dict[str, Any]
    offered: Any


def fingerprint(value: Any) -> int:
    return hash(json.dumps(value))


def record(
    step: str, url: str, body: dict[str, Any], member: str, base: Base | None, prints: list[int] | None = None
) -> tuple[ev.RecordedRequest, Base]:
    """`member` names the list that holds the conversation. `prints` has its items' fingerprints, if they are known."""
    history = body.get(member)
    items = history if isinstance(history, list) else []
    options = {name: value for name, value in body.items() if name != "tools" and value is not items}
    prints, offered = prints or list(map(fingerprint, items)), body.get("tools")
    earlier = base.prints if base else []
    places = dict(zip(reversed(earlier), range(len(earlier) - 1, -1, -1), strict=True))
    shared = [*map(operator.eq, prints, earlier), False].index(False)
    kept = [(0, 0, shared)] if shared else []
    added = []
    for place, each in enumerate(prints[shared:], shared):
        at, start, length = kept[-1] if kept else (0, 0, 0)
        if kept and at + length == place and earlier[start + length : start + length + 1] == [each]:
            kept[-1] = at, start, length + 1
        elif each in places:
            kept.append((place, places[each], 1))
        else:
            added.append(items[place])
    recorded = ev.RecordedRequest(
        url=url,
        base=base.step if base else None,
        member=member if items is history else None,
        kept=kept,
        added=added,
        options=None if base and options == base.options else options,
        offered=None if base and offered == base.offered else [offered],
    )
    return recorded, Base(step, prints, options, offered)


def body_of(timeline: Timeline, step: Step, known: dict[str, dict[str, Any]] | None = None) -> dict[str, Any]:
    """The request as it went out. `known` keeps bodies by step, for a caller that wants many."""
    chain: list[Step] = []
    body: dict[str, Any] = {}
    link: Step | None = step
    while link and link.recorded and len(chain) <= len(timeline.steps):
        if known and link.id in known:
            body = known[link.id]
            break
        chain.append(link)
        link = timeline.steps.get(link.recorded.base or "")
    member = link.recorded.member if link and link.recorded else None
    for each in reversed(chain):
        assert each.recorded
        body, member = _next(body, member, each.recorded), each.recorded.member
        if known is not None:
            known[each.id] = body
    return body


def _next(base: dict[str, Any], member: str | None, recorded: ev.RecordedRequest) -> dict[str, Any]:
    same = {name: value for name, value in base.items() if name not in ("tools", member)}
    body = dict(same if recorded.options is None else recorded.options)
    if recorded.member:
        items, added = list[Any](), iter(recorded.added)
        for at, start, length in recorded.kept:
            items += [next(added, None) for _ in range(at - len(items))]
            items += base.get(member or "", [])[start : start + length]
        body[recorded.member] = [*items, *added]
    if (offered := recorded.offered[0] if recorded.offered else base.get("tools")) is not None:
        body["tools"] = offered
    return body
