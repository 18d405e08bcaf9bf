"""Finding whatever looks like a call or a result in any JSON, and naming what did not reach a conversation.

It shares no code with the readers, so a form that they do not know cannot be lost in silence.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from playground.analysis.recorded_text import as_value
from playground.importers.repeats import read_once
from playground.importers.threads import ThreadStep, TracedConversation
from playground.importers.values import canonical, first, label, parsed
from playground.text import one_line
from playground.traffic.turns import Json

_CALL_IDS = ("call_id", "callId", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "approval_request_id")
_NAMES = ("name", "toolName", "tool_name", "function_name", "tool")
_ARGUMENTS = ("arguments", "args", "input", "tool_args", "tool_input", "rawInput")
_OUTPUTS = frozenset(["output", "result", "content", "response", "errorText"])
_TELLING = frozenset([*_CALL_IDS, *_NAMES, "id", "function"])
_NO_CALLS = frozenset(["parameters", "input_schema", "inputSchema", "properties", "toolUseResult", "tool_choice"])
_CALL = re.compile(r"(tool|function|shell|search|mcp|computer|patch)[-_.]?(calls?|uses?|invocations?)$", re.IGNORECASE)
_RESULT = re.compile(r"(tool|function|call)[-_.]?(results?|outputs?|responses?|return)$", re.IGNORECASE)
_FLAT_CALL = re.compile(r"(.*\.tool_calls\.\d+)\.(?:tool_call\.)?(?:function\.)?(id|name|arguments)")
_SHORT = 500  # characters; longer text is mostly a request's body, of which only the parts come again


class Sighting(msgspec.Struct, frozen=True, gc=False):
    """`kind` is call or result. `ids` has each id that it may go by."""

    kind: str
    ids: tuple[str, ...]
    name: str
    text: str
    """A call's arguments, or the content of a result that has neither id nor name."""


Seen = dict[Sighting, str]
"""Each with its first place in the file."""


def look(record: Any, place: str) -> Seen:
    """JSON inside text is searched too. A call's arguments and a result's content are not."""
    return dict.fromkeys(_in_members({"": record}), place)


def _in_members(holder: Json) -> list[Sighting]:
    found: list[Sighting] = []
    flat: dict[str, Json] = {}
    for under, value in holder.items():
        if type(value) is str:
            if ".tool_call" in under and (named := _flat_name(under)):
                flat.setdefault(named[0], {})[named[1]] = value
            elif value[:1] in '{["' and under not in _NO_CALLS:
                found += _in_short_text(under, value) if len(value) < _SHORT else _in_text(under, value)
        elif under in _NO_CALLS:
            continue
        elif isinstance(value, dict):
            found += _in_value((under, value))
        elif isinstance(value, list):
            for each in value:
                found += _in_repeated((under, each)) if under else _in_value((under, each))
    for fields in flat.values():
        found += _in_flat(tuple(fields.items()))
    return found


def _in_text(under: str, text: str) -> list[Sighting]:
    if not ("all" in text or "tool" in text or "function" in text):
        return []
    inside = as_value(text, scalars=True) if text[0] == '"' else parsed(text)
    return [] if inside == text else _in_value((under, inside))


def _in_value(member: tuple[str, Any]) -> list[Sighting]:
    under, value = member
    if not isinstance(value, dict):
        return _in_members({under: value})
    role = value.get("role")
    if (role == "tool" or not _TELLING.isdisjoint(value)) and (own := _sightings(under, value)):
        return own
    return [] if role in ("user", "system") and isinstance(value.get("content"), str) else _in_members(value)


_in_repeated = read_once(_in_value)
_in_short_text = functools.lru_cache(1024)(_in_text)


@functools.lru_cache(256)
def _in_flat(fields: tuple[tuple[str, str], ...]) -> list[Sighting]:
    (name, value), *_ = fields
    return [Sighting("result", (value,), "", "")] if name == "tool_call_id" else _sightings("tool_calls", dict(fields))


@functools.lru_cache(4096)
def _flat_name(key: str) -> tuple[str, str] | None:
    """For an attribute that is one field of a call or a result: the name of that, and of the field."""
    if found := _FLAT_CALL.fullmatch(key):
        return found[1], found[2]
    return (key, "tool_call_id") if key.endswith(".tool_call_id") else None


@functools.lru_cache(1024)
def _kind_of(word: str) -> str:
    return "call" if _CALL.search(word) else "result" if _RESULT.search(word) else ""


def _sightings(under: str, item: Json) -> list[Sighting]:
    word = item.get("type") or item.get("part_kind")
    kind = (_kind_of(word) if isinstance(word, str) else "") or _kind_of(under)
    ids = [] if item.keys().isdisjoint(_CALL_IDS) else [item[name] for name in _CALL_IDS if name in item]
    body = function if isinstance(function := item.get("function"), dict) else item
    has_arguments = not body.keys().isdisjoint(_ARGUMENTS)
    is_result = kind == "result" or (bool(ids) and not _OUTPUTS.isdisjoint(item))
    is_result = is_result or (item.get("role") in ("tool", "function") and isinstance(item.get("content"), str))
    is_call = kind == "call" or (has_arguments and kind != "result" and (bool(ids) or body is not item))
    if not (is_call or is_result):
        return []
    known = tuple(str(each) for each in [*ids, item.get("id")] if each and isinstance(each, str | int))
    name = name if isinstance(name := first(body, *_NAMES), str) else ""
    name = name or (word[5:] if isinstance(word, str) and word.startswith("tool-") and not kind else "")
    found = []
    if is_call and (known or (name and has_arguments)):
        found.append(Sighting("call", known, name, label(first(body, *_ARGUMENTS))))
    if is_result and (known or name):
        found.append(Sighting("result", known, name, ""))
    elif is_result and isinstance(text := item.get("content"), str):
        found.append(Sighting("result", (), "", text))
    return found


def _likeness(name: str, arguments: str) -> tuple[str, str]:
    return name, canonical(as_value(arguments or "{}"))


def unread(seen: Seen, conversations: list[TracedConversation], has_spans: bool) -> Iterator[str]:
    """Name each that the conversations lack. Spans may give one call two ids, so there its arguments count too."""
    names: dict[str, set[str]] = {}
    written: dict[tuple[str, str], bool] = {}
    answered: set[str] = set()
    for call_id, name, arguments, result_id in (call for each in conversations for call in _calls(each)):
        names.setdefault(call_id, set()).add(name)
        written[name, arguments] = result_id is not None or written.get((name, arguments), False)
        answered.update([] if result_id is None else [call_id, result_id, f"\n{name}"])
    alike: dict[tuple[str, str], bool] = {}
    told = {c.result.text for each in conversations for step in _steps(each) for c in step.calls if c.result}
    named = set()
    for each, place in sorted(seen.items(), key=lambda pair: pair[0].kind):
        if each.kind == "result":
            by_name = [f"\n{each.name}"] * bool(each.name and (not each.ids or "" in names))
            is_read = not answered.isdisjoint([*each.ids, *by_name]) if each.ids or each.name else each.text in told
        else:
            read = [name for call_id in each.ids for name in names.get(call_id, ()) if name]
            is_read = each.name in read or any(name.endswith(each.name) or each.name.endswith(name) for name in read)
            if not is_read and (has_spans or not each.ids):
                alike = alike or {_likeness(*key): is_answered for key, is_answered in written.items()}
                is_read = (key := _likeness(each.name, each.text)) in alike
                answered.update(each.ids if alike.get(key) else ())
        if not is_read and (mark := (each.kind, each.ids[:1] or each)) not in named:
            named.add(mark)
            what = " ".join(
                filter(None, [each.kind, each.name and f"of {each.name}", *(f"({name})" for name in each.ids[:1])])
            )
            yield f"{place} holds a {one_line(what, 120)} that was not imported"


def _steps(conversation: TracedConversation) -> Iterator[ThreadStep]:
    return (item for thread in conversation.threads for item in thread.items if isinstance(item, ThreadStep))


def _calls(conversation: TracedConversation) -> Iterator[tuple[str, str, str, str | None]]:
    """The id, the name and the arguments of each, and the id of its result if it has one."""
    runs = list(conversation.runs)
    for step in _steps(conversation):
        yield from ((each.id, each.name, each.arguments, each.id) for each in step.answer.hosted)
        for call in step.calls:
            result_id = call.result.id if call.result else call.run.call_id if call.run else None
            yield call.wanted.id, call.wanted.name, call.wanted.arguments, result_id
            runs += call.run.inner if call.run else []
    for run in runs:
        yield run.call_id, run.name, label(run.arguments), run.call_id
        runs += run.inner
