"""The tools in their groups, and the load problems."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip

from playground.ipc.definition import Problem, ToolSpec
from playground.text import one_line
from playground.toolbox.catalog import Catalog
from playground.tui.theme import BOLD, palette
from playground.tui.widgets.lines import Lines
from playground.tui.widgets.styled_text import plain, row

Row = str | ToolSpec | Problem
"""A string is a group's heading."""

_PROBLEMS = "\0problems"


class ToolList(Lines, can_focus=True):
    DEFAULT_CSS = "ToolList { height: 1fr; }"
    ALLOW_SELECT = False
    BINDINGS = [
        Binding("up,k", "move(-1)", "Previous tool", id="tools.previous"),
        Binding("down,j", "move(1)", "Next tool", id="tools.next"),
        Binding("pageup", "move(-15)"),
        Binding("pagedown", "move(15)"),
        Binding("home", "move(-1000000)"),
        Binding("end", "move(1000000)"),
        Binding("enter", "open", "Call the tool, or fold the group", id="tools.open"),
    ]

    @dataclass
    class Chosen(Message):
        item: ToolSpec | Problem
        opened: bool = False

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self._catalog = Catalog()
        self._words: list[str] = []
        self._folded: set[str] = set()
        self.awaited = "loading…"
        """What it says until there are tools."""
        self._cursor = 1
        self._missing: object = None
        """The name of the cursor's row while a reload has taken that away."""
        self._calls: Counter[str] = Counter()
        self._marks: dict[str, str] = {}

    def show(self, catalog: Catalog, calls: Counter[str], marks: dict[str, str]) -> None:
        if (calls, marks) != (self._calls, self._marks):
            self._calls, self._marks = calls, marks
            self.refresh()
        if catalog is not self._catalog:
            self._catalog = catalog
            self._arrange()

    def filter(self, text: str) -> None:
        self._words = text.lower().split()
        self._arrange()
        self._cursor = 1
        self.action_move(0)

    def _arrange(self) -> None:
        here = self.rows[self._cursor] if self._cursor < len(self.rows) else None
        groups: dict[str, list[Row]] = {_PROBLEMS: list(self._catalog.problems)}
        for group, specs in self._catalog.groups().items():
            groups[group] = [spec for spec in specs if self._matches(f"{spec.name} {group} {spec.description}")]
        self.rows = []
        for group, members in groups.items():
            if members and not (self._words and group == _PROBLEMS):
                self.rows += [group, *([] if group in self._folded and not self._words else members)]
        names = [getattr(each, "name", each) for each in self.rows]
        name = self._missing or getattr(here, "name", here)
        self._cursor, self._missing = (names.index(name), None) if name in names else (self._cursor, name)
        self.redraw()

    def _matches(self, text: str) -> bool:
        return all(word in text.lower() for word in self._words)

    def redraw(self) -> None:
        self.virtual_size = Size(self.width, len(self.rows))
        self.refresh()

    def line(self, number: int) -> Strip:
        colours = palette(self.app)
        if number >= len(self.rows):
            empty = "  no match" if self._words else "" if self._catalog.python else f"  {self.awaited}"
            return row(Text("" if number else empty, colours.muted), None, self.width, colours)
        item, side = self.rows[number], None
        if isinstance(item, str):
            title = f"Problems ({len(self._catalog.problems)})" if item == _PROBLEMS else one_line(item)
            style = colours.error if item == _PROBLEMS else colours.secondary
            text = plain(f" {'▸' if item in self._folded else '▾'} {title}", style + BOLD)
        elif isinstance(item, Problem):
            text = plain(f"   {one_line(item.source.rpartition('/')[2])}", colours.error)
        else:
            text = plain(f"   {one_line(item.name)}")
            marks = [self._marks.get(item.name, ""), "!" if item.notes or not item.runnable else ""]
            side = Text.assemble(
                ("".join(f"{mark} " for mark in marks if mark), colours.warning),
                (str(self._calls[item.name] or ""), colours.muted),
            )
        strip = row(text, side, self.width, colours)
        if number == self._cursor and (self.has_focus or self._words):
            return strip.extend_cell_length(self.width).apply_style(colours.selected + colours.primary + BOLD)
        return strip

    def action_move(self, step: int) -> None:
        self._cursor, self._missing = max(0, min(self._cursor + step, len(self.rows) - 1)), None
        self.scroll_to_region(Region(0, self._cursor, 1, 1), animate=False, immediate=True)
        self.refresh()
        if self.rows and not isinstance(item := self.rows[self._cursor], str):
            self.post_message(self.Chosen(item))

    def action_open(self) -> None:
        if self._cursor >= len(self.rows):
            return
        if isinstance(item := self.rows[self._cursor], str):
            self._folded ^= {item}
            self._arrange()
        else:
            self.post_message(self.Chosen(item, opened=True))

    def on_focus(self) -> None:
        self.action_move(0)

    def on_click(self, event: events.Click) -> None:
        if (number := event.y + self.scroll_offset.y) < len(self.rows):
            self.action_move(number - self._cursor)
            if event.chain > 1 or isinstance(self.rows[number], str):
                self.action_open()
