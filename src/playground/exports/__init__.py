"""Exports. Each format is a module with `render(timeline) -> str`; the timeline is already masked."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from playground.sessions.timeline import Timeline


class Format(NamedTuple):
    module: str
    suffix: str
    purpose: str


FORMATS = {
    "json": Format("whole", ".json", "Everything; opens in the playground"),
    "markdown": Format("markdown", ".md", "For a bug report"),
}


def render(timeline: Timeline, name: str) -> str:
    text: str = importlib.import_module(f"{__name__}.{FORMATS[name].module}").render(timeline)
    return text
