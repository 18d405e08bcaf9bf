"""What a tool's schema says about which of its parameters are secret."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from playground.authoring.schemas import Schema, follow, secret_properties, subschemas
from playground.masking.secret_arguments import is_secret_argument
from playground.masking.secret_names import is_secret_name


def properties(schema: Any) -> Iterator[tuple[str, Schema]]:
    """Yield the name and the schema of each property, at any depth."""
    for each in subschemas(schema):
        if isinstance(named := each.get("properties"), dict):
            yield from ((name, child) for name, child in named.items() if isinstance(child, dict))


def defaults(schema: Any) -> Iterator[tuple[str, Schema]]:
    """Yield each property that has a default, at any depth, with its name."""
    return ((name, child) for name, child in properties(schema) if child.get("default") not in (None, ""))


def secret_parameters(schema: Schema) -> list[str]:
    """Return the names of those that have `format: password`, or are named like a secret."""
    named = [name for name, child in properties(schema) if is_secret_argument(name, child.get("default"))]
    harmless = choices(schema) if named else []
    return [*secret_properties(schema), *(name for name in named if name not in harmless)]


def choices(schema: Schema) -> list[str]:
    """Return the names that sound secret but are switches or enums, such as `credentials: "omit" | "include"`."""
    found = [(name, _is_choice(child, schema)) for name, child in properties(schema) if is_secret_name(name)]
    return [name for name, is_choice in found if is_choice and (name, False) not in found]


def _is_choice(schema: Schema, root: Schema) -> bool:
    members = schema.get("anyOf")
    options = [follow(each, root) for each in (members if isinstance(members, list) else [schema])]
    return all(
        "enum" in each or each.get("type") in ("boolean", "BOOLEAN", "null", ["boolean", "null"]) for each in options
    )
