"""Taking masked values out of events before they are stored or exported."""

from __future__ import annotations

import copy
import dataclasses
import functools
import json
import shlex
from collections.abc import Collection, Container, Iterable, Iterator
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from playground.authoring.schemas import subschemas
from playground.errors import suggestion
from playground.ipc.definition import ToolSpec
from playground.masking.credentials import command_keys, keys_in, without_credentials
from playground.masking.secret_arguments import secret_arguments
from playground.masking.secret_likeness import Hidden, is_word
from playground.masking.secret_names import is_secret_name, may_name_secret
from playground.masking.secrets import EVERY_FIELD, MASK, Secrets, field_key, hidden_in, is_named
from playground.sessions import events as ev
from playground.sessions import known_keys
from playground.sessions.entries import Call
from playground.sessions.recorded_calls import RecordedPart, parts_of
from playground.sessions.secret_parameters import choices, properties, secret_parameters
from playground.text import strict_json

R = TypeVar("R", bound=ev.Record)

NOT_TRACED = "[not recorded: trace=False]"

_RECENT_CALLS = 1_000
_CALL_EVENTS = {"proposed", "validated", "decided", "finished", "sent"}
_NOT_LEARNED_FROM = {"tools", "tool_calls", "frames", "fields", "exchanged", "location", "state", "user"}
"""Definitions and source code, in which a name has no value beside it, and what has its own treatment."""
_SCHEMA_STRUCTURE = {"type", "required", "$ref", "format"}


class Learned(NamedTuple):
    """Secret values. Those `in_talk` are short, so they are masked only in prompts, requests, replies and titles."""

    everywhere: list[str]
    in_talk: list[str]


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
        self._named: dict[str, set[str]] = {}
        """For each tool, the fields that are secret by their name or their schema."""
        self._tool_of_call: dict[str, str] = {}
        self._tools_of_recorded: dict[str, set[str]] = {}
        """The tools for each id in a provider's own requests and replies. Some providers use an id again."""
        self._visible: dict[str, set[str]] = {}
        """For each call under way, the parameters that its schema or its caller names."""
        self._called: set[str] = set()
        self._marks: set[tuple[str, str | None]] = set()
        """Each tool with each field that it has masked so far, or with None for `trace=False`."""
        self.has_late_marks = False
        """Whether a tool now masks more than it did when it was called. See `mask_anew`."""
        self.some_failed_to_load = False
        self._reported = dict.fromkeys([known_keys.known, self.secrets, self._in_talk], 0)

    @classmethod
    def of_values(cls, learned: Learned) -> Masker:
        """Return a masker that knows these values, and no fields or tools."""
        masker = cls()
        masker.secrets.add(learned.everywhere)
        masker._in_talk.add(learned.in_talk)
        return masker

    def newly_learned(self) -> Learned:
        """Return the values that have proved to be secret since this was last called."""
        learned = Learned([], [])
        for secrets, count in self._reported.items():
            self._reported[secrets] += len(values := secrets.added_after(count))
            (learned.in_talk if secrets is self._in_talk else learned.everywhere).extend(values)
        return learned

    def know_tools(self, specs: Iterable[ToolSpec]) -> None:
        for spec in specs:
            if self._tools.get(spec.name) is not spec:
                self._tools[spec.name] = spec
                self._named[spec.name] = self._named.get(spec.name, set()).union(
                    map(field_key, secret_parameters(spec.input_schema))
                )
                self._learn_defaults(spec.input_schema, (fields := self._fields(spec.name)) - {EVERY_FIELD})
                marks = {(spec.name, each) for each in [*(fields - self._everywhere), *[None] * (not spec.trace)]}
                self.has_late_marks |= spec.name in self._called and not marks <= self._marks
                self._marks |= marks

    def mask_anew(self, event: ev.Event) -> ev.Event:
        """Learn from a stored event and mask it, under the tools as they are now. Pass the events in order."""
        if event.type != "tools":
            self.learn(event)
        # A file that fails to load today must not cost calls that were saved long ago their values.
        failed, self.some_failed_to_load = self.some_failed_to_load, False
        try:
            return self.mask(event)
        finally:
            self.some_failed_to_load = failed

    def _learn_defaults(self, schema: Any, fields: Collection[str]) -> None:
        defaults = [{name: each["default"]} for name, each in _defaults(schema)]
        # Without its name: a default is more often a placeholder than a secret.
        self._keep(Hidden(each.text) for each in hidden_in(defaults, fields))
        self.secrets.add(keys_in([each for each in defaults if not any(map(is_secret_name, each))]))

    @property
    def knowledge(self) -> int:
        """Grows whenever an earlier event might now be masked further."""
        return len(self._in_talk) + len(self._marks)

    def _fields(self, tool: str | None) -> set[str]:
        """Return the fields that a tool masks. A misspelt name gets every tool's: the model meant one of them."""
        if tool is None:
            return self._everywhere
        specs = [self._tools[tool]] if tool in self._tools else list(self._tools.values())
        return self._everywhere.union(
            self._named.get(tool, ()),
            *(self._named.get(spec.name, ()) for spec in specs),
            (field_key(name) for spec in specs for name in spec.trace_mask),
        )

    def _hidden(self, tool: str | None) -> set[str]:
        """Like `_fields`, but every field of an unknown tool that may have failed to load, or be an untraced one."""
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
            self.secrets.add([*command_keys([event.config.api_base or ""]), *keys_in(event.config.options)])
        elif event.type == "requested" and event.recorded:
            self._learn_request(event.recorded)
        elif event.type == "side_request":
            self.secrets.add(keys_in([event.body, event.reply]))
            self._learn_recorded([event.body, event.reply])
        elif event.type == "replied":
            for call in event.tool_calls:
                self._learn_arguments(call.name, call.arguments, call.id)
            self._learn_recorded(event.recorded and event.recorded.body)
        if (tool := self._tool_of(event)) is not None:
            given = [vars(event).get(name) for name in ("arguments", "values", "edited")]
            self._learn_names(tool, [*given, *(span.input for span in vars(event).get("spans", ()))])
            self.learn_values(tool, list(_content(event)), vars(event)["id"])
            self._learn_hidden_defaults(tool, event)
        elif self._everywhere:
            self._keep(hidden_in(list(_content(event)), self._everywhere))

    def _learn_hidden_defaults(self, tool: str, event: ev.Event) -> None:
        """A value that neither the schema nor the caller names is the program's own, so it counts as configuration."""
        if event.type == "proposed":
            offered = self._tools[tool].input_schema.get("properties") if tool in self._tools else None
            self._visible[event.id] = {*(offered or ()), *(event.arguments or ())}
        elif event.type == "validated" and (visible := self._visible.get(event.id)) is not None:
            self.secrets.add(keys_in({name: each for name, each in event.values.items() if name not in visible}))
        elif event.type == "finished":
            self._visible.pop(event.id, None)

    def _learn_request(self, request: ev.RecordedRequest) -> None:
        self.secrets.add(keys_in([request.options, request.offered]))
        self._learn_recorded([request.offered, request.options, request.added])

    def _learn_recorded(self, recorded: Any) -> None:
        """A history can hold calls from before the session, and a reply those that the provider ran itself."""
        for part in parts_of(recorded):
            if part.kind == "schema":
                self._learn_defaults(part.holder, set(map(field_key, secret_parameters(part.holder))))
            elif part.kind == "call":
                self._tools_of_recorded.setdefault(part.id, set()).add(part.tool)
                self._learn_arguments(part.tool, part.value)
            else:
                for tool in self._tools_of(part):
                    self.learn_values(tool, part.value)

    def _tools_of(self, part: RecordedPart) -> Collection[str]:
        return [part.tool] if part.tool else self._tools_of_recorded.get(part.id, ())

    def _learn_arguments(self, tool: str, written: Any, call_id: str | None = None) -> None:
        arguments = _parsed(written) if isinstance(written, str) else written
        self._learn_names(tool, arguments)
        self.learn_values(tool, arguments, call_id)

    def _learn_names(self, tool: str, arguments: Any) -> None:
        """A schema does not name every argument: there are `**kwargs`, free-form objects and hidden defaults."""
        self._called.add(tool)
        if names := set(secret_arguments(arguments)):
            names -= set(choices(self._tools[tool].input_schema) if tool in self._tools else ())
            self._named[tool] = self._named.get(tool, set()).union(map(field_key, names))

    def learn_values(self, tool: str, data: Any, call_id: str | None = None) -> None:
        if near := self._keep(hidden_in(data, self._fields(tool))):
            self._in_tool.setdefault(tool, Secrets(beside=self.secrets)).add(near)
            if call_id is not None:
                self._in_call.setdefault(call_id, Secrets(beside=self.secrets)).add(near)

    def _keep(self, found: Iterable[Hidden]) -> list[str]:
        """Returns the values that are to be looked for only near their own place."""
        near = []
        for each in dict.fromkeys(found):
            if is_word(each.text) and is_secret_name(each.text):
                continue  # a placeholder such as `password`, which is also the name of a field
            if each.everywhere:
                self.secrets.add([each.text])
            elif each.in_its_call:
                near.append(each.text)
                if each.named_secret and len(each.text) > 2:
                    self._in_talk.add([each.text])
        return near

    def forget_calls(self, kept: Container[str]) -> None:
        """Free what is known about each call that is not `kept`, as no more of its events will come."""
        self._tools_of_recorded = dict(list(self._tools_of_recorded.items())[-_RECENT_CALLS:])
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
        if (event.type == "requested" or event.type == "replied") and event.recorded:
            event = event.model_copy(update={"recorded": self._mask_recorded(event.recorded)})
        if event.type == "side_request":
            event = self._mask_recorded(event)
        if tool is not None:
            secrets = self._in_call.get(vars(event)["id"], self.secrets)
        else:
            is_talk = event.type in ("prompted", "requested", "replied", "side_request", "titled")
            secrets = self._in_talk if is_talk else self.secrets
        if not (secrets or fields or event.type == "configured"):
            return event
        return _without_masked_attachments(self._scrubbed(event, secrets, fields))

    def _mask_call(self, call: ev.ToolCall) -> ev.ToolCall:
        secrets = self._in_call.get(call.id, self.secrets)
        text = _mask_arguments(call.arguments, secrets, self._hidden(call.name)) if self._traced(call.name) else "{}"
        return call.model_copy(update={"arguments": text, "extra": self.secrets.scrub(call.extra)})

    def _mask_recorded(self, recorded: R) -> R:
        """Apply each tool's masks to its calls, results and defaults in a provider's own format."""
        fields = {name: each for name, each in vars(recorded).items() if name in ("added", "offered", "body", "reply")}
        if not self._places(fields):
            return recorded
        fields = copy.deepcopy(fields)
        for holder, member, masked in self._places(fields):
            holder[member] = masked
        return recorded.model_copy(update=fields)

    def _places(self, data: Any) -> list[tuple[dict[str, Any], str, Any]]:
        """Return each object that needs masking, with the name of the member and its masked value."""
        masks: list[tuple[dict[str, Any], str, Any]] = []
        for part in parts_of(data):
            if part.kind == "schema":
                defaults = list(_defaults(part.holder))
                secret = secret_parameters(part.holder) if defaults else []
                masks += [(each, "default", MASK) for name, each in defaults if name in secret]
            elif not all(map(self._traced, tools := self._tools_of(part))):
                masks.append((part.holder, part.member, MASK))
            elif fields := set[str]().union(*map(self._fields, tools)):
                near = next((self._in_tool[tool] for tool in tools if tool in self._in_tool), self.secrets)
                masked = (
                    _mask_arguments(part.value, near, fields) if part.kind == "call" else near.scrub(part.value, fields)
                )
                masks += [(part.holder, part.member, masked)] * (masked != part.value)
        return masks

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
    """Yield each property that has a default, at any depth, with its name."""
    return ((name, child) for name, child in properties(schema) if child.get("default") not in (None, ""))


def _mask_arguments(written: Any, secrets: Secrets, fields: set[str]) -> Any:
    """Mask a model's arguments. JSON text stays text, and keeps its layout unless something in it is masked."""
    if not isinstance(written, str):
        return secrets.scrub(written, fields)
    if not (fields or secrets):
        return written
    try:
        parsed = strict_json(written)
        return (
            written if (masked := secrets.scrub(parsed, fields)) == parsed else json.dumps(masked, ensure_ascii=False)
        )
    except (ValueError, RecursionError):
        return MASK if EVERY_FIELD in fields else secrets.scrub_text(written, fields)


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
            name: MASK if value and may_name_secret(name) else _without_secrets(value) for name, value in state.items()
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
    blanks |= {"result_text": "", "attachments": [], "notes": [], "exchanged": [], "effects": []}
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
