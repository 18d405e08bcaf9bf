"""Exports. Each format is a module with `render(timeline) -> str`; the timeline is already masked."""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from playground.errors import UsageError
from playground.files.text_files import write_whole

if TYPE_CHECKING:
    from playground.sessions.timeline import Timeline


class ExportFormat(NamedTuple):
    suffix: str
    purpose: str


FORMATS = {
    "json": ExportFormat(".json", "Everything; opens in the playground"),
    "markdown": ExportFormat(".md", "For a bug report"),
    "html": ExportFormat(".html", "One page with the conversation and the waterfall"),
    "otlp": ExportFormat(".otlp.json", "OpenTelemetry traces, for Phoenix, Langfuse or Jaeger"),
    "perfetto": ExportFormat(".perfetto.json", "Trace events, for ui.perfetto.dev"),
    "messages": ExportFormat(".messages.jsonl", "OpenAI chat messages, for fine-tuning or a reproduction"),
}


def render(timeline: Timeline, name: str) -> str:
    text: str = importlib.import_module(f"{__name__}.{name}").render(timeline)
    return text


def format_of(file: str) -> str:
    """The format that a file's name stands for; `json` if none does."""
    fitting = [name for name, each in FORMATS.items() if file.lower().endswith(each.suffix)]
    return max(fitting, key=lambda name: len(FORMATS[name].suffix), default="json")


def write(timeline: Timeline, name: str, path: Path, source: Path) -> None:
    """Write an export that only its owner can read. `source` is the session's own file. Raises `UsageError`."""
    target = path.expanduser().resolve()
    if target == source.resolve():
        raise UsageError(f"{path} is the session itself. Export to another file.")
    if target.suffix == source.suffix == ".jsonl" and target.parent == source.resolve().parent and target.exists():
        raise UsageError(f"{path} lies among the saved sessions, and is not replaced. Export to another file.")
    if name == "markdown" and (target.is_file() or not target.exists()):
        timeline = _with_files_beside(timeline, target)
    write_whole(path, render(timeline, name), 0o600)


def _with_files_beside(timeline: Timeline, target: Path) -> Timeline:
    """Copies the attachments to a folder beside the export, so that the two can be moved together."""
    from playground.sessions import attachments
    from playground.sessions.timeline import Timeline

    folder = target.with_name(f"{target.stem}.files")
    events = []
    for event in timeline.events:
        copies = []
        for each in attachments.of_event(event):
            try:
                attachments.save(each, folder)
            except OSError as error:
                raise UsageError(f"{folder} could not be written: {error.strerror}.") from None
            copies.append(each.replace(file=f"{folder.name}/{each.name}"))
        events.append(event.replace(attachments=tuple(copies)) if copies else event)
    copy = Timeline(events)
    copy.id = timeline.id
    return copy
