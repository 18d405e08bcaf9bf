"""Which of the files that are imported together must be read as one."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

from playground.errors import UsageError
from playground.importers import codex, otlp, records
from playground.traffic.turns import MALFORMED


def sorted_out(paths: list[Path]) -> dict[Path, list[Path]]:
    """Each file to read, with its companions: log records go with spans, and a Codex rollout with its parent's."""
    spans, logs = list[Path](), list[Path]()
    threads, children = dict[Path, str](), dict[str, list[Path]]()
    for path in dict.fromkeys(paths) if len(paths) > 1 else ():
        with contextlib.suppress(UsageError, *MALFORMED):  # reading it will say what is wrong
            if otlp.recognises(record := _first_record(path)):
                (logs if otlp.has_logs(record) else spans).append(path)
            elif codex.recognises(record) and record["type"] == "session_meta":
                threads[path] = str(record["payload"]["id"])
                children.setdefault(codex.parent_of(record["payload"]), []).append(path)
    found: dict[Path, list[Path]] = {path: [] for path in paths}
    if logs:
        leader, *others = spans + logs
        found[leader] = others
    given = set(threads.values())
    for leader in [path for parent in children if parent not in given for path in children[parent]]:
        family = [leader]
        for member in family:
            family += children.pop(threads[member], [])
        found[leader] = family[1:]
    taken = {path for companions in found.values() for path in companions}
    return {path: companions for path, companions in found.items() if path not in taken}


def _first_record(path: Path) -> Any:
    """A pipe can be read only once, so it is left alone."""
    return next(records.records(path, []), (None,))[-1] if path.is_file() else None
