"""Every message between the host and the hooks in a user's program. `messages.py` has the rest.

A message from the program that waits for the host has an `id`, which the host's answer repeats.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

from playground.ipc import messages
from playground.ipc.outcome import Outcome

if TYPE_CHECKING:
    from typing import NotRequired

# From the program


class Requesting(TypedDict):
    """A request that may be for a model. `url` has no query. `inside` is the call that makes it, if any."""

    event: Literal["requesting"]
    id: str
    url: str
    body: str
    inside: str | None


class Responded(TypedDict):
    """`seams` says how each offered tool is caught: by a `framework`, as a `function`, or that it has `no_body`."""

    event: Literal["responded"]
    id: str
    status: int
    content_type: str
    seams: dict[str, str]


class Chunk(TypedDict):
    """`data` is bytes, as Latin-1."""

    event: Literal["chunk"]
    id: str
    data: str


class Ended(TypedDict):
    """The reply is over. The program waits until the host lets it go on."""

    event: Literal["ended"]
    id: str
    error: str | None


class Unwatched(TypedDict):
    """A model request through a library that the hooks cannot read. It waits for leave."""

    event: Literal["unwatched"]
    id: str
    url: str


class AtGate(TypedDict):
    """A tool is about to run.

    Attributes:
        names: What a plain function may be known as. A framework's tool has one.
        fixed: Parameters that hold objects which JSON cannot replace.
        after: The latest request of this thread or task.
    """

    event: Literal["gate"]
    id: str
    seam: str
    names: list[str]
    arguments: dict[str, Any]
    fixed: list[str]
    call_id: str | None
    after: str | None
    inside: str | None
    file: str
    line: int | None


class Rejected(TypedDict):
    """The framework refused a call's arguments before any gate."""

    event: Literal["rejected"]
    name: str
    call_id: str
    message: str


class Withdrawn(TypedDict):
    """The program no longer waits for this."""

    event: Literal["withdrawn"]
    id: str


class Wrote(TypedDict):
    event: Literal["wrote"]
    id: str
    stream: str
    text: str


class Returned(TypedDict):
    """`keepsake` is the result or the exception itself, pickled, for a restart of the same program."""

    event: Literal["finished"]
    id: str
    outcome: Outcome
    keepsake: NotRequired[str]


class Typed(TypedDict):
    event: Literal["typed"]
    text: str


class HookFault(TypedDict):
    event: Literal["fault"]
    message: str
    traceback: str


ProgramEvent = (
    Requesting
    | Responded
    | Chunk
    | Ended
    | Unwatched
    | AtGate
    | Rejected
    | Withdrawn
    | Wrote
    | Returned
    | Typed
    | HookFault
    | messages.Asked
    | messages.KeysSeen
)

# From the host


class Canned(TypedDict):
    status: int
    content_type: str
    text: str


class Watch(TypedDict):
    """For a `Requesting` that is for a model.

    Attributes:
        distrusted: Tools that have got past their gate before, so their replies are held.
        body: To send in place of the program's.
        canned: To give the program in place of sending anything.
    """

    op: Literal["watch"]
    id: str
    tools: list[str]
    distrusted: list[str]
    body: NotRequired[str]
    canned: NotRequired[Canned]


class GoOn(TypedDict):
    """As if the hooks were not there."""

    op: Literal["go_on"]
    id: str


class RunIt(TypedDict):
    """`changes` and `removed` are the user's edit, by the parameters of `AtGate`."""

    op: Literal["run"]
    id: str
    changes: dict[str, Any]
    removed: list[str]
    debug: messages.Debug | None
    keep: bool
    max_result_bytes: int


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


ProgramRequest = Watch | GoOn | RunIt | GiveInstead | Halt | messages.AnswerQuestion
