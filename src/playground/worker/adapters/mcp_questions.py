"""What an MCP server asks of the person during a call."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from playground.worker import failures
from playground.worker.binding import Prepared
from playground.worker.execution import questions
from playground.worker.execution.call_execution import Execution, running

_NO_FIELDS: dict[str, Any] = {"type": "object", "properties": {}}


@dataclass(eq=False)
class AskingCall:
    prepared: Prepared
    execution: Execution | None = field(default_factory=running.get)

    def note(self, text: str) -> None:
        if text not in self.prepared.notes:
            self.prepared.notes.append(text)


current: ContextVar[AskingCall | None] = ContextVar("current", default=None)
open_calls: list[AskingCall] = []


@contextlib.contextmanager
def calling(prepared: Prepared) -> Iterator[AskingCall]:
    current.set(call := AskingCall(prepared))
    open_calls.append(call)
    try:
        yield call
    finally:
        open_calls.remove(call)


def concerned() -> list[AskingCall]:
    """The calls that a message from the server may be about. Before 2026 its own requests named none."""
    call = current.get()
    return [call] if call and call in open_calls else list(open_calls)


async def elicited(context: Any, params: Any) -> Any:
    from mcp.types import ElicitResult

    if not (calls := concerned()):
        return ElicitResult(action="cancel")
    call, is_form = calls[-1], getattr(params, "mode", "form") != "url"
    schema = params.requested_schema if is_form else _NO_FIELDS
    message = params.message if is_form else f"{params.message}\n\nOpen this address, then go on:\n{params.url}"
    if len(calls) > 1:
        message += "\n\nThe server did not say which of the running calls this is for."
    try:
        answer = await questions.ask_async(message, _NO_FIELDS | schema, call.execution)
    except questions.Declined as refusal:
        call.note(f"Declined: {refusal}")
        return ElicitResult(action="decline")
    except failures.Stopped:
        return ElicitResult(action="cancel")
    fields = schema.get("properties", {}).items()
    defaults = {name: each["default"] for name, each in fields if isinstance(each, dict) and "default" in each}
    return ElicitResult(action="accept", content=defaults | answer if is_form else None)
