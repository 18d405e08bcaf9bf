"""Saved cases: calls with their outcomes, in a small file that belongs in the user's repository."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from playground.errors import UsageError
from playground.files.yaml_document import Document, Shape, readable
from playground.masking.secret_likeness import Hidden
from playground.replay import server_keys
from playground.replay.recorded import Expectation, Recorded, outcome_of
from playground.replay.replayer import Replayed
from playground.sessions import known_keys
from playground.settings import Settings, load_settings, read_environment
from playground.text import short_path

SUFFIXES = (".case.yaml", ".case.yml")
NEEDS = "It needs the playground installed where pytest runs."
_OUTCOME_FIELDS = ("result", "error", "status")


class Raised(Shape):
    type: str
    message: str | None = None


class Given(Shape):
    user: str | None = None
    state: dict[str, Any] = {}


class SavedCall(Shape):
    tool: str
    arguments: dict[str, Any] = {}
    given: Given | None = None
    imported: bool = False
    result: Any = None
    error: Raised | None = None
    status: Literal["ok", "error", "invalid", "timeout", "crashed", "paused"] | None = None

    @model_validator(mode="after")
    def _has_one_outcome(self) -> Self:
        if len(self._stated()) != 1:
            raise ValueError("needs exactly one of result, error and status")
        return self

    def _stated(self) -> list[str]:
        return [n for n in _OUTCOME_FIELDS if n in self.model_fields_set and (n == "result" or getattr(self, n))]

    def outcome(self) -> Expectation:
        if self.status:
            return {"status": self.status}
        if self.error:
            return {"status": "error", "error": self.error.model_dump(exclude_none=True)}
        return {"status": "ok", "result": self.result}


class CaseContents(Shape):
    project: str | None = None
    tools: list[str] | None = None
    agent: str | None = None
    deps: str | None = None
    python: str | None = None
    given: Given | None = None
    mcp: list[str] | None = None
    mcp_variables: list[str] = []
    ignore: list[str] = []
    calls: Annotated[list[SavedCall], Field(min_length=1)]


class SavedCase:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._place = path.resolve()
        self._document = document = Document.read(path)
        self.contents = document.parse(CaseContents, SavedCall, Raised, Given)
        self.calls = [
            Recorded(
                str(number), each.tool, each.arguments, each.outcome(), given=self._given(each), imported=each.imported
            )
            for number, each in enumerate(self.contents.calls)
        ]
        if self.contents.project and not (self._place.parent / self.contents.project).is_dir():
            raise document.fault(["project"], "is not a folder. It is relative to this file.")

    def _given(self, call: SavedCall) -> tuple[str | None, dict[str, Any]] | None:
        given = call.given or self.contents.given
        return (given.user, given.state) if given else None

    def line(self, recorded: Recorded) -> int:
        return self._document.line(("calls", int(recorded.id)))

    @contextlib.contextmanager
    def in_project(self, flags: dict[str, Any], default: Path) -> Iterator[Settings]:
        """Go to the folder that the case was saved in, as tools and settings are found from there."""
        project = self.contents.project
        with contextlib.chdir(self._place.parent / project if project else default):
            own = self.contents.model_dump(include={"tools", "agent", "deps", "python", "mcp"}, exclude_none=True)
            if flags.get("tools"):
                own.pop("agent", None)
            if self.contents.mcp and self.contents.mcp_variables and flags.get("mcp") is None:
                own["mcp"] = server_keys.put_back(self.contents.mcp, self._server_keys())
            yield load_settings(own | {name: value for name, value in flags.items() if value is not None})

    def _server_keys(self) -> dict[str, str]:
        environment, names = read_environment(), self.contents.mcp_variables
        if missing := [name for name in names if not environment.get(name)]:
            remedy = f"needs {', '.join(missing)}, as a key is never saved. Set it in the environment or in .env."
            raise self._document.fault(["mcp"], remedy)
        values = {name: environment[name] for name in names}
        known_keys.known.add(value for value in values.values() if Hidden(value, "key").everywhere)
        return values

    def accept(self, changed: list[Replayed]) -> None:
        for replayed in changed:
            assert replayed.call
            entry = self._document.tree["calls"][int(replayed.recorded.id)]
            fields = _fields(outcome_of(replayed.call))
            for name in entry.keys() & {*_OUTCOME_FIELDS, "imported"} - fields.keys():
                del entry[name]
            entry.update(readable(fields))
        self._document.save()


def _fields(outcome: Expectation) -> dict[str, Any]:
    return {name: value for name, value in outcome.items() if name != "status"} or outcome


def _as_given(given: tuple[str | None, dict[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in zip(("user", "state"), given, strict=True) if value}


def save_case(
    calls: Sequence[Recorded], name: str, settings: Settings, path: Path | None = None, ignore: Sequence[str] = ()
) -> Path:
    """Write masked calls as a new case, leaving out those that are never replayed. Nothing is overwritten."""
    if not (kept := [each for each in calls if not each.skip]):
        raise UsageError(f"There is nothing to save as a test: {calls[0].skip if calls else 'no call was made'}.")
    if path is None:
        path = free_path(Path(settings.cases), name)
    elif not path.name.endswith(SUFFIXES):
        raise UsageError(f"{path} must end in {SUFFIXES[0]}, which is how pytest knows a case.")
    elif path.exists():
        raise UsageError(f"{path} exists. Choose another name, or update it with `playground replay --accept`.")
    data: dict[str, Any] = {"project": os.path.relpath(Path.cwd(), path.resolve().parent)}
    if "tools" in settings.flags:
        data["tools"] = [short_path(each) for each in settings.tools]
    for setting in "agent", "deps", "python":
        if setting in settings.flags and (value := getattr(settings, setting)):
            data[setting] = value.removeprefix(f"{Path.cwd()}/")
    first = kept[0].given
    if first and any(first):
        data["given"] = _as_given(first)
    if "mcp" in settings.flags:
        data["mcp"], variables = server_keys.take_out(settings.mcp, read_environment())
        data |= {"mcp_variables": variables} if variables else {}
    data["ignore"] = list(ignore)
    data["calls"] = [
        {"tool": each.tool, "arguments": each.arguments}
        | ({"given": _as_given(each.given)} if each.given and each.given != first else {})
        | ({"imported": True} if each.imported else {})
        | _fields(each.outcome)
        for each in kept
    ]
    comment = "Run by pytest, or by `playground replay`. List paths whose values change, such as time, under ignore."
    if "mcp_variables" in data:
        comment += "\nThe server's keys are not saved. Set each of mcp_variables in the environment or in .env."
    Document.new(path, data, comment).save()
    return path


def free_path(folder: Path, name: str, suffix: str = SUFFIXES[0]) -> Path:
    stem = "_".join(re.findall(r"[^\W_]+", name.lower()))[:50].rstrip("_") or "session"
    paths = (folder / f"{stem}{f'_{n}' if n > 1 else ''}{suffix}" for n in itertools.count(1))
    return next(path for path in paths if not path.exists())
