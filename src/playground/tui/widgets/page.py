"""Building an inspector page: headings, facts and bounded values."""

from __future__ import annotations

import textwrap
from typing import Any

from rich.console import RenderableType
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from playground.tui.theme import BOLD, Palette
from playground.tui.widgets.styled_text import code_text, numbered, plain, value_text, wrapped

SHOWN = 4_000
_SHOWN_LINES = 80


class Page:
    def __init__(self, width: int, colours: Palette) -> None:
        self.width, self.colours = width, colours
        self.strips: list[Strip] = []

    def add(self, renderable: RenderableType, indent: int = 0) -> None:
        self.strips += wrapped(renderable, self.width, self.colours, indent)

    def say(self, text: str, style: Style | str = "", indent: int = 0) -> None:
        self.add(plain(text[:SHOWN] + ("…" if len(text) > SHOWN else ""), style), indent)

    def heading(self, title: str) -> None:
        rule = "─" * max(self.width - len(title) - 1, 0)
        self.strips += [Strip([])] if self.strips else []
        self.add(Text.assemble((title, self.colours.secondary + BOLD), " ", (rule, self.colours.faint)))

    def value(self, value: Any, indent: int = 0, size: int = SHOWN, lines: int = _SHOWN_LINES) -> None:
        text, more = value_text(value, self.colours, size, lines)
        self.add(text, indent)
        if more:
            self.say("… there is more: v opens it whole", self.colours.warning, indent)

    def section(self, title: str, value: Any) -> None:
        """Left out if there is nothing to show."""
        if value:
            self.heading(title)
            self.value(value.removesuffix("\n") or value if isinstance(value, str) else value)

    def code(self, lines: list[str], first: int, marked: int | None = None) -> None:
        code = code_text(textwrap.dedent("\n".join(line.rstrip("\n")[:400] for line in lines)), "python", self.colours)
        self.strips += numbered(code, first, self.width, self.colours, marked)

    def facts(self, facts: dict[str, str]) -> None:
        column = max(map(len, facts), default=0) + 2
        for name, fact in facts.items():
            self.add(
                plain(name.ljust(column), self.colours.muted) + Text.assemble((plain(fact).plain, self.colours.text))
            )

    def arguments(self, values: dict[str, Any], size: int = SHOWN) -> None:
        for name, value in list(values.items())[:40]:
            text, more = value_text(value, self.colours, size)
            if not more and "\n" not in text.plain and len(name) + text.cell_len + 2 <= self.width:
                self.add(Text.assemble(plain(name, self.colours.primary), "  ", text))
            else:
                self.say(name, self.colours.primary)
                self.value(value, indent=2, size=max(size // len(values), 400))
        if len(values) > 40:
            self.say(f"… and {len(values) - 40:,} more", self.colours.warning)
        if not values:
            self.say("none", self.colours.muted)
