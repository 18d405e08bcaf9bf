"""Exporting the session, and starting another."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from playground import exports
from playground.files import write_whole
from playground.sessions.session import Session
from playground.tui.commands.registry import command

if TYPE_CHECKING:
    from playground.tui.app import PlaygroundApp


@command("session.export", "Export the session", "ctrl+s", hint="export", rank=65)
async def export(app: PlaygroundApp) -> None:
    from playground.tui.dialogs import ChoiceDialog, TextDialog

    session = app.engine.session
    choices = {name: (name, each.purpose) for name, each in exports.FORMATS.items()}
    if not (name := await app.push_screen_wait(ChoiceDialog("Export as", choices))):
        return

    def write(path: str) -> str:
        write_whole(Path(path.strip()), exports.render(session.masked(), name), 0o600)
        return path.strip()

    suggested = str(session.path.with_suffix(exports.FORMATS[name].suffix))
    if path := await app.push_screen_wait(TextDialog("Export to", write, text=suggested, verb="write")):
        app.notify(path, title="Exported")


@command("session.new", "Start a new session", "ctrl+n")
async def new_session(app: PlaygroundApp) -> None:
    app.open_session(Session(app.engine.settings))
