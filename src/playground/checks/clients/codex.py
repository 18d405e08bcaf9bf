"""What Codex does to a tool's definition."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from playground.authoring.schemas import Schema, subschemas
from playground.checks.clients.base import LONGEST_NAME, SERVER, Client, View, listed_schema
from playground.checks.findings import Fault
from playground.checks.schema_parts import DEFINITIONS, UNIONS, Part, parts
from playground.ipc.definition import ToolSpec
from playground.text import as_text

_LARGEST_SCHEMA = 5_000
_DEEPEST = 3
_SUMMARY = 250
_TYPES = ("string", "number", "boolean", "integer", "object", "array", "null")
_IMPLIED = {
    "object": {"properties", "required", "additionalProperties"},
    "array": {"items", "prefixItems"},
    "string": {"enum", "const", "format"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
}
"""The type that a schema without one is given, by its keywords."""
_NAMED = ("properties", *DEFINITIONS)
_NESTING = {"$ref", "properties", "items", "additionalProperties", *UNIONS}
_KEPT = {"description": str, "enum": list, "required": list, "minItems": int, "$ref": str, "items": dict}
_KEPT |= dict.fromkeys(_NAMED, dict) | dict.fromkeys(UNIONS, list)
_UNMISSED = {"title", "const", "discriminator", "$schema", "$id", "$comment", *DEFINITIONS}


class Codex(Client):
    name, label, version, mcp_name = "codex", "Codex", "0.177.3", "codex-mcp-client"
    longest_result = 47_964
    results = f"Codex cuts the middle out of a result of over {longest_result:,} bytes, with gpt-5.5."
    media_types = ("image/png", "image/jpeg", "image/gif", "image/webp")

    def length(self, text: str) -> int:
        return len(text.encode("utf-8", "replace"))

    def view(self, spec: ToolSpec, names: Collection[str]) -> View:
        listed, name = listed_schema(spec), _renamed(spec.name, names)
        try:
            schema = whole = _without_unused(_rewritten(listed, _known_keywords))
        except ValueError as error:
            return self.skipped(f"it cannot read the schema's {error}", "Correct that keyword.")
        for shrink in _no_description, _no_definitions, _nothing_deep, _no_unions:
            if self._size(schema) > _LARGEST_SCHEMA:
                schema = _rewritten(schema, shrink)
        faults = [*self.of_name(spec.name, name), *_losses(listed, whole)]
        if schema != whole:
            faults += _of_shrinking(whole, schema, self._size(whole))
        function = {"type": "function", "name": name, "description": spec.description}
        return View(function | {"strict": False, "defer_loading": True, "parameters": schema}, faults)

    def _size(self, schema: Schema) -> int:
        return self.length(json.dumps(schema, ensure_ascii=False, separators=(",", ":")))

    def of_instructions(self, text: str) -> Iterator[Fault]:
        if len(text) > _SUMMARY:
            message = (
                f"Codex shows {_SUMMARY - 3} of the {len(text):,} characters of the tools' joined prompt_context, "
                "until its model searches for tools."
            )
            yield Fault("codex-cuts-instructions", message, "Say first when the tools are of use.")


def _renamed(name: str, names: Collection[str]) -> str:
    """A name that is too long, or no longer unique, ends in a hash."""
    unfit = re.compile(r"[^a-zA-Z0-9_]")
    plain = unfit.sub("_", name)
    if len(plain) <= LONGEST_NAME and all(each == name or unfit.sub("_", each) != plain for each in names):
        return plain
    identity = f"{SERVER}\0{SERVER}\0\0{name}\0{name}".encode("utf-8", "replace")
    return f"{plain[: LONGEST_NAME - 13]}_{hashlib.sha1(identity, usedforsecurity=False).hexdigest()[:12]}"


def _rewritten(schema: Any, change: Callable[[Schema, int], Schema], depth: int = 0) -> Schema:
    """Apply a change to a schema and then to each one inside it. Raises `ValueError` for what is no schema."""
    if not isinstance(schema, dict | bool):
        raise ValueError(f"part {as_text(schema)[:40]}")
    new = dict(change(schema if isinstance(schema, dict) else {"type": "string"}, depth))
    for keyword, held in new.items():
        if keyword in _NAMED:
            new[keyword] = {name: _rewritten(held[name], change, depth + 1) for name in sorted(held)}
        elif keyword in UNIONS:
            new[keyword] = [_rewritten(each, change, depth + 1) for each in held]
        elif keyword == "items" or (keyword == "additionalProperties" and not isinstance(held, bool)):
            new[keyword] = _rewritten(held, change, depth + 1)
    return new


def _known_keywords(schema: Schema, depth: int) -> Schema:
    declared = schema.get("type")
    types = [each for each in (declared if isinstance(declared, list) else [declared]) if each in _TYPES]
    if not types and not schema.keys() & {"$ref", *UNIONS}:
        types = [kind for kind, keywords in _IMPLIED.items() if keywords & schema.keys()][:1]
        if not types:
            return {}
    kept: Schema = {"type": types if len(types) > 1 else types[0]} if types else {}
    for keyword, value in schema.items():
        if keyword == "additionalProperties" or (keyword == "items" and isinstance(value, bool)):
            kept[keyword] = value
        elif keyword in _KEPT and value is not None:
            if not isinstance(value, _KEPT[keyword]):
                raise ValueError(keyword)
            kept[keyword] = value
    if "const" in schema:
        kept["enum"] = [schema["const"]]
    if "object" in types:
        kept.setdefault("properties", {})
    if "array" in types:
        kept.setdefault("items", {"type": "string"})
    return kept


def _without_unused(root: Schema) -> Schema:
    kept = {keyword: each for keyword, each in root.items() if keyword not in DEFINITIONS}
    reached = [dict(kept)]
    for schema in reached:
        for each in subschemas(schema):
            table, name = [*each.get("$ref", "").split("/"), "", ""][1:3]
            if table in DEFINITIONS and name in root.get(table, {}) and name not in kept.setdefault(table, {}):
                kept[table][name] = root[table][name]
                reached.append(root[table][name])
    return kept


def _no_description(schema: Schema, depth: int) -> Schema:
    return {keyword: each for keyword, each in schema.items() if keyword != "description"}


def _no_definitions(schema: Schema, depth: int) -> Schema:
    if schema.get("$ref", "").startswith(tuple(f"#/{table}/" for table in DEFINITIONS)):
        return {}
    return {keyword: each for keyword, each in schema.items() if keyword not in DEFINITIONS}


def _nothing_deep(schema: Schema, depth: int) -> Schema:
    return {} if depth >= _DEEPEST and schema.keys() & _NESTING else schema


def _no_unions(schema: Schema, depth: int) -> Schema:
    return {} if schema.keys() & set(UNIONS) else schema


def _losses(listed: Schema, sent: Schema) -> Iterator[Fault]:
    reached = {part.path for part in parts(sent)}
    for part in parts(listed):
        if part.path not in reached:
            continue
        try:
            kept = _known_keywords(part.schema, 0)
        except ValueError:  # it is under a keyword that Codex does not read
            continue
        if "prefixItems" in part.schema:
            message = f"Codex drops the types of the places in {part.path}, so the model has to guess them."
            yield Fault("codex-loses-parameter", message, "Use a model or a list in place of a tuple.", part.path)
        elif dropped := list(_missed(part, kept)):
            message = f"Codex drops {', '.join(dropped)} from {part.path or 'the schema'}, so the model is not told."
            fix = "Give it a type." if "description" in dropped else "Say it in the description too, with its value."
            yield Fault("codex-drops-keyword", message, fix, part.path)


def _missed(part: Part, kept: Schema) -> Iterator[str]:
    """Yield the dropped keywords that said something which the description does not."""
    for keyword, value in part.schema.items():
        if keyword not in kept and keyword not in _UNMISSED and value not in (None, "", [], {}):
            said = rf"(?<!\w){re.escape(as_text(value))}(?!\w)"
            if not re.search(said, kept.get("description", ""), re.IGNORECASE):
                yield keyword


def _of_shrinking(whole: Schema, sent: Schema, size: int) -> Iterator[Fault]:
    because = f"The schema has {size:,} bytes, over Codex's {_LARGEST_SCHEMA:,}"
    fix = "Shorten the descriptions, or split the tool."
    if any("description" in each for each in subschemas(whole)):
        yield Fault("codex-drops-descriptions", f"{because}, so every description in it is dropped.", fix)
    before = {part.path for part in parts(whole) if part.name and part.schema}
    if emptied := [part.path for part in parts(sent) if part.name and not part.schema and part.path in before]:
        yield Fault("codex-loses-parameter", f"{because}, so the model gets no type for {', '.join(emptied)}.", fix)
