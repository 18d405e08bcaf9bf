"""The app as `playground` opens it: first the tool list, and then the engine and the panes that need it."""

from __future__ import annotations

import asyncio
import importlib
from collections import Counter

from textual.app import App
from textual.screen import Screen

from playground.gc_pause import gc_paused
from playground.tui.app import PlaygroundApp
from playground.tui.theme import WIDE
from playground.tui.tools.tool_list import ToolList

_IMPORT_STEPS = ("sessions.session", "engine.engine", "tui.commands", "tui.main")
"""What the main screen needs, in parts of about equal cost."""


class OpeningScreen(Screen[None]):
    """Nothing but the tool list, where the main screen will have it."""


class LaunchApp(PlaygroundApp):
    def get_default_screen(self) -> Screen[None]:
        return OpeningScreen()

    async def open_main_screen(self) -> None:
        opening = self.screen
        try:
            with gc_paused():
                if self.size.width >= WIDE and await self._import_until_loaded():
                    await self._draw_tools()
                await self.push_screen(self.main)
        except Exception as error:  # there is no notebook to show it in
            App._handle_exception(self, error)
            return
        await super().open_main_screen()
        await opening.remove_children()

    async def _import_until_loaded(self) -> bool:
        """Return whether the tools came before there was nothing left to import."""
        left = list(_IMPORT_STEPS)
        while not (await asyncio.wait([self.tools_loading], timeout=0.003))[0] and left:  # time to read the reply
            importlib.import_module(f"playground.{left.pop(0)}")
        return self.tools_loading.done()

    async def _draw_tools(self) -> None:
        tools, is_open = ToolList(), asyncio.Event()
        self.screen.call_later(is_open.set)  # behind its own start, before which it lays nothing out
        await is_open.wait()
        tools.border_title, tools.can_focus = "Tools", False
        await self.screen.mount(tools)
        tools.show(self.toolbox.catalog, Counter(), {})
        self.screen._refresh_layout(self.size)  # now, as the next frame would come only after the imports
