"""The app as `playground` opens it: first the tool list, and then the engine and the panes that need it."""

from __future__ import annotations

import asyncio
from collections import Counter

from textual.app import App, ComposeResult
from textual.containers import Vertical
from textual.widget import Widget

from playground.gc_pause import gc_paused
from playground.toolbox.toolbox import Toolbox
from playground.tui.app import PlaygroundApp
from playground.tui.panes_screen import PanesScreen
from playground.tui.tools.tool_list import ToolList
from playground.tui.widgets.bars import HeaderBar, KeyBar

_WAIT_FOR_TOOLS = 0.05


class OpeningScreen(PanesScreen):
    """The main screen's outline, with the tools in their place if they are about to arrive."""

    def __init__(self, toolbox: Toolbox, loading: asyncio.Task[None]) -> None:
        super().__init__()
        self._toolbox, self._loading = toolbox, loading
        self._list = ToolList()
        self._list.can_focus = False

    def compose(self) -> ComposeResult:
        tools = Vertical(self._list, id="tools", classes="pane")
        notebook = Vertical(id="notebook", classes="pane -front")
        tools.border_title, notebook.border_title = "Tools", "Notebook"
        panes: list[Widget] = [tools, notebook, Vertical(id="inspector", classes="pane")]
        return self.lay_out(HeaderBar(), panes, KeyBar())

    async def on_mount(self) -> None:
        await asyncio.wait([self._loading], timeout=_WAIT_FOR_TOOLS)
        self._list.show(self._toolbox.catalog, Counter(), {})


class LaunchApp(PlaygroundApp):
    def get_default_screen(self) -> PanesScreen:
        return OpeningScreen(self.toolbox, self.tools_loading)

    async def open_main_screen(self) -> None:
        opening = self.screen
        await opening.wait_for_refresh()
        try:
            with gc_paused():
                await self.push_screen(self.main)
        except Exception as error:  # there is no notebook to show it in
            App._handle_exception(self, error)
            return
        await super().open_main_screen()
        await opening.remove_children()
