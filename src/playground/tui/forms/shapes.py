"""Reading a JSON Schema for people: a type's name, its choices, its limits."""

from __future__ import annotations

from typing import Any

from playground.authoring.schemas import Schema, follow
from playground.text import json_start

_LIMITS = {
    "minimum": "≥ {}",
    "exclusiveMinimum": "> {}",
    "maximum": "≤ {}",
    "exclusiveMaximum": "< {}",
    "minLength": "length ≥ {}",
    "maxLength": "length ≤ {}",
    "minItems": "items ≥ {}",
    "maxItems": "items ≤ {}",
    "pattern": "matches {}",
}


def without_null(schema: Any, root: Schema) -> tuple[Schema, bool]:
    """The schema of the values other than null, and whether null is allowed."""
    schema = follow(schema, root)
    if isinstance(kinds := schema.get("type"), list) and "null" in kinds:
        others = [kind for kind in kinds if kind != "null"]
        return schema | {"type": others[0] if len(others) == 1 else others}, True
    for keyword in "anyOf", "oneOf", "allOf":
        if isinstance(options := schema.get(keyword), list):
            others = [each for each in options if follow(each, root).get("type") != "null"]
            outer = {key: value for key, value in schema.items() if key != keyword}
            inner = follow(others[0], root) if len(others) == 1 else {keyword: others}
            return inner | outer, len(others) < len(options)
    return schema, False


def choices(schema: Any, root: Schema) -> list[Any]:
    schema, _ = without_null(schema, root)
    if schema.get("type") == "boolean":
        return [True, False]
    listed = [schema["const"]] if "const" in schema else schema.get("enum")
    return listed if isinstance(listed, list) else []


def type_name(schema: Any, root: Schema, depth: int = 0) -> str:
    inner, nullable = without_null(schema, root)
    kind, options = inner.get("type"), inner.get("anyOf") or inner.get("oneOf")
    if depth > 3:
        name = "…"
    elif kind != "boolean" and (values := choices(inner, root)):
        name = " | ".join(json_start(value, 40)[0] for value in values[:8]) + (" | …" if len(values) > 8 else "")
    elif isinstance(options, list):
        name = " | ".join(type_name(each, root, depth + 1) for each in options)
    elif kind == "array" and inner.get("items"):
        name = f"list of {type_name(inner['items'], root, depth + 1)}"
    else:
        name = " | ".join(map(str, kind)) if isinstance(kind, list) else str(inner.get("format") or kind or "any")
    return name + (" | null" if nullable else "")


def facts(schema: Any, root: Schema, required: bool) -> list[str]:
    """What to say beside a parameter's type."""
    inner, _ = without_null(schema, root)
    presence = (
        "required"
        if required
        else f"default {json_start(inner['default'], 60)[0]}"
        if "default" in inner
        else "optional"
    )
    return [presence, *(phrase.format(inner[keyword]) for keyword, phrase in _LIMITS.items() if keyword in inner)]
