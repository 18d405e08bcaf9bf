"""A value of any size as wrapped rows of text. Long work is an iterator, each step of which is short."""

from __future__ import annotations

import itertools
import json
import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from rich.cells import cell_len

from playground.text import json_start, visible

_FIRST_JSON = 20_000
_STEP = 200  # rows, or tens of JSON tokens
_SEARCH_STEP = 100_000


def shown(text: str) -> str:
    return visible(text).replace("\t", "    ")


class TextRows:
    """A string as it is, or anything else as indented JSON. The rows grow as `work` is run."""

    def __init__(self, value: Any) -> None:
        self.is_json = not isinstance(value, str)
        text, more = json_start(value, _FIRST_JSON, 2) if self.is_json else (value, False)
        self.text: str = text
        self._encoding = self._encode(value) if more else iter(())
        self.wrap(80)

    def wrap(self, width: int) -> None:
        self.width, self.complete = max(width, 12), False
        self.starts = array("q", [0])
        self.work = self._lay_out()

    def _encode(self, value: Any) -> Iterator[None]:
        tokens, pieces = json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value), []
        while piece := "".join(itertools.islice(tokens, _STEP * 10)):
            pieces.append(piece)
            yield
        self.text = "".join(pieces)

    def _lay_out(self) -> Iterator[None]:
        for stage in (), self._encoding:  # the start of the JSON shows while the rest is written
            for _ in stage:
                yield
            while (end := self.end_of(self.starts[-1])) < len(self.text):
                self.starts.append(end)
                if len(self.starts) % _STEP == 0:
                    yield
        self.complete = True

    def end_of(self, start: int) -> int:
        """Where the row that begins at `start` ends, after its line break if it has one."""
        piece, newline, _ = self.text[start : start + self.width + 1].partition("\n")
        size = min(len(piece), self.width)
        if not (piece.isascii() and piece.isprintable()):
            while (cells := cell_len(shown(piece[:size]))) > self.width:
                size = size * self.width // cells
        if size == len(piece):
            return start + size + len(newline)
        return start + (piece.rfind(" ", size * 2 // 3, size) + 1 or size)

    def row_of(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1

    def find(self, query: str) -> Iterator[int | None]:
        """The offset of each match, with None between steps."""
        while not self.complete:
            yield next(self.work, None)
        pattern, start = re.compile(re.escape(query), re.IGNORECASE), 0
        while start < len(self.text):
            end = start + _SEARCH_STEP
            for found in pattern.finditer(self.text, start, end + len(query) - 1):
                end = max(end, found.end())
                yield found.start()
            start = end
            yield None
