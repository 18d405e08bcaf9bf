"""Opening a session's tools where it left them. One that came from someone else is shown first, and asked about."""

from __future__ import annotations

import contextlib
import json
import shlex
import sys
from pathlib import Path
from typing import Any

from playground.cli.streams import agrees, has_keyboard, tell
from playground.engine import locations
from playground.errors import UsageError
from playground.files import named_targets
from playground.ipc import posix
from playground.sessions import events as ev
from playground.sessions import store
from playground.sessions.masker import is_masked
from playground.settings import Settings

_CODE = ("tools", "agent", "mcp")


def for_resume(session: str, settings: Settings) -> Settings:
    path = store.locate(session, Path(settings.sessions))
    if path.suffix == store.SUFFIX:  # the worker waits for this, so the rest of the file is not parsed
        with contextlib.suppress(OSError, ValueError, KeyError), path.open("rb") as file:
            lines = [line for line in file if b'"type":"located"' in line[:80]]
            return restored(ev.Location(**json.loads(lines[-1])["location"]) if lines else None, settings)
    located = store.read(path).timeline.located
    return restored(located.location if located else None, settings)


def restored(location: ev.Location | None, settings: Settings) -> Settings:
    """Flags win. What is taken from the session counts as a flag from then on."""
    if location is None or not (changes := _changes(location, settings)):
        return settings
    # From another folder, a module's name or a server's command may mean other code.
    here = location.replace(folder=str(Path.cwd()))
    named = [each for value in changes.values() for each in (value if isinstance(value, list) else [value]) if each]
    is_same_code = all(
        each.startswith(f"{location.folder}/") or (each == location.python and each.startswith("/")) for each in named
    )
    if not (locations.is_trusted(here) or (is_same_code and locations.is_trusted(location))):
        if settings.flags.intersection(_CODE):
            return settings
        _ask(changes)
        locations.trust(here)
    return settings._replace(**changes, flags=settings.flags | set(changes))


def _changes(location: ev.Location, settings: Settings) -> dict[str, Any]:
    def here(target: str) -> str:
        """A project that was moved or cloned has its own copy."""
        found = Path(named_targets.split(target)[0]).exists()
        return target if found else named_targets.anchored(target, Path(location.folder))

    saved: dict[str, Any] = {}
    if not settings.flags.intersection(_CODE):
        agent, deps = (each and here(each) for each in (location.agent, location.deps))
        saved = {"tools": list(map(here, location.tools)), "agent": agent, "deps": deps, "mcp": location.mcp}
        if (
            all(each == "tools" or "/" in each for each in saved["tools"])
            and not any(Path(named_targets.split(each)[0]).exists() for each in saved["tools"])
            and saved["tools"]
            and any(Path(each).exists() for each in settings.tools)
        ):
            del saved["tools"]  # they have moved, and today's settings know where
    if location.python and "python" not in settings.flags and location.python != locations.of(settings).python:
        if "/" not in location.python or Path(here(location.python)).exists():
            saved["python"] = here(location.python)
        else:
            tell(f"The session's interpreter, {location.python}, is not here. The usual one is used.")
    changes = {
        name: value for name, value in saved.items() if name not in settings.flags and value != getattr(settings, name)
    }
    if is_masked(changes.get("mcp")):
        if not settings.mcp:
            raise UsageError(
                f"The key in {_as_flags({'mcp': changes['mcp']})} was not saved. Give it again with --mcp."
            )
        del changes["mcp"]
    return changes


def _as_flags(changes: dict[str, Any]) -> str:
    given = [
        (name, each) for name, value in changes.items() for each in (value if isinstance(value, list) else [value])
    ]
    return " ".join(f"--{name} {shlex.quote(value)}" for name, value in given if value)


def _ask(changes: dict[str, Any]) -> None:
    if not (flags := _as_flags(changes)):
        return
    said = f"This session would start code that you have not opened here before:\n  {flags}"
    if has_keyboard():
        posix.discard_typed_input(sys.stdin.fileno())
        if agrees(f"{said}\nStart it?"):
            return
        said = ""
    raise UsageError(f"{said}\nNothing was started. Give those flags yourself, or others, to go on.".strip())
