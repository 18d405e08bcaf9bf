"""Starting a program again, and bringing it back to a recorded call or request."""

from __future__ import annotations

from collections.abc import Sequence

from playground.engine.runner import CallRunner
from playground.program.launch import Launch
from playground.program.program import Program
from playground.program.run_state import Memory, Restart
from playground.program.tape import Tape
from playground.program.tools import ProgramTools
from playground.sessions.entries import Call, Step


def start_again(
    command: Sequence[str],
    runner: CallRunner,
    tools: ProgramTools,
    until: Call | Step | None,
    how: Restart,
    memory: Memory,
) -> Program:
    """The program gets the recorded replies and input up to `until`. Without one, it is live from its start."""
    tape = Tape(runner.session.timeline, runner.settings.replay_ignore, until) if until else None
    terminal = not how.is_unattended or bool(tape and tape.had_terminal)
    return Program(Launch(command, captured=True, fed=True, terminal=terminal), runner, tools, tape, how, memory)
