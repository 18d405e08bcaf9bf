"""Whether a value is the one that a case wants."""

from __future__ import annotations

from typing import Any

from playground.masking.secrets import MASK


def fits(value: Any, wanted: Any, exact: bool) -> bool:
    """`{one_of: [...]}` stands for any of its values, and a masked value for anything."""
    if isinstance(wanted, dict):
        if list(wanted) == ["one_of"] and isinstance(wanted["one_of"], list):
            return any(fits(value, each, exact) for each in wanted["one_of"])
        return (
            isinstance(value, dict)
            and (not exact or len(value) == len(wanted))
            and all(name in value and fits(value[name], each, exact) for name, each in wanted.items())
        )
    if isinstance(wanted, list):
        return (
            isinstance(value, list)
            and len(value) == len(wanted)
            and all(fits(item, each, exact) for item, each in zip(value, wanted, strict=True))
        )
    if isinstance(wanted, str) and MASK in wanted:
        return True
    return bool(value == wanted) and isinstance(value, bool) == isinstance(wanted, bool)
