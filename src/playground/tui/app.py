"""The app: it joins the engine to the main screen, and sees to the start and the end."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from textual import events
from textual.errors import NoWidget
from textual.notifications import SeverityLevel
from textual.screen import Screen

from playground.errors import UsageError, suggestion
from playground.ipc import posix
from playground.text import encodable, visible
from playground.toolbox.toolbox import Toolbox
from playground.tui import theme
from playground.tui.driver import TerminalDriver
from playground.tui.faults import SurvivingApp
from playground.tui.key_order import KeyOrder

if TYPE_CHECKING:
    from playground.engine.engine import Engine
    from playground.tui.app_workbench import AppWorkbench
    from playground.tui.main import MainScreen


def _palette_provider() -> Any:
    from playground.tui.palette import CommandProvider

    return CommandProvider


class PlaygroundApp(SurvivingApp):
    """The engine and all that needs it are imported and made on first use, so that a screen can open before them."""

    TITLE = "playground"
    CSS_PATH = "main.tcss"
    COMMANDS = {_palette_provider}

    def __init__(self, toolbox: Toolbox, make_engine: Callable[[], Engine]) -> None:
        super().__init__(driver_class=TerminalDriver)
        self.toolbox, self._make_engine = toolbox, make_engine
        self._key_order = KeyOrder(self, self._deliver)
        self.animation_level = "none"
        self.register_theme(theme.DARK)
        self.register_theme(theme.LIGHT)
        wanted = toolbox.settings.theme or "dark"
        names = {"dark": theme.DARK.name, "light": theme.LIGHT.name} | {name: name for name in self.available_themes}
        if wanted not in names:
            raise UsageError(f"There is no theme called {wanted!r}.{suggestion(wanted, names)}")
        self.theme = names[wanted]
        self.stylesheet.set_variables(self.get_css_variables())
        if toolbox.settings.keys:
            from playground.tui.help import check_keys

            check_keys(toolbox.settings.keys)

    @functools.cached_property
    def engine(self) -> Engine:
        return self._make_engine()

    @functools.cached_property
    def ui(self) -> AppWorkbench:
        from playground.tui.app_workbench import AppWorkbench

        return AppWorkbench(self, self.engine)

    @functools.cached_property
    def main(self) -> MainScreen:
        self.ui.main = self.make_screen()
        return self.ui.main

    def make_screen(self) -> MainScreen:
        from playground.tui.main import MainScreen

        return MainScreen(self.ui, self.engine)

    def get_default_screen(self) -> Screen[None]:
        return self.main

    async def open_main_screen(self) -> None:
        if self.engine.settings.keys:
            self.set_keymap(self.engine.settings.keys)
        self.engine.runner.gate.approver = self.main.approvals.ask
        self.engine.toolbox.listeners.append(lambda change: self.main.changed())
        self.ui.listen()
        self.ui.start(self.begin())

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            await self._key_order.take(event)
        else:
            await self._deliver(event)

    async def _deliver(self, event: events.Event) -> None:
        """Input waits for a screen that is still opening, so it never meets one without its widgets."""
        if isinstance(event, events.InputEvent | events.Paste):
            while self.screen_stack and not self.screen.is_mounted:
                await self.screen._mounted_event.wait()
            if not self.screen_stack or (isinstance(event, events.MouseEvent) and self._points_at_removed(event)):
                return
        await super().on_event(event)

    def _points_at_removed(self, event: events.MouseEvent) -> bool:
        """A widget keeps its place until the next layout, and Textual fails on a click there."""
        try:
            return not (event.is_forwarded or self.screen.get_widget_at(event.x, event.y)[0].is_attached)
        except NoWidget:
            return False

    def on_load(self) -> None:
        self.tools_loading = asyncio.create_task(self.load_tools())
        self.call_later(self.open_main_screen)  # ahead of any input, which waits in the queue until this is done

    def refresh_css(self, animate: bool = True) -> None:
        """The theme that is chosen at the start is in place before anything is styled."""
        if self._is_mounted:
            super().refresh_css(animate)

    async def load_tools(self) -> None:
        self.toolbox.servers.audience.sign_in = lambda text: self.engine.session.note(text, severity="warning")
        if not self.toolbox.catalog.python:
            await self.toolbox.load()

    async def begin(self) -> None:
        await self.tools_loading
        self.main.sync()
        self.call_after_refresh(self._start_background_work)

    def _start_background_work(self) -> None:
        from playground.engine.reloads import follow_edits
        from playground.tui.commands import STARTUPS

        self.ui.start(follow_edits(self.engine))
        for message in self.engine.runner.misfit_rules():
            self.notify(message, severity="warning", timeout=30)
        for startup in STARTUPS:
            self.ui.start(startup(self.ui))

    def keep_fault(self, summary: str, detail: str) -> None:
        self.engine.session.note(summary, detail, "error")

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        super().notify(visible(message[:1000]), title=title, severity=severity, timeout=timeout, markup=False)

    def copy_to_clipboard(self, text: str) -> None:
        super().copy_to_clipboard(encodable(text))

    def action_command_palette(self) -> None:
        from playground.tui.palette import PaletteScreen

        if not isinstance(self.screen, PaletteScreen):
            self.push_screen(PaletteScreen())

    def search_themes(self) -> None:
        from textual.theme import ThemeProvider

        from playground.tui.palette import PaletteScreen

        self.push_screen(PaletteScreen(providers=[ThemeProvider], placeholder="Search for themes…"))

    def action_help_quit(self) -> None:
        """Ctrl-C, when no text is selected."""
        if self.engine.is_busy:
            self.engine.stop()
        else:
            from playground.tui.commands import COMMANDS

            self.notify(f"Press {COMMANDS['quit'].shown_key(self.ui)} to quit.")

    async def action_quit(self) -> None:
        await self.stop_work()
        self.exit()

    async def hang_up(self) -> None:
        """The terminal is gone. Save and end without Textual's shutdown, which waits for every widget and thread."""
        with self.batch_update():
            try:
                await self.stop_work()
                self.workers.cancel_all()  # an eval saves what it has
                await self.engine.close()
            finally:
                posix.end_as_hung_up()

    async def stop_work(self) -> None:
        self.engine.stop()
        await self.ui.editor.end()
        for _ in range(150):  # long enough for a call that ignores its interruption to be given up
            if not (self.engine.runner.running or self.engine.in_turn):
                break
            await asyncio.sleep(0.01)

    async def on_unmount(self) -> None:
        await self.engine.close()
