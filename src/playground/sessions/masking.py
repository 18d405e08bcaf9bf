"""Taking masked values out of events before they are stored or exported."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from playground.authoring.schemas import subschemas
from playground.authoring.secrets import EVERY_FIELD, MASK, Secrets, field_key, is_named, values_of
from playground.definition import ToolSpec
from playground.sessions import events as ev
from playground.sessions.entries import Call
from playground.text import strict_json
from playground.usage import suggestion

NOT_TRACED = "[not recorded: trace=False]"

_KEY_VARIABLE = re.compile(r"(API_?KEY|SECRET(_ACCESS)?(_KEY)?|_TOKEN|PASSWORD)$", re.IGNORECASE)
# Shorter values, and plain words, are placeholders such as `local`, which also occur in ordinary text.
_KEY_VALUE = re.compile(r"(?![a-zA-Z]{1,11}$).{8}")

# The fields that hold content. Ids, names and statuses are structure, which a short secret must not damage.
_CONTENT = {
    "text",
    "reasoning",
    "detail",
    "title",
    "reason",
    "stdout",
    "stderr",
    "logs",
    "sent",
    "system",
    "api_base",
}
_CONTENT |= {"message", "traceback", "code", "extra", "fields"}
_DATA = {"arguments", "values", "edited", "result", "input", "output"}
_INNER = {"error", "config", "spans", "frames", "tools"}
_MAY_HOLD_SECRETS = _CONTENT | _DATA | _INNER | {"name"}
_CALL_EVENTS = {"proposed", "validated", "decided", "finished"}
_TOKEN = re.compile(
    r"""[][{}]|(?:"(?P<double>(?:[^"\\]|\\.)*)"?|'(?P<single>[^']*)'?|(?P<bare>[^][{}\s,:="']+))(?P<colon>\s*[:=])?"""
)


def provider_keys(environment: Mapping[str, str]) -> list[str]:
    return [value for name, value in environment.items() if _KEY_VARIABLE.search(name) and _KEY_VALUE.match(value)]


class Masker:
    """Learns secret values from the events that pass, so it must see them in order."""

    def __init__(self, fields: Iterable[str] = ()) -> None:
        self.secrets = Secrets()
        self._everywhere = set(map(field_key, fields))
        self._tools: dict[str, ToolSpec] = {}
        self._tool_of_call: dict[str, str] = {}
        self.some_failed_to_load = False

    def know_tools(self, specs: Iterable[ToolSpec]) -> None:
        self._tools.update((spec.name, spec) for spec in specs)

    def _fields(self, tool: str | None) -> set[str]:
        """For a misspelt tool, every tool's fields: the model meant one of them."""
        if tool in self._tools and not self._tools[tool].trace_mask:
            return self._everywhere
        specs = [] if tool is None else [self._tools[tool]] if tool in self._tools else self._tools.values()
        return self._everywhere.union(field_key(name) for spec in specs for name in spec.trace_mask)

    def _hidden(self, tool: str | None) -> set[str]:
        """All of an unknown tool's values, if it may be one whose masks are not known, or an untraced one misspelt."""
        if tool is None or tool in self._tools:
            return self._fields(tool)
        untraced = [name for name, spec in self._tools.items() if not spec.trace]
        return {EVERY_FIELD} if self.some_failed_to_load or suggestion(tool, untraced) else self._fields(tool)

    def _traced(self, tool: str | None) -> bool:
        return tool not in self._tools or self._tools[tool].trace

    def learn(self, event: ev.Event) -> None:
        if event.type == "tools":
            self.know_tools(event.tools)
        elif event.type == "proposed":
            self._tool_of_call[event.id] = event.tool
        elif event.type == "replied":
            for call in event.tool_calls:
                self.secrets.add(_values_in_text(call.arguments, self._fields(call.name)))
        if (tool := self._tool_of(event)) is not None and self._fields(tool):
            records = [event, *vars(event).get("spans", ())]
            self.learn_values(tool, [vars(record).get(name) for record in records for name in _DATA])

    def learn_values(self, tool: str, data: Any) -> None:
        if fields := self._fields(tool):
            self.secrets.add(values_of(data, fields))

    def _tool_of(self, event: ev.Event) -> str | None:
        return self._tool_of_call.get(vars(event)["id"]) if event.type in _CALL_EVENTS else None

    def mask(self, event: ev.Event) -> ev.Event:
        tool = self._tool_of(event)
        if not self._traced(tool):
            event = _bare(event)
        fields = self._hidden(tool)
        if event.type == "replied" and event.tool_calls:
            event = event.model_copy(update={"tool_calls": [self._mask_call(call) for call in event.tool_calls]})
        return self._scrubbed(event, fields) if self.secrets or fields else event

    def _mask_call(self, call: ev.ToolCall) -> ev.ToolCall:
        text = call.arguments if self._traced(call.name) else "{}"
        if (fields := self._hidden(call.name)) or self.secrets:
            try:
                parsed = strict_json(text)
                if (masked := self.secrets.scrub(parsed, fields)) != parsed:
                    text = json.dumps(masked, ensure_ascii=False)
            except (ValueError, RecursionError):
                text = self.secrets.scrub_text(text)
        return call.model_copy(update={"arguments": text})

    def _scrubbed(self, record: Any, fields: set[str]) -> Any:
        changes = {}
        for name, value in vars(record).items():
            if name not in _MAY_HOLD_SECRETS or not value or (name == "code" and type(record) is not ev.Frame):
                continue
            if name in _DATA:
                masked = self.secrets.scrub(value, fields)
            elif name in _CONTENT or (isinstance(record, ev.Span) and name in ("name", "error")):
                masked = self.secrets.scrub(value)
            elif isinstance(value, ev.Record):
                masked = self._scrubbed(value, fields)
            elif name in ("spans", "frames"):
                masked = [self._scrubbed(each, fields) for each in value]
            elif name == "tools":
                masked = [self._mask_spec(spec) for spec in value]
            else:
                continue
            if masked != value:
                changes[name] = masked
        return record.model_copy(update=changes) if changes else record

    def _mask_spec(self, spec: ToolSpec) -> ToolSpec:
        """A default such as `key: str = os.environ["KEY"]` puts a secret in the schema."""
        schemas = copy.deepcopy({"input_schema": spec.input_schema, "original_schema": spec.original_schema})
        fields = self._fields(spec.name)
        for each in (inner for schema in schemas.values() for inner in subschemas(schema)):
            if "default" in each:
                each["default"] = self.secrets.scrub(each["default"], fields)
            properties = each.get("properties")
            for name, child in properties.items() if isinstance(properties, dict) else ():
                if is_named(name, fields) and isinstance(child, dict) and child.get("default") is not None:
                    child["default"] = MASK
        return dataclasses.replace(spec, **schemas)  # type: ignore[arg-type]


def _bare(event: ev.Event) -> ev.Event:
    """A call's event with nothing left but the fact, the status and the durations."""
    blanks: dict[str, Any] = {"arguments": {}, "values": {}, "reason": "", "result": None, "spans": []}
    blanks |= {"stdout": "", "stderr": "", "logs": "", "sent": NOT_TRACED}
    if isinstance(event, ev.CallDecided) and event.edited is not None:
        blanks["edited"] = {}
    if isinstance(event, ev.CallFinished) and event.error:
        blanks["error"] = ev.Failure(type=event.error.type, message=NOT_TRACED)
    return event.model_copy(update={name: blank for name, blank in blanks.items() if hasattr(event, name)})


def _values_in_text(arguments: str, fields: set[str]) -> list[str]:
    """The masked values in a model's arguments, even if the JSON is cut off or malformed."""
    if not fields:
        return []
    with contextlib.suppress(ValueError, RecursionError):
        return list(values_of(parsed := strict_json(arguments), fields)) + (
            _values_in_text(parsed, fields) if isinstance(parsed, str) else []
        )
    found: list[str] = []
    depth, inside, key = 0, None, ""
    for token in _TOKEN.finditer(arguments):
        text = next(filter(None, token.group("double", "single", "bare")), "")
        if token["colon"]:
            key = text
            continue
        if inside is None and is_named(key, fields):
            inside = depth
        depth += (token[0] in "{[") - (token[0] in "}]")
        found += [text] if text and inside is not None else []
        key, inside = "", inside if inside is not None and depth > inside else None
    return found


def is_masked(data: Any) -> bool:
    """Whether stored data has lost a value to masking."""
    if isinstance(data, dict):
        return any(map(is_masked, data.values()))
    if isinstance(data, list):
        return any(map(is_masked, data))
    return isinstance(data, str) and MASK in data


def arguments_lost(call: Call) -> bool:
    """Whether a stored call's arguments are no longer the ones that it ran with."""
    untraced = call.finished is not None and call.finished.sent == NOT_TRACED
    takes_any = call.spec is not None and bool(call.spec.input_schema.get("properties"))
    return is_masked(call.arguments) or (untraced and takes_any)
