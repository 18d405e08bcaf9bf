"""One module for each framework, each with a `find` function (see `binding.Adapter`)."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import sys
from collections.abc import Callable, Iterator

from playground.worker.binding import Adapter

ENTRY_POINTS = "playground.adapters"

# An adapter is loaded only if the user's code has imported the module that it serves.
# Each key is a submodule, because a user's own package may be called `agents` too.
_BUILT_IN = {
    "playground.authoring.tools": "native",
    "vaul.decorators": "vaul",
    "lauren_ai._tools": "lauren_ai",
    "chainless.tool": "chainless",
    "laddr.core.tooling": "laddr",
    "langchain_core.tools.base": "langchain",
    "pydantic_ai.toolsets": "pydantic_ai",
    "agents.function_schema": "openai_agents",
    "fastmcp.tools": "fastmcp",
    "mcp.server.mcpserver": "mcp_sdk",
    "smolagents.tools": "smolagents",
}


def wanted_adapters() -> Iterator[tuple[str, Callable[[], Adapter]]]:
    """The name and the loader of each adapter whose framework is in use. Other packages' adapters come first."""
    for file in _files_with_our_entry_points():
        from importlib.metadata import Distribution

        for entry in Distribution.at(os.path.dirname(file)).entry_points:  # noqa: PTH120
            if entry.group == ENTRY_POINTS and entry.name in sys.modules:
                yield entry.value, entry.load
    for module, adapter in _BUILT_IN.items():
        if module in sys.modules:
            name = f"{__name__}.{adapter}"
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
