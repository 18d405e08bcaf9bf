"""What an open cell shows of a call: its arguments, and its result as text, a table or pictures."""

from __future__ import annotations

from typing import Any

from rich.text import Text
from textual.strip import Strip

from playground.sessions import attachments
from playground.sessions.entries import Call
from playground.text import call_line, count, json_start, one_line, text_start
from playground.tui.theme import Palette
from playground.tui.viewer.table_rows import GAP, Table, table_of
from playground.tui.widgets.page import Page
from playground.tui.widgets.styled_text import plain, row

_SHORT, _SHORT_LINES, _SHORT_ROWS = 600, 10, 12
_MOST, _MOST_LINES, _MOST_ROWS = 20_000, 300, 100
_PICTURE_LINES, _MOST_PICTURES = 14, 6


def _table(call: Call) -> Table | None:
    """Content blocks are records too, but are read in order."""
    return None if call.attachments and not isinstance(call.result, str) else table_of(call.result)


def is_short(call: Call) -> bool:
    """Whether its cell is open from the start."""
    if call.status != "ok":
        return False
    if call.attachments:
        return True
    if json_start(call.arguments, _SHORT)[1] or len(call.result_text) > _SHORT:
        return False
    if (table := _table(call)) is not None:
        return len(table) <= _SHORT_ROWS and len(table.before + table.after) <= _SHORT
    text, more = text_start(call.result, _SHORT, indent=2)
    return not more and text.count("\n") < _SHORT_LINES


def gist(call: Call) -> str:
    """For a closed cell, where the start of the result's text would say little."""
    if call.attachments:
        return f"{count(len(call.attachments), 'attachment')} · {attachments.summary(call.attachments[0])}"
    table = _table(call)
    return "" if table is None else f"{table.size} · {one_line(', '.join(table.columns[:30]))}"


def body(call: Call, width: int, colours: Palette, title_room: int) -> list[Strip]:
    """The arguments are left out if the title, which has `title_room` cells, shows them whole."""
    page = Page(width, colours)
    title = call_line(call.tool, call.arguments, _SHORT)
    if call.arguments and (plain(title).cell_len > title_room or len(call.arguments) > 30):
        page.arguments(call.arguments, _MOST)
        page.add(Text("─" * min(width, 12), colours.faint))
    if call.error:
        page.say(call.error.line, colours.status(call.status))
        return page.strips
    if call.result_text:
        _value(page, call.result_text)
    if (table := _table(call)) is not None:
        _draw_table(page, table)
    elif call.attachments:
        _with_attachments(page, call)
    elif not call.lacks_result:
        _value(page, call.result)
    return page.strips


def _value(page: Page, value: Any) -> None:
    text, more = text_start(value, page.width)
    if isinstance(value, str) and not text.strip():
        page.say(json_start(value, _MOST)[0], page.colours.muted)  # or there would be nothing to see
    elif not more and text.isprintable():
        page.say(text, page.colours.muted)
    else:
        page.value(value.rstrip("\n") if isinstance(value, str) else value, size=_MOST, lines=_MOST_LINES)


def _draw_table(page: Page, table: Table) -> None:
    colours, shown = page.colours, range(min(len(table), _MOST_ROWS))
    if table.before:
        _value(page, table.before)
    columns = range(min(len(table.columns), page.width // (GAP + 1), 20))
    table.measure(shown, columns)
    needed = sum(width + GAP for width in table.widths) - GAP
    rule = Text("─" * min(needed, page.width), colours.faint)
    lines = [table.line(None, columns, colours), rule, *(table.line(index, columns, colours) for index in shown)]
    page.strips += [row(line, None, page.width, colours) for line in lines]
    is_cut = needed > page.width or len(shown) < len(table) or len(columns) < len(table.columns)
    page.say(table.size + " · v shows all" * is_cut, colours.muted)
    if table.after:
        _value(page, table.after)


def _with_attachments(page: Page, call: Call) -> None:
    from playground.tui.viewer.picture import picture_lines

    waiting = {attachments.placeholder(each): each for each in call.attachments[:_MOST_PICTURES]}
    is_blocks = isinstance(call.result, list) and len(call.result) <= 2 * _MOST_PICTURES
    for piece in call.result if is_blocks else [call.result]:
        if isinstance(piece, dict) and piece.get("type") == "text" and len(piece) == 2:
            piece = piece.get("text", piece)
        text = text_start(piece, _MOST)[0]
        is_block = isinstance(piece, dict) and piece.keys() <= {"type", "data", "mimeType"} and "mimeType" in piece
        if not (is_block or text in waiting):
            page.value(piece, size=_SHORT * 2, lines=_SHORT_LINES * 2)
        for label in [label for label in waiting if label in text]:
            page.strips += picture_lines(waiting.pop(label), page.width, _PICTURE_LINES, page.colours)
    for each in waiting.values():
        page.strips += picture_lines(each, page.width, _PICTURE_LINES, page.colours)
    if (more := len(call.attachments) - _MOST_PICTURES) > 0:
        page.say(f"… {more:,} more: v shows them", page.colours.warning)
