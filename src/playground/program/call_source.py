"""One call as the call runner's source. It is validated and approved here, and runs in the program."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import Any

from playground.ipc import messages
from playground.ipc.child import STREAMS
from playground.ipc.definition import ToolSpec
from playground.ipc.outcome import Outcome
from playground.ipc.program_messages import Guess, RunOptions
from playground.program.run_state import RunState, Send
from playground.text import same_json
from playground.toolbox.catalog import Catalog, Change
from playground.toolbox.output import Output
from playground.toolbox.schema_check import require_fit
from playground.toolbox.source import Refused, Unseen, Validated, Watch

_UNSEEN_AFTER = 1.0
"""Seconds for which a call counts as running, though no function is seen to work on it."""


class ProgramCall:
    """A `ToolSource` of one tool, and its `CallHandle`.

    Args:
        written: The model's arguments. The program judges those as it always does, so only an edit is checked.
        values: The same as a framework has converted them, if the call is at its seam.
        why_fixed: Why the arguments cannot be edited, if they cannot.
        is_unread: The model's arguments are no JSON object, so `written` holds their text.

    Attributes:
        decided: Resolves to True once the call may run, or to False if it has ended without running.
        key: What the hooks know it by, once the program has it.
        guesses: The functions that may be its tool, each with how it ended.
    """

    def __init__(
        self,
        state: RunState,
        spec: ToolSpec,
        written: dict[str, Any],
        send: Send,
        *,
        values: dict[str, Any] | None = None,
        needs_approval: bool = False,
        why_fixed: str = "",
        is_unread: bool = False,
    ) -> None:
        self.catalog = Catalog({spec.name: spec})
        self.listeners: list[Callable[[Change], None]] = []
        self.send, self.written, self.key, self.began = send, written, "", 0.0
        self.guesses: list[tuple[Guess, Outcome]] = []
        self.notes: list[str] = []
        self.decided: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self.outcome: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._state, self._spec, self._values = state, spec, written if values is None else values
        self._needs_approval, self._why_fixed, self._is_unread = needs_approval, why_fixed, is_unread
        self._output = Output(state.runner.settings.max_output_bytes)
        self._watch: Watch = lambda news: None
        self._doubt: asyncio.TimerHandle | None = None
        self._first_seen = 0.0

    def handle(self) -> ProgramCall:
        return self

    def hold_code(self) -> None:
        """A running program's code does not change."""

    async def validate(self, tool: str, arguments: dict[str, Any], context: messages.CallContext) -> Validated:
        changes, removed = self.edit(arguments)
        if changes or removed:
            if self._why_fixed:
                raise Refused.invalid("CannotEdit", self._why_fixed)
            require_fit(self._spec.input_schema, arguments)
        values = {name: value for name, value in self._values.items() if name not in removed} | changes
        defaults = {name: value for name, value in self._defaults().items() if name not in values}
        return Validated(
            self._spec,
            arguments,
            context,
            values | defaults,
            self._needs_approval,
            why_fixed=self._why_fixed,
            is_unread=self._is_unread and not (changes or removed),
        )

    def _defaults(self) -> dict[str, Any]:
        """Only of parameters that the model is offered. The function's others are the program's own business."""
        properties = self._spec.input_schema.get("properties")
        properties = properties if isinstance(properties, dict) else {}
        stated = {
            name: each["default"] for name, each in properties.items() if isinstance(each, dict) and "default" in each
        }
        coded = self._state.tools.defaults.get(self._spec.name, {})
        return stated | {name: value for name, value in coded.items() if name in properties}

    def edit(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """The arguments that differ from the model's, and the names of those that were left out."""
        written = self.written
        changes = {
            name: value
            for name, value in arguments.items()
            if name not in written or not same_json(value, written[name])
        }
        return changes, [name for name in written if name not in arguments]

    async def run(self, call: Validated, watch: Watch, debug: messages.Debug | None, skip_cache: bool) -> Outcome:
        limit = self._state.runner.settings.max_result_bytes
        self.options = RunOptions(debug=debug, keep=self._state.memory is not None, max_result_bytes=limit)
        self._watch = watch
        self.decided.set_result(True)
        approved = time.perf_counter()
        outcome = await self.outcome
        outcome.queued_ms = max(self.began - approved, self._first_seen - approved, 0) * 1000
        outcome.stdout, outcome.stderr, outcome.logs = map(self._output.text, STREAMS)
        outcome.notes += self.notes
        return outcome

    def answer(self, value: Any) -> None:
        self.send({"op": "answer", "id": self.key, "value": value})

    def stop(self) -> None:
        """An interrupt, as from Ctrl-C, is the only way to stop a tool inside a program."""
        if not self.key:
            self.finish(Outcome.failed("cancelled", "Cancelled", "The call was stopped before it began."))
        elif not self.outcome.done():
            self._state.interrupt()

    # What the program does with it

    def begin(self, key: str) -> None:
        """The program has the call now, or has reached its tool. What it printed before was not the tool's."""
        self.key, self._output = key, Output(self._state.runner.settings.max_output_bytes)
        self.began = time.perf_counter()
        self._watch({"event": "started", "id": ""})

    def set_seen(self, is_seen: bool) -> None:
        """Whether a function that may be its tool is running now."""
        if self._doubt:
            self._doubt.cancel()
        if self.outcome.done():
            return
        if is_seen:
            self._first_seen = self._first_seen or time.perf_counter()
            self._watch({"event": "started", "id": ""})
        else:
            self._doubt = asyncio.get_running_loop().call_later(_UNSEEN_AFTER, self._watch, Unseen(event="unseen"))

    def wrote(self, stream: str, text: str) -> None:
        self._output.add(stream, data := text.encode("utf-8", "backslashreplace"))
        self._watch({"event": "printed", "data": data})

    def asked(self, event: messages.Asked) -> None:
        self._watch(event)

    def finish(self, outcome: Outcome) -> None:
        if not self.outcome.done():
            self.outcome.set_result(outcome)
            self.set_seen(False)
