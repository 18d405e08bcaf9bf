"""Writing a session file: one JSON event a line, appended as it happens."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import itertools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal

from playground.ipc import posix
from playground.sessions import attachments, git_ignore, known_keys
from playground.sessions import events as ev
from playground.sessions.event_json import dump_event
from playground.sessions.store import SUFFIX, SessionError, parse_json, read, side_folder
from playground.settings import Settings

_LARGE_LINE = 256_000
_SIDE_LINE = re.compile(rb'^\{"type": "stored", "file": "(\w+\.json)"\}$', re.MULTILINE)


def _line_for(text: str, path: Path) -> bytes:
    """The line that stands for an event in this session's file. A large event goes to a side file now."""
    data = text.encode("utf-8", "backslashreplace")
    if len(data) <= _LARGE_LINE:
        return data
    side_folder(path).mkdir(mode=0o700, exist_ok=True)
    target = side_folder(path) / f"{hashlib.sha256(data).hexdigest()[:24]}.json"
    if not target.is_file() or target.stat().st_size != len(data):
        with open(target, "wb", opener=functools.partial(os.open, mode=0o600)) as file:
            file.write(data)
    return json.dumps({"type": "stored", "file": target.name}).encode()


def _attach(event: ev.Event, path: Path) -> None:
    for each in attachments.of_event(event):
        attachments.save(each, side_folder(path))


def write_new(path: Path, events: Iterable[ev.Event], texts: Iterable[str]) -> None:
    """Write a whole session in one step, from its masked events and their JSON. Raises `OSError`."""
    for event in events:
        _attach(event, path)
    data = b"\n".join([*(_line_for(text, path) for text in texts), b""])
    folder, slash, name = str(path).rpartition(os.sep)
    draft = f"{folder}{slash}.{name.removesuffix(SUFFIX)}.{os.getpid()}.part"
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    try:
        _write_all(descriptor, data)
        os.replace(draft, path)  # noqa: PTH105
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise
    finally:
        os.close(descriptor)


def _open_locked(path: Path, flags: int = 0) -> int:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | flags, 0o600)
    if not posix.try_lock(descriptor):
        os.close(descriptor)
        raise BlockingIOError(0, "it is open in another playground")
    return descriptor


def _write_all(descriptor: int, data: bytes) -> None:
    written = os.write(descriptor, data)
    while written < len(data):
        written += os.write(descriptor, data[written:])


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def _side_names(content: bytes | bytearray) -> set[str]:
    return {name.decode() for name in _SIDE_LINE.findall(content)}


class Writer:
    """Appends to one session file, which it holds against other playgrounds. Raises `OSError`."""

    def __init__(self, path: Path) -> None:
        self.path = path = path.absolute()
        self._make_folder()
        self._descriptor = _open_locked(path)
        self._set_down = 0
        """How much of the file's start is no longer in `_content`."""
        try:
            self._stamp = _stamp(os.fstat(self._descriptor))
            self._content = bytearray(path.read_bytes())
            if self._content and not self._content.endswith(b"\n"):
                self._write(b"\n")  # after a torn line
        except OSError:
            self.close()
            raise
        self._inherited = len(self._content)
        self._side: set[str] = set()
        self.side_size = 0
        """How many bytes the events in side files have."""
        self._note_side_files(_side_names(self._content) & self._side_files())

    def _make_folder(self) -> None:
        if git_ignore.is_ours(self.path.name):
            git_ignore.make_ignored_folder(self.path.parent)
        else:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)

    def _note_side_files(self, names: set[str]) -> None:
        self.side_size += sum((side_folder(self.path) / name).stat().st_size for name in names - self._side)
        self._side |= names

    @property
    def size(self) -> int:
        return self._set_down + len(self._content)

    def _written(self) -> bytes:
        """The descriptor still reads a file that has been removed or replaced."""
        return os.pread(self._descriptor, self._set_down, 0) + self._content

    def set_down(self) -> None:
        """Free the copy in memory of what has been written. It then counts as lines that were there before."""
        self._inherited = self._set_down = self.size
        self._content = bytearray()

    def _side_files(self) -> set[str]:
        try:
            return {each.name for each in side_folder(self.path).iterdir()}
        except (FileNotFoundError, NotADirectoryError):
            return set()

    def state(self) -> Literal["whole", "lost", "foreign"]:
        """What is at the path now. If `lost`, it is gone or is only part of what was written, so it can be replaced."""
        try:
            status = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return "lost"
        if (stamp := _stamp(status)) != self._stamp:
            if not self.path.is_file() or not self._written().startswith(self.path.read_bytes()):
                return "foreign"
            if stamp[:2] != self._stamp[:2]:
                with self.path.open("rb") as file:
                    return "lost" if posix.try_lock(file.fileno()) else "foreign"
            if status.st_size != self.size:
                return "lost"
            self._stamp = stamp
        return "lost" if self._side and not self._side <= self._side_files() else "whole"

    def append(self, *events: ev.Event | bytes) -> None:
        lines = [each if isinstance(each, bytes) else self.line_for(dump_event(each)) for each in events]
        self._write(data := b"\n".join([*lines, b""]))
        if b'"stored"' in data:
            with contextlib.suppress(OSError):  # the lines are written, and must not be written twice
                self._note_side_files(_side_names(data))

    def write_again(self, inherited: Iterable[ev.Event], own: Iterable[ev.Event]) -> None:
        """Replace a file that was lost, in one step.

        The lines that it had when it was opened stay as they are, readable or not. Only if their side files are
        gone are the `inherited` events written in their place.
        """
        self._make_folder()
        head = self._written()[: self._inherited]
        if not self._set_down and (not head or not _side_names(head) & self._side <= self._side_files()):
            head = b"".join(self.line_for(dump_event(self.attach(event))) + b"\n" for event in inherited)
        lines = [self.line_for(dump_event(self.attach(event))) + b"\n" for event in own]
        self._replace([head, *lines])
        self._content, self._inherited, self._set_down = bytearray().join([head, *lines]), len(head), 0

    def mask_again(
        self,
        mask: Callable[[ev.Event], ev.Event],
        mask_text: Callable[[str], str],
        needs_it: Callable[[str], bool],
        end: int,
    ) -> None:
        """Mask the lines before the offset `end` whose text `needs_it`, and replace the file if that changes any.

        A line that is not a usable event is masked as text. All other lines stay byte for byte.
        """
        changes: dict[int, tuple[bytes, bytes]] = {}
        for offset, line in itertools.takewhile(lambda each: each[0] < end, self._lines()):
            data = line.rstrip(b"\r\n")
            if stored := _SIDE_LINE.match(data):
                with contextlib.suppress(FileNotFoundError):
                    data = (side_folder(self.path) / stored[1].decode()).read_bytes()
            if needs_it(text := data.decode("utf-8", "replace")):
                try:
                    event = ev.read_event(parse_json(data))
                    masked = text if (new := mask(event)) == event else dump_event(new)
                except ValueError:
                    masked = mask_text(text)
                if masked != text:
                    changes[offset] = line, self.line_for(masked) + b"\n"
        if not changes:
            return
        self._replace(changes[offset][1] if offset in changes else line for offset, line in self._lines())
        self._inherited, self._set_down = (
            place + sum(len(new) - len(old) for offset, (old, new) in changes.items() if offset < place)
            for place in (self._inherited, self._set_down)
        )
        with self.path.open("rb") as file:
            file.seek(self._set_down)
            self._content = bytearray(file.read())

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        """Yield each line with its offset, without reading the whole file into memory."""
        with open(self._descriptor, "rb", closefd=False) as file:
            offset = file.seek(0)
            for line in file:
                yield offset, line
                offset += len(line)

    def _replace(self, lines: Iterable[bytes]) -> None:
        """Replace the file in one step, and delete the side files that it no longer names."""
        target, named = self.path.resolve(), set()
        draft = target.with_name(f".{target.name}.{os.getpid()}.part")
        descriptor = _open_locked(draft, os.O_TRUNC)
        try:
            with open(descriptor, "ab", closefd=False) as file:
                for line in lines:
                    file.write(line)
                    named |= _side_names(line)
            draft.replace(target)
        except OSError:
            os.close(descriptor)
            draft.unlink(missing_ok=True)
            raise
        os.close(self._descriptor)
        self._descriptor, self._stamp = descriptor, _stamp(os.fstat(descriptor))
        for name in self._side - named:
            (side_folder(self.path) / name).unlink(missing_ok=True)
        self._side, self.side_size = set(), 0
        self._note_side_files(named & self._side_files())

    def discard(self, line: bytes) -> None:
        """Delete the side file of a line that will not be written after all."""
        for name in _side_names(line) - self._side:
            (side_folder(self.path) / name).unlink(missing_ok=True)

    def attach(self, event: ev.Event) -> ev.Event:
        """Write a masked event's attachments, and return it."""
        _attach(event, self.path)
        return event

    def line_for(self, text: str) -> bytes:
        return _line_for(text, self.path)

    def _write(self, data: bytes) -> None:
        try:
            _write_all(self._descriptor, data)
        except OSError:
            with contextlib.suppress(OSError):  # so that a later try does not continue half a line
                os.ftruncate(self._descriptor, self.size)
            raise
        self._content += data
        # With the size that it should have, so that a change by another program just now is still noticed.
        device, inode, _, modified = _stamp(os.fstat(self._descriptor))
        self._stamp = device, inode, self.size, modified

    def close(self) -> None:
        os.close(self._descriptor)


def retitle(path: Path, title: str) -> None:
    """Give a title to a session that is not open. It keeps its place in the list, and so does `last`."""
    read(path)  # nothing is added to a file that is not a session of a known format
    known_keys.learn_settings(Settings())
    try:
        before = path.stat()
        with contextlib.closing(Writer(path)) as writer:
            writer.append(ev.Titled(title=known_keys.known.scrub_text(title)))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    except OSError as error:
        raise SessionError(f"{path.stem} could not be given a title: {error.strerror}.") from None
