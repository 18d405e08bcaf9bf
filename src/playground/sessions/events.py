"""Everything that can happen in a session. These records are the file format: add fields, never change one.

Every field that can hold text is masked before it is stored, unless its type says otherwise: `Safe`, `Label` or `Echo`.
"""

from __future__ import annotations

import functools
import time
from typing import Annotated, Any, Literal, TypeVar, get_args

from msgspec import Meta, field, structs

from playground.ipc import outcome
from playground.ipc.definition import ToolSpec
from playground.ipc.program_names import TerminalMode
from playground.sessions.records import Finite, Record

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


class Stamped(Record):
    at: Finite = field(default_factory=time.time)
    """Seconds since the epoch."""


class Placed(Stamped):
    conversation: Safe[str | None] = None
    """The branch that it goes on, if not the current one."""


class ModelConfig(Record):
    """Everything in a request other than the conversation."""

    model: Label[str | None] = None
    api_base: str | None = None
    system: str = ""
    temperature: Finite | None = None
    max_tokens: int | None = None
    reasoning_effort: Safe[str | None] = None
    tool_choice: Safe[str] = "auto"
    """auto, none, required, or the name of a tool."""
    withheld: Safe[tuple[str, ...]] = ()
    """Tools that are not offered to the model."""
    prompt_context: bool = True
    options: dict[str, Any] = {}
    """An agent's other settings, by LiteLLM's names."""
    from_agent: Safe[tuple[str, ...]] = ()
    """The fields that follow the opened agent."""


class ToolCall(Record):
    """A call as the model wrote it."""

    id: Safe[str]
    name: Safe[str]
    arguments: str
    id_invented: bool = False
    extra: Label[dict[str, Any]] = {}
    """Provider fields that must go back unchanged."""


class Usage(Record):
    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    estimated: bool = False
    """The provider gave no counts."""
    cost: Finite | None = None
    """In US dollars; null if the price is not known."""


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
    start: Finite
    end: Finite
    input: Any = None
    output: Any = None
    error: str | None = None


class Effect(Record):
    """An HTTP request, an SQL statement or a subprocess of a call, or a file that it wrote."""

    kind: EffectKind
    summary: Echo[str]
    """It has no header, query string, body or SQL value."""
    start: Finite
    duration_ms: Finite
    count: int = 1
    """After the first 500 of a call, repeats are added up."""
    outcome: Safe[str] = ""
    """An HTTP status, an exit code or the type of an exception."""
    failed: bool = False

    @property
    def end(self) -> float:
        return self.start + self.duration_ms / 1000


class Attachment(Record):
    """A picture or a file that a call returned. The result holds a placeholder with its name."""

    name: Safe[Annotated[str, Meta(pattern=r"^[0-9a-f]{24}\.[a-z0-9]{1,8}$(?!\n)")]]
    """The start of its SHA-256, and a suffix."""
    media_type: Safe[Annotated[str, Meta(pattern=r"^[A-Za-z0-9_.+-]+/[A-Za-z0-9_.+-]+$(?!\n)")]]
    bytes: int
    file: Safe[str] = ""
    """Where it is kept, beside the session."""
    data: Safe[str] = ""
    """Its content in base64. Only the JSON export has it."""


class RecordedRequest(Record):
    """A request that a program made, as its difference from that of the step `base`. It has no headers."""

    url: Label[str]
    base: Safe[str | None] = None
    member: Safe[str | None] = None
    """The name of the list that holds the conversation."""
    kept: list[tuple[int, int, int]] = []
    """Items of the base: where to, from, how many."""
    added: list[Any] = []
    """The other items, in order."""
    options: dict[str, Any] | None = None
    """All else but `tools`; null if as in the base."""
    offered: Label[list[Any] | None] = None
    """Holds the value of `tools`; null if as in the base."""


class RecordedReply(Record):
    """The provider's own reply. A stream is kept as the one reply that it adds up to."""

    status: int
    content_type: Safe[str]
    body: Any = None
    replayed: bool = False
    """It came from an earlier recording, and no model was asked."""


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
    kind: NoteKind = "note"
    """Or a program's command, input, output, inbound request or response, or a provider's own tool."""
    source: Safe[str] = ""
    """The `file:line` of the load problem that it reports."""
    terminal: TerminalMode = ""
    """How input was read, or whether a launch had a terminal."""
    ending: Safe[str] = "\n"
    """What ended a line of input."""
    request: HttpRequest | None = None
    parent: Safe[str | None] = None
    """The `inbound` note that a response answers."""


class Prompted(Placed):
    type: Literal["prompted"] = "prompted"
    id: Safe[str]
    text: str


class Requested(Placed):
    """A model request began. Unless it is `recorded`, what it held is rebuilt from the events before it."""

    type: Literal["requested"] = "requested"
    id: Safe[str]
    recorded: RecordedRequest | None = None
    parent: Safe[str | None] = None
    """The call of a program that made this request."""
    requires_call: bool = False
    """A call was required, whatever the tool choice."""
    agent: Label[str] = ""
    """The program's agent that made it, if its framework says."""


class Replied(Stamped):
    """A model request ended. With `error` it failed, and what had arrived is shown but never sent back."""

    type: Literal["replied"] = "replied"
    id: Safe[str]
    text: str = ""
    reasoning: str = ""
    tool_calls: list[ToolCall] = []
    extra: Label[dict[str, Any]] = {}
    """Provider fields that must go back unchanged."""
    finish_reason: Safe[str | None] = None
    """The provider's, or `stopped` by the user."""
    response_id: Safe[str | None] = None
    usage: Usage | None = None
    startup_ms: Finite = 0
    """Waiting for LiteLLM or the local model to start."""
    first_token_ms: Finite | None = None
    timed: bool = True
    """False if it was imported without its duration."""
    recorded: RecordedReply | None = None
    saw_pictures: bool = False
    """The request held the results' pictures themselves."""
    refusal: str = ""
    """What the model said in the provider's field for refusals."""
    cuts: tuple[tuple[int, int, int], ...] = ()
    """Where thinking, text and calls alternate: how many blocks, characters and calls precede."""
    thinking_left_out: int = 0
    """How many of the first replies went without their thinking."""
    masks_sent: int = 0
    """How many masked values the request held."""
    context_limit: int | None = None
    """The tokens that the model can take, if known."""
    definition_tokens: int | None = None
    """The offered tools' part of the input, estimated."""
    error: Failure | None = None


class CallProposed(Placed):
    """`arguments` is null if the model's text was not a usable JSON object."""

    type: Literal["proposed"] = "proposed"
    id: Safe[str]
    tool: Safe[str]
    arguments: dict[str, Any] | None
    step: Safe[str | None] = None
    """The request whose reply made the call, if the session has it."""
    origin: Origin | None = None
    """Where the call came from. Older files do not say."""
    rerun_of: Safe[str | None] = None
    parent: Safe[str | None] = None
    """The call of a program that it was made inside."""
    resumes: Safe[str | None] = None
    """The paused call that its framework starts again."""
    stands_for: Safe[str | None] = None
    """The call that ran before a restart, and from whose record this one is answered."""
    ungated: bool = False
    """A program sent its result, and it never came up for approval."""
    partial: bool = False
    """A framework runs an output function on the part of its arguments that has been streamed so far."""
    accepted: bool = False
    """A replay of `rerun_of`, whose outcome later replays expect."""
    from_text: bool = False
    """The reply only wrote it as text, and the user made it a call."""
    client: Label[str] = ""
    """The MCP client that made it, by the name that it gave."""


class CallValidated(Stamped):
    type: Literal["validated"] = "validated"
    id: Safe[str]
    values: dict[str, Any]
    code: Safe[str]
    duration_ms: Finite


class CallDecided(Stamped):
    type: Literal["decided"] = "decided"
    id: Safe[str]
    verdict: Literal["run", "deny", "answer"]
    by: Label[str]
    """`you`, or the rule, flag or setting that decided."""
    reason: str = ""
    waited_ms: Finite = 0
    edited: dict[str, Any] | None = None
    """The arguments, if the user changed them."""


class CallStarted(Stamped):
    """Written before the tool runs. Without a `finished` after it, the outcome is unknown."""

    type: Literal["started"] = "started"
    id: Safe[str]
    unchecked: bool = False
    """Validation was to follow in the same trip to the worker. A call that ends with no `validated` never ran."""


class CallFinished(Stamped):
    """Its lists are tuples, since the empty ones of a long session then take no memory."""

    type: Literal["finished"] = "finished"
    id: Safe[str]
    status: Status
    result: Any = None
    error: Failure | None = None
    stdout: str = ""
    stderr: str = ""
    logs: str = ""
    duration_ms: Finite = 0
    timed: bool = True
    """False if its duration is not known."""
    queued_ms: Finite = 0
    paused_ms: Finite = 0
    cached: bool = False
    stand_in: StandInKind | None = None
    spans: tuple[Span, ...] = ()
    spans_dropped: int = 0
    effects: tuple[Effect, ...] = ()
    result_text: str = ""
    """What an MCP server said beside a structured result."""
    attachments: tuple[Attachment, ...] = ()
    notes: tuple[str, ...] = ()
    """What could not be kept of the arguments or the result."""
    handoff: Safe[str] = ""
    """The agent that takes over."""
    final: bool = False
    """The opened agent's run ends with this result."""
    worker: Safe[str] = ""
    """Calls with the same value shared the tools' state."""
    direct: DirectCall | None = None
    exchanged: tuple[dict[str, Any], ...] = ()
    """JSON-RPC: each a `direction` and a `message`."""
    sent: Echo[str] = ""
    """The exact text that answers the model. Empty for a call by hand."""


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
    body: Any = None
    """Null unless it is JSON."""
    status: int
    content_type: Safe[str]
    reply: Any = None
    """JSON or text."""
    data: Safe[str] = ""
    """A reply that is no text, in base64."""
    is_whole: bool = True
    """False if the reply was too large to keep."""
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
    before: Safe[str | None]
    """The first entry left out; null for none."""
    reason: str
    apart: bool = False
    """Another conversation: it begins empty, and is not switched to."""
    answers: Safe[dict[str, str]] = {}
    """Model calls, each with the rerun that now answers it."""


class Switched(Stamped):
    type: Literal["switched"] = "switched"
    id: Safe[str]


Event = (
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
    | Switched
)


@functools.cache
def _kinds() -> dict[str, type[Event]]:
    fields = ((kind, each) for kind in get_args(Event) for each in structs.fields(kind))
    return {get_args(each.type)[0]: kind for kind, each in fields if each.name == "type"}


def read_event(data: Any) -> Event:
    """Make an event from JSON data. Raises `ValueError`."""
    try:
        return _kinds()[data["type"]].read(data)
    except (LookupError, TypeError):
        raise ValueError("it has no known `type`") from None
