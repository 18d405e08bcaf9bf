"""Taking masked values out of events before they are stored or exported."""

from __future__ import annotations

import copy
import dataclasses
import functools
import json
import shlex
from collections.abc import Container, Iterable, Iterator
from typing import Any, Literal, get_args, get_origin

from playground.authoring.schemas import subschemas
from playground.errors import suggestion
from playground.ipc.definition import ToolSpec
from playground.masking.credentials import command_keys, without_credentials
from playground.masking.secret_likeness import Hidden, is_secret_name
from playground.masking.secrets import EVERY_FIELD, MASK, Secrets, field_key, hidden_in, is_named
from playground.sessions import events as ev
from playground.sessions import known_keys
from playground.sessions.entries import Call
from playground.text import strict_json

NOT_TRACED = "[not recorded: trace=False]"

_CALL_EVENTS = {"proposed", "validated", "decided", "finished", "sent"}
_NOT_LEARNED_FROM = {"tools", "tool_calls", "frames", "fields", "exchanged", "location", "state", "user"}
"""Definitions and source code, in which a name has no value beside it, and what has its own treatment."""
_SCHEMA_STRUCTURE = {"type", "required", "$ref", "format"}


class Masker:
    """Learns secret values from the events that pass, so it must see them in order.

    A masked field is always hidden in its own place. Its value is looked for in other text as far as `Hidden` says.
    """

    def __init__(self, fields: Iterable[str] = ()) -> None:
        self.secrets = Secrets(beside=known_keys.known)
        """What is taken out of everything."""
        self._in_talk = Secrets(beside=self.secrets)
        self._in_call: dict[str, Secrets] = {}
        self._in_tool: dict[str, Secrets] = {}
        self._everywhere = set(map(field_key, fields))
        self._tools: dict[str, ToolSpec] = {}
        self._tool_of_call: dict[str, str] = {}
        self.some_failed_to_load = False

    def know_tools(self, specs: Iterable[ToolSpec]) -> None:
        for spec in specs:
            if self._tools.get(spec.name) is not spec:
                self._tools[spec.name] = spec
                if fields := self._fields(spec.name) - {EVERY_FIELD}:
                    defaults = [{name: each["default"]} for name, each in _defaults(spec.input_schema)]
                    # Without its name: a default is more often a placeholder than a secret.
                    self._keep(Hidden(each.text) for each in hidden_in(defaults, fields))

    @property
    def knowledge(self) -> int:
        """Grows whenever an earlier event might now be masked further."""
        return len(self._in_talk)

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
        elif event.type == "configured":
            self.secrets.add(command_keys([event.config.api_base or ""]))
        elif event.type == "replied":
            for call in event.tool_calls:
                self.learn_values(call.name, _parsed(call.arguments), call.id)
        if (tool := self._tool_of(event)) is not None:
            self.learn_values(tool, list(_content(event)), vars(event)["id"])
        elif self._everywhere:
            self._keep(hidden_in(list(_content(event)), self._everywhere))

    def learn_values(self, tool: str, data: Any, call_id: str | None = None) -> None:
        if near := self._keep(hidden_in(data, self._fields(tool))):
            self._in_tool.setdefault(tool, Secrets(beside=self.secrets)).add(near)
            if call_id is not None:
                self._in_call.setdefault(call_id, Secrets(beside=self.secrets)).add(near)

    def _keep(self, found: Iterable[Hidden]) -> list[str]:
        """Returns the values that are to be looked for only near their own place."""
        near = []
        for each in dict.fromkeys(found):
            if each.everywhere:
                self.secrets.add([each.text])
            elif each.in_its_call:
                near.append(each.text)
                if each.named_secret and len(each.text) > 2:
                    self._in_talk.add([each.text])
        return near

    def forget_calls(self, kept: Container[str]) -> None:
        """Of calls about which no more events will come."""
        self._tool_of_call = {name: tool for name, tool in self._tool_of_call.items() if name in kept}
        self._in_call = {name: each for name, each in self._in_call.items() if name in kept}

    def scrub_for(self, tools: Iterable[str], data: Any) -> Any:
        """Data that is no event, masked as if it were part of a call to each of these tools."""
        for tool in dict.fromkeys(tools):
            data = self._in_tool.get(tool, self.secrets).scrub(data, self._hidden(tool))
        return self.secrets.scrub(data, self._everywhere)

    def _tool_of(self, event: ev.Event) -> str | None:
        return self._tool_of_call.get(vars(event)["id"]) if event.type in _CALL_EVENTS else None

    def _mask_located(self, event: ev.Located) -> ev.Located:
        servers = [_without_keys(each) for each in event.location.mcp]
        location = ev.Location(**self.secrets.scrub(event.location.model_dump() | {"mcp": servers}))
        return event.model_copy(
            update={"location": location}
            | self.secrets.scrub({"user": event.user, "state": _without_secrets(event.state)}, self._everywhere)
        )

    def mask(self, event: ev.Event) -> ev.Event:
        if event.type == "located":
            return self._mask_located(event)
        tool = self._tool_of(event)
        if not self._traced(tool):
            event = _bare(event)
        fields = self._hidden(tool)
        if event.type == "replied" and event.tool_calls:
            event = event.model_copy(update={"tool_calls": [self._mask_call(call) for call in event.tool_calls]})
        if tool is not None:
            secrets = self._in_call.get(vars(event)["id"], self.secrets)
        else:
            secrets = self._in_talk if event.type in ("prompted", "requested", "replied", "titled") else self.secrets
        if not (secrets or fields or event.type == "configured"):
            return event
        return _without_masked_attachments(self._scrubbed(event, secrets, fields))

    def _mask_call(self, call: ev.ToolCall) -> ev.ToolCall:
        text = call.arguments if self._traced(call.name) else "{}"
        secrets, fields = self._in_call.get(call.id, self.secrets), self._hidden(call.name)
        if fields or secrets:
            try:
                parsed = strict_json(text)
                if (masked := secrets.scrub(parsed, fields)) != parsed:
                    text = json.dumps(masked, ensure_ascii=False)
            except (ValueError, RecursionError):
                text = MASK if EVERY_FIELD in fields else secrets.scrub_text(text, fields)
        return call.model_copy(update={"arguments": text, "extra": self.secrets.scrub(call.extra)})

    def _scrubbed(self, record: Any, secrets: Secrets, fields: set[str]) -> Any:
        changes = {}
        for name, treatment in _treatments(record.__class__).items():
            if not (value := getattr(record, name)) or name == "tool_calls":  # each of those has its own tool's masks
                continue
            if treatment == "label":
                masked = self.secrets.scrub(value)
            elif name == "exchanged":
                masked = [each | {"message": secrets.scrub(each.get("message"), fields)} for each in value]
            elif name == "fields":  # its keys are the parameters' names, and its values say what is wrong with each
                masked = secrets.scrub(value)
            elif name == "api_base":
                masked = secrets.scrub_text(without_credentials([value])[0])
            elif name == "tools":
                masked = [self._mask_spec(spec) for spec in value]
            elif isinstance(value, ev.Record):
                masked = self._scrubbed(value, secrets, fields)
            elif _is_records(value):
                masked = [self._scrubbed(each, secrets, fields) for each in value]
            elif isinstance(value, tuple):
                masked = tuple(secrets.scrub(list(value), fields))
            else:
                masked = secrets.scrub(value, fields)
            if masked != value:
                changes[name] = masked
        return record.model_copy(update=changes) if changes else record

    def _mask_spec(self, spec: ToolSpec) -> ToolSpec:
        """A default such as `key: str = os.environ["KEY"]` puts a secret in the schema, and an f-string anywhere."""
        fields = self._fields(spec.name)
        changes = {name: self.secrets.scrub(getattr(spec, name)) for name in ("group", "file", "notes")}
        changes["mcp_fields"] = self._mask_wording(spec.mcp_fields)
        for name in "description", "prompt_context":
            changes[name] = self.secrets.scrub_text(getattr(spec, name), fields)
        for name in "input_schema", "original_schema":
            changes[name] = schema = self._mask_wording(getattr(spec, name))
            for each in subschemas(schema):
                if "default" in each:
                    each["default"] = self.secrets.scrub(each["default"], fields)
            for field, each in _defaults(schema):
                if is_named(field, fields):
                    each["default"] = MASK
        return dataclasses.replace(spec, **changes)

    def _mask_wording(self, schema: Any) -> Any:
        """A copy that is still the same schema: its names, types and limits stay."""
        if isinstance(schema, dict):
            return {
                key: copy.copy(item)
                if key in _SCHEMA_STRUCTURE and not isinstance(item, dict)
                else self._mask_wording(item)
                for key, item in schema.items()
            }
        if isinstance(schema, list):
            return [self._mask_wording(item) for item in schema]
        return self.secrets.scrub_text(schema) if isinstance(schema, str) else schema


def _defaults(schema: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each property that has a default, at any depth, with its name."""
    for each in subschemas(schema):
        properties = each.get("properties")
        for name, child in properties.items() if isinstance(properties, dict) else ():
            if isinstance(child, dict) and child.get("default") is not None:
                yield name, child


def _without_keys(server: str) -> str:
    try:
        words = shlex.split(server)
    except ValueError:
        return MASK
    return server if (masked := without_credentials(words)) == words else shlex.join(masked)


def _without_secrets(state: Any) -> Any:
    """Nobody lists a state's fields in a mask, so those that are named like a secret are hidden."""
    if isinstance(state, dict):
        return {
            name: MASK if value and is_secret_name(name) else _without_secrets(value) for name, value in state.items()
        }
    return list(map(_without_secrets, state)) if isinstance(state, list) else state


@functools.cache
def _treatments(kind: type[ev.Record]) -> dict[str, str]:
    """The fields to mask, each as a `label`, an `echo` or `content`. Numbers and fixed words need no masking."""
    found = {}
    for name, field in kind.model_fields.items():
        if "safe" not in field.metadata and _can_hold_text(field.annotation):
            found[name] = next((each for each in ("label", "echo") if each in field.metadata), "content")
    return found


def _can_hold_text(annotation: Any) -> bool:
    if get_origin(annotation) is Literal or annotation in (bool, int, float, type(None), ...):
        return False
    return any(map(_can_hold_text, get_args(annotation))) if get_args(annotation) else True


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], ev.Record)


def _content(record: Any) -> Iterator[Any]:
    """The data and the text of an event, in which a masked field may stand."""
    for name, treatment in _treatments(record.__class__).items():
        if treatment != "content" or name in _NOT_LEARNED_FROM:
            continue
        value = getattr(record, name)
        if isinstance(value, ev.Record) or _is_records(value):
            for each in value if isinstance(value, list) else [value]:
                yield from _content(each)
        else:
            yield value


def _parsed(arguments: str) -> Any:
    """A model's arguments as data, or as they are if they are cut off or malformed."""
    try:
        return strict_json(arguments)
    except (ValueError, RecursionError):
        return arguments


def _without_masked_attachments(event: ev.Event) -> ev.Event:
    """A picture in a masked field goes with its placeholder."""
    if not (isinstance(event, ev.CallFinished) and event.attachments):
        return event
    left = json.dumps(event.result)
    return event.model_copy(update={"attachments": [each for each in event.attachments if each.name in left]})


def _bare(event: ev.Event) -> ev.Event:
    """A call's event with nothing left but the fact, the status and the durations."""
    blanks: dict[str, Any] = {"arguments": {}, "values": {}, "reason": "", "result": None, "spans": []}
    blanks |= {"stdout": "", "stderr": "", "logs": "", "sent": NOT_TRACED}
    blanks |= {"result_text": "", "attachments": [], "notes": [], "exchanged": []}
    if isinstance(event, ev.CallDecided) and event.edited is not None:
        blanks["edited"] = {}
    if isinstance(event, ev.CallFinished) and event.error:
        blanks["error"] = ev.Failure(type=event.error.type, message=NOT_TRACED)
    return event.model_copy(update={name: blank for name, blank in blanks.items() if hasattr(event, name)})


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
