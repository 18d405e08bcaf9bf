"""A recorded run of a program as one pytest test."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Iterator
from pathlib import Path

import pytest

from playground.engine.runner import CallRunner
from playground.errors import UsageError
from playground.files.yaml_document import Document
from playground.program.launch import Launch
from playground.program.program import Program
from playground.program.saved_run import SUFFIX, SavedRun, tape_of, verdict
from playground.program.tape import Tape
from playground.program.tools import ProgramTools
from playground.sessions import store
from playground.sessions.entries import Note
from playground.sessions.session import Session
from playground.settings import Settings, load_settings
from playground.text import visible


class RunFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        item = RunTest.from_parent(self, name=self.path.name.removesuffix(SUFFIX))
        item.add_marker("playground")
        yield item


class RunTest(pytest.Item):
    def runtest(self) -> None:
        try:
            document = Document.read(self.path)
            saved, folder = document.parse(SavedRun), self.path.resolve().parent
            if not (folder / saved.project).is_dir():
                raise document.fault(["project"], "is not a folder. It is relative to this file.")
            timeline = store.read(folder / saved.recording).timeline
            with (
                contextlib.chdir(folder / saved.project),
                asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner,
            ):
                settings = load_settings({"approve": self.config.getoption("playground_approve")})
                tape = tape_of(timeline, [*settings.replay_ignore, *saved.ignore], saved.recording)
                lines = runner.run(_replay(saved.command, settings, tape))
        except UsageError as error:
            lines = [str(error)]
        if lines:
            pytest.fail(visible("\n".join(lines)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


async def _replay(command: list[str], settings: Settings, tape: Tape) -> list[str]:
    tools, session = ProgramTools(), Session(settings, save=False)
    launch = Launch(command, captured=True, fed=True, keyless=True, terminal=tape.had_terminal)
    program = Program(launch, CallRunner(settings, tools, session), tools, tape, trusts_tape=True)
    await program.exited
    notes = [each.text for each in session.timeline.entries if isinstance(each, Note)]
    return [*lines, "The program's last output:", *notes[-5:]] if (lines := verdict(program)) else []
