"""A file's JSON values, however it was saved: gzipped, with a BOM, as one document, or one after another."""

from __future__ import annotations

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playground.analysis.recorded_text import MAX_DEPTH, decoder, is_too_deep
from playground.errors import UsageError

MAX_BYTES = 500_000_000
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep, which is the limit"
_NEXT_RECORD = re.compile(r"\n(?=[{\[])")
_GAP = re.compile(r"[\s,\ufeff]*")


def read_text(path: Path, problems: list[str]) -> str:
    try:
        data = _content(path, problems)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror or error}.") from None
    text = data.decode(json.detect_encoding(data), "replace")
    if (place := text.find("\ufffd")) >= 0:
        problems.append(f"line {text.count(chr(10), 0, place) + 1:,} holds bytes that are not text; they were replaced")
    return text


def _content(path: Path, problems: list[str]) -> bytearray:
    too_large = UsageError(f"{path} holds more than {MAX_BYTES // 10**6} MB, which is the limit. Split it.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    data = bytearray()
    with path.open("rb") as file:
        source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        try:
            while piece := source.read1(1 << 20):
                data += piece
                if len(data) > MAX_BYTES:
                    raise too_large
        except (EOFError, zlib.error, gzip.BadGzipFile):
            problems.append(f"the gzip data is cut off or damaged after {len(data):,} bytes")
    return data


def records(text: str, problems: list[str]) -> Iterator[tuple[int, int, Any]]:
    """Each value, after its line and the position of its end. What is damaged is added to `problems`."""
    try:
        whole = decoder.decode(text)
    except (ValueError, RecursionError):
        pass
    else:
        if is_too_deep(whole):
            problems.append(f"it {_TOO_DEEP}")
        else:
            yield 1, len(text), whole
        return
    # Piece by piece, because an error counts the lines before it, and many errors would take quadratic time.
    start, line = 0, 1
    for end in [*(found.end() for found in _NEXT_RECORD.finditer(text)), len(text)]:
        piece = text[start:end]
        yield from ((place, end, value) for place, value in _values(piece, line, problems))
        start, line = end, line + piece.count("\n")


def _values(piece: str, line: int, problems: list[str]) -> Iterator[tuple[int, Any]]:
    position = counted = 0
    while (gap := _GAP.match(piece, position)) and (position := gap.end()) < len(piece):
        line, counted = line + piece.count("\n", counted, position), position
        try:
            value, position = decoder.raw_decode(piece, position)
        except RecursionError:
            problems.append(f"line {line} {_TOO_DEEP}")
            return
        except ValueError:
            more = piece.rstrip().count("\n", position)
            place = f"lines {line} to {line + more} are" if more else f"line {line} is"
            problems.append(f"{place} cut off or not JSON")
            return
        if is_too_deep(value):
            problems.append(f"line {line} {_TOO_DEEP}")
        else:
            yield line, value
