"""A recorded run as a test: how it went, and the file that makes pytest run it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from playground import exports
from playground.errors import UsageError
from playground.files.text_files import write_whole
from playground.files.yaml_document import Document, Shape
from playground.masking.credentials import without_credentials
from playground.program.program import Program
from playground.program.tape import Tape
from playground.replay.replayer import difference_lines
from playground.replay.saved_case import free_path
from playground.sessions.timeline import Timeline
from playground.settings import Settings
from playground.text import count

SUFFIX = ".run.yaml"


class SavedRun(Shape):
    project: str
    command: Annotated[list[str], Field(min_length=1)]
    recording: str
    ignore: list[str] = []


def tape_of(timeline: Timeline, ignore: Sequence[str], name: str) -> Tape:
    if not (tape := Tape(timeline, ignore)).length:
        raise UsageError(
            f"{name} holds no replies that were recorded by `playground run`, so there is nothing to replay."
        )
    return tape


def verdict(program: Program) -> list[str]:
    """The first difference, once the program has exited. Empty if there was none."""
    tape, failure = program.state.tape, program.state.failure
    assert tape
    if failure:
        more = [f"and {count(len(failure[1]) - 1, 'more difference')}"] if failure[1][1:] else []
        return [failure[0], *(line for each in failure[1][:1] for line in difference_lines(each)), *more]
    if tape.left:
        return [f"The program ended after {tape.length - tape.left} of {count(tape.length, 'recorded request')}."]
    return ["The playground had a fault of its own."] if program.has_faulted else []


def save(
    timeline: Timeline, command: Sequence[str], settings: Settings, ignore: Sequence[str], path: Path | None
) -> Path:
    """`timeline` is masked. Nothing is overwritten."""
    tape_of(timeline, ignore, "The session")
    if path is None:
        path = free_path(Path(settings.cases), timeline.title, SUFFIX)
    elif not path.name.endswith(SUFFIX):
        raise UsageError(f"{path} must end in {SUFFIX}, which is how pytest knows a recorded run.")
    recording = path.with_suffix(".json")
    if path.exists() or recording.exists():
        raise UsageError(f"{path if path.exists() else recording} exists. Choose another name, or delete it.")
    project = os.path.relpath(Path.cwd(), path.resolve().parent)
    saved = SavedRun(
        project=project, command=without_credentials(list(command)), recording=recording.name, ignore=list(ignore)
    )
    write_whole(recording, exports.render(timeline, "json"))
    comment = "Run by pytest, with no key or network. List paths whose values change, such as time, under ignore."
    Document.new(path, saved.model_dump(), comment).save()
    return path
