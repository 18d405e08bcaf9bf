"""Finding, reading and deleting session files. `writer.py` writes them."""

from __future__ import annotations

import contextlib
import io
import itertools
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from playground.errors import UsageError
from playground.ipc import posix
from playground.sessions import attachments
from playground.sessions import events as ev
from playground.sessions.timeline import Timeline
from playground.text import strict_json

SUFFIX = ".jsonl"
_NUMBERED_PROBLEMS = 5
_LATEST_TIME = 1e11  # in the year 5138; much later ones cannot be shown as dates


class SessionError(UsageError):
    """A session is missing, is not a session, or is of a newer format."""


def side_folder(path: Path) -> Path:
    """Where a session's large events and attachments are kept, each in a file of its own."""
    return path.with_suffix(".values")


@dataclass
class Saved:
    """A session that was read. `problems` names each line that could not be."""

    path: Path
    timeline: Timeline
    problems: list[str] = field(default_factory=list)


def session_files(folder: Path) -> list[Path]:
    """Saved sessions, the most recently written first."""
    written = {}
    for path in folder.glob(f"[!.]*{SUFFIX}"):
        with contextlib.suppress(FileNotFoundError):  # another playground has just deleted it
            written[path] = path.lstat().st_mtime_ns
    return sorted(written, key=lambda path: (written[path], path.name), reverse=True)


def locate(name: str, folder: Path) -> Path:
    """The file for an id, a unique prefix of one, a path, or `last`."""
    if not name:
        raise SessionError("The session's name is empty. Give an id, a unique prefix, a path, or `last`.")
    if name != "last" and os.path.isfile(given := os.path.expanduser(name)):  # noqa: PTH111, PTH113 (these never raise)
        return Path(given)
    if os.sep in name:
        raise SessionError(f"There is no file {name}.")
    name = name.removesuffix(SUFFIX)
    files = session_files(folder)
    matches = files[:1] if name == "last" else [path for path in files if path.stem.startswith(name)]
    exact = [path for path in matches if path.stem == name]
    if len(exact or matches) == 1:
        return (exact or matches)[0]
    if matches:
        ids = ", ".join(path.stem for path in matches[:5])
        raise SessionError(f"{len(matches)} sessions begin with {name!r} ({ids}). Give more of the id.")
    if Path(name).suffix in (".json", ".gz"):
        raise SessionError(f"There is no file {name}.")
    what = "There are no sessions" if name == "last" else f"There is no session {name!r}"
    listing = "" if name == "last" else "`playground sessions` lists them; "
    raise SessionError(f"{what} in {folder}/. {listing}--sessions names another folder.")


def read(path: Path, content: bytes | None = None) -> Saved:
    """Open a session file or a JSON export. Nothing is run, and no tool is needed."""
    saved = Saved(path, Timeline())
    try:
        data = path.read_bytes() if content is None else content
    except OSError as error:
        raise SessionError(f"{path} cannot be read: {error.strerror}.") from None
    unread = []
    for place, record in _records(data, path):
        if isinstance(record, dict) and record.get("type") == "session":
            _check_format(record.get("format"), path)
        try:
            if isinstance(record, dict) and record.get("type") == "stored":
                record = parse_json((side_folder(path) / Path(record["file"]).name).read_bytes())
            event = ev.read_event(record)
            if not 0 <= event.at < _LATEST_TIME:
                raise ValueError(event.at)
            saved.timeline.apply(attachments.placed(event, side_folder(path)))
        except OSError as error:
            unread.append(f"{place} needs {error.filename}: {error.strerror}")
        except (ValueError, KeyError, TypeError):
            unread.append(f"{place} is {'cut off or not JSON' if record is None else 'not a usable event'}")
    if not saved.timeline.events and not b'{"at":'.startswith(data[:6]):
        raise SessionError(f"{path} is not a session or a JSON export: {(unread or ['it holds no events'])[0]}.")
    saved.timeline.id = saved.timeline.id or path.stem
    more = len(unread) - _NUMBERED_PROBLEMS
    saved.problems = unread[:_NUMBERED_PROBLEMS] + ([f"and {more} more"] if more > 0 else [])
    return saved


def _records(data: bytes, path: Path) -> Iterator[tuple[str, Any]]:
    """Each event with its place in the file; None for one that is not JSON."""
    head = list(itertools.islice(filter(bytes.strip, io.BytesIO(data)), 2))
    is_lines = len(head) == 2 and parse_json(head[0]) is not None
    whole = None if is_lines else parse_json(data)
    if isinstance(whole, dict):
        _check_format(whole.get("format"), path)  # first, as a newer export may be laid out in another way
    if isinstance(whole, dict) and isinstance(whole.get("events"), list):
        yield from ((f"event {number}", event) for number, event in enumerate(whole["events"], 1))
    else:
        lines = enumerate(io.BytesIO(data), 1)
        yield from ((f"line {number}", parse_json(line)) for number, line in lines if line.strip())


def parse_json(data: bytes) -> Any:
    """None if it is not JSON."""
    try:
        return strict_json(data.decode("utf-8").removeprefix("\ufeff"))
    except ValueError:
        return None


def _check_format(version: object, path: Path) -> None:
    if isinstance(version, int) and version > ev.FORMAT:
        raise SessionError(f"{path} has format {version}, and this playground reads up to {ev.FORMAT}. Upgrade it.")


def delete(path: Path) -> None:
    """Remove a session, unless a playground has it open."""
    try:
        with path.open("rb") as file:
            if not posix.try_lock(file.fileno()):
                raise SessionError(f"{path.stem} is open in a playground, so it was not deleted.")
            path.unlink()
    except OSError as error:
        raise SessionError(f"{path} could not be deleted: {error.strerror}.") from None
    shutil.rmtree(side_folder(path), ignore_errors=True)
