"""Moving about, help and looks."""

from __future__ import annotations

from playground.tui.commands.registry import command, condition
from playground.tui.inspector.inspector_pane import TABS
from playground.tui.workbench import Workbench


@condition("Nothing is running.")
def _busy(ui: Workbench) -> bool:
    return ui.in_turn or any(call.live and not call.live.is_unseen for call in ui.running_calls)


@command("stop", "Stop the turn and every call", "escape", _busy)
async def stop(ui: Workbench) -> None:
    ui.stop()


@condition("Something is still running.")
def _idle(ui: Workbench) -> bool:
    return not _busy(ui)


@command("back", "Go between the prompt and the notebook", "escape", _idle)
async def back(ui: Workbench) -> None:
    ui.go_to("notebook" if ui.place in ("prompt", "inspector") and ui.timeline.entries else "prompt")


@command("pane.tools", "Go to the tools", "f2", slash="tools")
async def go_to_tools(ui: Workbench) -> None:
    ui.go_to("tools")


@command("pane.notebook", "Go to the notebook", "f3")
async def go_to_notebook(ui: Workbench) -> None:
    ui.go_to("notebook")


@command("pane.inspector", "Go to the inspector", "f4")
async def go_to_inspector(ui: Workbench) -> None:
    ui.go_to("inspector")


def _register_tab(number: int, tab: str) -> None:
    @command(f"tab.{tab.lower()}", f"Show the inspector's {tab} tab", str(number))
    async def show(ui: Workbench) -> None:
        ui.show_tab(tab)


for _number, _tab in enumerate(TABS, 1):
    _register_tab(_number, _tab)


@command("theme.toggle", "Switch between the dark and the light theme")
async def toggle_theme(ui: Workbench) -> None:
    ui.toggle_theme()


@command("theme.choose", "Choose a theme")
async def choose_theme(ui: Workbench) -> None:
    ui.show("themes")


@command("palette", "Open the command palette", "ctrl+p")
async def palette(ui: Workbench) -> None:
    ui.show("palette")


@command("help", "Help: every key", "f1,question_mark", slash="help")
async def show_help(ui: Workbench) -> None:
    ui.show("help")


@command("quit", "Quit", "ctrl+q", slash="quit")
async def leave(ui: Workbench) -> None:
    await ui.quit()
