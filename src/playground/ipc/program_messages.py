"""Every message between the host and the hooks in a user's program. `messages.py` has the rest.

A message from the program that waits for the host has an `id`, which the host's answer repeats. Bytes travel as
Latin-1 text. One HTTP request is a dialogue under one id:

    Requesting -> [Describe -> Described] -> SendRequest -> Responded, [Chunk -> PassOn]..., Ended -> Deliver

After `Ended` the host may answer `SendRequest` again, to tell the model of calls that the program will not see.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

from playground.ipc import messages
from playground.ipc.outcome import Outcome
from playground.ipc.program_names import TerminalMode

if TYPE_CHECKING:
    from typing import NotRequired

OutputRun = Literal["whole", "partial"]
"""A framework that streams runs an output function on each part of its arguments, and then on the whole."""
Handling = Literal["seam", "no_work", "steers"]
"""What a framework is certain to do with a tool's call: pause it at our seam, or run nothing, as for a plain handoff.

A call that `steers` is a handoff or a final answer that also runs the program's code. The reply decides it.
"""

# From the program


class Requesting(TypedDict):
    """A request that may be for a model.

    Attributes:
        url: Without credentials or a query.
        body: Empty for a GET, which may be fetching a background response. `wants_stream` is about that too.
        repeats: How much of the start of the connection's previous body is left out of `body`.
        is_fixed: It is signed in a way that the hooks cannot repeat, so its body must not change.
        inside: The running call that makes it.
        after: The previous request of the same thread or task.
        inbound: The request that the program, as a web server, is answering.
    """

    event: Literal["requesting"]
    id: str
    url: str
    body: str
    repeats: NotRequired[int]
    wants_stream: bool
    agent: str
    is_fixed: bool
    handling: dict[str, Handling]
    inside: str | None
    after: str | None
    inbound: str | None


class Declared(TypedDict, total=False):
    """What a tool's own code says of it. `defaults` are those of its function."""

    file: str
    line: int
    trace: bool
    trace_mask: list[str]
    requires_approval: bool
    defaults: dict[str, Any]


class Described(TypedDict):
    """`needs_approval` has an item for each of the `calls` that were asked about."""

    event: Literal["described"]
    id: str
    tools: dict[str, Declared]
    needs_approval: list[bool]


class Responded(TypedDict):
    event: Literal["responded"]
    id: str
    status: int
    content_type: str


class Chunk(TypedDict):
    event: Literal["chunk"]
    id: str
    data: str


class Ended(TypedDict):
    """The reply is over, and `data` is its last bytes. Unless it `is_whole`, the program does not wait for more.

    A reply that is read whole needs no `Responded`, if its status and type come here.
    """

    event: Literal["ended"]
    id: str
    status: NotRequired[int]
    content_type: NotRequired[str]
    data: str
    is_whole: bool
    error: str | None


class Suspect(TypedDict):
    """Traffic that was not known to be a model's, and may hold a call. It waits for `GoOn` or `Deliver`.

    Attributes:
        data: The reply, or its start unless it `is_whole`. Empty for a connection that cannot be read at all.
        is_providers: The request looks like one of a model provider's SDK.
    """

    event: Literal["suspect"]
    id: str
    url: str
    content_type: str
    data: str
    is_whole: bool
    is_providers: bool


class AtSeam(TypedDict):
    """A framework is about to run a tool. It waits for `RunIt` or `GiveInstead`.

    `output` is set if that is an output function.
    """

    event: Literal["seam"]
    id: str
    framework: str
    name: str
    arguments: dict[str, Any]
    call_id: str | None
    output: OutputRun | None
    after: str | None
    inside: str | None
    file: str
    line: int | None


class Rejected(TypedDict):
    """The framework refused a call's arguments before its seam."""

    event: Literal["rejected"]
    name: str
    call_id: str
    message: str


class Handled(TypedDict):
    """The framework has dealt with a `no_work` call. The model may never be sent its result."""

    event: Literal["handled"]
    name: str
    call_id: str | None


class Withdrawn(TypedDict):
    """The program no longer waits for this."""

    event: Literal["withdrawn"]
    id: str


class Entered(TypedDict):
    """A function got a watched call's arguments. With `is_sure` it is the tool's own."""

    event: Literal["entered"]
    id: str
    is_sure: bool
    file: str
    line: int


class Wrote(TypedDict):
    event: Literal["wrote"]
    id: str
    stream: str
    text: str


class Guess(TypedDict):
    """A function that may be a call's tool.

    Attributes:
        rank: How well its name and parameters fit.
        order: How many functions got the arguments before it.
        clues: Words of its result or its error, which the model should be sent if it is the tool.
    """

    rank: int
    order: int
    file: str
    line: int
    clues: list[str]


class Returned(TypedDict):
    """`keepsake` is the result or the exception itself, pickled for a restart. None says that it cannot be."""

    event: Literal["finished"]
    id: str
    outcome: Outcome
    keepsake: NotRequired[str | None]
    guess: NotRequired[Guess]


class InputRead(TypedDict):
    """Bytes that the program has read from the user's own terminal or pipe."""

    event: Literal["read"]
    data: str
    mode: TerminalMode


class Typed(TypedDict):
    """A line that was read. `prompt` is None for `getpass`. With `is_unreported`, no `InputRead` held it."""

    event: Literal["typed"]
    text: str
    prompt: str | None
    is_unreported: bool


class Listening(TypedDict):
    event: Literal["listening"]
    host: str
    port: int


class InboundBegan(TypedDict):
    """A request to the program's web server has led to a model. `target` is its path and query."""

    event: Literal["inbound"]
    id: str
    method: str
    target: str
    headers: dict[str, str]
    body: str
    port: int


class InboundEnded(TypedDict):
    event: Literal["inbound_ended"]
    id: str
    status: int
    body: str


class AsksSecret(TypedDict):
    """`getpass` is about to read a line."""

    event: Literal["asks_secret"]


class SeesNoFunctions(TypedDict):
    """The first message from Node and from the gateway. They see a call's reply and its result, and nothing between."""

    event: Literal["sees_no_functions"]


class SideRequesting(TypedDict):
    """A request to a provider that is not for a model's reply. It waits for `GoOn` or `SideReply`.

    Attributes:
        body: Empty unless it is JSON.
    """

    event: Literal["side_request"]
    id: str
    method: str
    url: str
    body: str


class SideEnded(TypedDict):
    """The same request with its reply. `data` is None if that is too large."""

    event: Literal["side_ended"]
    method: str
    url: str
    body: str
    status: int
    content_type: str
    data: str | None
    replayed: bool


class IdsMade(TypedDict):
    """The UUIDs that the process has made since it last said so, and its local time's offset in seconds."""

    event: Literal["generated"]
    ids: list[str]
    utc_offset: int


class Crashed(TypedDict):
    """The process is ending with an uncaught exception."""

    event: Literal["crashed"]
    type: str


class StartedBy(TypedDict):
    """The process's `STARTED_BY` variable, before any other message."""

    event: Literal["started_by"]
    commands: str


class GatewayRefused(TypedDict):
    """The gateway has refused a request. The program may not show why."""

    event: Literal["not_sent"]
    message: str


class HookFault(TypedDict):
    event: Literal["fault"]
    message: str
    traceback: str


ProgramEvent = (
    Requesting
    | Described
    | Responded
    | Chunk
    | Ended
    | Suspect
    | AtSeam
    | Rejected
    | Handled
    | Withdrawn
    | Entered
    | Wrote
    | Returned
    | InputRead
    | Typed
    | Listening
    | InboundBegan
    | InboundEnded
    | AsksSecret
    | SeesNoFunctions
    | SideRequesting
    | SideEnded
    | IdsMade
    | Crashed
    | StartedBy
    | GatewayRefused
    | HookFault
    | messages.Asked
    | messages.KeysSeen
)

# From the host


class GoOn(TypedDict):
    """As if the hooks were not there."""

    op: Literal["go_on"]
    id: str


class Describe(TypedDict):
    """`calls` are names with arguments, for tools that decide by the arguments whether they need approval."""

    op: Literal["describe"]
    id: str
    tools: list[str]
    calls: list[tuple[str, dict[str, Any]]]


class SendRequest(TypedDict):
    """A `url` or `body` of None stands for the program's own.

    Attributes:
        is_live: If the reply is a stream, the program gets it while it arrives.
        expects_stream: It will be one, whatever its content type says.
    """

    op: Literal["send"]
    id: str
    url: str | None
    body: str | None
    is_live: bool
    expects_stream: bool


class PassOn(TypedDict):
    op: Literal["pass"]
    id: str
    data: str


class RunOptions(TypedDict):
    debug: messages.Debug | None
    keep: bool
    max_result_bytes: int


class WatchedCall(TypedDict):
    """An approved call whose function the hooks are to look for.

    Attributes:
        call_id: The model's id for it.
        function: From the `tool_functions` setting.
        file: Where its function was found in an earlier run.
    """

    id: str
    call_id: str
    name: str
    arguments: dict[str, Any]
    function: str
    file: str
    options: RunOptions


class Deliver(TypedDict):
    """The rest of the reply. `data` is None if the program gets what came, and `error` makes the reading fail."""

    op: Literal["deliver"]
    id: str
    status: int
    content_type: str
    data: str | None
    calls: list[WatchedCall]
    error: NotRequired[str]


class SideReply(TypedDict):
    """From a recording."""

    op: Literal["side_reply"]
    id: str
    status: int
    content_type: str
    data: str


class StopWatching(TypedDict):
    op: Literal["stop_watching"]
    id: str


class RunIt(TypedDict):
    """`changes` and `removed` are the user's edit of the arguments."""

    op: Literal["run"]
    id: str
    changes: dict[str, Any]
    removed: list[str]
    options: RunOptions


class GiveInstead(TypedDict):
    """The tool does not run. `value` is a result, the text of a `refusal`, or the message of the error `raises`."""

    op: Literal["give"]
    id: str
    value: Any
    refusal: bool
    raises: NotRequired[str]
    keepsake: NotRequired[str]


class Halt(TypedDict):
    op: Literal["halt"]
    id: str
    message: str


ProgramRequest = (
    GoOn
    | Describe
    | SendRequest
    | PassOn
    | Deliver
    | SideReply
    | StopWatching
    | RunIt
    | GiveInstead
    | Halt
    | messages.AnswerQuestion
)
