"""The JSON export: the conversation, the call records, and every event."""

from __future__ import annotations

import json

from playground.sessions import events as ev
from playground.sessions import history
from playground.sessions.store import dump_event
from playground.sessions.timeline import Timeline
from playground.text import as_json


def render(timeline: Timeline) -> str:
    document = {
        "format": ev.FORMAT,
        "id": timeline.id,
        "title": timeline.title,
        "started": timeline.started,
        "messages": history.messages(timeline),
        "calls": [call.record() for call in timeline.calls.values()],
        "events": json.loads(dump_event(timeline.events)),
    }
    return as_json(document) + "\n"
