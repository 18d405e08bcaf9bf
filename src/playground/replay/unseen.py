"""Whether a part of a tool's result shows in a text, such as what the model was sent. In doubt, it does."""

from __future__ import annotations

import re
from typing import Any

_NUMBER = re.compile(r"\d+(?:\.(\d+))?")
_UUID = re.compile(r"\b[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b")
_WORD = re.compile(r"\w+")


def shows(text: str, value: Any, other: Any) -> bool:
    """`other` is the value in the other run. Only what tells the two apart is looked for, and it may be rounded."""
    if type(value) in (int, float) and type(other) in (int, float):
        sizes = abs(value), abs(value) * 100, abs(value) / 100  # also as a percentage, or cents as dollars
        text = _UUID.sub("", text)
        numbers = _NUMBER.finditer(f"{text} {text.replace(',', '')} {text.replace(',', '.')}")
        return any(
            abs(float(each[0]) - size) <= min(10 ** -len(each[1] or ""), size / 2) for each in numbers for size in sizes
        )
    if isinstance(value, str) and isinstance(other, str):
        words, others = (set(_WORD.findall(each.lower())) for each in (value, other))
        text = text.lower()
        return not words or any(word in text or not word.isascii() for word in words - others or words)
    return True
