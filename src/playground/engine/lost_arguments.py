"""What validation would lose of a call's arguments, found by comparing them with the values that it made."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from playground.authoring.schemas import Schema, subschemas
from playground.text import RoundedNumber, one_line
from playground.toolbox.source import Refused, Validated


def _pairs(given: Any, made: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    yield path, given, made
    if isinstance(given, dict) and isinstance(made, dict):
        for name in given:
            if name in made:
                yield from _pairs(given[name], made[name], f"{path}.{name}" if path else name)
    elif isinstance(given, list) and isinstance(made, list):
        for index, (one, other) in enumerate(zip(given, made, strict=False)):
            yield from _pairs(one, other, f"{path}[{index}]")


def has_rounded_number(arguments: dict[str, Any]) -> bool:
    return any(isinstance(given, RoundedNumber) for _, given, _ in _pairs(arguments, arguments))


def refuse_rounding(validated: Validated) -> None:
    """A number that came out as text became a `Decimal`, whose user counts on every digit. Raises `Refused`."""
    for path, given, made in _pairs(validated.arguments, validated.values):
        if isinstance(given, RoundedNumber) and made == str(Decimal(repr(given))):
            message = f"{path}: This number has more digits than a float keeps. Give it as a string, in quotes."
            raise Refused.invalid("NumberRounded", message)


def dropped_keys(arguments: dict[str, Any], values: dict[str, Any], schema: Schema) -> list[str]:
    """A note on the keys of nested objects that the tool never got."""
    if not any(isinstance(each, dict | list) for each in arguments.values()):
        return []
    lost = []
    shapes = [set(each["properties"]) for each in subschemas(schema) if isinstance(each.get("properties"), dict)]
    for path, given, made in _pairs(arguments, values):
        if path and isinstance(given, dict) and isinstance(made, dict):
            declared = set().union(*(shape for shape in shapes if len(shape) == len(made) and shape >= given.keys()))
            renamed = [made[name] for name in made if name not in given]  # by an alias
            for name in given:
                if name not in made and name not in declared and given[name] not in renamed:
                    lost.append(f"{path}.{name}")
    return [f"The tool's validator dropped what it does not know: {one_line(', '.join(lost), 300)}."] if lost else []
