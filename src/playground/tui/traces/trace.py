"""The waterfall: each model request, wait, call and span of a turn or of the session."""

from __future__ import annotations

import asyncio
import itertools
import time
from dataclasses import dataclass

from rich.style import Style
from rich.text import Text
from textual.binding import Binding
from textual.message import Message
from textual.strip import Strip

from playground.analysis import bar_cells
from playground.analysis.waterfall import PHASE_NAMES, Bar, PhaseKind, Waterfall, breakdown
from playground.sessions.entries import FAILED, Call, Entry, Prompt
from playground.sessions.timeline import Timeline
from playground.text import call_line, count, duration, one_line
from playground.tui.faults import in_place_of_drawing
from playground.tui.theme import BOLD, STATUS_SIGNS, Palette, palette
from playground.tui.traces.layout import FIGURE, Layout, entries_around, is_quick, lay_out, roots
from playground.tui.widgets.cursor import CursorLines
from playground.tui.widgets.styled_text import plain, row, wrapped

_MAY_BE_LIVE = 2000
"""The bar of a call that runs further back than this grows only with each new event."""


def _style(kind: PhaseKind, bar: Bar, colours: Palette) -> Style:
    if kind == "run":
        return colours.error if bar.status in FAILED else colours.secondary if bar.span else colours.success
    if kind in ("first_token", "writing"):
        return colours.primary
    return colours.warning if kind in ("approval", "debugger", "delay") else colours.muted


class TraceView(CursorLines):
    BINDINGS = [
        Binding("s", "scope", "Trace: this turn or the whole session", id="trace.scope"),
        Binding("f", "fold", "Trace: fold human waiting away, or show it", id="trace.fold"),
        Binding("enter", "open", "Trace: open the bar's values", id="trace.open"),
    ]

    @dataclass
    class Chosen(Message):
        entry: Entry

    def __init__(self, like: TraceView | None = None) -> None:
        """It takes over the scope of the view that it is `like`, and shares the bars that it has made."""
        super().__init__()
        self.auto_links = False
        self.whole: bool = like.whole if like else False
        self.fold: bool = like.fold if like else True
        self.laid_out = Layout()
        self._waterfall: Waterfall = like._waterfall if like else Waterfall(Timeline())
        self._selected: Entry | None = None
        self._made_for: tuple[object, ...] = ()
        self._first: list[Entry] = []
        self._working = self._reveal = self._was_live = False
        self._failure: list[Strip] = []

    @property
    def count(self) -> int:
        return len(self.laid_out.rows)

    @property
    def bar(self) -> Bar | None:
        return self.laid_out.rows[self.cursor][1] if self.cursor < self.count else None

    def open(self, timeline: Timeline) -> None:
        if timeline is not self._waterfall.timeline:
            self._waterfall, self.laid_out = Waterfall(timeline), Layout()

    def show(self, timeline: Timeline, selected: object) -> None:
        self.open(timeline)
        entry = selected if isinstance(selected, Entry) else None  # a tool or a problem has no bar
        self._reveal |= entry is not self._selected
        self._selected = entry
        self.update()

    def on_resize(self) -> None:
        self.update()
        self.go_to(self.cursor)

    def on_unmount(self) -> None:
        # A closed widget can wait long for the collector.
        self._waterfall, self.laid_out, self._made_for = Waterfall(Timeline()), Layout(), ()

    def update(self) -> None:
        """Lay the bars out again, if anything that they depend on has changed."""
        if self.width and not self._working:
            try:
                self._lay_out()
            except Exception as error:
                self._fail(error)

    def _fail(self, error: Exception) -> None:
        """The bars of another selection must not stay in sight."""
        self.laid_out, self._made_for, self._working = Layout(), (), False
        self._failure = in_place_of_drawing(self, error, self.width)
        self.redraw()

    def _lay_out(self) -> None:
        waterfall, timeline = self._waterfall, self._waterfall.timeline
        wanted = (waterfall, len(timeline.events), self.whole, self.fold, self.width)
        is_current = wanted == self._made_for and not self._was_live
        if is_current and (self.whole or self._selected in self.laid_out.row_of):
            self._take(self.laid_out)
            return
        entries = list(roots(timeline)) if self.whole else entries_around(timeline, self._selected)
        drawn = [entry for _, entry in timeline.nesting.walk(entries)] if timeline.nesting else entries
        live = self._was_live = any(getattr(entry, "live", False) for entry in drawn[-_MAY_BE_LIVE:])
        arguments = (waterfall, timeline.top, entries, timeline.nesting, self.fold, self.width)
        if is_current and not live and entries[:1] == self._first:
            self._take(self.laid_out)
        elif is_quick(drawn):
            self._take(lay_out(*arguments))
        else:

            async def lay_out_slowly() -> None:
                began = time.perf_counter()
                try:
                    layout = await asyncio.to_thread(lay_out, *arguments)
                except Exception as error:
                    self._fail(error)
                    return
                if waterfall is self._waterfall:
                    self._take(layout)
                await asyncio.sleep((time.perf_counter() - began) * 2 if live else 0)  # leaves time for the turn
                self._working = False
                if self.display:
                    self.update()

            self._working = True
            self.run_worker(lay_out_slowly)  # type: ignore[arg-type]
            self.redraw()
        self._made_for, self._first = wanted, entries[:1]

    def _take(self, layout: Layout) -> None:
        """The cursor stays on its bar while that belongs to the selection, so that it can rest on a span."""
        before, changed, self.laid_out = self.bar, layout is not self.laid_out, layout
        self._failure = []
        index = layout.row_of.get(self._selected)
        if before and (before.entry is self._selected or index is None):
            index = layout.row_like(before, index) if changed else self.cursor
        self.cursor = index or 0
        self.go_to(self.cursor) if self._reveal else self.redraw()
        self._reveal = False

    def moved(self) -> None:
        if self.bar:
            self._selected = self.bar.entry
            self.post_message(self.Chosen(self.bar.entry))

    def clicked(self, twice: bool) -> None:
        if twice:
            self.action_open()

    def action_scope(self) -> None:
        self.whole, self._reveal = not self.whole, True
        self.update()

    def action_fold(self) -> None:
        self.fold = not self.fold
        self.update()

    def action_open(self) -> None:
        from playground.tui.viewer.selection_values import parts_of, span_parts
        from playground.tui.viewer.viewer_dialog import Viewer

        if bar := self.bar:
            parts = span_parts(bar.span) if bar.span else parts_of(bar.entry, self._waterfall.timeline)
            self.app.push_screen(Viewer(bar.label, {"Effect": str(bar.effects)} if bar.effects else parts))

    # Drawing

    def redraw(self) -> None:
        self.cursor = max(min(self.cursor, self.count - 1), 0)
        if self.width:
            colours = palette(self.app)
            self.above, self.below = self._failure or self._heading(colours), self._details(colours)
        super().redraw()

    def _heading(self, colours: Palette) -> list[Strip]:
        layout, scale = self.laid_out, self.laid_out.scale
        if not layout.rows:
            empty = "Laying out the bars…" if self._working else "Ask the model or call a tool to see its time here."
            return wrapped(Text(empty, colours.muted), self.width, colours)
        title = Text("Session" if self.whole else layout.groups[0].label, BOLD)
        title.append(f"  {duration(layout.extent_ms)}", colours.text + Style(bold=False))
        folded = Text(f"┊ {duration(scale.folded_ms)} folded", colours.muted) if scale.folds else None
        keys = Text()
        for name, key, label in [
            ("scope", "s", "turn" if self.whole else "session"),
            ("fold", "f", "unfold" if self.fold else "fold"),
            ("open", "enter", "values"),
        ]:
            click = Style.from_meta({"@click": name})
            key = self.app._keymap.get(f"trace.{name}", key)
            keys.append(key, colours.accent + BOLD + click).append(f" {label}", colours.muted + click).append("  ")
        return [row(title, folded, self.width, colours), row(keys, None, self.width, colours)]

    def _details(self, colours: Palette) -> list[Strip]:
        """What the cursor's bar is made of. It is the legend too."""
        height = min(self.scrollable_content_region.height // 3, 9 if self.width < 60 else 5)
        if (bar := self.bar) is None or height < 3:
            return []
        entry, span = bar.entry, bar.span
        name = call_line(entry.tool, entry.arguments) if bar.kind == "call" and isinstance(entry, Call) else bar.label
        flags = bar.flags
        if bar.kind == "call" and isinstance(entry, Call) and entry.finished and entry.finished.spans_dropped:
            flags.append(f"{count(entry.finished.spans_dropped, 'more span')} not kept")
        lines = [Text("─" * self.width, colours.faint), plain(one_line(name), BOLD)]
        lines += [Text(" · ".join(flags), colours.warning)] if flags else []
        if bar.effects:
            facts = [bar.effects.kind, bar.effects.outcome, bar.figure + " in all" * (bar.effects.count > 1)]
            lines.append(plain(" · ".join(filter(None, facts)), colours.muted))
        elif span:
            values = {"error": span.error, "input": span.input, "output": span.output}
            lines += [
                Text.assemble((f"{title} ", colours.muted), plain(one_line(value)))
                for title, value in values.items()
                if value is not None
            ]
        else:
            spent = self.laid_out.spent.get(bar) or breakdown(bar.all_phases())
            parts = [
                Text.assemble(
                    (bar_cells.GLYPHS[kind], _style(kind, bar, colours)),
                    (f" {PHASE_NAMES[kind]} ", colours.muted),
                    duration(spent[kind]),
                )
                for kind in sorted(spent, key=lambda kind: -spent[kind])
            ]
            lines += _flowed(parts, self.width)
        strips = [row(line, None, self.width, colours) for line in lines[:height]]
        return strips + [Strip([])] * (height - len(strips))

    def draw(self, index: int, colours: Palette) -> Strip:
        layout = self.laid_out
        depth, bar = layout.rows[index]
        line = Text(" " * min(depth, layout.label_width // 3))
        if bar.status != "ok":
            sign = "…" if bar.status == "running" else STATUS_SIGNS.get(bar.status, "■")
            line.append(f"{sign} ", colours.accent if bar.status == "running" else colours.status(bar.status))
        if any(mark.startswith("mock") for mark in bar.marks):
            line.append("≈ ", colours.warning)
        label = bar.label.rpartition("/")[2] if bar.kind == "model" else bar.label
        styles = {"model": colours.primary, "span": colours.muted}
        line.append(plain(one_line(label, 60), BOLD if bar.is_group else styles.get(bar.kind, "")))
        if isinstance(bar.entry, Prompt):
            line.append(plain(f" {one_line(bar.entry.text, 60)}", colours.muted))
        line.truncate(layout.label_width, overflow="ellipsis", pad=True)
        line.append(" ")
        cells = layout.tracks.get(bar) or bar_cells.cells(bar, layout.scale, layout.track_width)
        for (kind, folded), same in itertools.groupby(
            (kind, kind is None and n in layout.folds) for n, kind in enumerate(cells)
        ):
            glyph = bar_cells.GLYPHS[kind] if kind else "┊" if folded else " "
            line.append(glyph * len(list(same)), _style(kind, bar, colours) if kind else colours.faint)
        figure = bar.figure
        if len(figure) >= FIGURE:
            figure = figure.replace(" min", "m").replace(" s", "s")
        line.append(f"{figure:>{FIGURE}}", colours.muted)
        return row(line, None, self.width, colours)


def _flowed(parts: list[Text], width: int) -> list[Text]:
    """As many on a line as fit, and none broken."""
    lines: list[Text] = []
    for part in parts:
        if lines and lines[-1].cell_len + part.cell_len + 3 <= width:
            lines[-1] = Text.assemble(lines[-1], "   ", part)
        else:
            lines.append(part)
    return lines
