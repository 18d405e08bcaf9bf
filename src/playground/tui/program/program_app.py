"""The app with a program in place of the worker and our own chat."""

from __future__ import annotations

from playground.engine.engine import open_engine
from playground.program.launch import Launch
from playground.program.tools import ProgramTools
from playground.settings import Settings
from playground.tui.app import PlaygroundApp
from playground.tui.main import MainScreen
from playground.tui.program.controls import ProgramControls
from playground.tui.program.program_screen import ProgramScreen


class ProgramApp(PlaygroundApp):
    CSS_PATH = "../main.tcss"

    def __init__(self, settings: Settings, launch: Launch) -> None:
        tools = ProgramTools()
        engine = open_engine(settings, source=tools, can_debug=True)
        super().__init__(engine.toolbox, lambda: engine)
        self.controls = self.ui.overrides = ProgramControls(self.ui, self.engine.runner, tools, launch)

    def make_screen(self) -> MainScreen:
        return ProgramScreen(self.ui, self.engine, self.controls)

    async def load_tools(self) -> None:
        """The program has its own."""

    async def begin(self) -> None:
        self.controls.attach()

    def action_help_quit(self) -> None:
        """Ctrl-C goes to the program, as it would at a terminal."""
        if self.controls.is_running:
            self.controls.program.interrupt()
        else:
            super().action_help_quit()

    async def stop_work(self) -> None:
        if self.controls.is_running:
            await self.controls.program.end()
