"""Keeping what a file holds on disk, sorted into groups that cannot share a conversation with each other.

A conversation's spans may lie anywhere in a file, so none is whole until the end. In memory are only the latest
pieces, and later one group at a time.
"""

from __future__ import annotations

import pickle
import tempfile
import weakref
from array import array
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from playground.importers import threads
from playground.importers.found import TracedRequest, TracedRun, TracedSpan
from playground.importers.sightings import Seen

T = TypeVar("T")

_IN_MEMORY = 4_000_000  # bytes
_HELD = 128  # pieces


@dataclass
class Group:
    pieces: dict[int, TracedSpan | TracedRequest | None] = field(default_factory=dict)
    """By their numbers in the file."""
    seen: Seen = field(default_factory=dict)

    def take(self, later: Group) -> None:
        self.pieces |= later.pieces
        for each, place in later.seen.items():
            self.seen.setdefault(each, place)

    def of_kind(self, kind: type[T]) -> list[T]:
        return [piece for _, piece in sorted(self.pieces.items()) if isinstance(piece, kind)]


class Groups:
    """The temporary file has no name, so nothing unmasked is left behind. Raises `OSError` if the disk is full."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._held: list[Group] = []
        """The latest pieces, which are not in the file yet."""
        self._starts, self._numbers = array("q"), array("q")
        """For each part of the file, its offset and the number of a piece in it."""
        self._leaders = array("q")
        """For each piece, an earlier one of its group, or itself."""
        self._first: dict[int, int] = {}
        """For the hash of each link, the first piece that has it."""
        self._asked: dict[str, array[int]] = {}
        self._ran: dict[str, array[int]] = {}
        """For each tool, the pieces in which a model asked for it, and those in which it ran."""

    def __len__(self) -> int:
        return len(self._leaders)

    def add(self, piece: TracedSpan | TracedRequest | None, seen: Seen, *links: Hashable) -> None:
        """Pieces that share a link are in one group. A span's and a request's own links need not be given."""
        held = piece.holds if isinstance(piece, TracedSpan) else piece
        if isinstance(piece, TracedSpan):
            links += (piece.trace, *filter(None, [piece.conversation]))
        if isinstance(held, TracedRequest):
            links += tuple(threads.links(held))
        self._leaders.append(number := len(self))
        for earlier in {self._first.setdefault(hash(link), number) for link in links} - {number}:
            self._join(number, earlier)
        for name in {each.name for each in seen if each.kind == "call"}:
            self._asked.setdefault(name, array("q")).append(number)
        if isinstance(held, TracedRun):
            self._ran.setdefault(held.name, array("q")).append(number)
        self._held.append(Group({number: piece}, seen))

    def _take_held(self) -> dict[int, Group]:
        """The pieces in memory, joined by the leader of their group."""
        parts: dict[int, Group] = {}
        for number, piece in enumerate(self._held, len(self) - len(self._held)):
            if (part := parts.setdefault(self._leader(number), piece)) is not piece:
                part.take(piece)
        self._held = []
        return parts

    def make_room(self) -> None:
        """Call this before each record. A group's pieces are written together, so what they share is written once."""
        for number, part in self._take_held().items() if len(self._held) >= _HELD else ():
            self._starts.append(self._file.tell())
            self._numbers.append(number)
            pickle.dump(part, self._file, pickle.HIGHEST_PROTOCOL)

    def _leader(self, number: int) -> int:
        while (above := self._leaders[number]) != number:
            self._leaders[number] = self._leaders[above]
            number = above
        return number

    def _join(self, one: int, other: int) -> None:
        early, late = sorted([self._leader(one), self._leader(other)])
        self._leaders[late] = early

    def __iter__(self) -> Iterator[tuple[int, Group]]:
        """In the order of the file, each after the number of pieces given so far. It can be done only once."""
        self._first.clear()
        for name, ran in self._ran.items():  # a tool's span may lie in another trace than the reply that asked for it
            asked = set(map(self._leader, self._asked.get(name, ())))
            if asked and (apart := set(map(self._leader, ran)) - asked):
                for each in apart | asked:
                    self._join(each, self._asked[name][0])
        held = self._take_held()
        written: dict[int, array[int]] = {}
        for number, start in zip(self._numbers, self._starts, strict=True):
            written.setdefault(self._leader(number), array("q")).append(start)
        done = 0
        for leader in sorted(written.keys() | held.keys()):
            group = Group()
            for start in written.get(leader, ()):
                self._file.seek(start)
                group.take(pickle.load(self._file))
            group.take(held.pop(leader, Group()))
            yield (done := done + len(group.pieces)), group
