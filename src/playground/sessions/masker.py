"""Taking masked values out of events before they are stored or exported."""

from __future__ import annotations

import copy
import json
import shlex
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from playground.masking import EVERY_FIELD
from playground.masking.credentials import without_credentials
from playground.masking.secret_names import may_name_secret
from playground.masking.secrets import MASK, Secrets
from playground.sessions import events as ev
from playground.sessions.entries import Call
from playground.sessions.event_fields import is_records, treatments
from playground.sessions.masked_fields import Fields
from playground.sessions.masked_specs import mask_spec
from playground.sessions.recorded_calls import parts_of
from playground.sessions.records import Record
from playground.sessions.secret_learner import SecretLearner
from playground.sessions.secret_parameters import defaults, secret_parameters
from playground.text import strict_json

R = TypeVar("R", bound=Record)

NOT_TRACED = "[not recorded: trace=False]"

_TALK = {"prompted", "requested", "replied", "side_request", "titled"}


class Masker(SecretLearner):
    """Masks an event under all that has been learned so far.

    A masked field is always hidden in its own place. Its value is looked for in other text as far as `Hidden` says.
    """

    some_failed_to_load = False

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

    def scrub_for(self, tools: Iterable[str], data: Any) -> Any:
        """Data that is no event, masked as if it were part of a call to each of these tools."""
        for tool in dict.fromkeys(tools):
            data = self._in_tool.get(tool, self.secrets).scrub(data, self._hidden(tool))
        return self.secrets.scrub(data, self._fields.everywhere)

    def _hidden(self, tool: str | None) -> Fields:
        return self._fields.hidden(tool, self.some_failed_to_load)

    def _mask_located(self, event: ev.Located) -> ev.Located:
        servers = [_without_keys(each) for each in event.location.mcp]
        location = ev.Location(**self.secrets.scrub(event.location.as_dict() | {"mcp": servers}))
        given = {"user": event.user, "state": _without_secrets(event.state)}
        return event.replace(location=location, **self.secrets.scrub(given, self._fields.everywhere))

    def mask(self, event: ev.Event) -> ev.Event:
        event, secrets, fields = self._mask_parts(event)
        return event if secrets is None else _without_masked_attachments(self._scrubbed(event, secrets, fields))

    def mask_and_dump(self, event: ev.Event, dump: Callable[[ev.Event], str]) -> tuple[ev.Event, str]:
        """Return what `mask` would, and its JSON. One search of that text shows that most events need no walk."""
        event, secrets, fields = self._mask_parts(event)
        text = dump(event)
        if secrets is None:
            return event, text
        sought = (
            fields.union(*(self._fields.of(each.name) for each in event.tools)) if event.type == "tools" else fields
        )
        masked = event
        if event.type == "configured" or secrets.may_mask_json(text, sought):
            masked = self._scrubbed(event, secrets, fields)
        masked = _without_masked_attachments(masked)
        return masked, text if masked is event else dump(masked)

    def _mask_parts(self, event: ev.Event) -> tuple[ev.Event, Secrets | None, Fields]:
        """Mask the parts that have rules of their own. Also return what to take out of the rest, if anything."""
        secrets, fields = self._in_talk if event.type in _TALK else self.secrets, self._fields.everywhere
        if (tool := self._tool_of(event)) is not None:
            secrets, fields = self._in_call.get(getattr(event, "id", ""), secrets), self._hidden(tool)
            event = event if self._fields.is_traced(tool) else _bare(event)
        elif event.type == "located":
            return self._mask_located(event), None, fields
        elif event.type == "side_request":
            event = self._mask_recorded(event)
        elif event.type == "requested" or event.type == "replied":
            if event.type == "replied" and (calls := list(map(self._mask_call, event.tool_calls))) != event.tool_calls:
                event = event.replace(tool_calls=calls)
            if event.recorded and (recorded := self._mask_recorded(event.recorded)) is not event.recorded:
                event = event.replace(recorded=recorded)
        is_needed = fields or secrets or (event.type == "configured" and event.config.api_base)
        return event, secrets if is_needed else None, fields

    def _mask_call(self, call: ev.ToolCall) -> ev.ToolCall:
        text, extra = "{}", call.extra and self.secrets.scrub(call.extra)
        if self._fields.is_traced(call.name):
            text = _mask_arguments(call.arguments, self._in_call.get(call.id, self.secrets), self._hidden(call.name))
        is_same = text == call.arguments and extra == call.extra
        return call if is_same else call.replace(arguments=text, extra=extra)

    def _mask_recorded(self, recorded: R) -> R:
        """Apply each tool's masks to its calls, results and defaults in a provider's own format."""
        fields = {
            name: each for name, each in recorded.as_dict().items() if name in ("added", "offered", "body", "reply")
        }
        if not self._places(fields):
            return recorded
        fields = copy.deepcopy(fields)
        for holder, member, masked in self._places(fields):
            holder[member] = masked
        return recorded.replace(**fields)

    def _places(self, data: Any) -> list[tuple[dict[str, Any], str, Any]]:
        """Return each object that needs masking, with the name of the member and its masked value."""
        masks: list[tuple[dict[str, Any], str, Any]] = []
        for part in parts_of(data):
            if part.kind == "schema":
                given = list(defaults(part.holder))
                secret = secret_parameters(part.holder) if given else []
                masks += [(each, "default", MASK) for name, each in given if name in secret]
            elif not all(map(self._fields.is_traced, tools := self._tools_of(part))):
                masks.append((part.holder, part.member, MASK))
            elif fields := Fields().union(*map(self._fields.of, tools)):
                near = next((self._in_tool[tool] for tool in tools if tool in self._in_tool), self.secrets)
                masked = (
                    _mask_arguments(part.value, near, fields) if part.kind == "call" else near.scrub(part.value, fields)
                )
                masks += [(part.holder, part.member, masked)] * (masked != part.value)
        return masks

    def _scrubbed(self, record: Any, secrets: Secrets, fields: Fields) -> Any:
        changes = {}
        for name, treatment in treatments(record.__class__).items():
            if not (value := getattr(record, name)) or name == "tool_calls":  # each of those has its own tool's masks
                continue
            if treatment == "label":
                masked = self.secrets.scrub(value)
            elif name == "exchanged":
                masked = tuple(each | {"message": secrets.scrub(each.get("message"), fields)} for each in value)
            elif name == "fields":  # its keys are the parameters' names, and its values say what is wrong with each
                masked = secrets.scrub(value)
            elif name == "api_base":
                masked = secrets.scrub_text(without_credentials([value])[0])
            elif name == "tools":
                masked = [mask_spec(spec, self.secrets, self._fields.of(spec.name)) for spec in value]
            elif isinstance(value, Record):
                masked = self._scrubbed(value, secrets, fields)
            elif is_records(value):
                masked = type(value)(self._scrubbed(each, secrets, fields) for each in value)
            elif isinstance(value, tuple):
                masked = tuple(secrets.scrub(list(value), fields))
            else:
                masked = secrets.scrub(value, fields)
            if masked != value:
                changes[name] = masked
        return record.replace(**changes) if changes else record


def _mask_arguments(written: Any, secrets: Secrets, fields: Fields) -> Any:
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


def _without_masked_attachments(event: ev.Event) -> ev.Event:
    """A picture in a masked field goes with its placeholder."""
    if not (isinstance(event, ev.CallFinished) and event.attachments):
        return event
    left = json.dumps(event.result)
    return event.replace(attachments=tuple(each for each in event.attachments if each.name in left))


def _bare(event: ev.Event) -> ev.Event:
    """A call's event with nothing left but the fact, the status and the durations."""
    blanks: dict[str, Any] = {"arguments": {}, "values": {}, "reason": "", "result": None, "spans": ()}
    blanks |= {"stdout": "", "stderr": "", "logs": "", "sent": NOT_TRACED}
    blanks |= {"result_text": "", "attachments": (), "notes": (), "exchanged": (), "effects": ()}
    if isinstance(event, ev.CallDecided) and event.edited is not None:
        blanks["edited"] = {}
    if isinstance(event, ev.CallFinished) and event.error:
        blanks["error"] = ev.Failure(type=event.error.type, message=NOT_TRACED)
    return event.replace(**{name: blank for name, blank in blanks.items() if hasattr(event, name)})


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
