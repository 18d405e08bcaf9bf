"""Moving about, help and looks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from playground.tui import theme
from playground.tui.commands.registry import command
from playground.tui.inspector.pane import TABS

if TYPE_CHECKING:
    from playground.tui.app import PlaygroundApp


def _busy(app: PlaygroundApp) -> bool:
    return app.engine.in_turn or bool(app.engine.running)


@command("stop", "Stop the turn and every call", "escape", _busy, "stop", rank=0)
async def stop(app: PlaygroundApp) -> None:
    app.engine.stop()


@command(
    "back", "Go between the prompt and the notebook", "escape", lambda app: not _busy(app), "cells/prompt", rank=45
)
async def back(app: PlaygroundApp) -> None:
    main = app.main
    to_notebook = (
        main.prompt.has_focus_within or main.inspector.has_focus_within
    ) and app.engine.session.timeline.entries
    main.go_to(main.notebook if to_notebook else main.prompt.box)


@command("pane.tools", "Go to the tools", "f2", hint="tools", rank=60)
async def go_to_tools(app: PlaygroundApp) -> None:
    app.main.go_to(app.main.tools.list)


@command("pane.notebook", "Go to the notebook", "f3")
async def go_to_notebook(app: PlaygroundApp) -> None:
    app.main.go_to(app.main.notebook)


@command("pane.inspector", "Go to the inspector", "f4", hint="inspector", rank=61)
async def go_to_inspector(app: PlaygroundApp) -> None:
    app.main.go_to(app.main.inspector.view)


def _register_tab(number: int, tab: str) -> None:
    @command(f"tab.{tab.lower()}", f"Show the inspector's {tab} tab", str(number))
    async def show(app: PlaygroundApp) -> None:
        app.main.inspector.action_tab(tab)
        if app.main.has_class("-narrow"):
            app.main.go_to(app.main.inspector.view)


for _number, _tab in enumerate(TABS, 1):
    _register_tab(_number, _tab)


@command("theme.toggle", "Switch between the dark and the light theme")
async def toggle_theme(app: PlaygroundApp) -> None:
    app.theme = (theme.LIGHT if app.current_theme.dark else theme.DARK).name


@command("theme.choose", "Choose a theme")
async def choose_theme(app: PlaygroundApp) -> None:
    app.search_themes()


@command("palette", "List every command", "ctrl+p", hint="commands", rank=98)
async def palette(app: PlaygroundApp) -> None:
    app.action_command_palette()


@command("help", "Help: every key", "f1,question_mark", hint="help", rank=99)
async def show_help(app: PlaygroundApp) -> None:
    from playground.tui.dialogs import PageDialog
    from playground.tui.help import help_page

    await app.push_screen_wait(PageDialog("Keys", lambda width, colours: help_page(app, width, colours)))


@command("quit", "Quit", "ctrl+q")
async def leave(app: PlaygroundApp) -> None:
    await app.action_quit()
