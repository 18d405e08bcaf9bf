"""Finding the tool calls, results and schemas in a provider's own request or reply, whatever its format."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

_ARGUMENTS = ("arguments", "input", "args")
_RESULTS = ("content", "output", "response")
_CALL_IDS = ("tool_call_id", "tool_use_id", "call_id")


class RecordedPart(NamedTuple):
    """`holder[member]` is a call's arguments, a result, or a schema's properties. `tool` and `id` may be empty."""

    kind: Literal["call", "result", "schema"]
    holder: dict[str, Any]
    member: str
    tool: str = ""
    id: str = ""

    @property
    def value(self) -> Any:
        return self.holder[self.member]


def parts_of(data: Any, outer_id: str = "") -> Iterator[RecordedPart]:
    """A call has the tool's `name` beside its arguments. A result names the call that it answers, or the tool."""
    if isinstance(data, list):
        for item in data:
            yield from parts_of(item)
    elif isinstance(data, dict):
        tool, call_id = _text(data, "name", "tool_name"), _text(data, *_CALL_IDS)
        is_result = call_id or data.get("role") in ("tool", "function") or (tool and "response" in data)
        if tool and (member := _first(data, _ARGUMENTS)):
            yield RecordedPart("call", data, member, tool, call_id or _text(data, "id") or outer_id)
        elif is_result and (member := _first(data, _RESULTS)):
            yield RecordedPart("result", data, member, tool, call_id)
        elif isinstance(data.get("properties"), dict):
            yield RecordedPart("schema", data, "properties")
        else:
            own_id = _text(data, "id")
            for item in data.values():
                if isinstance(item, (dict, list)):
                    yield from parts_of(item, own_id)


def _text(data: dict[str, Any], *members: str) -> str:
    for member in members:
        if member in data and isinstance(text := data[member], str):
            return text
    return ""


def _first(data: dict[str, Any], members: tuple[str, ...]) -> str:
    return next((member for member in members if isinstance(data.get(member), str | dict | list)), "")
