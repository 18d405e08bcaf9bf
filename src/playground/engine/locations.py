"""What a session remembers of where its tools were, and which of those places the user has opened before."""

from __future__ import annotations

import contextlib
import hashlib
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import platformdirs

from playground.sessions import events as ev
from playground.sessions.masker import is_masked
from playground.settings import Settings
from playground.toolbox.launch import find_interpreter
from playground.toolbox.source import ToolSource


class Elsewhere(ToolSource, Protocol):
    """Tools that another playground has loaded."""

    located: ev.Located


def of(settings: Settings) -> ev.Location:
    python = settings.python or find_interpreter(settings).path
    return ev.Location(
        folder=str(Path.cwd()),
        tools=list(settings.tools),
        agent=settings.agent,
        deps=settings.deps,
        mcp=list(settings.mcp),
        python=None if python == sys.executable and not settings.python else python,
    )


def of_program(command_line: str) -> ev.Location:
    """A program is known by its folder and its command, which stands in the place of an interpreter."""
    return ev.Location(folder=str(Path.cwd()), python=command_line)


def _mark(location: ev.Location) -> Path:
    """Outside the project, so that it never travels with a session."""
    digest = hashlib.sha256(json.dumps(location.as_dict(), sort_keys=True).encode()).hexdigest()[:32]
    return platformdirs.user_state_path("tool-playground") / "opened" / digest


def trust(location: ev.Location) -> None:
    with contextlib.suppress(OSError):  # the user is then asked
        _mark(location).parent.mkdir(parents=True, exist_ok=True)
        _mark(location).touch()


def is_trusted(location: ev.Location) -> bool:
    return _mark(location).exists()


def unmasked(saved: Mapping[str, Any], today: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """A saved state with today's value for each entry that was masked, and the entries that have none."""
    lost = [name for name, value in saved.items() if is_masked(value) and name not in today]
    return {name: today[name] if is_masked(value) else value for name, value in saved.items() if name not in lost}, lost
