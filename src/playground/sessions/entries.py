"""The cells of a timeline, and the branches that hold them."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from typing import Any

import msgspec

from playground.ipc.definition import ToolSpec
from playground.ipc.messages import Pause
from playground.ipc.outcome import FrameVariables
from playground.sessions import events as ev
from playground.text import time_taken

UNKNOWN_OUTCOME = "The playground ended before this call finished, so its outcome is unknown."
NOT_SENT = "The program did not send this call's result."
NEVER_RAN = "The playground ended before this call began. It did not run."

FAILED = ("error", "timeout", "crashed")
"""The statuses of a tool that ran and did not end well."""
_FAILURE_WORDS = ("error", "failed", "failure", "fail")
_ERROR_TEXT = re.compile(
    r"\s*(?:(?i:\[error\]|(?:error|failed|failure) ?:|an error occurred)"
    r"|\w*(?:Error|Exception):|Error \w+ing\b[^\n]{0,100}:|Traceback \(most)"
)


class _Uncollected(msgspec.Struct, eq=False, gc=False):
    """The cycle collector skips it, which spares a long session its pauses. So it must never be part of a cycle."""


class Prompt(_Uncollected):
    id: str
    at: float
    text: str
    turn: int
    parent: str | None = None


class Note(_Uncollected):
    id: str
    at: float
    text: str
    detail: str = ""
    severity: str = "information"
    source: str = ""
    kind: ev.NoteKind = "note"
    parent: str | None = None


class Step(_Uncollected):
    """One model request. `live` fields are filled while it streams and are never stored."""

    id: str
    at: float
    turn: int
    branch: str
    config: ev.ModelConfig
    tools: dict[str, ToolSpec]
    reply: ev.Replied | None = None
    recorded: ev.RecordedRequest | None = None
    live: bool = False
    live_text: str = ""
    live_reasoning: str = ""
    live_status: str = ""
    live_startup_ms: float | None = None
    """None while LiteLLM or the local model is still starting."""
    requires_call: bool = False
    parent: str | None = None
    """The call that made this request, or the note of the inbound request that led to it."""
    agent: str = ""
    adopted: tuple[Call, ...] = ()
    """Calls that the reply wrote as text and the user made real, on any branch."""
    live_sees: bool = False

    @property
    def sees(self) -> bool:
        """Whether its request holds pictures, and not only their placeholders."""
        return self.reply.saw_pictures if self.reply else self.live_sees

    @property
    def text(self) -> str:
        return self.reply.text if self.reply else self.live_text

    @property
    def reasoning(self) -> str:
        return self.reply.reasoning if self.reply else self.live_reasoning

    @property
    def duration_ms(self) -> float | None:
        return (self.reply.at - self.at) * 1000 if self.reply and self.reply.timed else None


class Live(_Uncollected):
    """What is known of a call only while it is under way."""

    phase: str = "validating"
    """`validating`, `asking`, `queued`, `running`, `unseen`, `paused` or `saving`."""
    elapsed: float = 0.0
    since: float | None = None
    """When the tool last began to run, by `time.monotonic`; None while it does not."""
    output: str = ""
    progress: str = ""
    fraction: float | None = None
    pause: Pause | None = None

    @property
    def is_unseen(self) -> bool:
        return self.phase == "unseen"

    @property
    def seconds(self) -> float:
        """How long the tool has run so far, without its pauses."""
        return self.elapsed + (time.monotonic() - self.since if self.since else 0)


class Call(_Uncollected):
    proposed: ev.CallProposed
    turn: int
    spec: ToolSpec | None
    validated: ev.CallValidated | None = None
    decided: ev.CallDecided | None = None
    started: ev.CallStarted | None = None
    finished: ev.CallFinished | None = None
    live: Live | None = None
    located: ev.Located | None = None
    lacked: int = 0
    """For a rerun, how many of the calls that came before had left no trace, as the tools were reloaded."""
    told: str | None = None
    """The framework's text for the model. It is stored only as `sent`."""
    foreign: bool = False
    """Its tool is among those of a `playground serve` that loaded other tools than this process did."""
    first_validated: ev.CallValidated | None = None
    """`validated` is the latest, and an edit or a reload during approval brings another."""
    resumed: Call | None = None
    """The call that its framework started when this one had paused."""
    variables: Sequence[FrameVariables] = ()
    """Those of each frame of its error. They are in no event, so only the process that ran the call has them."""

    @property
    def id(self) -> str:
        return self.proposed.id

    @property
    def at(self) -> float:
        return self.proposed.at

    @property
    def parent(self) -> str | None:
        return self.proposed.parent

    @property
    def tool(self) -> str:
        return self.proposed.tool

    @property
    def origin(self) -> ev.Origin:
        if self.proposed.origin:
            return self.proposed.origin
        if self.proposed.accepted:
            return "replay"
        # Outside a conversation, only an eval's calls were ever put to approval.
        decided = self.decided
        was_asked = decided is not None and (decided.by not in ("you", "stand-in") or decided.verdict == "deny")
        return "chat" if self.proposed.step or was_asked else "hand"

    @property
    def in_conversation(self) -> bool:
        """Whether it is part of one of this session's replies, so that its result goes back to a model."""
        return self.proposed.step is not None

    @property
    def edited(self) -> bool:
        return self.decided is not None and self.decided.edited is not None

    @property
    def arguments(self) -> dict[str, Any] | None:
        """What was approved: the user's edit if there was one, else what was proposed."""
        return self.decided.edited if self.decided and self.edited else self.proposed.arguments

    @property
    def status(self) -> ev.Status:
        return self.finished.status if self.finished else "unknown"

    @property
    def lacks_result(self) -> bool:
        """Whether a program's call has ended with no function returning anything, as a structured answer does."""
        return self.origin == "program" and self.status == "ok" and self.result is None and self.duration_ms is None

    @property
    def result(self) -> Any:
        return self.finished.result if self.finished else None

    @property
    def attachments(self) -> list[ev.Attachment]:
        return list(self.finished.attachments) if self.finished else []

    @property
    def effects(self) -> list[ev.Effect]:
        return list(self.finished.effects) if self.finished else []

    @property
    def frames(self) -> list[tuple[ev.Frame, FrameVariables]]:
        """The frames of its error, outermost first, each with its variables if they are known."""
        frames = self.error.frames if self.error else []
        if len(frames) == len(self.variables):
            return list(zip(frames, self.variables, strict=True))
        return [(each, {"source": [each.code] if each.code else [], "locals": {}}) for each in frames]

    @property
    def notes(self) -> list[str]:
        return list(self.finished.notes) if self.finished else []

    @property
    def result_text(self) -> str:
        return self.finished.result_text if self.finished else ""

    @property
    def error(self) -> ev.Failure | None:
        return self.finished.error if self.finished else None

    @property
    def duration_ms(self) -> float | None:
        """None if it is not known, as for an imported call or one whose function was not found."""
        if self.finished and not self.finished.timed:
            return None
        return self.finished.duration_ms if self.finished else 0.0

    @property
    def timing(self) -> str:
        """Its duration in words. Empty if the tool did not run, or if the status already says "unknown"."""
        is_said = self.status == "unknown" and self.duration_ms is None
        return "" if is_said or self.duration_ms == 0 else time_taken(self.duration_ms)

    @property
    def decider(self) -> str:
        """Who decided, for a reader. Records keep a mock under the name "stand-in"."""
        by = self.decided.by if self.decided else ""
        return "a mock" if by == "stand-in" else by

    @property
    def stand_in(self) -> ev.StandInKind | None:
        return self.finished.stand_in if self.finished else None

    @property
    def sent(self) -> str:
        if self.finished:
            return self.finished.sent or (NOT_SENT if self.origin == "program" else "")
        return UNKNOWN_OUTCOME if self.started else NEVER_RAN

    @property
    def reported_error(self) -> bool:
        """The call ended well, but its result says that something went wrong."""
        result = self.result
        if self.status == "ok" and isinstance(result, str):
            return bool(_ERROR_TEXT.match(result))
        if self.status != "ok" or not isinstance(result, dict):
            return False
        status = result.get("status")
        return (
            (isinstance(status, str) and status.lower() in _FAILURE_WORDS)
            or bool(result.get("error") or result.get("is_error") or result.get("isError"))
            or result.get("success") is False
            or result.get("ok") is False
        )

    @property
    def marks(self) -> list[str]:
        """What a reader must know besides the status."""
        flags = {
            "tool reported an error": self.reported_error,
            f"mock {self.stand_in}": self.stand_in is not None,
            "written as text, made a call by you": self.proposed.from_text,
            "PASSED NO GATE": self.proposed.ungated,
            "resumed": self.proposed.resumes is not None,
            "partial": self.proposed.partial,
            "edited": self.edited,
            "cached": self.finished is not None and self.finished.cached,
            "state was reset": bool(self.lacked),
            "rerun": self.proposed.rerun_of is not None,
        }
        return [mark for mark, holds in flags.items() if holds]

    def record(self, with_locals: bool = False) -> dict[str, Any]:
        """The call record of the command line and of the JSON export."""
        done, error = self.finished, self.error
        failure: dict[str, Any] | None = error.as_dict("type", "message", "traceback") if error else None
        if failure and with_locals:
            failure["frames"] = [
                frame.as_dict("file", "line", "function") | {"locals": variables["locals"]}
                for frame, variables in self.frames
            ]
        return {
            "id": self.id,
            "tool": self.tool,
            "arguments": self.arguments or {},
            "status": self.status,
            "result": self.result,
            "error": failure,
            "stdout": done.stdout if done else "",
            "stderr": done.stderr if done else "",
            "duration_ms": self.duration_ms,
            "logs": done.logs if done else "",
            "decided_by": self.decided.by if self.decided else None,
            "proposed_arguments": self.proposed.arguments if self.edited else None,
            "reported_error": self.reported_error,
            "stand_in": self.stand_in,
            "cached": bool(done and done.cached),
            "rerun_of": self.proposed.rerun_of,
            "origin": self.origin,
            "attachments": [each.as_dict("media_type", "bytes", "file") for each in self.attachments],
            "result_text": self.result_text,
            "notes": self.notes,
            "from_text": self.proposed.from_text,
            "client": self.proposed.client,
            "parent": self.proposed.parent,
            "resumes": self.proposed.resumes,
            "effects": [
                {
                    "kind": each.kind,
                    "summary": f"{each.count:,} × " * (each.count > 1) + each.summary,
                    "duration_ms": each.duration_ms,
                }
                for each in self.effects
            ],
        }


Entry = Prompt | Note | Step | Call


class Branch(msgspec.Struct, eq=False):
    """One course of the conversation. Branches share the entries from before they parted."""

    id: str
    reason: str = ""
    entries: list[Entry] = []
    answers: dict[str, str] = {}
    config: ev.ModelConfig = msgspec.field(default_factory=ev.ModelConfig)
    turn: int = 0
    latest: Step | None = None
    agent: str = ""
    leading: list[Prompt | Note] = []
    """What leads up to its next request, and belongs under the same parent."""
