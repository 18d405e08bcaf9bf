"""What the app's commands do while a program is attached."""

from __future__ import annotations

import asyncio
import dataclasses
import functools
import shlex
import time
from pathlib import Path

from playground.engine.runner import CallRunner
from playground.errors import UsageError
from playground.ipc.messages import Debug
from playground.masking.credentials import without_credentials
from playground.program.launch import Launch
from playground.program.outcomes import not_found
from playground.program.program import Program
from playground.program.restarts import start_again
from playground.program.run_state import Memory, Restart
from playground.program.tools import ONLY_THE_PROGRAM, ProgramTools
from playground.sessions.entries import Call, Step
from playground.settings import load_settings
from playground.traffic.experiments import RequestChange
from playground.tui.commands import COMMANDS
from playground.tui.commands.registry import Action
from playground.tui.program import experiments
from playground.tui.workbench import Overrides, Workbench

_ITS_OWN_MODEL = "The program asks its own model. b asks it again from the selection, and B asks another."
_ENDED = "The program has ended. Esc and then R starts it again."
_ITS_OWN_SESSION = "This session is recording the program. Quit to work on another."
_UNAVAILABLE = {
    _ITS_OWN_MODEL: ("retry", "model.", "reply.", "eval.run"),
    _ITS_OWN_SESSION: ("session.new", "session.open", "session.import", "agent."),
    ONLY_THE_PROGRAM: ("tool.call", "tools.context", "cell.copy_command", "cell.rerun_", "mcp."),
    "This needs the tools' code, which only the program has loaded. Open it with --tools.": (
        "check.",
        "test.save_plain",
    ),
}
"""Commands by the start of their ids, and why they do nothing here."""


class ProgramControls(Overrides):
    program: Program

    def __init__(self, ui: Workbench, runner: CallRunner, tools: ProgramTools, launch: Launch) -> None:
        self._ui, self._runner, self._tools, self._first = ui, runner, tools, launch
        self.command = launch.command
        self.label = shlex.join([Path(self.command[0]).name, *without_credentials(self.command[1:])])
        self.has_question = False
        self._memory = Memory()
        self._restarting = asyncio.Lock()
        self._warned: set[str] = set()
        self._runs: list[tuple[float, tuple[RequestChange, ...]]] = [(0, ())]
        """When each run began, with the changes of its experiment."""
        self._actions: dict[str, Action] = {
            "branch": functools.partial(self._experiment, experiments.for_branch),
            "branch.model": functools.partial(self._experiment, experiments.for_model),
            "model.choose": functools.partial(self._experiment, experiments.for_model),
            "model.settings": functools.partial(self._experiment, experiments.for_settings),
            "model.system": functools.partial(self._experiment, experiments.for_system_prompt),
            "program.terminal": self._show_terminal,
            "cell.rerun": self._rerun,
            "cell.edit": self._edit_and_rerun,
            "cell.debug": functools.partial(self._rerun, debug="entry"),
            "cell.post_mortem": functools.partial(self._rerun, debug="failure"),
            "program.restart": self._choose_restart,
            "program.end_input": self._end_input,
            "tools.reload": self._choose_restart,
            "stop": self._interrupt,
            "test.save_call": self._save,
            "test.save_session": self._save,
        }

    def attach(self) -> None:
        self._tools.listeners.append(lambda change: self._ui.later(self._warn_of_rules))
        self._follow(Program(self._first, self._runner, self._tools, memory=self._memory))

    def _follow(self, program: Program) -> None:
        self.program = program
        self._ui.start(asyncio.shield(program.exited))

    def _warn_of_rules(self) -> None:
        for message in set(self._runner.misfit_rules()) - self._warned:
            self._warned.add(message)
            self._ui.notify(message, severity="warning", timeout=30)
        self._ui.redraw()

    @property
    def is_running(self) -> bool:
        return hasattr(self, "program") and not self.program.exited.done()

    @property
    def has_ended(self) -> bool:
        return hasattr(self, "program") and self.program.exited.done()

    def why_not(self, command: str) -> str:
        if command == "program.terminal" and not self.is_running:
            return _ENDED
        reasons = (why for why, starts in _UNAVAILABLE.items() if command.startswith(starts))
        return "" if command in self._actions else next(reasons, "")

    def action_for(self, command: str) -> Action | None:
        return self._actions.get(command)

    async def enter(self, text: str) -> None:
        if not self.is_running:
            raise UsageError(_ENDED)
        is_password = self.program.keyboard.is_hidden
        self.program.keyboard.type(text.split("\n"))
        self._ui.accept_prompt(is_password)
        self._ui.follow()

    async def _end_input(self, ui: Workbench) -> None:
        self.program.keyboard.end_input()

    async def _show_terminal(self, ui: Workbench) -> None:
        from playground.tui.program.terminal_screen import TerminalScreen

        command = COMMANDS["program.terminal"]
        await ui.ask(TerminalScreen(self.program, command.keys(ui), command.shown_key(ui), lambda: self.has_question))

    async def _experiment(self, ask: experiments.Asker, ui: Workbench) -> None:
        step = experiments.request_at(ui)
        if (changes := await ask(ui, step)) is not None:
            await self.restart(step, Restart(changes=tuple(each for each in changes if each.new != each.old)))

    async def _interrupt(self, ui: Workbench) -> None:
        self.program.interrupt()

    async def _rerun(self, ui: Workbench, debug: Debug | None = None) -> None:
        assert isinstance(ui.selected, Call)
        await self.restart(ui.selected, Restart(debug=debug))

    async def _edit_and_rerun(self, ui: Workbench) -> None:
        from playground.toolbox.schema_check import by_schema
        from playground.tui.forms.arguments_dialog import ArgumentsDialog

        call = ui.selected
        assert isinstance(call, Call)
        if call.spec is None:
            raise UsageError(f"The program never offered {call.tool}.")
        check = functools.partial(by_schema, call.spec)
        if edited := await ui.ask(
            ArgumentsDialog(f"Restart, and rerun {call.tool}", call.spec, call.arguments or {}, check)
        ):
            await self.restart(call, Restart(arguments=edited.arguments))

    async def _choose_restart(self, ui: Workbench) -> None:
        from playground.tui.widgets.dialogs import ChoiceDialog

        call = ui.selected if isinstance(ui.selected, Call) else None
        choices = {
            "record": ("Back to this call", "Earlier calls are answered from the record"),
            "afresh": ("Repeat earlier calls", "They run again, through approval, up to this call"),
        }
        choices = (choices if call else {}) | {"anew": ("From the start", "The model is asked again")}
        if chosen := await ui.ask(ChoiceDialog("Restart the program", choices)):
            await self.restart(None if chosen == "anew" else call, Restart(afresh=chosen == "afresh"))

    async def restart(self, until: Call | Step | None, how: Restart) -> None:
        """With the recorded replies and input up to a call or a request, and live from there."""
        call = until if isinstance(until, Call) else None
        if call and call.origin != "program":
            raise UsageError(ONLY_THE_PROGRAM)
        functions = load_settings().tool_functions  # a call's cell may just have asked for one
        self._runner.settings = self._runner.settings._replace(tool_functions=functions)
        if call and how.debug and not_found(call.tool) in call.notes and not {call.tool, "*"} & functions.keys():
            raise UsageError(not_found(call.tool))
        if self._restarting.locked():
            return
        async with self._restarting:
            await self.program.end()
            earlier = next(changes for began, changes in reversed(self._runs) if began <= until.at) if until else ()
            how = dataclasses.replace(how, changes=earlier + how.changes)
            self._runs.append((time.time(), how.changes))
            self._follow(start_again(self.command, self._runner, self._tools, until, how, self._memory))
            self._ui.follow()

    async def _save(self, ui: Workbench) -> None:
        from playground.program import saved_run

        if self._runs[-1][1]:
            raise UsageError("This run is an experiment, so it would not replay. Change the program, and press R.")
        timeline = ui.session.masked()
        saved_run.save(timeline, self.command, [], path := saved_run.new_path(timeline, ui.settings, None))
        ui.notify(f"{path}\nIt needs tool-playground installed, and no key.", title="Saved the run as a test")
