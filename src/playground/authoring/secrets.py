"""Finding masked values in JSON data and taking them out."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus

MASK = "[masked]"

# A secret shorter than this is replaced only where it stands alone: "12" must not eat into "3128".
_SHORT = 4
_LONGEST_REMNANT = 5_000
_CUT = re.compile(r"(\n\[(?:Cut after|[\d,]+ \w+ left out)[^\]\n]*\]\n?|\.\.\.)")


EVERY_FIELD = "*"


@functools.lru_cache(maxsize=4096)
def field_key(name: str) -> str:
    """How names are compared: `api_pin` is also `apiPin`, and a dotted name goes by its last part."""
    return name.rpartition(".")[2].lower().replace("_", "").replace("-", "")


def is_named(key: str, fields: Collection[str]) -> bool:
    return bool(fields) and (field_key(key) in fields or EVERY_FIELD in fields)


def values_of(data: Any, fields: Collection[str], inside: bool = False) -> Iterator[str]:
    """The text of each value under a key in `fields` (each a `field_key`), at any depth."""
    if isinstance(data, dict):
        for key, item in data.items():
            yield from values_of(item, fields, inside or is_named(key, fields))
    elif isinstance(data, list):
        for item in data:
            yield from values_of(item, fields, inside)
    elif inside and data is not None and not isinstance(data, bool) and data not in ("", MASK):
        yield str(data)


class Secrets:
    """Known secret values, each in the spellings that printing, JSON and URLs give it."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._spellings: set[str] = set()
        self._by_ending: dict[str, list[str]] = {}
        self.add(values)

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def add(self, values: Iterable[str]) -> None:
        for value in values:
            if value in self._spellings:
                continue
            raw = value.encode("utf-8", "backslashreplace")
            escaped = {
                json.dumps(value)[1:-1],
                json.dumps(value, ensure_ascii=False)[1:-1],
                repr(value)[1:-1],
            }
            twice = {json.dumps(each, ensure_ascii=False)[1:-1] for each in escaped}
            spellings = {
                value,
                value.strip(),
                *(line.strip() for line in value.splitlines() if len(line.strip()) >= 2 * _SHORT),
                repr(raw)[2:-1],
                quote(raw),
                quote_plus(raw),
                *escaped,
                *twice,
            }
            for each in spellings - self._spellings - {""}:
                self._spellings.add(each)
                self._by_ending.setdefault(each[-_SHORT:], []).append(each)

    def scrub_text(self, text: str) -> str:
        text = self._scrub_whole(text)
        return self._scrub_cut_ends(text) if self._spellings and ("\n[" in text or "..." in text) else text

    def _scrub_cut_ends(self, text: str) -> str:
        """Where the playground or a `repr` has shortened a text, half of a secret may be left on either side."""
        parts = _CUT.split(text)
        for index in range(1, len(parts), 2):
            before, after = parts[index - 1][-_LONGEST_REMNANT:], parts[index + 1][:_LONGEST_REMNANT]
            for secret in [
                each for each in tuple(self._spellings) if each[:_SHORT] in before or each[-_SHORT:] in after
            ]:
                for size in range(min(len(secret) - 1, _LONGEST_REMNANT), _SHORT - 1, -1):
                    if parts[index - 1].endswith(secret[:size]):
                        parts[index - 1] = parts[index - 1][:-size] + MASK
                    if parts[index + 1].startswith(secret[-size:]):
                        parts[index + 1] = MASK + parts[index + 1][size:]
        return "".join(parts)

    def _scrub_whole(self, text: str) -> str:
        if len(self._spellings) < len(text) + 50:
            candidates: Iterable[str] = tuple(self._spellings)  # a copy, as another thread may add one
        else:  # a masked column of a large result makes thousands
            endings = {text[start : start + size] for start in range(len(text)) for size in range(1, _SHORT + 1)}
            candidates = (each for ending in endings for each in self._by_ending.get(ending, ()))
        if not (present := set(filter(text.__contains__, candidates))):
            return text
        patterns = (
            re.escape(each) if len(each) >= _SHORT else rf"(?<![^\W_]){re.escape(each)}(?![^\W_])"
            for each in sorted({MASK, *present}, key=len, reverse=True)
        )
        return re.sub("|".join(patterns), MASK, text)

    def scrub(self, data: Any, fields: Collection[str] = ()) -> Any:
        """A copy with every known secret, and every value under a key in `fields`, replaced."""
        if isinstance(data, str):
            return self.scrub_text(data)
        if isinstance(data, dict):
            return {
                self.scrub_text(key): MASK if item is not None and is_named(key, fields) else self.scrub(item, fields)
                for key, item in data.items()
            }
        if isinstance(data, list):
            return [self.scrub(item, fields) for item in data]
        if isinstance(data, (int, float)) and not isinstance(data, bool) and str(data) in self._spellings:
            return MASK
        return data
