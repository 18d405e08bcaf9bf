"""Finding any of many known texts in a text, in time that does not grow with their number."""

from __future__ import annotations

import bisect
import json
import re
from collections.abc import Iterator
from urllib.parse import quote, quote_plus

Span = tuple[int, int]

_HEAD = 4
_FEW = 100
_LONGEST_REMNANT = 5_000
_CUT = re.compile(r"\n\[(?:Cut after|[\d,]+ \w+ left out)[^\]\n]{0,200}\]\n?|\.\.\.|…")
_ONE_SPELLING = re.compile(r"[A-Za-z0-9_.-]+")


def spellings_of(value: str) -> set[str]:
    """Return the value as it is, and as `repr`, `ascii`, JSON, HTML and URLs escape it."""
    if _ONE_SPELLING.fullmatch(value):
        return {value}
    import html

    raw = value.encode("utf-8", "backslashreplace")
    found = {
        value,
        value.strip(),
        quote(raw),
        quote(raw, safe=""),
        quote_plus(raw),
        html.escape(value),
        repr(raw)[2:-1],
    }
    found |= {line.strip() for line in value.splitlines() if len(line.strip()) >= 8}
    level = {value}
    for _ in range(3):
        level = {
            escaped[1:-1]
            for each in level
            for escaped in (
                json.dumps(each),
                json.dumps(each, ensure_ascii=False),
                repr(each),
                repr(each + '"')[:-1],
                ascii(each),
                ascii(each + '"')[:-1],
            )
        } - found
        found |= level
    return (found | {json.dumps(value)[1:-1].replace("/", "\\/")}) - {""}


class _Beginnings:
    """An index of texts by their prefixes, to find a secret whose end was cut off."""

    def __init__(self) -> None:
        self._by_head: dict[str, list[str]] = {}
        self._unsorted: set[str] = set()
        self._longest = 0

    def add(self, text: str) -> None:
        self._by_head.setdefault(text[:_HEAD], []).append(text)
        self._unsorted.add(text[:_HEAD])
        self._longest = min(max(self._longest, len(text)), _LONGEST_REMNANT)

    def at_end_of(self, text: str, least: int) -> int:
        """Return the length of the longest known prefix that the text ends with, or 0 if it is under `least`."""
        for start in range(max(len(text) - self._longest, 0), len(text) - least + 1):
            if texts := self._by_head.get(head := text[start : start + _HEAD]):
                if head in self._unsorted:
                    self._unsorted.discard(head)
                    texts.sort()
                index = bisect.bisect_left(texts, tail := text[start:])
                if index < len(texts) and texts[index].startswith(tail):
                    return len(tail)
        return 0


class Spellings:
    """A set of texts to search for. Nothing is ever removed, so one thread can search while another adds."""

    def __init__(self) -> None:
        self.texts: set[str] = set()
        self._in_json: list[str] = []
        self._short: list[str] = []
        self._lengths: dict[str, tuple[int, ...]] = {}
        self._beginnings, self._endings = _Beginnings(), _Beginnings()

    def add(self, text: str) -> None:
        if text in self.texts:
            return
        if len(self._in_json) <= _FEW:
            self._in_json.append(json.dumps(text, ensure_ascii=False)[1:-1])
        self.texts.add(text)
        if len(text) < _HEAD:
            self._short.append(text)
        elif len(text) not in (lengths := self._lengths.get(text[:_HEAD], ())):
            self._lengths[text[:_HEAD]] = (*lengths, len(text))
        if len(text) > _HEAD and not _needs_borders(text):
            self._beginnings.add(text)
            self._endings.add(text[::-1])

    def may_be_in_json(self, text: str) -> bool:
        """False only if `find` would find nothing in any string or number of this JSON."""
        is_cut = "..." in text or "\\n[" in text or "…" in text
        return is_cut or len(self._in_json) > _FEW or any(map(text.__contains__, self._in_json))

    def find(self, text: str) -> list[Span]:
        # A search in C for each is quicker than one pass in Python, until there are many.
        few = len(self.texts) * (100 + len(text)) < 150 * len(text) + 500
        spans = []
        if not few or any(map(text.__contains__, tuple(self.texts))):
            spans = [span for span in (self._each(text) if few else self._one_pass(text)) if _stands_out(text, *span)]
        if "..." in text or "\n[" in text or "…" in text:
            spans += self._remnants(text)
        return spans

    def _each(self, text: str) -> Iterator[Span]:
        for known in filter(text.__contains__, tuple(self.texts)):
            start = -1
            while (start := text.find(known, start + 1)) >= 0:
                yield start, start + len(known)

    def _one_pass(self, text: str) -> Iterator[Span]:
        short = range(1, _HEAD) if self._short else ()
        for start in range(len(text)):
            for length in (*short, *self._lengths.get(text[start : start + _HEAD], ())):
                if start + length <= len(text) and text[start : start + length] in self.texts:
                    yield start, start + length

    def _remnants(self, text: str) -> Iterator[Span]:
        """Where the playground or a `repr` has shortened a text, part of a secret may be left on either side."""
        cuts = [(0, 0), *(cut.span() for cut in _CUT.finditer(text)), (len(text), len(text))]
        for (_, previous), (start, end), (following, _) in zip(cuts, cuts[1:], cuts[2:], strict=False):
            least = _HEAD if text[start] == "\n" else _HEAD + 2  # dots are also punctuation
            if size := self._beginnings.at_end_of(text[previous:start], least):
                yield start - size, start
            if size := self._endings.at_end_of(text[end:following][::-1], least):
                yield end, end + size


def _needs_borders(text: str) -> bool:
    return len(text) < _HEAD or (len(text) < 8 and (text.isdigit() or text.isalpha()))


def _stands_out(text: str, start: int, end: int) -> bool:
    """A short word or number counts only where it is not part of a longer one: "12" must not eat into "3128"."""
    if not _needs_borders(found := text[start:end]):
        return True
    is_part = str.isalnum if len(found) < _HEAD else str.isdigit if found.isdigit() else str.isalpha
    after_escape = text[max(start - 2, 0) : start] in (r"\n", r"\r", r"\t")
    return (after_escape or not is_part(text[max(start - 1, 0) : start])) and not is_part(text[end : end + 1])
