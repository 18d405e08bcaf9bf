"""A file's records, however it was saved: JSON or JSON Lines, a table or protobuf, gzipped or not."""

from __future__ import annotations

import codecs
import contextlib
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import msgspec

from playground.analysis.recorded_text import MAX_DEPTH, decoder
from playground.errors import UsageError
from playground.importers import otlp, otlp_protobuf, tables

MAX_BYTES = 500_000_000
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep, which is the limit"
_GAP = re.compile(r"[\s,\ufeff]*")
_HEAD = 1 << 16


class _Unpacked(io.RawIOBase):
    """A file's bytes, up to the place where its gzip data is damaged."""

    def __init__(self, file: io.BufferedReader, problems: list[str]) -> None:
        self._source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        self._problems = problems
        self._has_ended = False
        self.given = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = b"" if self._has_ended else self._source.read1(len(buffer))
        except (EOFError, zlib.error, gzip.BadGzipFile):
            self._problems.append(f"the gzip data is cut off or damaged after {self.given:,} bytes")
            data, self._has_ended = b"", True
        buffer[: len(data)] = data
        self.given += len(data)
        if self.given > MAX_BYTES:
            raise OSError(f"it holds more than {MAX_BYTES // 10**6} MB, which is the limit. Split it")
        return len(data)


@contextlib.contextmanager
def _opened(path: Path, problems: list[str]) -> Iterator[tuple[io.BufferedReader, io.BufferedReader]]:
    """The file, and its content."""
    try:
        with path.open("rb") as file:
            yield file, io.BufferedReader(_Unpacked(file, problems), _HEAD)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror or error}.") from None


def read_text(path: Path, problems: list[str]) -> str:
    with _opened(path, problems) as (_, content):
        return "".join(_lines(content, problems))


def records(path: Path, problems: list[str]) -> Iterator[tuple[str, int, Any]]:
    """Each record, after its place and how much of the file has been read. What is damaged is added to `problems`."""
    with _opened(path, problems) as (file, content):
        head = content.peek(_HEAD)
        if head.startswith(b"PAR1"):
            size = path.stat().st_size
            yield from ((place, int(size * part), row) for place, part, row in tables.parquet_rows(path))
            return
        if otlp_protobuf.recognises(head):
            found = otlp_protobuf.messages(content, problems)
        elif tables.is_csv(head.decode(json.detect_encoding(head), "replace")):
            found = tables.csv_rows(_lines(content, problems), problems)
        else:
            found = _json_values(_lines(content, problems), problems)
        for place, record in found:
            yield place, file.tell() if file.seekable() else 0, record


_NOT_TEXT = "\udcff"
"""Marks bytes that cannot be decoded. The usual replacement character may be in a sound file too."""
codecs.register_error("playground.mark", lambda error: (_NOT_TEXT, cast(UnicodeDecodeError, error).end))


def _lines(content: io.BufferedReader, problems: list[str]) -> Iterator[str]:
    is_whole = True
    text = io.TextIOWrapper(content, json.detect_encoding(content.peek(4)[:4]), "playground.mark", newline="")
    for number, line in enumerate(text, 1):
        if is_whole and _NOT_TEXT in line:
            is_whole = False
            problems.append(f"line {number:,} holds bytes that are not text; they were replaced")
        yield line if is_whole else line.replace(_NOT_TEXT, "\ufffd")


def _pieces(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    """The text, cut before each line that begins an object or a list. Each piece comes after its line number."""
    start, held = 1, list[str]()
    for number, line in enumerate(lines, 1):
        if held and line.startswith(("{", "[")):
            yield start, _joined(held)
            start = number
        held.append(line)
    yield start, _joined(held)


def _joined(lines: list[str]) -> str:
    """It empties the list, as a large document's lines take several times the memory of its text."""
    text = "".join(lines)
    lines.clear()
    return text


def _json_values(lines: Iterator[str], problems: list[str]) -> Iterator[tuple[str, Any]]:
    """Piece by piece, so that damage costs only its own record, and JSON Lines are never in memory together."""
    pieces: Iterator[tuple[int, str]] = (each for each in _pieces(lines) if not each[1].isspace())
    line, piece = next(pieces, (1, ""))
    faults: list[str] = []
    values = list(_values(piece, line, faults))
    if faults and (rest := list(pieces)):  # a document that is not indented also has lines that begin an object
        with contextlib.suppress(ValueError, RecursionError):
            values, faults, rest = [(f"line {line}", decoder.decode(piece + "".join(each for _, each in rest)))], [], []
        pieces = iter(rest)
    problems += faults
    yield from values
    for line, piece in pieces:
        yield from _values(piece, line, problems)


def _values(piece: str, line: int, problems: list[str]) -> Iterator[tuple[str, Any]]:
    if piece.startswith(("{", "[")):
        try:
            whole = otlp.outline(piece) or msgspec.json.decode(piece)
        except (ValueError, RecursionError):
            pass  # it is damaged, holds several values, or needs the slower decoder
        else:
            yield f"line {line}", whole
            return
    position = counted = 0
    while (gap := _GAP.match(piece, position)) and (position := gap.end()) < len(piece):
        line, counted = line + piece.count("\n", counted, position), position
        try:
            value, position = decoder.raw_decode(piece, position)
        except RecursionError:
            problems.append(f"line {line} {TOO_DEEP}")
            return
        except ValueError:
            more = piece.rstrip().count("\n", position)
            place = f"lines {line} to {line + more} are" if more else f"line {line} is"
            problems.append(f"{place} cut off or not JSON")
            return
        yield f"line {line}", value
