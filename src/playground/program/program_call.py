"""One call in the program, as the runner's source: it is validated and approved here, and runs over there."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from typing import Any

from playground.ipc import messages
from playground.ipc.child import STREAMS
from playground.ipc.definition import ToolSpec
from playground.ipc.outcome import Outcome
from playground.ipc.program_messages import AtGate, ProgramRequest, RunIt
from playground.settings import Settings
from playground.text import same_json
from playground.toolbox.catalog import Catalog, Change
from playground.toolbox.output import Output
from playground.toolbox.schema_check import refusal, require_fit
from playground.toolbox.source import Refused, Validated, Watch


class ProgramCall:
    """A `ToolSource` of one tool, and its `CallHandle`.

    Args:
        written: The model's arguments. The program judges those as it always does, so only an edit is checked.
        gate: None for a tool that could not be caught, whose reply is held in its place.
        interrupt: As Ctrl-C would, which is the only way to stop a tool inside a program.
    """

    def __init__(
        self,
        spec: ToolSpec,
        written: dict[str, Any],
        gate: AtGate | None,
        send: Callable[[ProgramRequest], None],
        interrupt: Callable[[], None],
        settings: Settings,
        keep: bool = False,
    ) -> None:
        self.catalog = Catalog({spec.name: spec})
        self.listeners: list[Callable[[Change], None]] = []
        self.released = asyncio.Event()
        """Set once it may run."""
        self._spec, self._written, self._gate = spec, written, gate
        self._send, self._interrupt, self._settings, self._keep = send, interrupt, settings, keep
        self._outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._output = Output(settings.max_output_bytes)
        self._watch: Watch = lambda news: None

    def handle(self) -> ProgramCall:
        return self

    def hold_code(self) -> None:
        """A running program's code does not change."""

    async def validate(self, tool: str, arguments: dict[str, Any], context: messages.CallContext) -> Validated:
        values = dict(self._gate["arguments"] if self._gate else self._written)
        if not same_json(arguments, self._written):
            changes, removed = self._edit(arguments)
            values = {name: value for name, value in values.items() if name not in removed} | changes
        if not self._gate or self._gate["seam"] != "function":  # a function's own defaults are there already
            properties = self._spec.input_schema.get("properties", {}).items()
            defaults = {
                name: each["default"] for name, each in properties if isinstance(each, dict) and "default" in each
            }
            values |= {name: value for name, value in defaults.items() if name not in values}
        return Validated(self._spec, arguments, context, values)

    def _edit(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """The parameters to change, and those to leave out. Raises `Refused`."""
        if self._gate is None:
            raise Refused.invalid("NotCaught", "This tool could not be caught, so its arguments cannot be changed.")
        require_fit(self._spec.input_schema, arguments)
        written, bound = self._written, self._gate["arguments"]
        changes = {
            name: value
            for name, value in arguments.items()
            if name not in written or not same_json(value, written[name])
        }
        removed = [name for name in written if name not in arguments]
        if self._gate["seam"] != "function":
            return changes, removed
        for name, value in bound.items():  # a function that takes all of the arguments as one
            if (
                name not in written
                and name not in self._gate["fixed"]
                and (whole := _as_whole(value, written, arguments))
            ):
                return {name: whole[0]}, []
        stuck = [
            name
            for name in [*changes, *removed]
            if name not in bound
            or name in self._gate["fixed"]
            or (name in written and not isinstance(bound[name], dict) and str(bound[name]) != str(written[name]))
        ]
        if stuck:
            raise refusal(dict.fromkeys(stuck, "The program does not pass this on as it is, so it cannot be changed"))
        return changes, removed

    async def run(self, call: Validated, watch: Watch, debug: messages.Debug | None, skip_cache: bool) -> Outcome:
        self._watch = watch
        if self._gate and not self._outcome.done():
            changes, removed = ({}, []) if same_json(call.arguments, self._written) else self._edit(call.arguments)
            limit = self._settings.max_result_bytes
            self._send(
                RunIt(
                    op="run",
                    id=self._gate["id"],
                    changes=changes,
                    removed=removed,
                    debug=debug,
                    keep=self._keep,
                    max_result_bytes=limit,
                )
            )
        self.released.set()
        watch({"event": "started", "id": ""})
        outcome = await self._outcome
        outcome.stdout, outcome.stderr, outcome.logs = map(self._output.text, STREAMS)
        return outcome

    def answer(self, value: Any) -> None:
        if self._gate:
            self._send({"op": "answer", "id": self._gate["id"], "value": value})

    def stop(self) -> None:
        if self.released.is_set() and not self._outcome.done():
            self._interrupt()

    # From the program

    def wrote(self, stream: str, text: str) -> None:
        self._output.add(stream, data := text.encode("utf-8", "backslashreplace"))
        self._watch({"event": "printed", "data": data})

    def asked(self, event: messages.Asked) -> None:
        self._watch(event)

    def finish(self, outcome: Outcome) -> None:
        if not self._outcome.done():
            self._outcome.set_result(outcome)


def _as_whole(value: Any, written: dict[str, Any], edited: dict[str, Any]) -> list[Any]:
    """The edit in the form of `value`, if that holds all that the model wrote. In a list, as it may be empty."""
    if (
        isinstance(value, dict)
        and written
        and all(name in value and value[name] == each for name, each in written.items())
    ):
        return [{name: each for name, each in value.items() if name not in written} | edited]
    try:
        return [json.dumps(edited)] if isinstance(value, str) and json.loads(value) == written else []
    except ValueError:
        return []
