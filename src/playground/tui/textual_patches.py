"""Workarounds for bugs in Textual's widgets. They patch instances, as its palette and menus take no subclass."""

from __future__ import annotations

from textual import events
from textual._styles_cache import StylesCache
from textual.message import Message
from textual.widget import Widget
from textual.widgets import OptionList, TextArea


def patch_widget(widget: Widget) -> None:
    if isinstance(widget, OptionList):
        _patch_paging(widget)
    elif isinstance(widget, TextArea):
        _patch_undo(widget)


def is_stale(widget: Widget, message: Message) -> bool:
    """A click on an option that the list has dropped since it was drawn."""
    if isinstance(widget, OptionList) and isinstance(message, events.Click):
        return bool(message.style.meta.get("option", -1) >= widget.option_count)
    return False


def release(closed: Widget) -> None:
    """Textual keeps whatever has followed the theme, and in a method's cache the lines of a thousand widgets."""
    app = closed.app
    app.theme_changed_signal.unsubscribe(closed)
    for watchers in getattr(app, "__watchers", {}).values():
        watchers[:] = [each for each in watchers if each[0] is not closed]
    StylesCache.get_inner_outer.cache_clear()


def _patch_paging(options: OptionList) -> None:
    """A list that has had no room to be drawn in has no lines to page through."""

    def move_page(direction: int) -> None:
        if (options.highlighted or 0) in options._index_to_line:
            OptionList._move_page(options, -1 if direction < 0 else 1)

    vars(options)["_move_page"] = move_page


def _patch_undo(area: TextArea) -> None:
    """An undo resizes the box before it moves the cursor off the lines that it has removed."""

    def recompute_cursor_offset() -> None:
        if area.cursor_location[0] < area.document.line_count:
            TextArea._recompute_cursor_offset(area)  # type: ignore[no-untyped-call]

    vars(area)["_recompute_cursor_offset"] = recompute_cursor_offset
