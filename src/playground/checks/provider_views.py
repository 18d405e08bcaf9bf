"""A tool as each provider would get it from LiteLLM. Gemini's is asked of the model process instead."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from playground.authoring.schemas import follow
from playground.ipc.definition import ToolSpec

_ANTHROPIC_ROOT = ("type", "properties", "additionalProperties", "required", "$defs", "strict")


def anthropic(spec: ToolSpec) -> dict[str, Any]:
    root: dict[str, Any] = {"properties": {}, **spec.input_schema, "type": "object"}
    schema = {keyword: _inlined(root[keyword], root, ()) for keyword in _ANTHROPIC_ROOT if keyword in root}
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", spec.name)[:128]
    return {"type": "custom", "name": name, "description": spec.description, "input_schema": schema}


def _inlined(value: Any, root: dict[str, Any], open_references: tuple[str, ...]) -> Any:
    """Anthropic knows `$defs` but not the older `definitions`."""
    if "definitions" not in root or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [_inlined(each, root, open_references) for each in value]
    reference = value.get("$ref")
    if isinstance(reference, str) and reference.startswith("#/definitions/") and reference not in open_references:
        rest = {key: each for key, each in value.items() if key != "$ref"}
        return _inlined(rest | follow({"$ref": reference}, root), root, (*open_references, reference))
    return {key: _inlined(each, root, open_references) for key, each in value.items()}


VIEWS: dict[str, Callable[[ToolSpec], dict[str, Any]]] = {
    "openai": ToolSpec.as_openai,
    "anthropic": anthropic,
    "gemini": ToolSpec.as_openai,  # what LiteLLM is given, for a schema that it refuses
    "mcp": ToolSpec.as_mcp,
}


def schema_in(view: dict[str, Any]) -> Any:
    """Each provider has its own name for it."""
    view = view.get("function", view)
    return next(
        (view[name] for name in ("parameters", "parametersJsonSchema", "input_schema", "inputSchema") if name in view),
        {},
    )
