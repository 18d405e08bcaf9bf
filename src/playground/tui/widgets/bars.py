"""The line above the panes and the line of keys below them."""

from __future__ import annotations

from collections.abc import Iterable

from textual.binding import Binding
from textual.content import Content
from textual.keys import format_key
from textual.style import Style
from textual.widget import Widget

from playground.tui.widgets.styled_text import content

_DOT = Content.styled(" · ", "$foreground 35%")


def clickable(text: Content, action: str) -> Content:
    """`action` must be our own text, never a tool's or a model's."""
    return text.stylize(Style.from_meta({"@click": action}))


def key_name(key: str) -> str:
    if key[1:].isdigit():
        return key.upper()
    return key if key == "enter" else format_key(key).replace("ctrl+", "^")


def key_of(widget: Widget, id: str) -> str:
    """Return the first key of one of the widget's bindings, as the `keys` setting has it."""
    default = next(each.key for each in widget.BINDINGS if isinstance(each, Binding) and each.id == id)
    return widget.app._keymap.get(id, default).split(",")[0]


def key_hints(hints: Iterable[tuple[str, str, str]]) -> list[Content]:
    """A clickable hint for each key, label and action."""
    return [
        clickable(Content.assemble((key_name(key), "bold $accent"), " ", content(label, "$foreground 75%")), action)
        for key, label, action in hints
    ]


class StatusBar(Widget):
    DEFAULT_CSS = """
    StatusBar { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
    """
    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.auto_links = False


class HeaderBar(StatusBar):
    """The facts that matter least come first on the left and last on the right, and go when there is no room."""

    def __init__(self) -> None:
        super().__init__()
        self._left: list[str] = []
        self._right: list[str] = []
        self._badges: dict[str, Content] = {}

    def show(self, left: list[str], right: list[str]) -> None:
        if (left, right) != (self._left, self._right):
            self._left, self._right = left, right
            self.refresh()

    def set_badge(self, name: str, badge: Content | None) -> None:
        self._badges[name] = badge or Content()
        self.refresh()

    def render(self) -> Content:
        left = [content(each, "$foreground 70%") for each in self._left]
        right = [content(each, "$foreground 70%" if index else "$secondary") for index, each in enumerate(self._right)]
        badges = [badge for badge in self._badges.values() if badge]
        name = Content.styled("playground  ", "bold $primary")
        while True:
            start, end = name + _DOT.join([*left, *badges]), _DOT.join(right)
            gap = self.size.width - start.cell_length - end.cell_length
            if gap > 1 or not (left or right[1:]):
                return Content.assemble(start, " " * max(gap, 2), end)
            left.pop(0) if len(left) > 1 or not right[1:] else right.pop()


class KeyBar(StatusBar):
    """As many hints as fit. The last `pinned` always do."""

    def __init__(self, pinned: int = 0) -> None:
        super().__init__()
        self._pinned = pinned
        self._hints: list[tuple[str, str, str]] = []

    def show(self, hints: list[tuple[str, str, str]]) -> None:
        if hints != self._hints:
            self._hints = hints
            self.refresh()

    def render(self) -> Content:
        hints = key_hints(self._hints)
        while len(hints) > self._pinned and sum(each.cell_length + 2 for each in hints) - 2 > self.size.width:
            del hints[-1 - self._pinned]
        return Content("  ").join(hints)
