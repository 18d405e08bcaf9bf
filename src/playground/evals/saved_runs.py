"""What a run of an eval found, as it is saved for the next run to be compared with."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import time
from pathlib import Path
from typing import Any, Literal

from playground.analysis.diagnosis import Kind
from playground.errors import UsageError
from playground.files.text_files import read_text, write_whole
from playground.sessions import events as ev
from playground.sessions.git_ignore import make_ignored_folder
from playground.sessions.records import Finite, Record
from playground.settings import Settings
from playground.text import as_json

Verdict = Literal[
    "pass",
    "wrong_tool",
    "invalid_arguments",
    "wrong_arguments",
    "tool_failed",
    "too_many_calls",
    "wrong_output",
    "crashed",
    "provider_failure",
    "not_judged",
]
SET_APART: tuple[Verdict, ...] = ("provider_failure", "not_judged")
"""These say nothing about the model's choice, so no rate includes them."""


OWN_MODEL = "the program's own"
"""Stands for the model in the trials of a whole program."""


class Made(Record):
    """A call that the model made. `arguments` is the raw text where that is not a JSON object."""

    tool: str
    arguments: dict[str, Any] | str
    status: ev.Status | None = None
    result: Any = None


class Trial(Record):
    """One request, or one run of a program. `case` is an index into the run's cases."""

    case: int
    model: str
    repeat: int
    verdict: Verdict
    reason: str = ""
    text: str = ""
    calls: list[Made] = []
    latency_ms: Finite = 0
    usage: ev.Usage | None = None
    diagnosis: Kind | None = None


class CaseAsRun(Record):
    """A case as it stood in this run. `tools` names the calls of its first right answer."""

    key: str
    line: int
    name: str
    prompt: str
    history: list[dict[str, str]]
    tools: list[str]
    expected: str
    is_program: bool = False


class EvalRun(Record):
    format: Literal[1] = 1
    file: str
    started: Finite
    models: list[str]
    repeats: int
    system: str
    temperature: Finite | None
    definitions: dict[str, dict[str, Any]]
    cases: list[CaseAsRun]
    trials: list[Trial] = []

    @property
    def round(self) -> list[tuple[int, str]]:
        """Each case with each model that it is put to."""
        pairs = itertools.product(range(len(self.cases)), self.models)
        return [(number, model) for number, model in pairs if self.cases[number].is_program == (model == OWN_MODEL)]

    @property
    def planned(self) -> int:
        return len(self.round) * self.repeats

    @property
    def complete(self) -> bool:
        return len(self.trials) == self.planned

    def judged(self, model: str) -> list[Trial]:
        return [each for each in self.trials if each.model == model and each.verdict not in SET_APART]


def _folder(settings: Settings) -> Path:
    return Path(settings.sessions, "evals")


def save(run: EvalRun, settings: Settings) -> Path:
    stamp = time.strftime("%Y%m%d-%H%M%S", time.localtime(run.started))
    path = _folder(settings) / f"{Path(run.file).stem}-{stamp}-{os.urandom(2).hex()}.json"
    with contextlib.suppress(OSError):  # the write says why
        make_ignored_folder(Path(settings.sessions))
    write_whole(path, as_json(run.as_data()) + "\n", 0o600)
    return path


def read(path: Path) -> EvalRun:
    """A saved run, or what `eval --json` printed."""
    try:
        run = EvalRun.read(json.loads(read_text(path)))
        if not all(0 <= trial.case < len(run.cases) for trial in run.trials):
            raise ValueError
    except (ValueError, RecursionError):
        raise UsageError(f"{path} is not a run of an eval. Give a saved run, or the output of --json.") from None
    return run


def saved(settings: Settings) -> list[Path]:
    """The newest first."""
    return sorted(_folder(settings).glob("*.json"), key=lambda each: each.lstat().st_mtime_ns, reverse=True)


def before(run: EvalRun, settings: Settings) -> tuple[Path, EvalRun] | None:
    """The latest earlier run of the same file in which one of the same models was judged."""
    for path in saved(settings):
        if path.name.startswith(f"{Path(run.file).stem}-"):
            with contextlib.suppress(UsageError):
                other = read(path)
                if other.file == run.file and other.started < run.started and any(map(other.judged, run.models)):
                    return path, other
    return None
