"""Finding entries of a session by their text, tool, status or duration."""

from __future__ import annotations

import re
from dataclasses import dataclass

from playground.sessions.entries import Call, Entry, Note, Prompt, Step
from playground.text import text_start

_SEARCHED = 100_000
"""Characters of each value."""
_SLOWER = re.compile(r">(\d+(?:\.\d+)?)(ms|s)")
_NO_FAILURE = ("ok", "paused", "denied", "cancelled")


def has_failed(entry: Entry) -> bool:
    """A call that a person denied or stopped has not. One whose result reports an error has."""
    if isinstance(entry, Call):
        return not entry.live and (entry.status not in _NO_FAILURE or entry.reported_error)
    if isinstance(entry, Step):
        return bool(entry.reply and entry.reply.error)
    return isinstance(entry, Note) and entry.severity == "error"


def text_in(entry: Entry) -> str:
    """All that a search looks through."""
    values: list[object]
    match entry:
        case Call():
            values = [entry.tool, entry.arguments, entry.result, entry.error and entry.error.line]
            values += dict.fromkeys(each.summary for each in entry.effects)
            values += [done.stdout, done.stderr, done.logs, done.result_text] if (done := entry.finished) else []
        case Step():
            values = [entry.text, entry.reasoning, entry.reply and entry.reply.error and entry.reply.error.line]
        case Note():
            values = [entry.text, entry.detail]
        case Prompt():
            values = [entry.text]
    return "\n".join(text_start(each, _SEARCHED)[0] for each in values if each is not None and each != "")


@dataclass
class SearchQuery:
    """Words that must all occur, and the filters `tool:NAME`, `status:STATUS` and `>DURATION`."""

    words: list[str]
    tools: list[str]
    statuses: list[str]
    slower_than_ms: float | None = None

    @classmethod
    def read(cls, text: str) -> SearchQuery:
        query = cls([], [], [])
        for word in text.lower().split():
            name, colon, value = word.partition(":")
            if colon and name in ("tool", "status"):
                (query.tools if name == "tool" else query.statuses).append(value)
            elif slower := _SLOWER.fullmatch(word):
                query.slower_than_ms = float(slower[1]) * (1000 if slower[2] == "s" else 1)
            else:
                query.words.append(word)
        return query

    def fits(self, entry: Entry, lowered: str) -> bool:
        """`lowered` is the entry's text in lower case. A filter's value may be the start of a name."""
        if self.tools and not (isinstance(entry, Call) and entry.tool.lower().startswith(tuple(self.tools))):
            return False
        if self.statuses:
            statuses = [entry.status] if isinstance(entry, Call) and not entry.live else []
            if not any(each.startswith(tuple(self.statuses)) for each in [*statuses, *["failed"] * has_failed(entry)]):
                return False
        if self.slower_than_ms is not None:
            ms = entry.duration_ms if isinstance(entry, Call | Step) else None
            if (ms or 0) <= self.slower_than_ms:
                return False
        return all(word in lowered for word in self.words)
