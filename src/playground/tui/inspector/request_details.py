"""What changed in a request, and where its tokens go."""

from __future__ import annotations

from rich.text import Text

from playground.analysis.request_changes import RequestChanges
from playground.text import one_line
from playground.tui.widgets.page import Page
from playground.tui.widgets.styled_text import diff_text, plain, row

_DIFFERENCES = 12
_LINES = 8
_PARTS = 8


def changes_sections(page: Page, found: RequestChanges) -> None:
    colours = page.colours
    if found.compared_with:
        page.heading(f"Against {one_line(found.compared_with, 40)}")
        if found.cache_warning:
            page.say(found.cache_warning, colours.warning)
        for each in found.differences[:_DIFFERENCES]:
            page.say(each.what)
            for line in each.lines[:_LINES]:
                page.strips.append(row(Text("  ") + diff_text([line[:300]], colours), None, page.width, colours))
            if len(each.lines) > _LINES:
                page.say(f"… and {len(each.lines) - _LINES:,} more", colours.muted, 2)
        if len(found.differences) > _DIFFERENCES:
            page.say(f"… and {len(found.differences) - _DIFFERENCES:,} more changes", colours.muted)
        if not found.differences:
            page.say("The messages, tools and system prompt are the same.", colours.muted)
    if total := sum(found.tokens.values()):
        page.heading("Input tokens, estimated")
        for name, size in list(found.tokens.items())[:_PARTS]:
            figures = Text(f"{size:>9,} {size / total:>4.0%}  ", colours.muted)
            page.strips.append(row(figures + plain(one_line(name), colours.text), None, page.width, colours))
