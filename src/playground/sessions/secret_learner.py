"""Learning which values are secret from the events of a session."""

from __future__ import annotations

import functools
import pickle
from collections.abc import Collection, Container, Iterable
from typing import Any, NamedTuple, Self

from playground.ipc.definition import ToolSpec
from playground.masking import EVERY_FIELD
from playground.masking.credentials import command_keys, keys_in
from playground.masking.secret_arguments import secret_arguments
from playground.masking.secret_likeness import Hidden, is_word
from playground.masking.secret_names import is_secret_name
from playground.masking.secrets import Secrets, field_key, hidden_in
from playground.sessions import events as ev
from playground.sessions import known_keys
from playground.sessions.event_fields import content
from playground.sessions.masked_fields import MaskedFields
from playground.sessions.recorded_calls import RecordedPart, parts_of
from playground.sessions.secret_parameters import choices, defaults, secret_parameters
from playground.text import strict_json

_RECENT_CALLS = 1_000
_CALL_EVENTS = {"proposed": "arguments", "validated": "values", "decided": "edited", "finished": "spans", "sent": ""}
"""Each with its field that holds arguments."""


class Learned(NamedTuple):
    """Secret values. Those `in_talk` are short, so they are masked only in prompts, requests, replies and titles."""

    everywhere: list[str]
    in_talk: list[str]


class _SchemaSecrets(NamedTuple):
    """A schema's secret parameters, its defaults under their names, and the keys among those."""

    parameters: list[str]
    defaults: list[dict[str, Any]]
    keys: list[str]


@functools.lru_cache(256)  # each request of a program and each conversation of a trace repeats its tools
def _read_schema(pickled: bytes) -> _SchemaSecrets:
    schema = pickle.loads(pickled)
    given = [{name: each["default"]} for name, each in defaults(schema)]
    keys = keys_in([each for each in given if not any(map(is_secret_name, each))])
    return _SchemaSecrets(secret_parameters(schema), given, list(keys))


class SecretLearner:
    """It must see the events in order."""

    def __init__(self, fields: Iterable[str] = ()) -> None:
        self.secrets = Secrets(beside=known_keys.known)
        """What is taken out of everything."""
        self._in_talk = Secrets(beside=self.secrets)
        self._in_call: dict[str, Secrets] = {}
        self._in_tool: dict[str, Secrets] = {}
        self._fields = MaskedFields(fields)
        self._tool_of_call: dict[str, str] = {}
        self._tools_of_recorded: dict[str, set[str]] = {}
        """The tools for each id in a provider's own requests and replies. Some providers use an id again."""
        self._visible: dict[str, set[str]] = {}
        """For each call under way, the parameters that its schema or its caller names."""
        self._called: set[str] = set()
        self._marks: set[tuple[str, str | None]] = set()
        """Each tool with each field that it has masked so far, or with None for `trace=False`."""
        self.has_late_marks = False
        """Whether a tool now masks more than it did when it was called. See `Masker.mask_anew`."""
        self._reported = dict.fromkeys([known_keys.known, self.secrets, self._in_talk], 0)

    @classmethod
    def of_values(cls, learned: Learned) -> Self:
        """Return a masker that knows these values, and no fields or tools."""
        masker = cls()
        masker.secrets.add(learned.everywhere)
        masker._in_talk.add(learned.in_talk)
        return masker

    def newly_learned(self) -> Learned:
        """Return the values that have proved to be secret since this was last called."""
        learned = Learned([], [])
        for secrets, count in self._reported.items():
            if values := secrets.added_after(count):
                self._reported[secrets] += len(values)
                (learned.in_talk if secrets is self._in_talk else learned.everywhere).extend(values)
        return learned

    def know_tools(self, specs: Iterable[ToolSpec]) -> None:
        for spec in specs:
            if self._fields.tools.get(spec.name) is spec:
                continue
            found = _read_schema(pickle.dumps(spec.input_schema))
            self._fields.add(spec.name, found.parameters, spec)
            self._learn_defaults(found, (fields := self._fields.of(spec.name)) - {EVERY_FIELD})
            if own := [*(fields - self._fields.everywhere), *[None] * (not spec.trace)]:
                marks = {(spec.name, each) for each in own}
                self.has_late_marks |= spec.name in self._called and not marks <= self._marks
                self._marks |= marks

    def _learn_defaults(self, schema: _SchemaSecrets, fields: Collection[str]) -> None:
        if fields:  # without its name: a default is more often a placeholder than a secret
            self._keep(Hidden(each.text) for each in hidden_in(schema.defaults, fields))
        self.secrets.add(schema.keys)

    @property
    def knowledge(self) -> int:
        """Grows whenever an earlier event might now be masked further."""
        return len(self._in_talk) + len(self._marks)

    def learn(self, event: ev.Event) -> None:
        if (kind := event.type) in _CALL_EVENTS:
            self._learn_call(event)
        elif kind != "started":
            self._learn_other(event)

    def _learn_call(self, event: Any) -> None:
        if event.type == "proposed":
            self._tool_of_call[event.id] = event.tool
        if (tool := self._tool_of_call.get(event.id)) is None:
            self._learn_other(event)
            return
        given: Any = getattr(event, _CALL_EVENTS[event.type], None)
        self._learn_names(tool, [span.input for span in given] if event.type == "finished" else given)
        if self._fields.of(tool):
            self.learn_values(tool, list(content(event)), event.id)
        self._learn_hidden_defaults(tool, event)

    def _learn_other(self, event: ev.Event) -> None:
        if event.type == "tools":
            self.know_tools(event.tools)
        elif event.type == "configured":
            if event.config.api_base or event.config.options:
                self.secrets.add([*command_keys([event.config.api_base or ""]), *keys_in(event.config.options)])
        elif event.type == "requested" and event.recorded:
            self._learn_request(event.recorded)
        elif event.type == "side_request":
            self.secrets.add(keys_in([event.body, event.reply]))
            self._learn_recorded([event.body, event.reply])
        elif event.type == "replied":
            for call in event.tool_calls:
                self._learn_arguments(call.name, call.arguments, call.id)
            if event.recorded:
                self._learn_recorded(event.recorded.body)
        if self._fields.everywhere:
            self._keep(hidden_in(list(content(event)), self._fields.everywhere))

    def _learn_hidden_defaults(self, tool: str, event: ev.Event) -> None:
        """A value that neither the schema nor the caller names is the program's own, so it counts as configuration."""
        if event.type == "proposed":
            offered = spec.input_schema.get("properties") if (spec := self._fields.tools.get(tool)) else None
            self._visible[event.id] = {*(offered or ()), *(event.arguments or ())}
        elif event.type == "validated" and (visible := self._visible.get(event.id)) is not None:
            if not visible.issuperset(event.values):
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
                found = _read_schema(pickle.dumps(part.holder))
                self._learn_defaults(found, set(map(field_key, found.parameters)))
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
        if arguments and (names := set(secret_arguments(arguments))):
            spec = self._fields.tools.get(tool)
            self._fields.add(tool, names.difference(choices(spec.input_schema) if spec else ()))

    def learn_values(self, tool: str, data: Any, call_id: str | None = None) -> None:
        if (fields := self._fields.of(tool)) and (near := self._keep(hidden_in(data, fields))):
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

    def _tool_of(self, event: ev.Event) -> str | None:
        return self._tool_of_call.get(getattr(event, "id", "")) if event.type in _CALL_EVENTS else None


def _parsed(arguments: str) -> Any:
    """A model's arguments as data, or as they are if they are cut off or malformed."""
    try:
        return strict_json(arguments)
    except (ValueError, RecursionError):
        return arguments
