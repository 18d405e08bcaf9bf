"""A call as plain text, in a few lines or whole. Tables stay tables."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Iterator
from typing import Any

from playground.analysis.differences import outcome
from playground.cli.tables import aligned
from playground.exports.details import sections, span_outline
from playground.sessions.entries import Call
from playground.sessions.named_call import short_id
from playground.sessions.timeline import Timeline
from playground.text import as_text, call_line, count, one_line

WHOLE = sys.maxsize // 4
_BRIEF_LINES, _ROWS, _COLUMNS = 5, 30, 12
_SMALLEST_SHARE = 600


def headline(timeline: Timeline, call: Call) -> str:
    facts = [call.status, *filter(None, [call.timing]), *call.marks]
    return f"{short_id(timeline, call)}\n{call_line(call.tool, call.arguments)}  {' · '.join(facts)}"


def brief(call: Call) -> str:
    value = outcome(call) if call.finished else call.sent
    if table := _table(value, _BRIEF_LINES, 24):
        return textwrap.indent(table, "  ")
    lines = value.strip("\n").split("\n", _BRIEF_LINES) if isinstance(value, str) else [one_line(value)]
    shown = [line if len(line) <= 200 else f"{line[:199]}…" for line in lines[:_BRIEF_LINES]]
    more = [f"[… {count(each.count(chr(10)) + 1, 'more line')}]" for each in lines[_BRIEF_LINES:]]
    return textwrap.indent("\n".join(shown + more), "  ")


def parts(call: Call, room: int) -> dict[str, str]:
    """Return each title with its whole text. With limited `room`, a table has only its first rows."""
    found = sections(call, WHOLE)
    for title in found:
        if title.startswith("Result") and room < WHOLE and not isinstance(call.result, str):
            found[title] = _table(call.result, _ROWS, 80) or found[title]
    if call.sent and "Sent to the model" not in found and (call.in_conversation or call.origin == "mcp"):
        is_result = call.status == "ok" and call.sent == as_text(call.result)
        found[f"Sent to {call.proposed.client or 'the model'}"] = "[The result, whole]" if is_result else call.sent
    found["Kept as"] = "\n".join(each.file for each in call.attachments)
    return found | {"Inside the call": span_outline(call)}


def fitted(found: dict[str, str], room: int) -> Iterator[str]:
    """Yield the parts under their titles. The longest give up their middles, so that all fit in `room`."""
    found = {title: text.rstrip() for title, text in found.items() if text}
    shares = {}
    for number, title in enumerate(sorted(found, key=lambda title: weight(found[title]))):
        shares[title] = max(room // (len(found) - number), _SMALLEST_SHARE)
        room -= min(shares[title], weight(found[title]))
    for title, text in found.items():
        yield f"  {title}:\n{textwrap.indent(without_middle(text, shares[title]), '    ')}"


def without_middle(text: str, size: int) -> str:
    """Keep both ends, in whole lines where there are lines, since a traceback or a log says most at its end."""
    if weight(text) <= size:
        return text
    size = size * len(text) // weight(text)
    start, end = text[: size // 2], text[-(size // 2) :]
    start, end = start.rpartition("\n")[0] or start, end.partition("\n")[2] or end
    return f"{start}\n[… {len(text) - len(start) - len(end):,} characters left out]\n{end}"


def weight(text: str) -> int:
    """Room is counted in bytes, which follow tokens more closely than characters do."""
    return len(text.encode("utf-8", "replace"))


def is_cut(text: str) -> bool:
    return "…" in text


def _table(value: Any, rows: int, width: int) -> str:
    """Return the first rows in columns, or nothing if the value is no table."""
    if not (isinstance(value, list) or (isinstance(value, str) and value.lstrip().startswith("|"))):
        return ""
    from playground.tui.viewer.table_rows import table_of

    if not (table := table_of(value)):
        return ""
    cells = [table.columns, *map(table.cells, range(min(rows, len(table))))]
    lines = aligned([[one_line(cell, width) for cell in row[:_COLUMNS]] for row in cells])
    is_whole = len(table) <= rows and len(table.columns) <= _COLUMNS
    return "\n".join(filter(None, [*lines, "" if is_whole else f"[… of {table.size}]", one_line(table.after)]))
