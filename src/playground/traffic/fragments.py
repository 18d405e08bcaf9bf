"""Adding up the fragments of a streamed reply.

LiteLLM's `stream_chunk_builder` drops a call that has no id and joins two that share an index, so it is not used.
"""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

from playground.traffic.turns import Json, arguments_text


def grow(whole: Json, piece: Json, joined: Collection[str] = ()) -> None:
    """Add a fragment. Lists, and text under a `joined` name, are continued. Anything else is replaced."""
    for name, value in piece.items():
        before = whole.get(name)
        if isinstance(value, dict) and isinstance(before, dict):
            grow(before, value, joined)
        elif (name in joined or isinstance(value, list)) and before is not None and type(before) is type(value):
            whole[name] = before + value
        elif value not in (None, "") or name not in whole:
            whole[name] = value


def at(parts: list[Json], index: int) -> Json:
    """The part with this index, made if need be: a stream that was resumed begins in the middle."""
    parts += [{} for _ in range(min(index, 100_000) + 1 - len(parts))]
    return parts[index]


def finish_json(holder: Json, name: str) -> None:
    """Parse the `partial_json` that has arrived into `name`. Text that was cut off is kept as it came."""
    if "partial_json" in holder:
        try:
            holder[name] = json.loads(holder["partial_json"] or "{}")
        except ValueError:
            return
        del holder["partial_json"]


class _StreamedCall(dict[str, Any]):
    """One item of a Chat Completions `tool_calls` list, while it arrives."""

    named_again = False

    @property
    def function(self) -> Json:
        found: Json = self.get("function") or self.get("custom") or {}
        return found

    @property
    def is_complete(self) -> bool:
        arguments = self.function.get("arguments") or ""
        try:
            return arguments.rstrip().endswith("}") and json.loads(arguments) is not None
        except (ValueError, RecursionError):
            return False


def add_call_fragment(calls: list[Any], fragment: Json, tool_names: Collection[str]) -> None:
    """Add one item of a delta's `tool_calls`. Servers differ in how they use its index, id and name."""
    kind = "custom" if fragment.get("custom") else "function"
    function = dict(fragment.get(kind) or {})
    name = function.pop("name", None) or ""
    if kind == "function":
        function["arguments"] = arguments_text(function.get("arguments") or "")
    call = _continued(calls, fragment, name, function.get("arguments") or "", tool_names)
    if call is None:
        calls.append(call := _StreamedCall())
    known = call.function.get("name", "")
    if name != known or (known not in tool_names and _begins_a_name(name * 2, tool_names)):
        known += name
    first_id = {"id": call["id"]} if call.get("id") else {}
    grow(call, fragment | first_id | {kind: function | {"name": known}}, ("arguments", "input"))


def _continued(
    calls: list[_StreamedCall], fragment: Json, name: str, arguments: str, tool_names: Collection[str]
) -> _StreamedCall | None:
    """The call that a fragment belongs to, or None if it begins one."""
    index, call_id = fragment.get("index"), fragment.get("id")
    here = [call for call in calls if index is None or call.get("index") == index]
    if not here:
        return None
    call = next((each for each in reversed(here) if call_id and each.get("id") == call_id), here[-1])
    known = call.function.get("name")
    if call_id and call.get("id") and call_id != call["id"]:
        return None if name or call.is_complete else call  # some servers give each fragment a new id
    if known and name and name != known:
        is_split = not call.function.get("arguments") and _begins_a_name(known + name, tool_names)
        return None if not is_split and (call.is_complete or name in tool_names) else call
    if known and (name or call.named_again) and arguments.lstrip().startswith("{") and call.is_complete:
        calls.append(second := _StreamedCall(index=index, function={"name": known}))
        return second
    # The name again after whole arguments is a trailing repeat, or opens a second call. What follows tells.
    call.named_again |= bool(name) and not arguments and call.is_complete
    return call


def _begins_a_name(start: str, tool_names: Collection[str]) -> bool:
    return any(name.startswith(start) for name in tool_names)
