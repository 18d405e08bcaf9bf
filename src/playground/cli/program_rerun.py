"""Rerunning a program's call without the app."""

from __future__ import annotations

import asyncio
import shlex
import signal
import time
from collections.abc import Sequence

from playground.cli.call_text import without_middle
from playground.cli.streams import has_keyboard, tell
from playground.cli.terminal_approver import ask_at_terminal
from playground.engine import locations
from playground.engine.runner import CallRunner
from playground.errors import UsageError
from playground.program.program import Program
from playground.program.restarts import start_again
from playground.program.run_state import Memory, Restart
from playground.program.tools import ProgramTools
from playground.sessions import events as ev
from playground.sessions.entries import Call, Entry, Note
from playground.sessions.masker import is_masked
from playground.sessions.session import Session
from playground.sessions.timeline import Timeline
from playground.settings import Settings

_LAST_OUTPUT = 3_000
_SECONDS_TO_EXIT = 0.5


def recorded_command(timeline: Timeline, call: Call) -> list[str]:
    """Return the command that made the call. A session from someone else must not choose what runs here."""
    launches = [each for each in timeline.events if isinstance(each, ev.Noted) and each.kind == "launch"]
    line = next((each.text for each in reversed(launches) if each.at <= call.at), "")
    if not line or is_masked(line):
        why = "The program's command was not saved whole"
    elif not locations.is_trusted(locations.of_program(line)):
        why = "This session would start a program that you have not run here before"
    else:
        return shlex.split(line)
    raise UsageError(f"{why}, so nothing was started. To run it, add: -- {line or 'COMMAND...'}")


async def rerun(command: Sequence[str], session: Session, call: Call, how: Restart, settings: Settings) -> Call | None:
    """Return the new call, or None if the program never came to it."""
    tools, output = ProgramTools(), list[str]()
    runner = CallRunner(settings, tools, session, can_debug=has_keyboard())
    ask_at_terminal(runner)

    def hear(entry: Entry | None) -> None:
        if isinstance(entry, Note) and entry.kind == "output":
            output.append(entry.text)
        elif isinstance(entry, Note) and entry.severity != "information":
            tell(f"{entry.text}\n{entry.detail}".rstrip())

    session.listeners.append(hear)
    program, stopped = start_again(command, runner, tools, call, how, Memory()), asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    try:
        await _wait(program, stopped)
        if program.state.is_over and not (await asyncio.wait([program.exited], timeout=_SECONDS_TO_EXIT))[0]:
            said = "The program is stopped after the call, so its model never gets the result. --live lets it go on."
            session.note(said, severity="warning")
    finally:
        await program.end()
    if program.state.failure:
        tell(program.state.failure[0])
    if output and (how.goes_on or program.state.rerun is None):
        tell("The program printed:\n" + without_middle("\n".join(output), _LAST_OUTPUT))
    return program.state.rerun


async def _wait(program: Program, stopped: asyncio.Event) -> None:
    state, heard = program.state, time.monotonic()
    limit, seen = state.runner.settings.timeout, 0
    while not (program.exited.done() or state.is_over or stopped.is_set()):
        await asyncio.wait([program.exited], timeout=0.02)
        if state.tasks or seen != len(state.runner.session.timeline.events):
            heard, seen = time.monotonic(), len(state.runner.session.timeline.events)
        elif time.monotonic() - heard > limit:
            tell(f"The program did nothing for {limit:g} s (the timeout setting), so it is stopped.")
            return
