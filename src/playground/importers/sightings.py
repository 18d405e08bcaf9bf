"""Finding whatever looks like a call or a result in any JSON, and naming what did not reach a conversation.

It shares no code with the readers, so a form that they do not know cannot be lost in silence.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from playground.analysis.recorded_text import as_value
from playground.importers.threads import ThreadStep, TracedConversation
from playground.importers.values import canonical, first, label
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


class Sighting(NamedTuple):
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
    seen: Seen = {}
    flat: dict[str, Json] = {}
    waiting: list[tuple[str, Any]] = [("", record)]
    for under, value in waiting:
        if isinstance(value, str):
            if under.endswith(".tool_call_id"):
                seen[Sighting("result", (value,), "", "")] = place
            elif ".tool_calls." in under and (found := _FLAT_CALL.fullmatch(under)):
                flat.setdefault(found[1], {})[found[2]] = value
            elif value[:1] in '{["' and _may_hold_calls(value):
                inside = as_value(value, scalars=True)
                waiting += [(under, inside)] * (inside != value)
        elif isinstance(value, list):
            waiting += [(under, each) for each in value]
        elif isinstance(value, dict):
            role = value.get("role")
            if (role == "tool" or not _TELLING.isdisjoint(value)) and (own := _sightings(under, value)):
                seen.update(dict.fromkeys(own, place))
            elif role not in ("user", "system") or not isinstance(value.get("content"), str):
                waiting += [each for each in value.items() if each[0] not in _NO_CALLS]
    return seen | {each: place for call in flat.values() for each in _sightings("tool_calls", call)}


def _may_hold_calls(text: str) -> bool:
    return "all" in text or "tool" in text or "function" in text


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
    alike = functools.cache(lambda: {_likeness(*key): is_answered for key, is_answered in written.items()})
    told = {c.result.text for each in conversations for step in _steps(each) for c in step.calls if c.result}
    named = set()
    for each, place in sorted(seen.items(), key=lambda pair: pair[0].kind):
        if each.kind == "result":
            by_name = [f"\n{each.name}"] * bool(each.name and (not each.ids or "" in names))
            is_read = not answered.isdisjoint([*each.ids, *by_name]) if each.ids or each.name else each.text in told
        else:
            read = [name for call_id in each.ids for name in names.get(call_id, ()) if name]
            is_read = any(name.endswith(each.name) or each.name.endswith(name) for name in read)
            if not is_read and (has_spans or not each.ids):
                is_read = (key := _likeness(each.name, each.text)) in alike()
                answered.update(each.ids if alike().get(key) else ())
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
