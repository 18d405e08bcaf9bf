"""Following a program without the app. It keeps the terminal, and what we say goes to standard error."""

from __future__ import annotations

import asyncio
import signal
import sys

from playground.cli.streams import has_keyboard, tell
from playground.cli.terminal_approver import ask_at_terminal
from playground.engine.approval import NO_TERMINAL
from playground.engine.runner import CallRunner
from playground.ipc import posix
from playground.ipc.program_names import HALTED
from playground.program.launch import Launch
from playground.program.program import Program
from playground.program.tape import Tape
from playground.program.tools import ProgramTools
from playground.sessions.entries import Call, Entry, Note
from playground.sessions.session import Session
from playground.settings import Settings
from playground.text import call_line, duration

_KEPT_EVENTS = 2_000


async def follow(launch: Launch, settings: Settings, tape: Tape | None) -> int:
    """The program's exit status, which is negative for a signal, or 1 if it differs from the tape."""
    at_terminal = has_keyboard()
    session = Session(settings, save=not tape or tape.may_go_live)
    tools, loop = ProgramTools(), asyncio.get_running_loop()
    runner = CallRunner(settings, tools, session, can_debug=at_terminal)
    ask_at_terminal(runner)
    session.on_warning = lambda message: tell(f"playground: {message}")
    narrator = _Narrator(runner)
    session.listeners.append(narrator)
    tools.listeners.append(lambda change: narrator.warn_of_rules())
    program = Program(launch, runner, tools, tape)
    program.console.listeners.append(_show)
    loop.add_signal_handler(signal.SIGINT, _pass_on_interrupt, launch)
    for number in signal.SIGTERM, signal.SIGHUP:
        loop.add_signal_handler(number, launch.signal, number)
    try:
        while not (await asyncio.wait([program.exited], timeout=0.2))[0]:
            if not tape and len(session.timeline.events) > _KEPT_EVENTS:
                session.set_down()
    finally:
        session.close()
    status = program.exited.result()
    if narrator.unasked and settings.approve != "all":
        tell("playground: calls were denied. Allow each as shown above, or every call with --approve all.")
    forbids = settings.approve == "none" or any(rule.action == "deny" for rule in settings.rules)
    if forbids and not at_terminal and program.saw_nothing and not program.is_hooked:
        tell("playground: NOT PROTECTED: calls were to be denied, and the program was never reached.")
        return status or HALTED
    if tape and not _report_replay(program):
        return 1
    if session.is_saved:
        tell(f"playground: {session.timeline.totals} · session {session.timeline.id}")
    if tape and (not program.is_wanted or program.has_run_out_of_input):  # we ended it, or its input
        return 0
    return status


def _report_replay(program: Program) -> bool:
    """Returns whether it has passed. One that may go live passes with a difference."""
    from playground.program.verdict import paid_for, sameness, verdict

    state, lines = program.state, verdict(program)
    tell("playground: " + "\n  ".join(lines or [sameness(program)]))
    if not state.is_test:
        tell(f"playground: {paid_for(program)}")
    elif lines and state.failure:
        tell("playground: with --live, a replay goes on with the real model from a difference.")
    return not (state.failure or (lines and state.is_test))


def _show(data: bytes) -> None:
    """A replay's output is read by us, and copied to our own."""
    sys.stdout.buffer.write(data)
    sys.stdout.flush()


def _pass_on_interrupt(launch: Launch) -> None:
    """Ctrl-C reaches the program from the terminal. A signal sent to this process alone does not."""
    if launch.captured or not posix.is_in_foreground():
        launch.signal(signal.SIGINT)


class _Narrator:
    def __init__(self, runner: CallRunner) -> None:
        self.unasked = False
        self._runner = runner
        self._warned: set[str] = set()

    def __call__(self, entry: Entry | None) -> None:
        events = self._runner.session.timeline.events  # none, just after the session has set them down
        if isinstance(entry, Note) and (entry.severity != "information" or entry.kind == "hosted"):
            tell(f"playground: {entry.text}\n{entry.detail}".rstrip())
        elif isinstance(entry, Call) and events and entry.finished is events[-1]:
            timing = [duration(entry.duration_ms)] if entry.duration_ms else []
            facts = " · ".join([entry.status, *timing, *entry.marks])
            tell(f"playground: {call_line(entry.tool, entry.arguments, 100)}  {facts}")
            self.unasked |= entry.decided is not None and entry.decided.by == NO_TERMINAL

    def warn_of_rules(self) -> None:
        for message in set(self._runner.misfit_rules()) - self._warned:
            self._warned.add(message)
            tell(f"playground: {message}")
