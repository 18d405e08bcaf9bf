"""Putting back the values that masking took out of recorded arguments."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from playground.authoring.schemas import Schema, subschemas
from playground.engine.arguments import json_types, typed_value
from playground.masking.secrets import MASK


def variable(name: str) -> str:
    return "PLAYGROUND_SECRET_" + re.sub(r"\W", "_", name).upper()


class Supplies:
    """Fills one call's arguments. `missing` then names what was not given, and `used` holds what was."""

    def __init__(self, environment: Mapping[str, str], schema: Schema) -> None:
        self._environment, self._schema = environment, schema
        self.missing: list[str] = []
        self.used: list[str] = []

    def fill(self, value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            self.missing += [name for key in value if MASK in key]
            return {key: self.fill(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item, name) for item in value]
        if not isinstance(value, str) or MASK not in value:
            return value
        if not (given := self._environment.get(variable(name))):
            self.missing.append(name)
            return value
        self.used.append(given)
        return typed_value(given, self._types(name)) if value == MASK else value.replace(MASK, given)

    def _types(self, name: str) -> set[str]:
        holders = (each["properties"][name] for each in subschemas(self._schema) if name in each.get("properties", {}))
        return json_types(next(holders, None), self._schema) or {"string"}
