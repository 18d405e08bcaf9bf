"""Taking secrets out of a tool's definition, so that it is still the same definition."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Collection
from typing import Any

from playground.authoring.schemas import subschemas
from playground.ipc.definition import ToolSpec
from playground.masking.secrets import MASK, Secrets, is_named
from playground.sessions.secret_parameters import defaults

_SCHEMA_STRUCTURE = {"type", "required", "$ref", "format"}


def mask_spec(spec: ToolSpec, secrets: Secrets, fields: Collection[str]) -> ToolSpec:
    """A default such as `key: str = os.environ["KEY"]` puts a secret in the schema, and an f-string anywhere."""
    changes = {name: secrets.scrub(getattr(spec, name)) for name in ("group", "file", "notes")}
    changes["mcp_fields"] = _mask_wording(spec.mcp_fields, secrets)
    for name in "description", "prompt_context":
        changes[name] = secrets.scrub_text(getattr(spec, name), fields)
    for name in "input_schema", "original_schema":
        changes[name] = schema = _mask_wording(getattr(spec, name), secrets)
        for each in subschemas(schema):
            if "default" in each:
                each["default"] = secrets.scrub(each["default"], fields)
        for field, each in defaults(schema):
            if is_named(field, fields):
                each["default"] = MASK
    return dataclasses.replace(spec, **changes)


def _mask_wording(schema: Any, secrets: Secrets) -> Any:
    """A copy that is still the same schema: its names, types and limits stay."""
    if isinstance(schema, dict):
        return {
            key: copy.copy(item)
            if key in _SCHEMA_STRUCTURE and not isinstance(item, dict)
            else _mask_wording(item, secrets)
            for key, item in schema.items()
        }
    if isinstance(schema, list):
        return [_mask_wording(item, secrets) for item in schema]
    return secrets.scrub_text(schema) if isinstance(schema, str) else schema
