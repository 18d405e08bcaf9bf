"""Running a program from start to end with nobody watching, as saved runs and evals do."""

from __future__ import annotations

import asyncio
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from playground.engine.runner import CallRunner
from playground.program.launch import Launch
from playground.program.program import Program
from playground.program.tape import Tape
from playground.program.tools import ProgramTools
from playground.sessions.entries import Call
from playground.sessions.session import Session
from playground.settings import Settings

_LAST_LINES = 15


@dataclass
class WholeRun:
    """`errors` is the program's standard error, unless it had a terminal."""

    program: Program
    session: Session
    errors: str

    @property
    def last_output(self) -> list[str]:
        printed = self.program.console.output, self.errors
        lines = [line for text in printed for line in text.splitlines()[-_LAST_LINES:]]
        return [self.session.masker.secrets.scrub_text(line)[:300] for line in lines if line.strip()]

    def denied_by(self, *who: str) -> Call | None:
        calls = self.session.timeline.calls.values()
        return next((each for each in calls if each.decided and each.decided.by in who), None)


async def run_whole(
    command: Sequence[str],
    settings: Settings,
    prepare: Callable[[Program], object] = lambda program: None,
    tape: Tape | None = None,
    keyless: bool = False,
) -> WholeRun:
    """A call that ran in `tape` counts as approved. `prepare` is called before the program has been heard."""
    tools, session, terminal = ProgramTools(), Session(settings, save=False), bool(tape and tape.had_terminal)
    with tempfile.TemporaryFile() as errors:
        errors_to = subprocess.STDOUT if terminal else errors.fileno()
        launch = Launch(command, captured=True, fed=True, keyless=keyless, terminal=terminal, errors_to=errors_to)
        program = Program(launch, CallRunner(settings, tools, session), tools, tape, trusts_tape=True)
        try:
            prepare(program)
            await asyncio.shield(program.exited)
        finally:
            if not program.exited.done():
                await program.end()
        errors.seek(max(errors.seek(0, 2) - settings.max_output_bytes, 0))
        return WholeRun(program, session, errors.read().decode("utf-8", "replace"))
