"""Commands that have a meaning only under `playground run`, where `tui/program/` takes them over."""

from __future__ import annotations

from playground.errors import UsageError
from playground.tui.commands.registry import command, condition
from playground.tui.workbench import Workbench

_NO_PROGRAM = "No program is attached. Start one with: playground run -- python agent.py"


@condition(_NO_PROGRAM)
def _has_program(ui: Workbench) -> bool:
    return ui.overrides.action_for("program.restart") is not None


@command("program.restart", "Restart the program", "R", _has_program)
@command("program.end_input", "End the program's standard input", "ctrl+d", _has_program)
@command("program.terminal", "Give the program the whole screen", "f12", _has_program)
async def refuse(ui: Workbench) -> None:
    raise UsageError(_NO_PROGRAM)
