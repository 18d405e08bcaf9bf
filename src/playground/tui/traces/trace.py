"""Each model request, wait and call of a turn, with its duration."""

from __future__ import annotations

from dataclasses import dataclass

from rich.text import Text
from textual.message import Message
from textual.strip import Strip

from playground.sessions.entries import Call, Entry, Step
from playground.sessions.timeline import Timeline
from playground.text import duration, one_line
from playground.tui.drawing import plain, row
from playground.tui.lines import Document
from playground.tui.theme import Palette

_MOST = 200


class TraceView(Document):
    @dataclass
    class Chosen(Message):
        entry: Entry

    def show(self, timeline: Timeline, selected: object) -> None:  # type: ignore[override]
        turn = getattr(selected, "turn", timeline.branch.turn)
        entries = [each for each in timeline.entries if isinstance(each, Step | Call) and each.turn == turn]

        def draw(width: int, colours: Palette) -> list[Strip]:
            parts = [part for entry in entries[-_MOST:] for part in _parts(entry)]
            return [
                row(plain(one_line(name)), Text(duration(time), colours.muted), width, colours) for name, time in parts
            ]

        super().show(draw, keep_place=True)


def _parts(entry: Step | Call) -> list[tuple[str, float]]:
    if isinstance(entry, Step):
        return [(f"model {entry.config.model}", entry.duration_ms or 0)]
    waits = [(f"  approval of {entry.tool}", entry.decided.waited_ms)] if entry.decided else []
    return [*waits, (f"  {entry.tool}: {entry.status}", entry.duration_ms)]
