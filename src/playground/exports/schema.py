"""The JSON Schema of the JSON export. `python -m playground.exports.schema FILE` writes it."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any, Literal, get_args

import docstring_parser
import msgspec

from playground.files.text_files import write_whole
from playground.sessions import events as ev
from playground.sessions.records import Record
from playground.text import as_json


class CallError(Record):
    type: str
    message: str
    traceback: str


class AttachedFile(Record):
    media_type: str
    bytes: int
    file: str
    """Where it is kept. The call's `finished` event has its content."""


class CallEffect(Record):
    kind: ev.EffectKind
    summary: str
    duration_ms: float


class CallRecord(Record):
    """One call, summed up from its events."""

    id: str
    tool: str
    arguments: dict[str, Any]
    """As approved."""
    status: ev.Status
    result: Any
    error: CallError | None
    stdout: str
    stderr: str
    duration_ms: float | None
    """The tool's own time, without any waiting. Null if not known."""
    logs: str
    decided_by: str | None
    proposed_arguments: dict[str, Any] | None
    """The model's, if the user changed them."""
    reported_error: bool
    """The call ended well, but its result says that something went wrong."""
    stand_in: ev.StandInKind | None
    """Set if the outcome is not the tool's own."""
    cached: bool
    rerun_of: str | None
    origin: ev.Origin
    from_text: bool = False
    """The model wrote it as text, and the user made it a call."""
    client: str = ""
    """The MCP client that made it."""
    parent: str | None = None
    """The id of the call that it was made inside."""
    resumes: str | None = None
    """The id of the paused call that it starts again."""
    attachments: list[AttachedFile] = []
    result_text: str = ""
    notes: list[str] = []
    effects: list[CallEffect] = []
    branch: str
    """The branch on which the call was made."""


class ChatMessage(Record):
    """As OpenAI's chat API has it. A provider's own fields are kept."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str | None
    tool_calls: list[dict[str, Any]] = []
    tool_call_id: str = ""


class SessionExport(Record):
    """A playground session. Later versions of one format may add fields."""

    format: Literal[1]
    id: str
    title: str
    started: float
    """Seconds since the epoch."""
    branch: str
    """The current branch."""
    messages: list[ChatMessage]
    """The conversation on the current branch."""
    calls: list[CallRecord]
    """The calls on every branch, in order."""
    events: list[Any]
    """The lines of the session file. All else follows from them."""


def document() -> dict[str, Any]:
    (_, *events), shapes = msgspec.json.schema_components([SessionExport, *get_args(ev.Event)])
    for kind in _kinds_of(Record):
        described = (each for base in kind.__mro__ if issubclass(base, Record) for each in _docstrings(base))
        for name, text in described if kind.__name__ in shapes else ():
            shapes[kind.__name__]["properties"][name]["description"] = text
    for kind in get_args(ev.Event):
        shapes[kind.__name__]["required"].insert(0, "type")
    root = shapes.pop("SessionExport") | {"title": "Session"}
    root["properties"]["events"]["items"] = {"oneOf": events}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": shapes}


def _kinds_of(base: type[Record]) -> list[type[Record]]:
    return [each for kind in base.__subclasses__() for each in (kind, *_kinds_of(kind))]


def _docstrings(kind: type[Record]) -> list[tuple[str, str]]:
    """Each field that has a docstring, with that."""
    fields = docstring_parser.parse_from_object(kind).params
    return [(each.arg_name, each.description) for each in fields if each.description]


if __name__ == "__main__":
    write_whole(Path(sys.argv[1]), as_json(document(), 2) + "\n")
