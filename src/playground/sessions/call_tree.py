"""A program's conversations are stored as branches, and are shown under the call or the request that started them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from playground.sessions.entries import Branch, Call, Entry, Note, Step


class CallTree:
    """It holds for the entries that the branches have when it is made.

    Attributes:
        children: Each conversation's entries stay together, and the conversations are in the order that they began.
        tops: The branches that did not begin inside another's entry.
    """

    def __init__(self, branches: Iterable[Branch]) -> None:
        self._branches = list(branches)
        self.branch_of: dict[Entry, Branch] = {}
        for branch in self._branches:
            self.branch_of |= {entry: branch for entry in branch.entries if entry not in self.branch_of}
        self.parents: dict[Entry, Entry] = {}
        self.children: dict[Entry, list[Entry]] = {}
        by_id = {entry.id: entry for entry in self.branch_of}
        for entry in self.branch_of:
            if entry.parent and (parent := by_id.get(entry.parent)) and self.root(parent) is not entry:
                self.parents[entry] = parent
                self.children.setdefault(parent, []).append(entry)
        for children in self.children.values():
            self._put_in_order(children)
        self._top_of: dict[Branch, Branch] = {}
        for branch in self._branches:
            first = next((entry for entry in branch.entries if isinstance(entry, Step)), None)
            host = self.branch_of[self.root(first)] if first in self.parents and first else branch
            self._top_of[branch] = self._top_of.get(host, branch)
        self.tops = [branch for branch in self._branches if self._top_of[branch] is branch]

    def _put_in_order(self, children: list[Entry]) -> None:
        """An entry that is no part of a conversation, such as a server's response, goes by its own time."""
        began: dict[Branch, float] = {}
        places = {}
        for entry in children:
            is_response = isinstance(entry, Note) and entry.kind == "response"
            is_apart = is_response or (isinstance(entry, Call) and not entry.in_conversation)
            places[entry] = entry.at if is_apart else began.setdefault(self.branch_of[entry], entry.at)
        children.sort(key=places.__getitem__)

    def root(self, entry: Entry) -> Entry:
        while entry in self.parents:
            entry = self.parents[entry]
        return entry

    def top_of(self, branch: Branch) -> Branch:
        return self._top_of[branch]

    def roots(self, top: Branch) -> list[Entry]:
        """With what a program printed while one of its inner conversations was the current branch."""
        inner = [each for each in self._branches if each is not top and self._top_of[each] is top]
        own = [entry for entry in top.entries if entry not in self.parents]
        strays = [entry for branch in inner for entry in branch.entries if entry not in self.parents]
        return sorted(own + strays, key=lambda entry: entry.at) if strays else own

    def sections(self) -> Iterator[tuple[Branch, list[Entry]]]:
        """Each top branch with the roots that happened on it, so that none comes twice."""
        for top in self.tops:
            yield top, [entry for entry in self.roots(top) if self._top_of[self.branch_of[entry]] is top]

    def walk(self, roots: Iterable[Entry]) -> Iterator[tuple[int, Entry]]:
        """Every entry with its depth, each before its children."""
        levels = [iter(roots)]
        while levels:
            if (entry := next(levels[-1], None)) is None:
                levels.pop()
                continue
            yield len(levels) - 1, entry
            if entry in self.children:
                levels.append(iter(self.children[entry]))

    def depth(self, entry: Entry) -> int:
        depth = 0
        while entry in self.parents:
            entry, depth = self.parents[entry], depth + 1
        return depth
