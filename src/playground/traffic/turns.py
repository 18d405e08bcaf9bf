"""The three kinds of turn that every provider's conversation is read as: `Said`, `Reply` and `Result`."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from playground.ipc.definition import ToolSpec
from playground.text import as_text, strict_json

Json = dict[str, Any]

MALFORMED = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)
"""What reading raises when data is not laid out as its format says."""


@dataclass
class Said:
    """A message from the `user` or the `system`."""

    role: str
    text: str


@dataclass
class ModelCall:
    """A tool call as the model wrote it. `id` is empty if the format has none. `part` is the JSON it was read from."""

    id: str
    name: str
    arguments: str
    part: Json = field(default_factory=dict, compare=False, repr=False)

    def parsed(self) -> Json | None:
        """The arguments, or None if they are not a JSON object."""
        try:
            arguments = strict_json(self.arguments.strip() or "{}")
        except (ValueError, RecursionError):
            return None
        return arguments if isinstance(arguments, dict) else None


@dataclass
class Tokens:
    """`input` includes the tokens that were read from the provider's cache, and those written to it."""

    input: int = 0
    output: int = 0
    cached: int = 0
    reasoning: int = 0
    cache_writes: int = 0
    hour_writes: int = 0
    """Those of the writes that are kept for an hour, at a higher price."""


@dataclass
class Reply:
    """A message from the model. `calls` are for the program to run, and the provider has already run `hosted`."""

    text: str = ""
    reasoning: str = ""
    calls: list[ModelCall] = field(default_factory=list)
    finish_reason: str | None = None
    id: str | None = None
    tokens: Tokens | None = None
    hosted: list[ModelCall] = field(default_factory=list, repr=False)

    @classmethod
    def joined(cls, parts: list[Reply]) -> Reply:
        """One reply from the pieces in which some formats give it."""
        return cls(
            "".join(each.text for each in parts),
            "".join(each.reasoning for each in parts),
            [call for each in parts for call in each.calls],
            hosted=[call for each in parts for call in each.hosted],
        )


@dataclass
class Result:
    """What a model is told of a call. `content` is the value that `text` was made from, inside the JSON `part`."""

    id: str
    name: str
    text: str
    is_error: bool = False
    content: Any = field(default=None, compare=False, repr=False)
    part: Json = field(default_factory=dict, compare=False, repr=False)


Turn = Said | Reply | Result


def fingerprint(turn: Turn) -> int:
    """A hash of what stays the same in a turn each time that it is sent."""
    if isinstance(turn, Reply):
        return hash((turn.text.strip(), *[call.name for call in turn.calls]))
    return hash((turn.id, turn.name, turn.text) if isinstance(turn, Result) else turn.text)


def as_list(value: Any) -> list[Any]:
    """Providers accept null for an empty list, and often one item in place of a list of one."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def text_of(content: Any) -> str:
    """The text of content that is a string or a list of parts. A part that is not text is named."""
    if not isinstance(content, list):
        return "" if content is None else as_text(content)
    parts = (each.get("text", f"[{each.get('type', 'part')}]") if isinstance(each, dict) else each for each in content)
    return "\n".join(map(as_text, parts))


def arguments_text(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)


def spec(name: str, definition: Json, schema: Any, alias: str = "") -> ToolSpec:
    schema = schema if isinstance(schema, dict) else {"type": "object"}
    return ToolSpec(name, definition.get("description") or "", schema, kind="program", alias=alias)
