"""What a schema loses on the way to Gemini, found by comparing it with the one that the real LiteLLM makes of it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from playground.authoring.schemas import Schema, follow, subschemas
from playground.checks.schema_parts import inside

_CONSTRAINTS = {"exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems", "not", "if", "contains", "format"}
_CONSTRAINTS |= {"patternProperties", "propertyNames", "dependentRequired", "dependentSchemas", "const"}
_CONSTRAINTS |= {"enum", "pattern", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"}


class Loss(NamedTuple):
    """With `shape`, the model no longer learns what kind of value to send. Otherwise a constraint is gone."""

    path: str
    what: str
    shape: bool = False


def may_lose_shape(root: Schema) -> bool:
    """Whether it is worth the seconds that LiteLLM takes to load, when nobody has asked about Gemini."""
    return "$ref" in json.dumps([root.get("$defs"), root.get("definitions")]) or any(
        each.keys() & {"oneOf", "allOf", "prefixItems"}
        or ("enum" in each and "type" not in each)
        or (isinstance(each.get("properties"), dict) and "strict" in each["properties"])
        for each in subschemas(root)
    )


def losses(given: Any, sent: Schema, root: Schema, path: str = "") -> Iterator[Loss]:
    """`sent` has its references filled in and any recursion cut, so walking it ends."""
    given = follow(given, root) if isinstance(given, dict) else {}
    members = [each for each in sent.get("anyOf", []) if each.get("type") != "null"]
    own = [each for each in given.get("anyOf", []) if follow(each, root).get("type") != "null"]
    for pair in zip(own, members, strict=False):
        yield from losses(*pair, root, path)
    if union := next((each for each in ("oneOf", "allOf") if each in given and each not in sent), None):
        yield Loss(path, f"{union} is removed with all its members", shape=True)
    elif "enum" in given and sent.get("type") == "object":
        yield Loss(path, "an enum with no single type becomes an empty object", shape=True)
    elif "prefixItems" in given and "prefixItems" not in sent and not given.get("items"):
        yield Loss(path, "a tuple becomes a list of empty objects", shape=True)
    kept = {name: value for each in [*members, sent] for name, value in each.items()}
    if path and given.get("properties", {}).keys() - {"strict"} and "properties" not in kept:
        yield Loss(path, "its recursion is cut off at an empty object", shape=True)
        return
    for name, child in given.get("properties", {}).items():
        if name in kept.get("properties", {}):
            yield from losses(child, kept["properties"][name], root, inside(path, name))
        else:
            yield Loss(inside(path, name), "a parameter of this name is removed", shape=True)
    if "items" in given and "items" in kept:
        yield from losses(given["items"], kept["items"], root, f"{path}[]")
    dropped = (given.keys() & _CONSTRAINTS) - kept.keys() - ({"const"} if "enum" in kept else set())
    if isinstance(given.get("additionalProperties"), dict) and given["additionalProperties"]:
        dropped |= {"additionalProperties"} - kept.keys()
    yield from (Loss(path, keyword) for keyword in sorted(dropped))
