"""The JSON Schema of the JSON export. `python -m playground.exports.schema FILE` writes it."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from playground.files.text_files import write_whole
from playground.sessions import events as ev
from playground.text import as_json


class CallError(BaseModel):
    type: str
    message: str
    traceback: str


class AttachedFile(BaseModel):
    media_type: str
    bytes: int
    file: str = Field(description="Where it is kept. The call's `finished` event has its content.")


class CallEffect(BaseModel):
    kind: ev.EffectKind
    summary: str
    duration_ms: float


class CallRecord(BaseModel):
    """One call, summed up from its events."""

    id: str
    tool: str
    arguments: dict[str, Any] = Field(description="As approved.")
    status: ev.Status
    result: Any
    error: CallError | None
    stdout: str
    stderr: str
    duration_ms: float | None = Field(description="The tool's own time, without any waiting. Null if not known.")
    logs: str
    decided_by: str | None
    proposed_arguments: dict[str, Any] | None = Field(description="The model's, if the user changed them.")
    reported_error: bool = Field(description="The call ended well, but its result says that something went wrong.")
    stand_in: ev.StandInKind | None = Field(description="Set if the outcome is not the tool's own.")
    cached: bool
    rerun_of: str | None
    origin: ev.Origin
    from_text: bool = Field(default=False, description="The model wrote it as text, and the user made it a call.")
    client: str = Field(default="", description="The MCP client that made it.")
    parent: str | None = Field(default=None, description="The id of the call that it was made inside.")
    resumes: str | None = Field(default=None, description="The id of the paused call that it starts again.")
    attachments: list[AttachedFile] = []
    result_text: str = ""
    notes: list[str] = []
    effects: list[CallEffect] = []
    branch: str = Field(description="The branch on which the call was made.")


class ChatMessage(BaseModel):
    """As OpenAI's chat API has it. A provider's own fields are kept."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str | None
    tool_calls: list[dict[str, Any]] = []
    tool_call_id: str = ""


class SessionExport(BaseModel, title="Session"):
    """A playground session. Later versions of one format may add fields."""

    format: Literal[1]
    id: str
    title: str
    started: float = Field(description="Seconds since the epoch.")
    branch: str = Field(description="The current branch.")
    messages: list[ChatMessage] = Field(description="The conversation on the current branch.")
    calls: list[CallRecord] = Field(description="The calls on every branch, in order.")
    events: list[ev.Event] = Field(description="The lines of the session file. All else follows from them.")


def document() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **SessionExport.model_json_schema()}


if __name__ == "__main__":
    write_whole(Path(sys.argv[1]), as_json(document(), 2) + "\n")
