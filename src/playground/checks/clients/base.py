"""What `serve` lists, and the questions that each client answers about it."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from playground.authoring.schemas import Schema, follow
from playground.checks.findings import Fault, Finding
from playground.checks.schema_parts import DEFINITIONS, UNIONS
from playground.ipc.definition import ToolSpec
from playground.settings import SETTINGS_FILE, Settings

SERVER = "playground"
PREFIX = f"mcp__{SERVER}__"
LONGEST_NAME = 128 - len(PREFIX)


def listed_schema(spec: ToolSpec) -> Schema:
    """Write each parameter's `$ref` out, since some clients send an object as text unless they see its type."""
    root: Schema = spec.input_schema | {
        "type": "object"
    }  # one schema without the type would cost the client the whole list
    if not isinstance(root.get("properties"), dict):
        return root
    followed: set[str] = set()

    def written_out(schema: Any, above: tuple[str, ...] = ()) -> Any:
        if not isinstance(schema, dict):
            return schema
        if isinstance(reference := schema.get("$ref"), str) and reference not in above:
            followed.add(reference)
            return written_out(follow(schema, root), (*above, reference))
        unions = (keyword for keyword in UNIONS if isinstance(schema.get(keyword), list))
        return schema | {keyword: [written_out(each, above) for each in schema[keyword]] for keyword in unions}

    listed: Schema = root | {"properties": {name: written_out(each) for name, each in root["properties"].items()}}
    text = json.dumps(listed)
    unused = {each for each in followed if json.dumps(each)[:-1] not in text}
    for table in DEFINITIONS:
        if unused and isinstance(listed.get(table), dict):
            listed[table] = {name: each for name, each in listed[table].items() if f"#/{table}/{name}" not in unused}
            if not listed[table]:
                del listed[table]
    return listed


def instructions(specs: Iterable[ToolSpec], settings: Settings) -> str:
    advice = dict.fromkeys(spec.prompt_context for spec in specs if settings.prompt_context)
    return "\n\n".join(filter(None, advice))


class View(NamedTuple):
    """A tool as the model gets it, and what was lost on the way. `definition` is None if the client skips the tool."""

    definition: dict[str, Any] | None
    faults: list[Fault]


class Client(ABC):
    """An MCP client, as one version of it behaves.

    Attributes:
        mcp_name: What it calls itself when it connects.
        longest_result: The most ASCII characters of a result that its model gets.
        results: What it does with a longer one.
        media_types: The attachments that it passes on, if that is not all. Any other is sent to it as a path.
    """

    name: str
    label: str
    version: str
    mcp_name: str
    longest_result: int
    results: str
    media_types: Collection[str] | None = None

    def __str__(self) -> str:
        return f"{self.label} {self.version}"

    @abstractmethod
    def view(self, spec: ToolSpec, names: Collection[str]) -> View:
        """`names` are those of all the tools, in the order of the list."""

    @abstractmethod
    def of_instructions(self, text: str) -> Iterator[Fault]: ...

    @abstractmethod
    def length(self, text: str) -> int:
        """Measure text in the unit of this client's limits."""

    def skipped(self, why: str, fix: str) -> View:
        message = f"{self.label} skips this tool, as {why}. Its model cannot call it."
        return View(None, [Fault(f"{self.name}-skips-tool", message, fix)])

    def of_name(self, name: str, given: str) -> Iterator[Fault]:
        if given != name:
            message = f"{self.label} renames it {given}, so text that uses its own name misleads the model."
            yield Fault(f"{self.name}-renames-tool", message, f"Use up to {LONGEST_NAME} ASCII letters, digits or _.")

    def findings(self, specs: Collection[ToolSpec], settings: Settings) -> Iterator[list[Finding]]:
        """Yield those of each tool, and then those of the whole server."""
        names = [spec.name for spec in specs]
        for spec in specs:
            yield [Finding(spec.name, spec.file, spec.line, *each) for each in self.view(spec, names).faults]
        faults = self.of_instructions(instructions(specs, settings))
        yield [Finding("", ", ".join(settings.tools), None, *each) for each in faults]
        if settings.max_sent_chars > self.longest_result:
            message = f"max_sent_chars is {settings.max_sent_chars:,}. {self.results}"
            fix = f"Set it below {self.longest_result:,}, so that the record shows the cut."
            yield [Finding("", str(SETTINGS_FILE), None, f"{self.name}-cuts-result", message, fix)]
