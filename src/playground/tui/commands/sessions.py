"""Sessions: starting, opening, titling and exporting one, and looking into its trace, figures and values."""

from __future__ import annotations

import asyncio
import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from playground import exports
from playground.sessions import events as ev
from playground.sessions import store
from playground.sessions.entries import Call
from playground.sessions.session import Session
from playground.settings import read_environment
from playground.tui.commands.registry import command
from playground.tui.inspector.pane import step_of
from playground.usage import UsageError

if TYPE_CHECKING:
    from playground.tui.app import PlaygroundApp


@command("session.export", "Export the session", "ctrl+s", hint="export", rank=65)
async def export(app: PlaygroundApp) -> None:
    from playground.tui.dialogs import ChoiceDialog, LineDialog

    session = app.engine.session
    choices = {name: (name, each.purpose) for name, each in exports.FORMATS.items()}
    choices["send"] = ("send", "The otlp traces, straight to a backend's address")
    if not (name := await app.push_screen_wait(ChoiceDialog("Export as", choices))):
        return
    if name == "send":
        await send(app)
        return
    if name == "messages" and not session.timeline.steps:
        raise UsageError("No model was asked in this session, so it holds no conversation.")
    file, fault = Path(session.path.stem + exports.FORMATS[name].suffix), ""
    if file.suffix != store.SUFFIX:  # among the sessions, such a file would be taken for one
        file = session.path.parent / file
    while typed := await app.push_screen_wait(LineDialog("Export to", str.strip, fault, str(file), "write")):
        file = Path(typed)
        try:
            await asyncio.to_thread(lambda to: exports.write(session.masked(), name, to, session.path), file)
        except UsageError as error:
            fault = str(error)
        else:
            app.notify(typed, title="Exported")
            return


@command("session.send", "Send the traces to Phoenix, Langfuse, Jaeger or another OTLP backend")
async def send(app: PlaygroundApp) -> None:
    from playground.tui.dialogs import LineDialog

    sending = await asyncio.to_thread(importlib.import_module, "playground.exports.sending")
    environment, session = read_environment(), app.engine.session
    base = environment.get("OTEL_EXPORTER_OTLP_ENDPOINT", "http://localhost:4318").rstrip("/")
    usual = environment.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or f"{base}/v1/traces"
    explanation = "Prompts, arguments and results are sent, masked. OTEL_EXPORTER_OTLP_HEADERS gives the headers."
    if url := await app.push_screen_wait(LineDialog("Send traces to", sending.traces_url, explanation, usual, "send")):
        app.notify(f"Sending to {url}…", timeout=2)
        try:
            app.notify(await asyncio.to_thread(lambda: sending.send(session.masked(), url)))
        except sending.NotSent as error:
            app.notify(str(error), severity="error", timeout=20)


@command("session.new", "Start a new session", "ctrl+n")
async def new_session(app: PlaygroundApp) -> None:
    app.open_session(Session(app.engine.settings))


@command("session.open", "Open, search or delete saved sessions", "ctrl+o", hint="sessions", rank=66)
async def open_session(app: PlaygroundApp) -> None:
    from playground.tui.sessions.browser import Browser

    engine = app.engine
    path = await app.push_screen_wait(Browser(Path(engine.settings.sessions), engine.session.path))
    if path is None or path.resolve() == engine.session.path.resolve():
        return
    engine.require_idle()
    session = await asyncio.to_thread(lambda: Session(engine.settings, store.read(path)))
    try:
        app.open_session(session)
    except UsageError:  # something was started while the file was read
        session.close()
        raise


@command("session.title", "Give the session a title")
async def give_title(app: PlaygroundApp) -> None:
    from playground.tui.sessions.browser import title_dialog

    session = app.engine.session
    if title := await app.push_screen_wait(title_dialog(session.timeline.title)):
        session.append(ev.Titled(title=title))


@command("session.figures", "Figures for each tool: failures, durations and tokens", "ctrl+t")
async def show_figures(app: PlaygroundApp) -> None:
    from playground.tui.sessions.figures import FiguresDialog

    await app.push_screen_wait(FiguresDialog())


@command("trace.wide", "Show the trace at full width", "w", hint="waterfall", rank=35)
async def show_wide_trace(app: PlaygroundApp) -> None:
    from playground.tui.traces.wide import WideTrace

    await app.push_screen_wait(WideTrace(app.main.inspector.trace))


@command("value.view", "View the selection's values whole", "v", lambda app: app.main.selected is not None, "view", 13)
async def view(app: PlaygroundApp) -> None:
    from playground.tui.inspector.pages import raw_exchange
    from playground.tui.viewer.dialog import Viewer
    from playground.tui.viewer.values import parts_of

    selected, inspector, timeline = app.main.selected, app.main.inspector, app.engine.session.timeline
    if inspector.trace.has_focus and inspector.trace.bar:
        inspector.trace.action_open()
        return
    parts = parts_of(selected, timeline)
    if inspector.tab == "Raw" and (step := step_of(selected, app.engine)):
        exchange = await asyncio.to_thread(raw_exchange, timeline, step)
        parts = {"Request": exchange["request"], "Reply": exchange["reply"]}
    elif inspector.tab == "Raw" and isinstance(selected, Call):
        parts = {"Call record": selected.record()}
    elif inspector.tab == "Schema" and isinstance(selected, Call) and selected.spec:
        parts = parts_of(selected.spec, timeline)
    if parts:
        title = selected.tool if isinstance(selected, Call) else getattr(selected, "name", type(selected).__name__)
        await app.push_screen_wait(Viewer(title, parts))
