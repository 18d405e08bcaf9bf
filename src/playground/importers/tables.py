"""The rows of a bulk export in CSV or Parquet. Their cells hold JSON as text, which the readers accept anywhere."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playground.errors import UsageError

_HEADER = re.compile(r"""(?![{\[])[^\n{]*?\b(trace_id|traceId|run_type)"? *([,;\t]|\r?$)""", re.MULTILINE)
_LONGEST_CELL = 2**31 - 1


def is_csv(head: str) -> bool:
    return bool(_HEADER.match(head))


def csv_rows(lines: Iterator[str], problems: list[str]) -> Iterator[tuple[str, Any]]:
    csv.field_size_limit(_LONGEST_CELL)
    header = next(lines)
    delimiter = max(",;\t", key=header.count)
    names = next(csv.reader([header], delimiter=delimiter, skipinitialspace=True))
    for number, cells in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 2):
        if not any(map(str.strip, cells)):
            continue
        if len(cells) < len(names) or any(cells[len(names) :]):
            problems.append(f"row {number} has {len(cells)} cells, and the header has {len(names)}")
        else:
            yield f"row {number}", {name.strip(): cell or None for name, cell in zip(names, cells, strict=False)}


def parquet_rows(path: Path) -> Iterator[tuple[str, float, Any]]:
    """Each row, after its place and the part of the file that has been read."""
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError:
        raise UsageError(f"{path} is Parquet. To read it, install the extra: tool-playground[parquet].") from None
    try:
        with parquet.ParquetFile(path) as table:
            rows = (row for batch in table.iter_batches(200) for row in batch.to_pylist(maps_as_pydicts="lossy"))
            for number, row in enumerate(rows, 1):
                yield f"row {number}", number / table.metadata.num_rows, json.loads(json.dumps(row, default=_text))
    except (pyarrow.ArrowException, ValueError) as error:
        raise UsageError(f"{path} is Parquet that cannot be read: {error}") from None


def _text(value: Any) -> str:
    """Bytes, a time or a decimal."""
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
