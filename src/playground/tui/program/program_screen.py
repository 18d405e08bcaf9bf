"""The main screen, where the prompt is the program's standard input."""

from __future__ import annotations

from playground.engine.engine import Engine
from playground.text import count, one_line
from playground.tui.approval.panel import ApprovalPanel
from playground.tui.commands import COMMANDS
from playground.tui.main import MainScreen
from playground.tui.program.controls import ProgramControls
from playground.tui.workbench import Workbench

_MARGIN = 5
"""Columns of the notebook that output does not get."""


class ProgramScreen(MainScreen):
    def __init__(self, ui: Workbench, engine: Engine, controls: ProgramControls) -> None:
        super().__init__(ui, engine)
        self._controls = controls
        self.prompt.takes_commands = False
        self.tools.list.awaited = "none offered yet"

    def sync(self) -> None:
        restart = COMMANDS["program.restart"].shown_key(self.ui)
        self.prompt.box.placeholder = (
            f"The program has ended. Esc, then {restart}, starts it again"
            if self._controls.has_ended
            else "A line for the program's standard input"
        )
        program = self._controls.program if self._controls.is_running else None
        is_hidden = bool(program and program.keyboard.is_hidden)
        self.prompt.box.styles.text_opacity = 0 if is_hidden else 1
        self.prompt.border_title = "A password: it is not shown or kept" if is_hidden else ""
        if program and program.launch.terminal and self.is_active and self.notebook.size.width:
            program.launch.terminal.resize(max(self.notebook.size.width - _MARGIN, 40), self.size.height)
        super().sync()

    def model_name(self) -> str:
        """Until the program asks one, the engine has only the model of our own chat."""
        return super().model_name() if self.ui.timeline.steps and self.ui.config.model else "no request yet"

    def subject(self) -> list[str]:
        state = "ended" if self._controls.has_ended else "running"
        return [count(len(self.ui.catalog.tools), "tool"), f"{one_line(self._controls.label, 40)}: {state}"]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """As at a terminal, Ctrl-D ends the input only on an empty line."""
        is_editing = parameters == ("program.end_input",) and bool(self.prompt.box.text)
        return not is_editing and super().check_action(action, parameters)

    def on_text_box_submitted(self) -> None:
        """The prompt itself passes on no empty line, which a program may be waiting for."""
        if self.prompt.box.has_focus and not self.prompt.box.text and self._controls.is_running:
            self._controls.program.keyboard.type([""])

    async def enter(self, text: str) -> None:
        await self._controls.enter(text)

    def on_approval_panel_changed(self, event: ApprovalPanel.Changed) -> None:
        """Besides the main screen's own handler: show the conversation that the question is from."""
        self._controls.has_question = event.current is not None
        branch = event.current and event.current.question.call.proposed.conversation
        if branch:
            self.ui.switch_branch(branch)
