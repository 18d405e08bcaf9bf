"""The tools that a program has offered its model so far."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

from playground.ipc import messages
from playground.ipc.definition import ToolSpec
from playground.ipc.outcome import Outcome
from playground.ipc.program_messages import Declared
from playground.text import short_path
from playground.toolbox.catalog import Catalog, Change
from playground.toolbox.source import Refused, Validated, Watch

ONLY_THE_PROGRAM = (
    "Only the program can call its tools. Select one of its calls: r runs it again, and e with other arguments."
)
_NOT_ON_THE_WIRE = ("file", "line", "kind", "group", "trace", "trace_mask", "requires_approval")


class ProgramTools:
    """The runner's own source while a program runs. It lists the tools, and refuses a call by hand."""

    def __init__(self) -> None:
        self.catalog = Catalog()
        self.listeners: list[Callable[[Change], None]] = []
        self.defaults: dict[str, dict[str, Any]] = {}
        """For each tool whose function was found by its name, that function's defaults."""
        self._short_paths: dict[str, str] = {"": ""}

    def offered(self, specs: Iterable[ToolSpec]) -> list[ToolSpec]:
        """A request's definitions, completed with what is known from the program's code."""
        completed = [
            dataclasses.replace(spec, **{name: getattr(self.spec(spec.name), name) for name in _NOT_ON_THE_WIRE})
            for spec in specs
        ]
        self._update(completed)
        return completed

    def spec(self, name: str) -> ToolSpec:
        """A model may call a tool that no request has offered."""
        unoffered = ToolSpec(name, input_schema={"type": "object"}, kind="program", group="program")
        return self.catalog.tools.get(name) or unoffered

    def declare(self, name: str, declared: Declared) -> None:
        fields: dict[str, Any] = dict(declared)
        if "defaults" in fields:
            self.defaults[name] = fields.pop("defaults")
        self.change(name, **fields)

    def change(self, name: str, **fields: Any) -> ToolSpec:
        if (file := fields.get("file")) is not None:
            fields["file"] = self._short_paths[file] = self._short_paths.get(file) or (file and short_path(file))
        self._update([dataclasses.replace(self.spec(name), **fields)])
        return self.catalog.tools[name]

    def _update(self, specs: list[ToolSpec]) -> None:
        before = self.catalog
        if changed := {spec.name: spec for spec in specs if before.tools.get(spec.name) != spec}:
            self.catalog = Catalog(before.tools | changed)
            for listener in self.listeners:
                listener(Change(before, self.catalog))

    def handle(self) -> ProgramTools:
        return self

    async def validate(self, tool: str, arguments: dict[str, Any], context: messages.CallContext) -> Validated:
        raise Refused.invalid("InProgram", ONLY_THE_PROGRAM)

    async def run(self, call: Validated, watch: Watch, debug: messages.Debug | None, skip_cache: bool) -> Outcome:
        raise Refused.invalid("InProgram", ONLY_THE_PROGRAM)

    def hold_code(self) -> None:
        """Nothing runs here."""

    def answer(self, value: Any) -> None:
        """Nothing runs here."""

    def stop(self) -> None:
        """Nothing runs here."""
