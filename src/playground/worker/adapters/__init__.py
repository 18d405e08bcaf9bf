"""Choosing the adapters to load. This package holds the code that they share; `worker/frameworks/` has their own."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import re
import sys
from collections.abc import Callable, Collection, Iterator

from playground.worker.binding import Adapter
from playground.worker.frameworks import FRAMEWORKS, Framework

ENTRY_POINTS = "playground.adapters"


def version_of(distribution: str) -> str | None:
    """From the name of its folder, for the same reason as in `_files_with_our_entry_points`."""
    pattern = re.compile(rf"{distribution.replace('-', '[-_.]')}-(\d[^-]*)\.dist-info", re.IGNORECASE)
    for folder in filter(os.path.isdir, sys.path):
        with contextlib.suppress(OSError):
            if match := next(filter(None, map(pattern.fullmatch, os.listdir(folder))), None):  # noqa: PTH208
                return match[1]
    return None


def _numbers(version: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d+", version)[:2]]


def _in_use() -> Iterator[tuple[Framework, str | None]]:
    return ((each, version_of(each.distribution)) for each in FRAMEWORKS if each.module in sys.modules)


def too_old() -> dict[str, str]:
    """What to say of each framework in use that its adapter cannot read, by package."""
    return {
        each.package: f"{each.distribution} {version} is too old to be read: {each.oldest} or newer is needed. "
        "Upgrade it, or serve the tools over MCP and use --mcp."
        for each, version in _in_use()
        if version and _numbers(version) < _numbers(each.oldest)
    }


def untested(adapters: Collection[str]) -> list[str]:
    """A warning for each of these adapters whose framework is another version than the tests run on."""
    return [
        f"{each.distribution} {version} is not the tested version ({each.tested}), so it may behave otherwise here."
        for each, version in _in_use()
        if each.adapter in adapters and version and _numbers(version) != _numbers(each.tested)
    ]


def wanted_adapters(refused: Collection[str]) -> Iterator[tuple[str, Callable[[], Adapter]]]:
    """The name and the loader of each adapter whose framework is in use. Other packages' adapters come first."""
    for file in _files_with_our_entry_points():
        from importlib.metadata import Distribution

        for entry in Distribution.at(os.path.dirname(file)).entry_points:  # noqa: PTH120
            if entry.group == ENTRY_POINTS and entry.name in sys.modules:
                yield entry.value, entry.load
    wanted = [each.adapter for each in FRAMEWORKS if each.module in sys.modules and each.package not in refused]
    for name in f"{__name__}.native", *wanted:
        yield name, functools.partial(importlib.import_module, name)


def _files_with_our_entry_points() -> list[str]:
    """Found by hand: `importlib.metadata` would add its import, and a parse of every package, to each load."""
    found = []
    for folder in filter(os.path.isdir, dict.fromkeys(sys.path)):
        with contextlib.suppress(OSError):
            for name in sorted(os.listdir(folder)):  # noqa: PTH208
                if name.endswith((".dist-info", ".egg-info")):
                    file = f"{folder}/{name}/entry_points.txt"
                    with contextlib.suppress(OSError), open(file, "rb") as text:  # noqa: PTH123
                        found += [file] if ENTRY_POINTS.encode() in text.read() else []
    return found
