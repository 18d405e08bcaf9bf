"""How a call ended: one type, from the worker to the session."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:
    from typing import NotRequired

Status = Literal["ok", "invalid", "denied", "error", "timeout", "crashed", "cancelled", "unknown", "paused"]
StandInKind = Literal["answer", "result", "error", "delay"]
EffectKind = Literal["http", "sql", "process", "file"]

MAX_ATTACHED_BYTES = 20_000_000
"""For all the attachments of one call."""


class AttachmentData(TypedDict):
    """A picture or a file in a result. `name` is its hash and a suffix, and `data` its content in base64."""

    name: str
    media_type: str
    bytes: int
    data: str


class FrameData(TypedDict):
    file: str
    line: int
    function: str
    user: bool
    code: NotRequired[str]


class FailureData(TypedDict):
    type: str
    message: str
    traceback: NotRequired[str]
    frames: NotRequired[list[FrameData]]
    fields: NotRequired[dict[str, str]]


class FrameVariables(TypedDict):
    """`source` ends with the frame's own line."""

    source: list[str]
    locals: dict[str, str]


class EffectData(TypedDict):
    kind: EffectKind
    summary: str
    start: float
    duration_ms: float
    count: int
    outcome: str
    failed: bool


class SpanData(TypedDict):
    id: str
    parent: str | None
    name: str
    kind: str
    start: float
    end: float
    input: Any
    output: Any
    error: str | None


class DirectCallData(TypedDict):
    """How plain Python reaches a tool's function: `from module import name`, with `root` on the path."""

    root: str
    module: str
    name: str
    within: str
    is_async: bool


class Exchanged(TypedDict):
    """A JSON-RPC message, with its media and very long text replaced by their sizes."""

    direction: Literal["sent", "received"]
    message: dict[str, Any]


@dataclass
class Outcome:
    """Each field but the last four is stored under the same name, in `events.CallFinished`.

    Attributes:
        told: The framework's own text for the model.
        variables: One item for each of the error's frames. They can hold anything, so they are never stored.
        secrets: Values that were masked inside the call, for the host to mask as well.
        large: Saving the result would hold up the screen.
    """

    status: Status = "ok"
    result: Any = None
    error: FailureData | None = None
    stdout: str = ""
    stderr: str = ""
    logs: str = ""
    duration_ms: float = 0
    timed: bool = True
    queued_ms: float = 0
    paused_ms: float = 0
    cached: bool = False
    stand_in: StandInKind | None = None
    spans: list[SpanData] = field(default_factory=list)
    spans_dropped: int = 0
    result_text: str = ""
    attachments: list[AttachmentData] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    handoff: str = ""
    final: bool = False
    worker: str = ""
    direct: DirectCallData | None = None
    exchanged: list[Exchanged] = field(default_factory=list)
    effects: list[EffectData] = field(default_factory=list)
    told: str | None = None
    variables: list[FrameVariables] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    large: bool = False

    @classmethod
    def failed(cls, status: Status, kind: str, message: str) -> Outcome:
        return cls(status, error={"type": kind, "message": message})
