"""The messages between `playground serve` and the app.

The tools stay in `serve`, and the app's runner drives them from afar. So their state outlives any app, and the one
process that starts a call is also the one that knows whether its client still wants it.
"""

from __future__ import annotations

from typing import Any, Literal, TypedDict

from playground.ipc import messages
from playground.ipc.outcome import AttachmentData


class ClientReply(TypedDict):
    """What the client is told. `blocks` are MCP content that the tool made itself, sent in place of `text`.

    `files` says where each attachment is kept, by its name.
    """

    text: str
    is_error: bool
    attachments: list[AttachmentData]
    blocks: list[Any]
    files: dict[str, str]
    is_unknown_tool: bool


# From serve to the app


class Offered(TypedDict):
    """The first message, and one after each reload. `tools` are `ToolSpec`s, and `located` an `events.Located`."""

    event: Literal["offered"]
    tools: list[dict[str, Any]]
    located: dict[str, Any]
    keys: list[str]


class Called(TypedDict):
    event: Literal["called"]
    id: str
    client: str
    tool: str
    arguments: dict[str, Any]


class ClientWithdrew(TypedDict):
    """`sent` is what the client was told, if it still listened."""

    event: Literal["withdrawn"]
    id: str
    why: str
    sent: str


class Warned(TypedDict):
    """Says what a client keeps from its model."""

    event: Literal["warned"]
    text: str
    detail: str


class ServedCallNews(TypedDict):
    """`news` is a `News`, with any bytes as Latin-1."""

    event: Literal["heard"]
    handle: int
    news: dict[str, Any]


class ServedCallEnded(TypedDict):
    """Answers `Validate` or `RunServedCall`. `value` is a `Validated` if `valid`, else an `Outcome` or nothing."""

    event: Literal["returned"]
    handle: int
    how: Literal["valid", "refused", "ran", "code_changed"]
    value: dict[str, Any]


ServeEvent = Offered | Called | ClientWithdrew | Warned | ServedCallNews | ServedCallEnded

# From the app to serve. But for the last, these are the methods of a `CallHandle`.


class Validate(TypedDict):
    op: Literal["validate"]
    handle: int
    tool: str
    arguments: dict[str, Any]
    context: messages.CallContext


class RunServedCall(TypedDict):
    op: Literal["run"]
    handle: int
    call: dict[str, Any]
    debug: messages.Debug | None
    skip_cache: bool


class AnswerServedCall(TypedDict):
    op: Literal["answer"]
    handle: int
    value: Any


class Signal(TypedDict):
    op: Literal["hold_code", "stop"]
    handle: int


class Settled(TypedDict):
    op: Literal["settled"]
    id: str
    reply: ClientReply


AppRequest = Validate | RunServedCall | AnswerServedCall | Signal | Settled
