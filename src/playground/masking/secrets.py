"""Finding masked values in JSON data and taking them out."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from playground.masking import EVERY_FIELD, field_text
from playground.masking.field_text import MASK as MASK
from playground.masking.secret_likeness import Hidden
from playground.masking.spellings import Spellings, spellings_of

_NO_NAMES = frozenset[str]()


@functools.lru_cache(maxsize=4096)
def field_key(name: str) -> str:
    """Normalise a name for comparison: `api_pin` equals `apiPin`, and a dotted name goes by its last part."""
    return name.rpartition(".")[2].lower().replace("_", "").replace("-", "")


def is_named(key: str, fields: Collection[str]) -> bool:
    return bool(fields) and (field_key(key) in fields or EVERY_FIELD in fields)


def _in_text(fields: Collection[str]) -> frozenset[str]:
    return frozenset(fields) - {EVERY_FIELD, ""} if fields else _NO_NAMES


def hidden_in(data: Any, fields: Collection[str]) -> Iterator[Hidden]:
    """Yield the values of these fields, at any depth and inside text. Each field is given as its `field_key`."""
    if not fields:
        return iter(())
    names = _in_text(fields)

    def outside(data: Any) -> Iterator[Hidden]:
        if isinstance(data, dict):
            for key, item in data.items():
                yield from _leaves(item, key, True) if is_named(key, fields) else outside(item)
        elif isinstance(data, list):
            for item in data:
                yield from outside(item)
        elif isinstance(data, str):
            for place in field_text.places(data, names):
                yield from place.values

    return (each for each in outside(data) if each.text and MASK not in each.text)


def _leaves(data: Any, name: str, whole: bool) -> Iterator[Hidden]:
    if isinstance(data, dict):
        for key, item in data.items():
            yield from _leaves(item, key, False)
    elif isinstance(data, list):
        for item in data:
            yield from _leaves(item, name, whole)
    elif data is not None and not isinstance(data, bool):
        yield Hidden(str(data), name, whole)
        if isinstance(data, str) and (credential := re.fullmatch(r"(?i:Bearer|Basic|Token) +(\S+)", data)):
            yield Hidden(credential[1])


class Secrets:
    """A set of secret values, which it masks in all their spellings. It also masks those of the set `beside`."""

    def __init__(self, values: Iterable[str] = (), beside: Secrets | None = None) -> None:
        self._values: set[str] = set()
        self._in_order: list[str] = []
        self._own = Spellings()
        self._all: list[Spellings] = [self._own, *(beside._all if beside is not None else ())]
        self._texts = [each.texts for each in self._all]
        self.add(values)

    def __len__(self) -> int:
        return sum(map(len, self._texts))

    def __bool__(self) -> bool:
        return any(self._texts)

    @property
    def own_values(self) -> list[str]:
        return self.added_after(0)

    def added_after(self, count: int) -> list[str]:
        """Return this set's own values, without the first `count` that were added."""
        return self._in_order[count:]

    def add(self, values: Iterable[str]) -> None:
        for value in values:
            if value not in self._values:
                self._values.add(value)
                for each in spellings_of(value):
                    self._own.add(each)
                self._in_order.append(value)

    def may_mask_json(self, text: str, fields: Collection[str]) -> bool:
        """False only if `scrub` would change nothing in the data that this JSON, with no `ensure_ascii`, stands for."""
        if fields:
            # Beyond ASCII, the two ways in which names are compared fold case differently.
            if not (text.isascii() and (names := "".join(fields)).isascii() and names.isalnum()):
                return True
            if any(map(text.lower().replace("_", "").replace("-", "").__contains__, fields)):
                return True
        return any(each.texts and each.may_be_in_json(text) for each in self._all)

    def scrub_text(self, text: str, fields: Collection[str] = ()) -> str:
        return self._text(text, _in_text(fields))

    def _text(self, text: str, names: frozenset[str]) -> str:
        if names:
            text = _replaced(text, [place[:3] for place in field_text.places(text, names)])
        spans = []
        for each in self._all:
            if each.texts:
                spans += each.find(text)
        if not spans:
            return text
        # A mask that is there already absorbs whatever was found inside it.
        spans += [mask.span() for mask in re.finditer(re.escape(MASK), text)]
        return _replaced(text, [(start, end, MASK) for start, end in sorted(spans)])

    def scrub(self, data: Any, fields: Collection[str] = ()) -> Any:
        """Return a copy in which every known secret, and every value under a key in `fields`, is masked."""
        return self._copy(data, fields, _in_text(fields), {})

    def _copy(self, data: Any, fields: Collection[str], names: frozenset[str], keys: dict[str, str]) -> Any:
        """`keys` caches the masked form of each dict key, because the rows of a table repeat them."""
        if isinstance(data, str):
            return self._text(data, names)
        if isinstance(data, dict):
            copied = {}
            for key, item in data.items():
                if key not in keys:
                    keys[key] = self._text(key, names)
                is_masked = fields and item is not None and is_named(key, fields)
                copied[keys[key]] = MASK if is_masked else self._copy(item, fields, names, keys)
            return copied
        if isinstance(data, list):
            return [self._copy(item, fields, names, keys) for item in data]
        if isinstance(data, (int, float)) and not isinstance(data, bool):
            for texts in self._texts:
                if texts and str(data) in texts:
                    return MASK
        return data


def _replaced(text: str, spans: list[tuple[int, int, str]]) -> str:
    """Replace each span with its filler. The spans are sorted by their starts, and those that overlap are merged."""
    parts, position = [], 0
    for start, end, filler in spans:
        if start >= position:
            parts += [text[position:start], filler]
        position = max(position, end)
    return "".join([*parts, text[position:]])
