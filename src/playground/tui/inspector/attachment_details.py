"""A call's pictures and files, and what the model got of each."""

from __future__ import annotations

from playground.sessions import attachments, pictures
from playground.sessions import events as ev
from playground.sessions.entries import Call, Step
from playground.sessions.timeline import Timeline
from playground.text import one_line, short_path
from playground.tui.widgets.page import Page


def attachments_section(page: Page, call: Call, timeline: Timeline) -> None:
    if not call.attachments:
        return
    page.heading("Attachments")
    reader = _next_request(call, timeline)
    for each in call.attachments[:20]:
        page.say(attachments.summary(each))
        page.say(short_path(each.file), page.colours.muted, 2)
        page.say(_fate(each, reader), page.colours.accent, 2)


def _next_request(call: Call, timeline: Timeline) -> Step | None:
    entries = timeline.conversation_of(call).entries
    if call not in entries or not (call.in_conversation or call.id in timeline.branch.answers.values()):
        return None
    return next((each for each in entries[entries.index(call) :] if isinstance(each, Step)), None)


def _fate(attachment: ev.Attachment, reader: Step | None) -> str:
    if reader is None:
        return "No model has been sent it."
    model = one_line(reader.config.model or "The model", 60)
    if not pictures.is_sendable(attachment):
        limit = f"{pictures.MAX_SENT_BYTES:,}"
        return f"{model} got the placeholder: only PNG, JPEG, GIF and WebP of up to {limit} bytes are sent."
    if reader.sees:
        return f"{model} got the picture."
    return f"{model} got the placeholder: it is not known to see pictures (the vision setting)."
