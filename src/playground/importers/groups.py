"""Keeping what a file holds on disk, sorted into groups that cannot share a conversation with each other.

A conversation's spans may lie anywhere in a file, so none is whole until the end. One group is in memory at a time.
"""

from __future__ import annotations

import pickle
import tempfile
import weakref
from array import array
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from playground.importers import threads
from playground.importers.found import TracedRequest, TracedRun, TracedSpan
from playground.importers.sightings import Seen

_IN_MEMORY = 4_000_000  # bytes


@dataclass
class Group:
    spans: list[TracedSpan] = field(default_factory=list)
    requests: list[TracedRequest] = field(default_factory=list)
    seen: Seen = field(default_factory=dict)


class Groups:
    """The temporary file has no name, so nothing unmasked is left behind. Raises `OSError` if the disk is full."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._starts = array("q")
        self._leaders = array("q")
        """For each piece, an earlier one of its group, or itself."""
        self._first: dict[int, int] = {}
        """For the hash of each link, the first piece that has it."""
        self._asked: dict[str, array[int]] = {}
        self._ran: dict[str, array[int]] = {}
        """For each tool, the pieces in which a model asked for it, and those in which it ran."""

    def __len__(self) -> int:
        return len(self._starts)

    def add(self, piece: TracedSpan | TracedRequest | None, seen: Seen, *links: Hashable) -> None:
        """Pieces that share a link are in one group. A span's and a request's own links need not be given."""
        held = piece.holds if isinstance(piece, TracedSpan) else piece
        if isinstance(piece, TracedSpan):
            links += (piece.trace, *filter(None, [piece.conversation]))
        if isinstance(held, TracedRequest):
            links += tuple(threads.links(held))
        self._leaders.append(number := len(self))
        self._starts.append(self._file.tell())
        pickle.dump((piece, seen), self._file, pickle.HIGHEST_PROTOCOL)
        for link in links:
            self._join(number, self._first.setdefault(hash(link), number))
        for name in {each.name for each in seen if each.kind == "call"}:
            self._asked.setdefault(name, array("q")).append(number)
        if isinstance(held, TracedRun):
            self._ran.setdefault(held.name, array("q")).append(number)

    def _leader(self, number: int) -> int:
        while (above := self._leaders[number]) != number:
            self._leaders[number] = self._leaders[above]
            number = above
        return number

    def _join(self, one: int, other: int) -> None:
        early, late = sorted([self._leader(one), self._leader(other)])
        self._leaders[late] = early

    def __iter__(self) -> Iterator[tuple[int, Group]]:
        """In the order of the file, each after the number of pieces given so far."""
        self._first.clear()
        for name, ran in self._ran.items():  # a tool's span may lie in another trace than the reply that asked for it
            asked = set(map(self._leader, self._asked.get(name, ())))
            if asked and (apart := set(map(self._leader, ran)) - asked):
                for each in apart | asked:
                    self._join(each, self._asked[name][0])
        members: dict[int, array[int]] = {}
        for number, start in enumerate(self._starts):
            members.setdefault(self._leader(number), array("q")).append(start)
        done = 0
        for starts in members.values():
            group = Group()
            for start in starts:
                self._file.seek(start)
                piece, seen = pickle.load(self._file)
                for each, place in seen.items():
                    group.seen.setdefault(each, place)
                if isinstance(piece, TracedSpan):
                    group.spans.append(piece)
                elif piece:
                    group.requests.append(piece)
            yield (done := done + len(starts)), group
