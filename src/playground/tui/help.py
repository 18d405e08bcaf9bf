"""The help page, made from the commands and the panes' own bindings."""

from __future__ import annotations

from collections.abc import Mapping

from rich.table import Table
from textual.binding import Binding
from textual.strip import Strip
from textual.widget import Widget

from playground.errors import UsageError, suggestion
from playground.tui import commands
from playground.tui.approval.panel import ApprovalPanel
from playground.tui.debugger import DebuggerPane
from playground.tui.forms.arguments_dialog import ArgumentsDialog
from playground.tui.forms.fields import Field
from playground.tui.inspector.inspector_pane import Inspector
from playground.tui.main import MainScreen
from playground.tui.mcp_resources.browsing import ReadingDialog
from playground.tui.models.settings_dialog import SettingsDialog
from playground.tui.notebook.prompt import PromptBox
from playground.tui.notebook.view import Notebook
from playground.tui.sessions.browser import Browser
from playground.tui.sessions.import_dialog import ImportDialog
from playground.tui.sessions.statistics_dialog import StatisticsDialog
from playground.tui.theme import BOLD, Palette
from playground.tui.tools.tool_list import ToolList
from playground.tui.tools.tools_pane import ToolsPane
from playground.tui.traces.trace import TraceView
from playground.tui.viewer.viewer_dialog import Viewer
from playground.tui.widgets.bars import key_name
from playground.tui.widgets.dialogs import Dialog
from playground.tui.widgets.page import Page
from playground.tui.widgets.styled_text import plain
from playground.tui.widgets.text_box import TextBox

_PLACES: dict[str, list[type[Widget]]] = {
    "At an approval": [ApprovalPanel],
    "In the prompt": [TextBox, PromptBox],
    "In the panes": [MainScreen, Notebook, ToolList, ToolsPane, Inspector, TraceView],
    "In a form": [ArgumentsDialog, Field],
    "In the debugger": [DebuggerPane],
    "In the viewer": [Viewer],
    "In the list of sessions": [Browser],
    "In the statistics": [StatisticsDialog],
    "In the model's settings": [SettingsDialog],
    "In a trace's conversations": [ImportDialog],
    "In an MCP resource or prompt": [ReadingDialog],
    "In any dialog": [Dialog],
}


def bindings_by_place() -> dict[str, list[Binding]]:
    """The bindings that are not commands."""
    return {
        place: [
            each
            for widget in widgets
            for each in vars(widget).get("BINDINGS", [])
            if isinstance(each, Binding) and each.id and each.id not in commands.COMMANDS
        ]
        for place, widgets in _PLACES.items()
    }


def check_keys(keys: Mapping[str, str]) -> None:
    known = [*commands.COMMANDS, *(str(each.id) for group in bindings_by_place().values() for each in group)]
    for name in keys:
        if name not in known:
            raise UsageError(f"keys: there is no command called {name!r}.{suggestion(name, known)}")


def help_page(changed: Mapping[str, str], width: int, colours: Palette) -> list[Strip]:
    sections = {task: [each.binding() for each in group] for task, group in commands.by_task().items()}
    page = Page(width, colours)
    page.say("Letters work outside the prompt, which Esc leaves. The palette has every command.", colours.muted)
    for title, bindings in (sections | bindings_by_place()).items():
        page.heading(title)
        table = Table.grid(padding=(0, 2, 0, 0), expand=True)
        table.add_column(min_width=4, max_width=16, style=colours.accent + BOLD)
        table.add_column(ratio=1)
        table.add_column(style=colours.faint + colours.muted, justify="right")
        for each in bindings:
            keys = changed.get(each.id or "", "" if each.key == each.id else each.key).split(",")
            table.add_row(plain(" ".join(map(key_name, keys))), plain(each.description), plain(each.id or ""))
        page.add(table)
    page.say("\nThe names on the right change keys, in the [keys] table of playground.toml.", colours.muted)
    return page.strips
