"""The notebook: any number of cells, of which only those in sight are drawn."""

from __future__ import annotations

import bisect
import itertools
from dataclasses import dataclass

from rich.segment import Segment
from textual import events
from textual.binding import Binding
from textual.cache import LRUCache
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip

from playground.engine.missed_calls import last_reply_without_calls
from playground.sessions.entries import Branch, Call, Entry, Note, Prompt
from playground.sessions.timeline import Timeline
from playground.toolbox.catalog import Catalog
from playground.tui.faults import in_place_of_drawing
from playground.tui.notebook.cells import Cells, estimated_height, is_long, is_open
from playground.tui.theme import palette
from playground.tui.widgets.lines import Drawing, Lines


def _is_remark(entry: Entry) -> bool:
    """Such as which agent is open. The welcome stays below these."""
    return isinstance(entry, Note) and entry.kind == "note" and entry.severity != "error"


class Notebook(Lines, can_focus=True):
    DEFAULT_CSS = "Notebook { height: 1fr; }"
    BINDINGS = [
        Binding("up,k", "move(-1)", "Previous cell", id="notebook.previous"),
        Binding("down,j", "move(1)", "Next cell", id="notebook.next"),
        Binding("home,g", "move(-1000000000)", "First cell", id="notebook.first"),
        Binding("end,G", "move(1000000000)", "Last cell", id="notebook.last"),
        Binding("enter", "open", "Inspect the cell", id="notebook.inspect"),
        Binding("space", "fold", "Open or close the cell", id="notebook.fold"),
    ]

    @dataclass
    class Chosen(Message):
        entry: Entry
        opened: bool = False

    def __init__(self, welcome: Drawing) -> None:
        super().__init__()
        self._welcome = welcome
        self._welcome_lines: list[Strip] = []
        self._timeline, self._catalog = Timeline(), Catalog()
        self._top: Branch | None = None
        self._entries: list[Entry] = []
        self._index: dict[Entry, int] = {}
        self._heights: list[int] = []
        self._tops = [0]
        self._drawn: LRUCache[Entry, list[Strip]] = LRUCache(400)
        self._selected: Entry | None = None
        self._opened: dict[str, bool] = {}
        """The calls and prompts whose cells the user has opened or closed."""
        self._at_end = True
        self._settling = False
        self._shown: list[Strip] = []

    def show(self, timeline: Timeline, catalog: Catalog, changed: set[Entry]) -> None:
        anchor = None
        if timeline.top is not self._top:
            self._top, self._entries, self._index, self._heights = timeline.top, timeline.shown, {}, []
            self._at_end = True
            self._drawn.clear()
        elif timeline.shown is not self._entries:
            anchor = self._rearrange(timeline.shown)
        if catalog is not self._catalog:
            self._drawn.clear()
        if timeline is not self._timeline:
            self._opened.clear()
        self._timeline, self._catalog = timeline, catalog
        known = len(self._heights)
        if len(self._entries) > known and (offering := last_reply_without_calls(self._entries[:known])):
            self._drawn.discard(offering)  # the keys under a reply hold only while the conversation ends with it
        for entry in self._entries[len(self._heights) :]:
            self._index[entry] = len(self._heights)
            self._heights.append(estimated_height(entry))
        for entry in changed:
            self._drawn.discard(entry)
        self._settle(anchor)

    def _rearrange(self, entries: list[Entry]) -> tuple[int, int] | None:
        """In a call tree, a new cell may come before others. Returns the place of the line that was at the top."""
        index, offset = self._place(self.scroll_offset.y)
        first = self._entries[index] if self._heights else None
        heights = dict(zip(self._index, self._heights, strict=True))
        self._entries, self._index = entries, {entry: number for number, entry in enumerate(entries)}
        self._heights = [heights.get(entry) or estimated_height(entry) for entry in entries]
        self._drawn.clear()
        return (self._index[first], offset) if first in self._index else None

    @property
    def selected(self) -> Entry | None:
        return self._selected if self._selected in self._index else None

    def select(self, entry: Entry | None, reveal: bool = True) -> None:
        self._selected = entry
        if reveal and entry in self._index:
            self._reveal(self._index[entry])
        self._shown = []
        self.refresh()

    def follow(self) -> None:
        """Go to the end, and stay there as cells arrive."""
        self._at_end = True
        self._settle()

    def redraw(self) -> None:
        self._drawn.clear()
        self._settle()

    def on_resize(self) -> None:
        self._settle()

    def _cell(self, index: int) -> list[Strip]:
        entry = self._entries[index]
        if (strips := self._drawn.get(entry)) is None:
            cells = Cells(self._timeline, self._entries, self._catalog, self.width - 2, palette(self.app), self._opened)
            try:
                strips = cells.draw(index) or [Strip([])]
            except Exception as error:
                strips = in_place_of_drawing(self, error, self.width - 2)
            self._drawn[entry] = strips
        return strips

    def _measure(self, indexes: range, room: int) -> None:
        for index in indexes:
            self._heights[index] = len(self._cell(index))
            if (room := room - self._heights[index]) <= 0:
                return

    def _settle(self, anchor: tuple[int, int] | None = None) -> None:
        """Give the cells in sight their true heights, keeping the top line (a cell and an offset) in place."""
        if not self.width or self._settling:
            return
        count, height = len(self._heights), self.size.height
        not_begun = all(map(_is_remark, self._entries))
        self._welcome_lines = self._welcome(self.width, palette(self.app)) if not_begun else []
        first, offset = anchor or self._place(self.scroll_offset.y)
        if self._at_end:
            self._measure(range(count - 1, -1, -1), height)
        else:
            self._measure(range(first, count), height + offset)
        self._tops = [0, *itertools.accumulate(self._heights)]
        total = self._tops[-1] + len(self._welcome_lines)
        self._settling = True
        if self.show_vertical_scrollbar and total > height:  # nothing moves, so the screen is not laid out again
            self.set_reactive(Notebook.virtual_size, Size(self.width, total))
            self.vertical_scrollbar.window_virtual_size = total
        else:
            self.virtual_size = Size(self.width, total if total > height else height)
        end = max(self._tops[-1] - height, 0)
        self.scroll_target_y = self.scroll_y = end if self._at_end else min(self._tops[first] + offset, end)
        self._settling = False
        self._refresh_changed()

    def _refresh_changed(self) -> None:
        """While a reply streams or a timer runs, most lines are as they were."""
        top = self.scroll_offset.y
        before, self._shown = self._shown, [self.line(top + y) for y in range(self.size.height)]
        for y, strip in enumerate(self._shown):
            if y >= len(before) or strip != before[y]:
                self.refresh(Region(0, y, self.size.width, 1))

    def _place(self, line: int) -> tuple[int, int]:
        index = max(min(bisect.bisect_right(self._tops, line) - 1, len(self._heights) - 1), 0)
        return index, line - self._tops[index]

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if not self._settling and round(old_value) != round(new_value):
            self._at_end = new_value >= self.max_scroll_y
            self.call_later(self._settle)

    def _reveal(self, index: int) -> None:
        if not self.width:
            return
        top, height = self.scroll_offset.y, self.size.height
        self._measure(range(index, -1, -1), height)
        self._tops = [0, *itertools.accumulate(self._heights)]
        start, end = self._tops[index : index + 2]
        top = min(start, max(top, end - height))
        self._at_end = top >= self._tops[-1] - height
        self._settle(self._place(top))

    def line(self, number: int) -> Strip:
        if not self._heights or number >= self._tops[-1]:
            below = number - (self._tops[-1] if self._heights else 0)  # a hidden notebook's tops are out of date
            return self._welcome_lines[below] if below < len(self._welcome_lines) else Strip([])
        index, offset = self._place(number)
        strips, colours = self._cell(index), palette(self.app)
        strip = strips[offset] if offset < len(strips) else Strip([])
        if self._entries[index] is not self._selected or (offset == 0 and not strip.cell_length):
            return Strip([Segment(" "), *strip])
        rules = 2 * next((each.text.count("┆ ") for each in strip), 0) if strip.text.startswith("┆ ") else 0
        bar = Segment("▎", colours.primary if self.has_focus else colours.faint)  # beside the cell, however deep it is
        strip = Strip([Segment(f" {strip.text[:rules]}"[:-1], colours.faint), bar, *strip.crop(rules)])
        return strip.extend_cell_length(self.width).apply_style(colours.selected) if self.has_focus else strip

    def action_move(self, step: int) -> None:
        if self._heights:
            here = self._index[self.selected] + step if self.selected else len(self._heights) - 1
            self._selected = self._entries[max(0, min(here, len(self._heights) - 1))]
            self.post_message(self.Chosen(self._selected))

    def action_open(self) -> None:
        if self._selected:
            self.post_message(self.Chosen(self._selected, opened=True))

    def action_fold(self) -> None:
        if isinstance(entry := self.selected, Call | Prompt):
            self._set_open(entry, not is_open(entry, self._opened))

    def _set_open(self, entry: Call | Prompt, opened: bool) -> None:
        if entry.finished if isinstance(entry, Call) else is_long(entry):
            self._opened[entry.id] = opened
            self._drawn.discard(entry)
            self._reveal(self._index[entry])

    def action_page_up(self) -> None:
        self.scroll_page_up(animate=False)

    def action_page_down(self) -> None:
        self.scroll_page_down(animate=False)

    def on_blur(self) -> None:
        self._shown = []

    def on_focus(self) -> None:
        self._shown = []

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and (line := offset.y + self.scroll_offset.y) < self._tops[-1]:
            index, row = self._place(line)
            entry = self._entries[index]
            self.post_message(self.Chosen(entry, opened=event.chain > 1))
            # Only its title closes a cell, so that the text in it can be selected.
            if isinstance(entry, Call | Prompt) and event.chain == 1:
                was_open = is_open(entry, self._opened)
                if not was_open or (row == 0 and entry is self._selected):
                    self._set_open(entry, not was_open)
