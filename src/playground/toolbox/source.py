"""The seam between the call runner and whatever runs tools: our worker, a user's program or a server."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypedDict

from playground.ipc import messages
from playground.ipc.definition import ToolSpec
from playground.ipc.outcome import Outcome
from playground.toolbox.catalog import Catalog, Change


class Printed(TypedDict):
    event: Literal["printed"]
    data: bytes


class Unseen(TypedDict):
    """A program has the call, and no function is seen to work on it. It may yet run it, or may have dropped it."""

    event: Literal["unseen"]


News = messages.Started | messages.Progressed | messages.Asked | Printed | Unseen
"""What is heard of a call while it runs."""
Watch = Callable[[News], None]


@dataclass
class Validated:
    """A call that its source has accepted. It holds only for the code named in `spec`.

    Attributes:
        values: What will really run: converted, and with the defaults.
        key: The source's own name for it.
        why_fixed: Why it can only be run or denied, if it cannot be edited or answered.
        is_unread: The arguments are no JSON object, and a program may yet make sense of them.
        is_unchecked: It has no `values` yet. They come with `Started`, in the trip to the worker that runs it.
    """

    spec: ToolSpec
    arguments: dict[str, Any]
    context: messages.CallContext
    values: dict[str, Any]
    needs_approval: bool = False
    key: str = ""
    why_fixed: str = ""
    is_unread: bool = False
    is_unchecked: bool = False


class Refused(Exception):
    """Validation did not pass."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.error["message"] if outcome.error else outcome.status)
        self.outcome = outcome
        self.fields = outcome.error.get("fields", {}) if outcome.error else {}
        """What is wrong with each argument."""

    @classmethod
    def invalid(cls, kind: str, message: str) -> Refused:
        return cls(Outcome.failed("invalid", kind, message))


class CodeChanged(Exception):
    """The tool is no longer the one that was validated. Nothing ran."""


class CallHandle(Protocol):
    """One call's dealings with its source."""

    async def validate(self, tool: str, arguments: dict[str, Any], context: messages.CallContext) -> Validated:
        """Check arguments as the tool's framework would, running nothing. Raises `Refused`."""

    def hold_code(self) -> None:
        """A person is being asked, so `run` must use no code that is edited from now on."""

    async def run(self, call: Validated, watch: Watch, debug: messages.Debug | None, skip_cache: bool) -> Outcome:
        """Raises `CodeChanged` in place of running other code than was validated."""

    def answer(self, value: Any) -> None:
        """To the question that the running call asked."""

    def stop(self) -> None:
        """Make `validate` or `run` end soon, as cancelled."""


class ToolSource(Protocol):
    catalog: Catalog
    listeners: list[Callable[[Change], None]]
    """Told whenever `catalog` is replaced."""

    def handle(self) -> CallHandle: ...
