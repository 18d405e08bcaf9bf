"""The file for a SESSION, which may be a trace."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

from playground.errors import UsageError
from playground.sessions import store
from playground.settings import Settings

_OURS = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"(at|format)"')


def is_session(path: Path) -> bool:
    """By its first bytes. One that cannot be read counts, as opening it will say why."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        start = file.read(100)
        return b'{"at":'.startswith(start) or bool(_OURS.match(start))
    return True


def locate(name: str, settings: Settings) -> tuple[Path, list[str]]:
    """Like `store.locate`, but a trace of one conversation is imported first. Also gives what was passed over."""
    folder = Path(settings.sessions)
    path = store.locate(name, folder)
    if is_session(path):
        return path, []
    from playground.importers.found import NoTrace
    from playground.importers.trace_file import TraceFile

    try:
        trace = TraceFile(path, settings)
    except NoTrace as error:
        try:
            store.read(path)  # a session whose first line is damaged
        except store.SessionError as other:
            raise store.SessionError(f"{other}\n{error}") from None
        return path, []
    if trace.is_session:
        with contextlib.suppress(store.SessionError):
            store.read(path)
            return path, []
    imported = next(found := iter(trace))
    if more := sum(1 for _ in found):
        raise UsageError(
            f"{path} holds {more + 1:,} conversations. `playground import {path}` saves each and prints its id."
        )
    return imported.save(folder)[0], [f"{path.name}: {each}." for each in trace.problems]
