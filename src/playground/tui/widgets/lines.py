"""Scrolling views that draw only the lines in sight."""

from __future__ import annotations

from collections.abc import Callable

from rich.cells import cell_len
from rich.style import Style
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip

from playground.tui.faults import in_place_of_drawing
from playground.tui.theme import Palette, palette

Drawing = Callable[[int, Palette], list[Strip]]
"""Gives the lines of something for a width."""


class Lines(ScrollView):
    """A base with text selection. Subclasses supply `line` and `redraw`."""

    DEFAULT_CSS = """
    Lines {
        overflow: hidden auto;
        scrollbar-gutter: stable;
        scrollbar-size-vertical: 1;
        background: transparent;
    }
    """

    _drawn_width = 0
    _frame = 0, 0, Style()

    def line(self, number: int) -> Strip:
        raise NotImplementedError

    def redraw(self) -> None:
        """The width or the theme has changed."""
        raise NotImplementedError

    @property
    def width(self) -> int:
        return self.scrollable_content_region.width

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda theme: self.redraw())

    def on_hide(self) -> None:
        self._drawn_width = 0  # a hidden view has no width to draw at, so it is drawn afresh when it returns

    def on_show(self) -> None:
        self._fit()

    def on_resize(self) -> None:
        self._fit()

    def _fit(self) -> None:
        if self.width != self._drawn_width:
            self._drawn_width = self.width
            self.redraw()

    def render_lines(self, crop: Region) -> list[Strip]:
        self._frame = self.scroll_offset.y, self.width, self.rich_style  # too slow to work out for each line
        if self._frame[1] != self._drawn_width:  # Textual sends no Show or Resize to what appears during a scroll
            self.call_later(self._fit)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        top, width, style = self._frame
        number = top + y
        strip = self.line(number).adjust_cell_length(width)
        if self.text_selection and (span := self.text_selection.get_span(number)):
            start, end = (cell_len(strip.text[:each]) if each >= 0 else self.width for each in span)
            chosen = strip.crop(start, end).apply_style(self.screen.get_component_rich_style("screen--selection"))
            strip = Strip.join([strip.crop(0, start), chosen, strip.crop(end)])
        strip = strip.apply_style(style)
        # Offsets let the mouse select text. They cost a style for every word, so they wait for the mouse.
        return strip.apply_offsets(0, number) if self.mouse_hover else strip

    def on_enter(self) -> None:
        self.refresh()

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        first = selection.start.y if selection.start else self.scroll_offset.y
        last = selection.end.y if selection.end else self.scroll_offset.y + self.size.height
        spans = ((number, selection.get_span(number) or (0, 0)) for number in range(first, last + 1))
        return "\n".join(
            self.line(n).text[start : None if end < 0 else end].rstrip() for n, (start, end) in spans
        ), "\n"


class DrawingView(Lines, can_focus=True):
    """Shows a `Drawing`, which must keep itself to a few hundred lines."""

    def __init__(self, drawing: Drawing | None = None, id: str | None = None) -> None:
        super().__init__(id=id)
        self._drawing = drawing
        self.strips: list[Strip] = []

    def show(self, drawing: Drawing, keep_place: bool = False) -> None:
        self._drawing = drawing
        self.redraw()
        if not keep_place:
            self.scroll_to(y=0, animate=False, immediate=True)

    def redraw(self) -> None:
        self._drawn_width = self.width
        try:
            self.strips = self._drawing(self.width, palette(self.app)) if self._drawing and self.width else []
        except Exception as error:
            self.strips = in_place_of_drawing(self, error, self.width)
        self.virtual_size = Size(self.width, len(self.strips))
        self.refresh()

    def line(self, number: int) -> Strip:
        return self.strips[number] if number < len(self.strips) else Strip([])

    @property
    def text(self) -> str:
        return "\n".join(strip.text for strip in self.strips)
