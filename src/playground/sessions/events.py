"""Everything that can happen in a session. These models are the file format: add fields, never change one.

Every field that can hold text is masked before it is stored, unless its type says otherwise: `Safe`, `Label` or `Echo`.
"""

from __future__ import annotations

import time
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from playground.ipc import outcome
from playground.ipc.definition import ToolSpec
from playground.ipc.program_names import TerminalMode

FORMAT = 1

_T = TypeVar("_T")
Safe = Annotated[_T, "safe"]
"""Never masked: an id, a name or a hash, which a short secret must not damage."""
Label = Annotated[_T, "label"]
"""Only a value that is secret everywhere is removed. Field names are not looked for in it."""
Echo = Annotated[_T, "echo"]
"""Masked, but no secret is learned from it: it is source code, or repeats other fields and may be cut short."""

Status = outcome.Status
StandInKind = outcome.StandInKind
EffectKind = outcome.EffectKind
NoteKind = Literal["note", "launch", "input", "output", "hosted", "inbound", "response"]
Origin = Literal["chat", "hand", "replay", "program", "mcp", "import"]


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True, frozen=True, allow_inf_nan=False)


class Stamped(Record):
    at: float = Field(default_factory=time.time, description="Seconds since the epoch.")


class Placed(Stamped):
    conversation: Safe[str | None] = Field(
        default=None, description="The branch that it goes on, if not the current one."
    )


class ModelConfig(Record):
    """Everything in a request other than the conversation."""

    model: Label[str | None] = None
    api_base: str | None = None
    system: str = ""
    temperature: float | None = None
    max_tokens: int | None = None
    reasoning_effort: Safe[str | None] = None
    tool_choice: Safe[str] = Field(default="auto", description="auto, none, required, or the name of a tool.")
    withheld: Safe[tuple[str, ...]] = Field(default=(), description="Tools that are not offered to the model.")
    prompt_context: bool = True
    options: dict[str, Any] = Field(default={}, description="An agent's other settings, by LiteLLM's names.")
    from_agent: Safe[tuple[str, ...]] = Field(default=(), description="The fields that follow the opened agent.")


class ToolCall(Record):
    """A call as the model wrote it."""

    id: Safe[str]
    name: Safe[str]
    arguments: str
    id_invented: bool = False
    extra: Label[dict[str, Any]] = Field(default={}, description="Provider fields that must go back unchanged.")


class Usage(Record):
    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    estimated: bool = Field(default=False, description="The provider gave no counts.")
    cost: float | None = Field(default=None, description="In US dollars; null if the price is not known.")


class Frame(Record):
    file: Label[str]
    line: int
    function: Safe[str]
    code: str = ""
    user: bool = False


class Failure(Record):
    type: Safe[str]
    message: str
    traceback: Echo[str] = ""
    frames: list[Frame] = []
    fields: dict[str, str] = {}

    @property
    def line(self) -> str:
        """An imported error may have no type."""
        return f"{self.type}: {self.message}" if self.type else self.message or "(no message was recorded)"


class Span(Record):
    """A step inside a call. `kind` is tool, span or otel."""

    id: Safe[str]
    parent: Safe[str | None] = None
    name: str
    kind: Safe[str]
    start: float
    end: float
    input: Any = None
    output: Any = None
    error: str | None = None


class Effect(Record):
    """An HTTP request, an SQL statement or a subprocess of a call, or a file that it wrote."""

    kind: EffectKind
    summary: Echo[str] = Field(description="It has no header, query string, body or SQL value.")
    start: float
    duration_ms: float
    count: int = Field(default=1, description="After the first 500 of a call, repeats are added up.")
    outcome: Safe[str] = Field(default="", description="An HTTP status, an exit code or the type of an exception.")
    failed: bool = False

    @property
    def end(self) -> float:
        return self.start + self.duration_ms / 1000


class Attachment(Record):
    """A picture or a file that a call returned. The result holds a placeholder with its name."""

    name: Safe[str] = Field(
        pattern=r"^[0-9a-f]{24}\.[a-z0-9]{1,8}$", description="The start of its SHA-256, and a suffix."
    )
    media_type: Safe[str] = Field(pattern=r"^[A-Za-z0-9_.+-]+/[A-Za-z0-9_.+-]+$")
    bytes: int
    file: Safe[str] = Field(default="", description="Where it is kept, beside the session.")
    data: Safe[str] = Field(default="", description="Its content in base64. Only the JSON export has it.")


class RecordedRequest(Record):
    """A request that a program made, as its difference from that of the step `base`. It has no headers."""

    url: Label[str]
    base: Safe[str | None] = None
    member: Safe[str | None] = Field(default=None, description="The name of the list that holds the conversation.")
    kept: list[tuple[int, int, int]] = Field(default=[], description="Items of the base: where to, from, how many.")
    added: list[Any] = Field(default=[], description="The other items, in order.")
    options: dict[str, Any] | None = Field(default=None, description="All else but `tools`; null if as in the base.")
    offered: Label[list[Any] | None] = Field(
        default=None, description="Holds the value of `tools`; null if as in the base."
    )


class RecordedReply(Record):
    """The provider's own reply. A stream is kept as the one reply that it adds up to."""

    status: int
    content_type: Safe[str]
    body: Any = None
    replayed: bool = Field(default=False, description="It came from an earlier recording, and no model was asked.")


class SessionStarted(Stamped):
    type: Literal["session"] = "session"
    format: int = FORMAT
    id: Safe[str]


class Titled(Stamped):
    type: Literal["titled"] = "titled"
    title: str


class ToolsChanged(Stamped):
    """Definitions that are new or differ from those recorded so far, and names that are gone."""

    type: Literal["tools"] = "tools"
    tools: list[ToolSpec] = []
    removed: Safe[list[str]] = []


class Configured(Placed):
    type: Literal["configured"] = "configured"
    config: ModelConfig


class Location(Record):
    """The settings that say what code runs. Paths are from `folder`."""

    folder: str
    tools: list[str] = []
    agent: str | None = None
    deps: str | None = None
    mcp: list[str] = []
    python: str | None = None


class Located(Stamped):
    """Where the tools are and what they are given, for the calls from here on."""

    type: Literal["located"] = "located"
    location: Location
    user: str | None = None
    state: dict[str, Any] = {}


class DirectCall(Record):
    """How plain Python reaches the tool's function."""

    root: Safe[str]
    module: Safe[str]
    name: Safe[str]
    within: Safe[str]
    is_async: bool


class HttpRequest(Record):
    """A request to a program's web server, with its credentials masked. `target` is the path and the query."""

    method: Safe[str]
    target: str
    headers: dict[str, str]
    body: str
    port: int


class Noted(Placed):
    """Something shown in the notebook that the model never sees, such as a reload."""

    type: Literal["noted"] = "noted"
    id: Safe[str]
    text: str
    detail: Echo[str] = ""
    severity: Literal["information", "warning", "error"] = "information"
    kind: NoteKind = Field(
        default="note",
        description="Or a program's command, input, output, inbound request or response, or a provider's own tool.",
    )
    source: Safe[str] = Field(default="", description="The `file:line` of the load problem that it reports.")
    terminal: TerminalMode = Field(default="", description="How input was read, or whether a launch had a terminal.")
    ending: Safe[str] = Field(default="\n", description="What ended a line of input.")
    request: HttpRequest | None = None
    parent: Safe[str | None] = Field(default=None, description="The `inbound` note that a response answers.")


class Prompted(Placed):
    type: Literal["prompted"] = "prompted"
    id: Safe[str]
    text: str


class Requested(Placed):
    """A model request began. Unless it is `recorded`, what it held is rebuilt from the events before it."""

    type: Literal["requested"] = "requested"
    id: Safe[str]
    recorded: RecordedRequest | None = None
    parent: Safe[str | None] = Field(default=None, description="The call of a program that made this request.")
    requires_call: bool = Field(default=False, description="A call was required, whatever the tool choice.")
    agent: Label[str] = Field(default="", description="The program's agent that made it, if its framework says.")


class Replied(Stamped):
    """A model request ended. With `error` it failed, and what had arrived is shown but never sent back."""

    type: Literal["replied"] = "replied"
    id: Safe[str]
    text: str = ""
    reasoning: str = ""
    tool_calls: list[ToolCall] = []
    extra: Label[dict[str, Any]] = Field(default={}, description="Provider fields that must go back unchanged.")
    finish_reason: Safe[str | None] = Field(default=None, description="The provider's, or `stopped` by the user.")
    response_id: Safe[str | None] = None
    usage: Usage | None = None
    startup_ms: float = Field(default=0, description="Waiting for LiteLLM or the local model to start.")
    first_token_ms: float | None = None
    timed: bool = Field(default=True, description="False if it was imported without its duration.")
    recorded: RecordedReply | None = None
    saw_pictures: bool = Field(default=False, description="The request held the results' pictures themselves.")
    refusal: str = Field(default="", description="What the model said in the provider's field for refusals.")
    cuts: list[tuple[int, int, int]] = Field(
        default=[],
        description="Where thinking, text and calls alternate: how many blocks, characters and calls precede.",
    )
    thinking_left_out: int = Field(default=0, description="How many of the first replies went without their thinking.")
    masks_sent: int = Field(default=0, description="How many masked values the request held.")
    context_limit: int | None = Field(default=None, description="The tokens that the model can take, if known.")
    definition_tokens: int | None = Field(default=None, description="The offered tools' part of the input, estimated.")
    error: Failure | None = None


class CallProposed(Placed):
    """`arguments` is null if the model's text was not a usable JSON object."""

    type: Literal["proposed"] = "proposed"
    id: Safe[str]
    tool: Safe[str]
    arguments: dict[str, Any] | None
    step: Safe[str | None] = Field(
        default=None, description="The request whose reply made the call, if the session has it."
    )
    origin: Origin | None = Field(default=None, description="Where the call came from. Older files do not say.")
    rerun_of: Safe[str | None] = None
    parent: Safe[str | None] = Field(default=None, description="The call of a program that it was made inside.")
    resumes: Safe[str | None] = Field(default=None, description="The paused call that its framework starts again.")
    ungated: bool = Field(default=False, description="A program sent its result, and it never came up for approval.")
    accepted: bool = Field(default=False, description="A replay of `rerun_of`, whose outcome later replays expect.")
    from_text: bool = Field(default=False, description="The reply only wrote it as text, and the user made it a call.")
    client: Label[str] = Field(default="", description="The MCP client that made it, by the name that it gave.")


class CallValidated(Stamped):
    type: Literal["validated"] = "validated"
    id: Safe[str]
    values: dict[str, Any]
    code: Safe[str]
    duration_ms: float


class CallDecided(Stamped):
    type: Literal["decided"] = "decided"
    id: Safe[str]
    verdict: Literal["run", "deny", "answer"]
    by: Label[str] = Field(description="`you`, or the rule, flag or setting that decided.")
    reason: str = ""
    waited_ms: float = 0
    edited: dict[str, Any] | None = Field(default=None, description="The arguments, if the user changed them.")


class CallStarted(Stamped):
    """Written before the tool runs. Without a `finished` after it, the outcome is unknown."""

    type: Literal["started"] = "started"
    id: Safe[str]


class CallFinished(Stamped):
    type: Literal["finished"] = "finished"
    id: Safe[str]
    status: Status
    result: Any = None
    error: Failure | None = None
    stdout: str = ""
    stderr: str = ""
    logs: str = ""
    duration_ms: float = 0
    timed: bool = Field(default=True, description="False if its duration is not known.")
    queued_ms: float = 0
    paused_ms: float = 0
    cached: bool = False
    stand_in: StandInKind | None = None
    spans: list[Span] = []
    spans_dropped: int = 0
    effects: list[Effect] = []
    result_text: str = Field(default="", description="What an MCP server said beside a structured result.")
    attachments: list[Attachment] = []
    notes: list[str] = Field(default=[], description="What could not be kept of the arguments or the result.")
    handoff: Safe[str] = Field(default="", description="The agent that takes over.")
    final: bool = Field(default=False, description="The opened agent's run ends with this result.")
    worker: Safe[str] = Field(default="", description="Calls with the same value shared the tools' state.")
    direct: DirectCall | None = None
    exchanged: list[dict[str, Any]] = Field(default=[], description="JSON-RPC: each a `direction` and a `message`.")
    sent: Echo[str] = Field(default="", description="The exact text that answers the model. Empty for a call by hand.")


class CallSent(Stamped):
    """What a program told its model of a call, which is known only from its next request."""

    type: Literal["sent"] = "sent"
    id: Safe[str]
    sent: Echo[str]


class SideRequest(Stamped):
    """A program's request to a provider that asks for no model's reply, such as for embeddings. It has no headers."""

    type: Literal["side_request"] = "side_request"
    method: Safe[str]
    url: Label[str]
    body: Any = Field(default=None, description="Null unless it is JSON.")
    status: int
    content_type: Safe[str]
    reply: Any = Field(default=None, description="JSON or text.")
    data: Safe[str] = Field(default="", description="A reply that is no text, in base64.")
    is_whole: bool = Field(default=True, description="False if the reply was too large to keep.")
    replayed: bool = False


class ValuesGenerated(Stamped):
    """UUIDs that a program made itself, as earlier events have them, and its local time's offset in seconds."""

    type: Literal["generated"] = "generated"
    ids: Echo[list[str]] = []
    utc_offset: int


class ProgramExited(Stamped):
    """A program chose an exit status other than 0. A crash or a signal does not count."""

    type: Literal["exited"] = "exited"
    status: int


class Branched(Stamped):
    """A new branch, which becomes the current one, holding `parent`'s entries up to `before`."""

    type: Literal["branched"] = "branched"
    id: Safe[str]
    parent: Safe[str]
    before: Safe[str | None] = Field(description="The first entry left out; null for none.")
    reason: str
    apart: bool = Field(default=False, description="Another conversation: it begins empty, and is not switched to.")
    answers: Safe[dict[str, str]] = Field(
        default={}, description="Model calls, each with the rerun that now answers it."
    )


class Switched(Stamped):
    type: Literal["switched"] = "switched"
    id: Safe[str]


Event = Annotated[
    SessionStarted
    | Titled
    | ToolsChanged
    | Configured
    | Located
    | Noted
    | Prompted
    | Requested
    | Replied
    | CallProposed
    | CallValidated
    | CallDecided
    | CallStarted
    | CallFinished
    | CallSent
    | SideRequest
    | ValuesGenerated
    | ProgramExited
    | Branched
    | Switched,
    Field(discriminator="type"),
]
