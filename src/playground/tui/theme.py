"""The two themes, and the styles that drawn text takes from whichever theme is on."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

from rich.console import Console
from rich.style import Style
from rich.theme import Theme as RichTheme
from textual.app import App
from textual.color import Color
from textual.theme import Theme

DARK = Theme(
    name="playground-dark",
    primary="#7aa2f7",
    secondary="#5fc9c0",
    accent="#bb9af7",
    success="#8fd18a",
    warning="#e8b86d",
    error="#f7788c",
    foreground="#d3d8e8",
    background="#14161f",
    surface="#1c1f2c",
    panel="#2b3044",
    dark=True,
)
LIGHT = Theme(
    name="playground-light",
    primary="#2a5bd7",
    secondary="#0b7a75",
    accent="#7847bd",
    success="#2b7a2f",
    warning="#96600a",
    error="#c4253f",
    foreground="#232838",
    background="#fafaf7",
    surface="#eeeff2",
    panel="#d5d8e2",
    dark=False,
)


@dataclass(frozen=True, eq=False)
class Palette:
    """Rich styles for text that is drawn line by line, and a console that lays it out."""

    text: Style
    muted: Style
    faint: Style
    primary: Style
    secondary: Style
    accent: Style
    success: Style
    warning: Style
    error: Style
    selected: Style
    code: Style
    console: Console

    def status(self, status: str) -> Style:
        quiet = {"ok": self.success, "denied": self.warning, "cancelled": self.warning, "unknown": self.muted}
        return self.accent if status == "paused" else quiet.get(status, self.error)


STATUS_SIGNS = {
    "ok": "✓",
    "error": "✗",
    "invalid": "✗",
    "crashed": "✗",
    "timeout": "✗",
    "denied": "–",
    "cancelled": "■",
    "unknown": "?",
    "paused": "‖",
}
WIDE = 108
"""Columns from which all three panes fit."""
BOLD = Style(bold=True)
ITALIC = Style(italic=True)

_HUES = ("primary", "secondary", "accent", "success", "warning", "error")


def palette(app: App[Any]) -> Palette:
    variables = app.theme_variables
    return _palette(*(variables[name] for name in ("foreground", "background", "surface", *_HUES)))


@functools.cache
def _palette(foreground: str, background: str, surface: str, *hues: str) -> Palette:
    ink, paper = Color.parse(foreground), Color.parse(background)
    colours = {name: Style(color=Color.parse(hue).rich_color) for name, hue in zip(_HUES, hues, strict=True)}
    muted, faint = (Style(color=ink.blend(paper, part).rich_color) for part in (0.35, 0.72))
    headings = {f"markdown.h{level}": colours["primary"] + BOLD for level in range(1, 7)}
    markdown = headings | {
        "markdown.code": colours["secondary"],
        "markdown.block_quote": muted,
        "markdown.item.bullet": colours["accent"],
        "markdown.item.number": colours["accent"],
        "markdown.link": colours["primary"],
        "markdown.link_url": muted,
        "markdown.hr": faint,
        "markdown.table.border": faint,
        "markdown.table.header": BOLD,
    }
    console = Console(theme=RichTheme(markdown), markup=False, emoji=False, highlight=False, force_terminal=True)
    return Palette(
        text=Style(color=ink.rich_color),
        muted=muted,
        faint=faint,
        selected=Style(bgcolor=paper.blend(Color.parse(hues[0]), 0.13).rich_color),
        code=Style(bgcolor=Color.parse(surface).rich_color),
        console=console,
        **colours,
    )
