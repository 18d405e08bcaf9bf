"""What the readers find in a trace. None stands for what the trace does not say."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from msgspec import ValidationError

from playground.errors import UsageError
from playground.ipc.definition import ToolSpec
from playground.sessions import events as ev
from playground.traffic.turns import Reply, Result, Said

Progress = Callable[[str, int, int], None]
"""Told the stage, how much of it is done, and of how much."""

_KINDS = {"str": "text", "list": "a list", "dict": "an object", "NoneType": "null", "bool": "true or false"}
_KINDS |= {"int": "a number", "float": "a number"}
_KIND = re.compile(rf"\b({'|'.join(_KINDS)})\b(?:'| found|$)")


def cause(error: Exception) -> str:
    """Say in the file's terms why reading raised this."""
    if isinstance(error, ValidationError):
        fault, _, place = str(error).partition(" - at `$.")
        return f"{place.rstrip('`') or 'a value'} is wrong ({fault})"
    if isinstance(error, KeyError) and not isinstance(error.args[0], str):
        return "it has an object where a list belongs"
    if isinstance(error, KeyError):
        return f"the field {error} is missing"
    if isinstance(error, IndexError):
        return "a list has too few items"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if found := _KIND.search(str(error)):
        return f"it has {_KINDS[found[1]]} where another type belongs"
    return str(error)


class NoTrace(UsageError):
    """Nothing in the file is of a known format."""


@dataclass
class TracedReply(Reply):
    """A model's reply, with what is known of its request."""

    model: str | None = None
    start: float | None = None
    end: float | None = None
    cost: float | None = None
    error: ev.Failure | None = None
    system: str = ""
    tools: list[ToolSpec] = field(default_factory=list, repr=False)
    trace: str = ""
    within: TracedRun | None = field(default=None, repr=False)


@dataclass
class TracedResult(Result):
    """`status` is None where the format has no flag. `exact` holds the value, where it was not recorded as text."""

    status: ev.Status | None = None
    exact: tuple[Any] | None = None
    by_order: bool = False
    attachments: list[ev.Attachment] = field(default_factory=list)
    duration_ms: float | None = None
    edited: dict[str, Any] | None = None
    body: str | None = None
    """The result alone, where `text` has more."""
    stand_in: ev.StandInKind | None = None


Turn = Said | TracedReply | TracedResult


@dataclass
class TracedRequest:
    """A request to a model and its answer, or a list of messages, which has no answer of its own."""

    history: list[Turn]
    answer: TracedReply | None = None
    system: str = ""
    tools: list[ToolSpec] = field(default_factory=list)
    model: str | None = None
    trace: str = ""
    conversation: str = ""
    follows: str = ""
    """The id of the reply that it continues, where the provider keeps the history."""
    is_kept: bool = False
    """It names a conversation whose history the provider keeps."""
    within: TracedRun | None = None
    """The tool that made it, as a sub-agent does."""


@dataclass(eq=False)
class TracedRun:
    """A tool's span. `unnamed` holds the arguments whose names it lost."""

    name: str
    call_id: str = ""
    arguments: dict[str, Any] | None = None
    unnamed: list[Any] = field(default_factory=list)
    result: TracedResult | None = None
    error: ev.Failure | None = None
    status: ev.Status | None = None
    stand_in: ev.StandInKind | None = None
    start: float | None = None
    end: float | None = None
    duration_ms: float | None = None
    trace: str = ""
    conversation: str = ""
    by_hand: bool = False
    """No model asked for it, so it is matched with no call."""
    caller: str = ""
    """The id of the call that made it, where no span says so."""
    is_guess: bool = False
    """Only its name says that it is a tool's, so it counts only if a call fits it."""
    within: TracedRun | None = field(default=None, repr=False)
    inner: list[TracedRun] = field(default_factory=list)


@dataclass
class TracedSpan:
    """A span, an observation or a run. `holds` is None for one that only groups others."""

    trace: str
    id: str
    parent: str
    start: float | None
    end: float | None
    holds: TracedRequest | TracedRun | None
    error: ev.Failure | None = None
    conversation: str = ""
    timed: bool = True
    plain: tuple[str, Any, Any] | None = None
    """The name, input and output of one whose type does not say what it is."""
    attributes: dict[str, Any] = field(default_factory=dict)
    """Those of a request whose content may be in log records, or of such a record."""
    is_log: bool = False
    """It is a log record, and `id` is its span's."""
