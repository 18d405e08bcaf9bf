"""Every message between the host and another process. A request has an `op`, and what comes back an `event`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from playground.ipc.definition import AgentSpec, Problem, ToolSpec
from playground.ipc.outcome import FailureData, Outcome

if TYPE_CHECKING:
    from typing import NotRequired

Debug = Literal["breakpoints", "entry", "failure"]
"""Where a call may pause: at `breakpoint()`, and also at its first line or at its exception."""

# From the host to a worker


class Host(TypedDict):
    """Where a worker can get the packages that its interpreter lacks."""

    python: str
    abi: str
    packages: str
    cache: str


class CallContext(TypedDict):
    call_id: str
    turn: int
    session_id: str
    user: str | None
    state: dict[str, Any]
    messages: NotRequired[list[dict[str, Any]]]


class Setup(TypedDict):
    op: Literal["setup"]
    host: Host


class Preload(TypedDict):
    op: Literal["preload"]
    modules: list[str]


class Load(TypedDict):
    op: Literal["load"]
    targets: list[str]
    agent: str | None
    deps: str | None
    import_timeout: float
    skip: list[str]


class OAuthOptions(TypedDict, total=False):
    client_id: str
    client_secret: str
    client_metadata_url: str
    callback_port: int
    scopes: list[str]


class ServerOptions(TypedDict, total=False):
    """What a config file says of an MCP server besides its command or address, with the variables filled in."""

    env: dict[str, str]
    cwd: str
    headers: dict[str, str]
    transport: Literal["http", "sse"]
    oauth: OAuthOptions


class Connect(TypedDict):
    """In place of `Load`, for a worker whose tools are an MCP server's.

    `words` are a URL and its headers, or a command. A Python server appends the project files that it imports to the
    file `imports`. `attended` is whether someone could sign in.
    """

    op: Literal["connect"]
    words: list[str]
    options: ServerOptions
    imports: str
    attended: bool
    import_timeout: float


class Prepare(TypedDict):
    op: Literal["prepare"]
    id: str
    tool: str
    arguments: dict[str, Any]
    context: CallContext


class RunCall(TypedDict):
    """Runs the call that was prepared under this id. With `arguments`, it prepares the call first."""

    op: Literal["run"]
    id: str
    tool: str
    arguments: NotRequired[dict[str, Any]]
    context: CallContext
    debug: Debug | None
    skip_cache: bool
    max_result_bytes: int
    max_result_items: int


class Stop(TypedDict):
    op: Literal["stop"]
    id: str


class AnswerQuestion(TypedDict):
    """To the call's open `Asked`. Its kind of question says what the value is."""

    op: Literal["answer"]
    id: str
    value: Any


WorkerRequest = Setup | Preload | Load | Connect | Prepare | RunCall | Stop | AnswerQuestion

# From a worker to the host


class Installing(TypedDict):
    event: Literal["installing"]
    package: str


class Importing(TypedDict):
    event: Literal["importing"]
    file: str


class Preloaded(TypedDict):
    event: Literal["preloaded"]
    environment: dict[str, str]
    user_files: int


class Loaded(TypedDict):
    event: Literal["loaded"]
    tools: list[ToolSpec]
    problems: list[Problem]
    awaited: list[str]
    stamps: dict[str, list[int]]
    folders: list[str]
    python: str
    libraries: list[str]
    agents: list[AgentSpec]
    warnings: list[str]
    cleans_up: bool
    environment: dict[str, str]


class Briefing(TypedDict):
    """What an agent would send its model now.

    `tools` names those that it offers, each with the fields of its `ToolSpec` that differ. Without it, all are.
    """

    instructions: str
    tools: NotRequired[dict[str, dict[str, Any]]]
    settings: NotRequired[dict[str, Any]]


class Listed(TypedDict):
    """An MCP server's tools: after `Connect`, and whenever they have changed.

    `refused` says why each malformed tool is left out, and `stray` that the server prints to standard output.
    """

    event: Literal["listed"]
    tools: list[ToolSpec]
    failure: NotRequired[str]
    refused: NotRequired[dict[str, str]]
    stray: NotRequired[str]
    has_library: NotRequired[bool]


class SigningIn(TypedDict):
    """An MCP server waits for the person to open this address."""

    event: Literal["signing_in"]
    url: str


class LibraryItem(TypedDict):
    """An MCP server's resource, resource template or prompt. `schema` is for the values that reading it takes."""

    kind: Literal["resource", "template", "prompt"]
    name: str
    description: str
    schema: dict[str, Any]


class FilesImported(TypedDict):
    """A call imported more of the project."""

    event: Literal["imported"]
    stamps: dict[str, list[int]]


class KeysSeen(TypedDict):
    event: Literal["keys"]
    keys: list[str]


class Started(TypedDict):
    """A `RunCall` with `arguments` has no `Accepted`. What validation made of them, and its time, come here."""

    event: Literal["started"]
    id: str
    values: NotRequired[dict[str, Any]]
    validation_ms: NotRequired[float]


class Progressed(TypedDict):
    event: Literal["progress"]
    id: str
    message: str
    fraction: float | None


class StackLine(TypedDict):
    file: str
    line: int
    function: str
    current: bool


class DebuggerPause(TypedDict):
    """Its answer is a pdb command."""

    kind: Literal["debugger"]
    file: str
    line: int
    first_line: int
    source: str
    stack: list[StackLine]
    locals: dict[str, str]
    output: str
    after_failure: bool


class FormQuestion(TypedDict):
    """Its answer is a `FormAnswer`, whose value fits the schema. Other async calls go on meanwhile."""

    kind: Literal["form"]
    message: str
    schema: dict[str, Any]


class FormAnswer(TypedDict):
    declined: bool
    value: Any


Pause = DebuggerPause | FormQuestion
"""What a running call can ask of a person. Its clock stands still until the `AnswerQuestion`."""


class Asked(TypedDict):
    event: Literal["asked"]
    id: str
    question: Pause


class Accepted(TypedDict):
    """The answer to a `Prepare` whose arguments are valid."""

    event: Literal["accepted"]
    id: str
    values: dict[str, Any]
    needs_approval: bool


class Unprepared(TypedDict):
    """The answer to a `RunCall` that another worker prepared."""

    event: Literal["unprepared"]
    id: str


class Finished(TypedDict):
    """A large result comes as text, which leaves the host free to choose when and where to parse it."""

    event: Literal["finished"]
    id: str
    outcome: Outcome
    result_json: NotRequired[str]


LoadEvent = Installing | Importing | Preloaded | Loaded | Listed | SigningIn
CallEvent = Started | Progressed | Asked | Accepted | Unprepared | Finished
WorkerEvent = LoadEvent | CallEvent | FilesImported | KeysSeen

# Between the host and the model process


class Chat(TypedDict):
    """`request` and `route` are LiteLLM's keyword arguments. The route holds what is never shown or stored."""

    op: Literal["chat"]
    id: int
    environment: dict[str, str]
    request: dict[str, Any]
    route: dict[str, Any] | None
    timeout: float


class CanSee(TypedDict):
    op: Literal["can_see"]
    id: int
    model: str


class CountTokens(TypedDict):
    op: Literal["count_tokens"]
    id: int
    texts: list[str]


class AsGemini(TypedDict):
    """`tools` are in OpenAI's form."""

    op: Literal["as_gemini"]
    id: int
    tools: list[dict[str, Any]]


class Cancel(TypedDict):
    op: Literal["cancel"]
    id: int


ModelRequest = Chat | CanSee | CountTokens | AsGemini | Cancel


class Begun(TypedDict):
    event: Literal["begun"]
    id: int


class Delta(TypedDict):
    """`delta` is LiteLLM's own."""

    event: Literal["delta"]
    id: int
    delta: dict[str, Any]


class UsageData(TypedDict):
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cache_write_tokens: int
    reasoning_tokens: int
    estimated: bool
    cost: float | None


class Done(TypedDict):
    event: Literal["done"]
    id: int
    response_id: str | None
    finish_reason: str | None
    usage: UsageData | None
    context_limit: int | None


class Sight(TypedDict):
    event: Literal["sight"]
    id: int
    sees: bool


class Counted(TypedDict):
    event: Literal["counted"]
    id: int
    counts: list[int]


class Failed(TypedDict):
    event: Literal["failed"]
    id: int
    error: FailureData


class Declarations(TypedDict):
    """One for each tool, or None where LiteLLM refuses it."""

    event: Literal["declarations"]
    id: int
    declarations: list[dict[str, Any] | None]


ModelEvent = Begun | Delta | Done | Sight | Counted | Declarations | Failed

# Between the host and a process that downloads or serves a local model


class Download(TypedDict):
    op: Literal["download"]


class Serve(TypedDict):
    op: Literal["serve"]
    path: str
    key: str
    context: int
    threads: int | None


LocalRequest = Download | Serve


class Downloading(TypedDict):
    event: Literal["downloading"]
    stage: str
    done: int
    total: int


class Ready(TypedDict):
    """`address` is the server's, and empty after a download."""

    event: Literal["ready"]
    address: str


class GaveUp(TypedDict):
    event: Literal["gave_up"]
    message: str


LocalEvent = Downloading | Ready | GaveUp

# As JSON

_HOLDS: dict[str, dict[str, type]] = {
    "loaded": {"tools": ToolSpec, "problems": Problem, "agents": AgentSpec},
    "listed": {"tools": ToolSpec},
    "finished": {"outcome": Outcome},
}
"""The members that are dataclasses, or lists of them."""


def loads(text: str) -> Any:
    message = json.loads(text)
    for name, kind in _HOLDS.get(message.get("event"), {}).items():
        held = message[name]
        message[name] = [kind(**each) for each in held] if isinstance(held, list) else kind(**held)
    return message
