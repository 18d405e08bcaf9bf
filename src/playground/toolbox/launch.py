"""Choosing the user's interpreter and starting a worker on it. Kept light: it runs before anything else."""

from __future__ import annotations

import importlib.util
import os
import shutil
import sys
from collections.abc import Iterable
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from playground.errors import UsageError
from playground.files import named_targets
from playground.ipc.child import Child
from playground.settings import Settings, cache_folder, read_environment
from playground.text import short_path

if TYPE_CHECKING:
    from playground.ipc import messages

WorkerChild = Child["messages.WorkerRequest", "messages.WorkerEvent"]

_BOOT = str(Path(__file__).parent.parent / "worker" / "boot.py")


class Interpreter(NamedTuple):
    path: str
    label: str


def find_interpreter(settings: Settings) -> Interpreter:
    """`--python`, else the active virtual environment, else the nearest one, else our own."""
    if settings.python:
        given = Path(settings.python).expanduser()
        path = shutil.which(given / "bin" / "python" if given.is_dir() else given)
        if path is None:
            raise UsageError(
                f"No Python interpreter at {settings.python}. Give a python executable or a virtual environment."
            )
        return Interpreter(str(Path(path).absolute()), settings.python)
    active = os.environ.get("VIRTUAL_ENV")
    if not active and os.environ.get("CONDA_DEFAULT_ENV", "base") != "base":
        active = os.environ.get("CONDA_PREFIX")
    places = [Path(named_targets.split(target)[0]) for target in settings.targets[:1]]
    starts = [place.absolute() for place in places if place.exists()] or [Path.cwd()]
    candidates = [folder / name for folder in (*starts, *starts[0].parents, Path.cwd()) for name in (".venv", "venv")]
    if active:
        # `uv run playground` activates the playground's own environment, which nobody chose for the tools.
        by_uv = active == sys.prefix and "UV_RUN_RECURSION_DEPTH" in os.environ
        candidates.insert(len(candidates) if by_uv else 0, Path(active))
    for folder in candidates:
        if os.access(python := folder / "bin" / "python", os.X_OK):
            shown = short_path(str(folder))
            return Interpreter(str(python), "/".join(folder.parts[-2:]) if shown.startswith("/") else shown)
    return Interpreter(sys.executable, "built-in Python")


def start_worker(settings: Settings) -> WorkerChild:
    """A worker that has not yet touched the user's code."""
    python = find_interpreter(settings).path
    try:
        child = WorkerChild([python, "-u", _BOOT], read_environment())
    except OSError as error:
        raise UsageError(f"{python} could not be started: {error.strerror}.") from None
    pydantic = importlib.util.find_spec("pydantic")
    assert pydantic and pydantic.origin
    host: messages.Host = {
        "python": sys.executable,
        "abi": EXTENSION_SUFFIXES[0],
        "packages": str(Path(pydantic.origin).parent.parent),
        "cache": str(cache_folder() / "worker"),
    }
    child.send({"op": "setup", "host": host})
    return child


def server_words(target: str) -> list[str]:
    """An `--mcp` value, split as a shell would."""
    import shlex

    try:
        words = shlex.split(target)
    except ValueError as error:
        raise UsageError(f"--mcp: {error}.") from None
    if not words:
        raise UsageError("--mcp needs a command or a URL.")
    return words


def start_relay(request: messages.Connect) -> WorkerChild:
    """A worker for one MCP server. It runs on our interpreter, as the user's may have no `mcp` or another version."""
    child = WorkerChild([sys.executable, "-u", "-P", "-m", "playground.worker.mcp_client"], read_environment())
    child.send(request)
    return child


def request_load(child: WorkerChild, settings: Settings, skip: Iterable[str] = ()) -> WorkerChild:
    child.send(
        {
            "op": "load",
            "targets": list(settings.tools),
            "agent": settings.agent,
            "deps": settings.deps,
            "import_timeout": settings.import_timeout,
            "skip": list(skip),
        }
    )
    return child


def start_loading(settings: Settings) -> WorkerChild:
    return request_load(start_worker(settings), settings)
