"""The tools that a program has offered its model so far."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

from playground.ipc import messages
from playground.ipc.definition import ToolSpec
from playground.ipc.outcome import Outcome
from playground.text import short_path
from playground.toolbox.catalog import Catalog, Change
from playground.toolbox.source import Refused, Validated, Watch

ONLY_THE_PROGRAM = (
    "Only the program can call its tools. Select one of its calls: r runs it again, and e with other arguments."
)


class ProgramTools:
    """The runner's own source while a program is attached. It lists them, and refuses a call by hand."""

    def __init__(self) -> None:
        self.catalog = Catalog()
        self._short_paths: dict[str, str] = {}
        self.listeners: list[Callable[[Change], None]] = []

    def offered(self, specs: Iterable[ToolSpec]) -> list[ToolSpec]:
        """The definitions, with what is known of where their code is."""
        known = self.catalog.tools
        placed = [
            dataclasses.replace(spec, file=old.file, line=old.line, kind=old.kind, group=old.group)
            if (old := known.get(spec.name))
            else dataclasses.replace(spec, group="program")
            for spec in specs
        ]
        self._update(placed)
        return placed

    def located(self, name: str, seam: str, file: str, line: int | None) -> ToolSpec:
        spec = self.catalog.tools.get(name) or ToolSpec(name, input_schema={"type": "object"}, group="program")
        if file not in self._short_paths:
            self._short_paths[file] = short_path(file)
        if (spec.kind, spec.file, spec.line) != (seam, self._short_paths[file], line):
            spec = dataclasses.replace(spec, kind=seam, file=self._short_paths[file], line=line)
        self._update([spec])
        return self.catalog.tools[name]

    def _update(self, specs: list[ToolSpec]) -> None:
        before = self.catalog
        if changed := {
            spec.name: spec for spec in specs if (old := before.tools.get(spec.name)) is not spec and old != spec
        }:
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
