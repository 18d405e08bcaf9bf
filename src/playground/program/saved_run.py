"""A recorded run as a test: saving it, checking it, and bringing it up to date."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from playground import exports
from playground.engine.approval import NO_TERMINAL
from playground.engine.runner import CallRunner
from playground.errors import UsageError
from playground.evals.expectations import Expect, WantedCall, first_expect, unmet
from playground.files.text_files import write_whole
from playground.files.yaml_document import Document, Shape
from playground.masking.credentials import without_credentials
from playground.program.tape import tape_of
from playground.program.verdict import breakdown, paid_for, sameness, verdict
from playground.program.whole_run import WholeRun, run_whole
from playground.replay.saved_case import free_path
from playground.sessions import events as ev
from playground.sessions import store
from playground.sessions.timeline import Timeline
from playground.settings import Settings, load_settings
from playground.text import call_line, short_path

SUFFIX = ".run.yaml"


class Contents(Shape):
    project: str
    command: Annotated[list[str], Field(min_length=1)]
    recording: str
    ignore: list[str] = []
    expect: Expect = Field(default_factory=Expect)


class Checked(NamedTuple):
    """`differs` is what accepting would put right, and `failed` is what it would not."""

    verdict: Literal["same", "accepted", "differs", "failed"]
    lines: list[str]

    @property
    def has_passed(self) -> bool:
        return self.verdict in ("same", "accepted")


class SavedRun:
    def __init__(self, path: Path) -> None:
        self.path, self._document, folder = path, Document.read(path), path.resolve().parent
        self._contents = self._document.parse(Contents, Expect, WantedCall)
        self._project, self._recording = folder / self._contents.project, folder / self._contents.recording
        if not self._project.is_dir():
            raise self._document.fault(["project"], "is not a folder. It is relative to this file.")
        self._timeline, self._name = store.read(self._recording).timeline, short_path(str(path.absolute()))

    async def check(
        self,
        flags: dict[str, Any],
        accept: bool = False,
        ignore: Sequence[str] = (),
        prepare: Callable[[CallRunner], object] = lambda runner: None,
    ) -> Checked:
        """With `accept` the model is asked from the first difference on, and that run becomes the recording."""
        with contextlib.chdir(self._project):
            settings = load_settings(flags)

            async def replayed(live: bool) -> WholeRun:
                paths = [*settings.replay_ignore, *self._contents.ignore, *ignore]
                tape = tape_of(self._timeline, paths, self._contents.recording, live)
                return await run_whole(
                    self._contents.command,
                    settings,
                    lambda program: prepare(program.state.runner),
                    tape,
                    keyless=not live,
                )

            run = await replayed(accept)
            if accept and not run.session.timeline.steps and breakdown(run.program):  # perhaps it has no key
                again = await replayed(live=False)
                run, accept = (run, True) if verdict(again.program) else (again, False)
        differences, unmet_lines = verdict(run.program), self.unmet(run)
        if differences and accept:
            return self._accept(run, differences, unmet_lines)
        if differences:
            can_accept = run.program.state.failure or not breakdown(run.program)
            return Checked("differs" if can_accept else "failed", [*differences, *_last_output(run)])
        if unmet_lines:
            return Checked("failed", unmet_lines)
        return Checked("same", [sameness(run.program)])

    def unmet(self, run: WholeRun) -> list[str]:
        tape = run.program.state.tape
        assert tape
        expect = Expect.model_validate(tape.values.applied(self._contents.expect.model_dump()))
        lines = [
            f"{self._name}:{self._document.line(['expect', each.key])}: expect.{each.key}: {each.reason}"
            for each in unmet(expect, run.session.timeline, run.program.console.output)
        ]
        return list(map(run.session.masker.secrets.scrub_text, lines))

    def _accept(self, run: WholeRun, differences: list[str], unmet_lines: list[str]) -> Checked:
        program, steps = run.program, list(run.session.timeline.steps.values())
        problems = [program.state.failure[0]] if program.state.failure else breakdown(program)
        if not steps:
            problems.append("The program made no request to a model.")
        elif steps[-1].reply and (error := steps[-1].reply.error):
            problems.insert(0, f"The last request failed: {run.session.masker.secrets.scrub_text(error.message)}")
        if call := run.denied_by(NO_TERMINAL):
            line = call_line(call.tool, run.session.masker.scrub_for([call.tool], call.arguments), 100)
            problems.insert(0, f"{line} needs approval, as the recording has no such call. Allow it, or approve all.")
        if problems:
            lines = [f"Not accepted. {problems[0]}", paid_for(program), *differences, *_last_output(run)]
            return Checked("failed", lines)
        write_whole(self._recording, exports.render(run.session.masked(), "json"))
        lines = [f"The recording was updated. {paid_for(program)}", *differences]
        if unmet_lines:
            return Checked("failed", [*unmet_lines, "Accepting never changes `expect`.", *lines])
        return Checked("accepted", lines)


def _last_output(run: WholeRun) -> list[str]:
    return ["The program's last output:", *(f"  {line}" for line in lines)] if (lines := run.last_output) else []


def new_path(timeline: Timeline, settings: Settings, path: Path | None) -> Path:
    """Nothing is overwritten."""
    if path is None:
        path = free_path(Path(settings.cases), timeline.title, SUFFIX)
    elif not path.name.endswith(SUFFIX):
        raise UsageError(f"{path} must end in {SUFFIX}, which is how pytest knows a recorded run.")
    recording = path.with_suffix(".json")
    if path.exists() or recording.exists():
        raise UsageError(f"{path if path.exists() else recording} exists. Choose another name, or delete it.")
    return path


def save(timeline: Timeline, command: Sequence[str], ignore: Sequence[str], path: Path, output: str = "") -> None:
    """`timeline` is masked. `output` is what the program prints, in case the session does not have that."""
    tape, recording = tape_of(timeline, ignore, "The session"), path.with_suffix(".json")
    printed = "\n".join(each.text for each in tape.events if isinstance(each, ev.Noted) and each.kind == "output")
    contents = {
        "project": os.path.relpath(Path.cwd(), path.resolve().parent),
        "command": without_credentials(list(command)),
        "recording": recording.name,
        "ignore": list(ignore),
        "expect": first_expect(tape.events, printed or output, tape.values.recorded.is_in),
    }
    write_whole(recording, exports.render(timeline, "json"))
    comment = "Run by pytest, with no key or network. After a wanted change, run it with --playground-accept."
    Document.new(path, contents, comment).save()
