"""Sessions: starting, opening, titling and exporting one."""

from __future__ import annotations

import asyncio
import importlib
from pathlib import Path

from playground import exports
from playground.errors import UsageError
from playground.sessions import events as ev
from playground.sessions import store
from playground.sessions.session import Session
from playground.settings import read_environment
from playground.tui.commands.registry import command, slash_text
from playground.tui.workbench import Workbench


@command("session.export", "Export the session", "ctrl+s", slash="export")
async def export(ui: Workbench) -> None:
    from playground.tui.widgets.dialogs import ChoiceDialog, LineDialog

    session = ui.session
    choices = {name: (name, each.purpose) for name, each in exports.FORMATS.items()}
    choices["send"] = ("send", "The otlp traces, straight to a backend's address")
    if not (name := await ui.ask(ChoiceDialog("Export as", choices))):
        return
    if name == "send":
        await send(ui)
        return
    if name == "messages" and not session.timeline.steps:
        raise UsageError("No model was asked in this session, so it holds no conversation.")
    file, fault = Path(session.path.stem + exports.FORMATS[name].suffix), ""
    if file.suffix != store.SUFFIX:  # among the sessions, such a file would be taken for one
        file = session.path.parent / file
    while typed := await ui.ask(LineDialog("Export to", str.strip, fault, str(file), "write")):
        file = Path(typed)
        try:
            await asyncio.to_thread(lambda to: exports.write(session.masked(), name, to, session.path), file)
        except UsageError as error:
            fault = str(error)
        else:
            ui.notify(typed, title="Exported")
            return


@slash_text("session.export")
async def export_to(ui: Workbench, file: str) -> None:
    """`/export html` names a format, and anything else a file."""
    session = ui.session
    name = file if file in exports.FORMATS else exports.format_of(file)
    if file == name:
        file = session.path.stem + exports.FORMATS[name].suffix
    await asyncio.to_thread(lambda: exports.write(session.masked(), name, Path(file), session.path))
    ui.notify(file, title="Exported")


@command("session.send", "Send the traces to Phoenix, Langfuse, Jaeger or another OTLP backend")
async def send(ui: Workbench) -> None:
    from playground.tui.widgets.dialogs import LineDialog

    sending = await asyncio.to_thread(importlib.import_module, "playground.exports.otlp_sender")
    environment, session = read_environment(), ui.session
    base = environment.get("OTEL_EXPORTER_OTLP_ENDPOINT", "http://localhost:4318").rstrip("/")
    usual = environment.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or f"{base}/v1/traces"
    explanation = "Prompts, arguments and results are sent, masked. OTEL_EXPORTER_OTLP_HEADERS gives the headers."
    if url := await ui.ask(LineDialog("Send traces to", sending.traces_url, explanation, usual, "send")):
        ui.notify(f"Sending to {url}…", timeout=2)
        try:
            ui.notify(await asyncio.to_thread(lambda: sending.send(session.masked(), url)))
        except sending.NotSent as error:
            ui.notify(str(error), severity="error", timeout=20)


@command("session.new", "Start a new session", "ctrl+n", slash="new")
async def new_session(ui: Workbench) -> None:
    ui.open_session(Session(ui.settings))


@command("session.open", "Open, search or delete saved sessions", "ctrl+o", slash="sessions")
async def open_session(ui: Workbench) -> None:
    from playground.tui.sessions.browser import Browser

    await _open(ui, await ui.ask(Browser(ui)))


@command("session.import", "Import a trace, or open a session's file", "I", slash="import")
async def import_trace(ui: Workbench) -> None:
    from playground.tui.sessions.import_dialog import choose_file

    await _open(ui, await choose_file(ui))


@slash_text("session.import")
async def import_named(ui: Workbench, file: str) -> None:
    from playground.tui.sessions.import_dialog import choose_file

    await _open(ui, await choose_file(ui, file))


async def _open(ui: Workbench, path: Path | None) -> None:
    if path is None or path.resolve() == ui.session.path.resolve():
        return
    ui.require_idle()
    session = await asyncio.to_thread(lambda: Session(ui.settings, store.read(path)))
    try:
        ui.open_session(session)
    except UsageError:  # something was started while the file was read
        session.close()
        raise


@command("session.title", "Give the session a title")
async def give_title(ui: Workbench) -> None:
    from playground.tui.sessions.browser import title_dialog

    session = ui.session
    if title := await ui.ask(title_dialog(session.timeline.title)):
        session.append(ev.Titled(title=title))
