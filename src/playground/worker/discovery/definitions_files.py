"""Definitions files: tools described in JSON, each run by the function of the same name."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from playground.authoring.context import ToolContext
from playground.authoring.errors import ToolDefinitionError
from playground.authoring.inputs import SchemaInput
from playground.authoring.schemas import SchemaValidator
from playground.authoring.signature import is_async
from playground.worker import importer
from playground.worker.binding import Binding, Prepared
from playground.worker.mending import mend

_KIND = "tools.json"
_SCHEMA_KEYS = ("input_schema", "inputSchema", "parameters")


class DefinitionFault(ToolDefinitionError):
    def __init__(self, message: str, line: int | None) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class Definition:
    """One definition. `binding` has no function yet; `DefinedBinding` gives it one."""

    binding: Binding
    validator: SchemaValidator
    file: str
    line: int | None

    @property
    def function_name(self) -> str:
        """`get-weather` is a fine name for a tool, and its function is `get_weather`."""
        return re.sub(r"\W", "_", self.binding.name)


def read(file: str) -> Iterator[Definition | DefinitionFault]:
    """The entries of a file in Flightdeck's, Anthropic's, OpenAI's or MCP's shape."""
    try:
        text = importer.read_source(file)[0].decode("utf-8-sig")
        items = _items(json.loads(text))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        yield DefinitionFault("This is not UTF-8 text. Save the file as UTF-8.", line)
        return
    except json.JSONDecodeError as error:
        yield DefinitionFault(f"This is not valid JSON: {error.msg} (column {error.colno}).", error.lineno)
        return
    except OSError as error:
        yield DefinitionFault(f"{error.strerror}.", None)
        return
    if items is None:
        yield DefinitionFault(
            'Expected an array of tool definitions, or an object with one under "tools". '
            "If this is a trace, open it with `playground import`.",
            None,
        )
        return
    lines = _name_lines(text)
    for number, item in enumerate(items, 1):
        fields = item.get("function", item) if isinstance(item, dict) else None
        name = fields.get("name") if isinstance(fields, dict) else None
        if not isinstance(name, str) or not name or not isinstance(fields, dict):
            yield DefinitionFault(f'Entry {number} is not an object with a "name".', None)
            continue
        line_of_name = lines[name].pop(0) if lines.get(name) else None
        try:
            binding = _binding(name, item | fields)
            yield Definition(binding, SchemaValidator(binding.schema), file, line_of_name)
        except ToolDefinitionError as error:
            yield DefinitionFault(f"{name}: {error}", line_of_name)


def _items(document: Any) -> list[Any] | None:
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        return None
    # "result" is a whole JSON-RPC response to tools/list.
    held = next((document[key] for key in ("tools", "functions", "result") if key in document), None)
    return _items(held) if held is not None else [document] if {"name", "function"} & set(document) else None


def _name_lines(text: str) -> dict[str, list[int]]:
    lines: dict[str, list[int]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        for quoted in re.findall(r'(?<!\\)"name"\s*:\s*("(?:[^"\\]|\\.)*")', line):
            lines.setdefault(json.loads(quoted), []).append(number)
    return lines


def _binding(name: str, fields: dict[str, Any]) -> Binding:
    key = next((key for key in _SCHEMA_KEYS if fields.get(key) is not None), None)
    if key and not isinstance(fields[key], dict):
        raise ToolDefinitionError(f'"{key}" must be a JSON Schema object.')
    for text in "description", "category", "prompt_context":
        if not isinstance(fields.get(text) or "", str):
            raise ToolDefinitionError(f'"{text}" must be text.')
    binding = Binding(
        name=name,
        description=fields.get("description") or "",
        schema=(key and fields[key]) or {"type": "object", "properties": {}},
        kind=_KIND,
        category=fields.get("category"),
        prompt_context=fields.get("prompt_context"),
    )
    if key is None:
        binding.notes.append('The entry has no "input_schema", so it takes no arguments.')
    mend(binding)
    if binding.schema.get("type", "object") != "object":
        raise ToolDefinitionError('The schema must have "type": "object", as arguments are named.')
    return binding


class DefinedBinding(Binding):
    """An entry and what runs it: a plain function, a tool of some framework, or nothing."""

    def __init__(self, entry: Definition, runner: Any) -> None:
        super().__init__(**{each.name: getattr(entry.binding, each.name) for each in dataclasses.fields(Binding)})
        self.identity = entry
        self._validator = entry.validator
        self._tool = runner if isinstance(runner, Binding) else None
        self._input = None
        if self._tool:
            for name in "function", "is_async", "requires_approval", "timeout", "trace", "trace_mask", "runnable":
                setattr(self, name, getattr(self._tool, name))
            self.notes += _misfits(self.schema, self._tool.schema)
        elif runner:
            self._input = SchemaInput(runner, self.schema)
            self.function, self.is_async = runner, is_async(runner)
            self.notes += self._input.notes
        else:
            self.runnable = False
            self.notes.append(f"No function called {entry.function_name} was found. You type this tool's answer.")

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        if self._input:
            return Prepared(self._input.validate(arguments))
        self._validator.validate(arguments)
        return self._tool.prepare(arguments, context) if self._tool else Prepared(dict(arguments))

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        if self._tool:
            return self._tool.run(prepared, context)
        assert self._input, "the host never runs a definition that has no function"
        return self._input.call(prepared.values, context)


def _misfits(defined: dict[str, Any], own: dict[str, Any]) -> list[str]:
    names, taken = defined.get("properties", {}), own.get("properties", {})
    extra = [name for name in names if name not in taken and not own.get("additionalProperties")]
    return [
        *(f"The schema has {name!r}, which the function does not take." for name in extra),
        *(
            f"The function needs {name!r}, which the schema lacks."
            for name in own.get("required", [])
            if name not in names
        ),
    ]
