"""The JSON export: the conversation, the call records, and every event. `schema.py` describes it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from playground.sessions import attachments, history
from playground.sessions import events as ev
from playground.sessions.event_json import dump_event
from playground.sessions.timeline import Timeline
from playground.text import as_json


def _with_content(event: ev.Event) -> Any:
    record = json.loads(dump_event(event))
    for index, each in enumerate(attachments.of_event(event)):
        record["attachments"][index]["data"] = attachments.encoded(each)
    return record


def render(timeline: Timeline) -> str:
    head = {
        "format": ev.FORMAT,
        "id": timeline.id,
        "title": timeline.title,
        "started": timeline.started,
        "branch": timeline.branch.id,
    }
    branch_of = timeline.tree.branch_of
    lists: dict[str, Iterable[Any]] = {
        "messages": history.messages(timeline),
        "calls": (call.record() | {"branch": branch_of[call].id} for call in timeline.calls.values()),
        "events": map(_with_content, timeline.events),
    }
    # Item by item, as one long call of the encoder would hold up every other thread, the screen's too.
    fields = [f'"{name}": [{", ".join(map(as_json, items))}]' for name, items in lists.items()]
    return f"{as_json(head)[:-1]}, {', '.join(fields)}}}\n"
