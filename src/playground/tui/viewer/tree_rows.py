"""JSON data of any size as the rows of a tree. Only the nodes that are open are ever made."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

Path = tuple[int, ...]
"""A node, by the position of each step from the root."""

_OPEN_AT_FIRST = 60  # rows
_SEARCH_STEP = 500  # nodes


class Row(NamedTuple):
    path: Path
    keys: tuple[str | int, ...]
    value: Any
    is_open: bool


class Match(NamedTuple):
    path: Path
    offset: int


def has_children(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


class _Open:
    """`size` counts the rows under it."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.keys: Any = list(value) if isinstance(value, dict) else range(len(value))
        self.open: dict[int, _Open] = {}
        self.size = len(value)


class TreeRows:
    """The root has no row of its own."""

    def __init__(self, value: dict[str, Any] | list[Any]) -> None:
        self._root = _Open(value)
        waiting: list[tuple[Path, _Open]] = [((), self._root)]
        for path, node in waiting:  # level by level, for as much as fits on a screen or two
            for position, key in enumerate(node.keys[:_OPEN_AT_FIRST]):
                if has_children(child := node.value[key]) and len(self) + len(child) <= _OPEN_AT_FIRST:
                    self.set_open((*path, position), True)
                    waiting.append(((*path, position), node.open[position]))

    def __len__(self) -> int:
        return self._root.size

    def row(self, index: int) -> Row:
        node = self._root
        path: Path = ()
        keys: tuple[str | int, ...] = ()
        while True:
            inside = None
            for position, child in sorted(node.open.items()):
                if index <= position:
                    break
                if index <= position + child.size:
                    inside = position
                    break
                index -= child.size
            step = index if inside is None else inside
            path, keys = (*path, step), (*keys, node.keys[step])
            if inside is None:
                return Row(path, keys, node.value[keys[-1]], step in node.open)
            node, index = node.open[inside], index - inside - 1

    def index_of(self, path: Path) -> int:
        """The row of a node, whose ancestors are opened for it."""
        for depth in range(1, len(path)):
            self.set_open(path[:depth], True)
        node, index = self._root, -1
        for step in path:
            index += 1 + step + sum(child.size for position, child in node.open.items() if position < step)
            node = node.open.get(step, node)
        return index

    def set_open(self, path: Path, is_open: bool) -> None:
        ancestors = [self._root]
        for step in path[:-1]:
            ancestors.append(ancestors[-1].open[step])
        parent, step = ancestors[-1], path[-1]
        if is_open == (step in parent.open):
            return
        if is_open:
            parent.open[step] = _Open(parent.value[parent.keys[step]])
        change = parent.open[step].size if is_open else -parent.open.pop(step).size
        for each in ancestors:
            each.size += change

    def find(self, query: str) -> Iterator[Match | None]:
        """Each node whose key or value holds the query, open or not, with None between steps."""
        query, seen = query.lower(), 0
        levels = [_children(self._root.value)]
        path: list[int] = []
        while levels:
            if (child := next(levels[-1], None)) is None:
                levels.pop()
                continue
            position, (key, value) = child
            path[len(levels) - 1 :] = [position]
            nested = isinstance(value, dict | list)
            text = "" if nested else value if isinstance(value, str) else _literal(value)
            if (offset := text.lower().find(query)) >= 0 or query in key.lower():
                yield Match(tuple(path), max(offset, 0))
            if nested:
                levels.append(_children(value))
            if (seen := seen + 1) % _SEARCH_STEP == 0 or len(text) > 10_000:
                yield None


def _children(value: Any) -> Iterator[tuple[int, tuple[str, Any]]]:
    return enumerate(value.items() if isinstance(value, dict) else (("", item) for item in value))


def _literal(value: Any) -> str:
    return json.dumps(value) if value is None or isinstance(value, bool) else repr(value)


def path_text(keys: tuple[str | int, ...]) -> str:
    """As jq writes it."""
    text = "".join(
        f".{key}" if isinstance(key, str) and key.isidentifier() else f"[{json.dumps(key, ensure_ascii=False)}]"
        for key in keys
    )
    return text if text.startswith(".") else f".{text}"
