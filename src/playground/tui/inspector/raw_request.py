"""The Raw tab's request and reply. A request is rebuilt from the whole conversation, which can take seconds."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from textual.widget import Widget

from playground.sessions import history
from playground.sessions.entries import Step
from playground.sessions.event_json import dump_event
from playground.sessions.recorded_requests import body_of
from playground.sessions.timeline import Timeline
from playground.tui.inspector.pages import WHOLE
from playground.tui.widgets.page import Page

T = TypeVar("T")

FEW_STEPS = 300
"""With no more than these, a request is rebuilt between two frames."""


class Rebuilt(NamedTuple):
    exchange: dict[str, Any]
    notes: list[str]


def raw_exchange(timeline: Timeline, step: Step, first: int | None = None) -> dict[str, Any]:
    if step.recorded:
        theirs = step.reply.recorded if step.reply else None
        return {"request": body_of(timeline, step), "reply": theirs and theirs.body}
    stored = json.loads(dump_event(step.reply))
    reply = stored and {name: value for name, value in stored.items() if name not in ("type", "id", "at")}
    return {"request": history.request(timeline, step, first=first), "reply": reply}


def rebuild(timeline: Timeline, step: Step) -> Rebuilt:
    shown = raw_exchange(timeline, step, first=WHOLE["lines"])  # each message takes more than a line
    return Rebuilt(shown, [] if step.recorded else history.left_out(timeline, step))


def raw_page(page: Page, step: Step, rebuilt: Rebuilt | None) -> None:
    if rebuilt is None:
        page.say("Rebuilding the request…", page.colours.muted)
        return
    for note in rebuilt.notes:
        page.say(note, page.colours.warning)
    page.heading("Request, as it went out" if step.recorded else "Request, as given to LiteLLM")
    if step.recorded:
        page.say(f"POST {step.recorded.url}", page.colours.muted)
    page.value(rebuilt.exchange["request"], **WHOLE)
    page.heading("Reply, assembled")
    page.value(rebuilt.exchange["reply"], **WHOLE)


class Rebuilder(Generic[T]):
    """Keeps what `build` made of one request. In a long session it builds in a thread, and then calls `redraw`."""

    def __init__(self, owner: Widget, redraw: Callable[[], None], build: Callable[[Timeline, Step], T]) -> None:
        self._owner, self._redraw, self._build = owner, redraw, build
        self._made_for: tuple[Step, bool] | None = None
        self._work: asyncio.Future[T] | None = None

    def when_ready(self, timeline: Timeline, step: Step) -> T | None:
        if self._work and not self._work.done():
            return None
        if not self._work or self._made_for != (step, step.reply is None):
            if len(timeline.steps) <= FEW_STEPS:
                built, self._work = self._build(timeline, step), asyncio.Future()
                self._work.set_result(built)
            else:
                self._work = asyncio.ensure_future(asyncio.to_thread(self._build, timeline, step))
                self._work.add_done_callback(lambda work: self._owner.call_later(self._redraw))
            self._made_for = step, step.reply is None
        return self._work.result() if self._work.done() else None
