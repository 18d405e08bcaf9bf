"""Choosing the model and its settings, and keeping a local model ready."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any

from textual.content import Content

from playground.models import remembered
from playground.models.client import ModelFailed
from playground.models.local import servers, starter
from playground.sessions import history
from playground.sessions.providers import is_local
from playground.settings import read_environment
from playground.toolbox.catalog import Catalog, Change
from playground.tui.commands.registry import at_startup, command
from playground.usage import UsageError

if TYPE_CHECKING:
    from playground.tui.app import PlaygroundApp

_BAR_WIDTH = 12


@at_startup
async def start_model(app: PlaygroundApp) -> None:
    def definitions(catalog: Catalog) -> list[object]:
        return [(spec.as_openai(), spec.prompt_context) for spec in catalog.tools.values()]

    def tools_changed(change: Change) -> None:
        if is_local(app.engine.config.model) and definitions(change.before) != definitions(change.after):
            app.call_later(_prepare, app)

    app.engine.toolbox.listeners.append(tools_changed)
    app.engine.models.local.on_download = lambda progress: app.call_later(_show_download, app, progress)
    _prepare(app)


def _prepare(app: PlaygroundApp) -> None:
    """Do in the background whatever the next request would otherwise wait for."""
    models, model = app.engine.models, app.engine.config.model
    models.local.keep_only(model if is_local(model) else None)
    if model:
        models.start()
    if model and is_local(model) and not _needs_consent(app, model):
        app.start(_warm(app, model))


async def _warm(app: PlaygroundApp, model: str) -> None:
    engine = app.engine
    try:
        async with contextlib.aclosing(engine.models.local.serve(model)) as stages:
            async for _ in stages:
                pass
    except ModelFailed as failure:
        if failure.kind != servers.CANCELLED and not engine.in_turn:  # a turn shows it in the notebook
            app.notify(str(failure), severity="error", timeout=30)
        return
    if engine.config.model == model and not engine.in_turn:
        with contextlib.suppress(ModelFailed):  # the real request will fail alike, and be recorded
            await engine.models.warm(history.next_request(engine.session.timeline, engine.toolbox.catalog.tools))


def _show_download(app: PlaygroundApp, progress: starter.Progress | None) -> None:
    badge = None
    if progress:
        text = f"{progress.stage.split()[0]} {progress.bar(_BAR_WIDTH)} {progress.amount}" if progress.total else ""
        badge = Content.styled(text or "getting the model", "$accent")
    app.main.header.set_badge("download", badge)
    app.main.changed()


def _needs_consent(app: PlaygroundApp, model: str | None) -> bool:
    return model == starter.NAME and not (app.engine.models.local.may_download or starter.path().exists())


async def _cleared(app: PlaygroundApp, model: str) -> bool:
    """False if the model needs a download that the user declines. Raises `UsageError` if it cannot run."""
    if is_local(model) and (problem := servers.obstacle(model)):
        raise UsageError(problem)
    if _needs_consent(app, model):
        from playground.tui.models.consent import download_consent

        app.engine.models.local.may_download = bool(await app.push_screen_wait(download_consent()))
    return not _needs_consent(app, model)


async def pick_model(app: PlaygroundApp) -> dict[str, Any] | None:
    """The changes for `Engine.configure` that select a model, or None if the user backs out."""
    from playground.tui.models.picker import ModelPicker

    engine = app.engine
    offer = await app.push_screen_wait(ModelPicker(engine.config, engine.settings.local_context, read_environment()))
    if offer is None or not await _cleared(app, offer.model):
        return None
    return {"model": offer.model, "api_base": offer.api_base}


async def ensure_model(app: PlaygroundApp) -> bool:
    """Before a request: ask for a model, or for leave to download it, where that is missing."""
    if not app.engine.config.model:
        await choose_model(app)
    elif _needs_consent(app, app.engine.config.model) and await _cleared(app, starter.NAME):
        _prepare(app)
    return bool(app.engine.config.model) and not _needs_consent(app, app.engine.config.model)


@command("model.choose", "Choose the model", "ctrl+l", hint="model", rank=70)
async def choose_model(app: PlaygroundApp) -> None:
    if choice := await pick_model(app):
        app.engine.configure(**choice)
        _prepare(app)
        # The choice is remembered for every project, so a file's path must not depend on this one's folder.
        model = choice["model"]
        is_file = is_local(model) and model != starter.NAME
        remembered.write(f"local/{servers.weights(model)}" if is_file else model, choice["api_base"])


@command(
    "model.settings",
    "Model settings: temperature, max tokens, reasoning, tool choice, system prompt, offered tools",
    "ctrl+g",
    hint="settings",
    rank=71,
)
async def edit_settings(app: PlaygroundApp) -> None:
    from playground.tui.models.settings import SettingsDialog

    if changes := await app.push_screen_wait(SettingsDialog(app.engine.config, app.engine.toolbox.catalog.tools)):
        app.engine.configure(**changes)
        _prepare(app)


def _is_downloading(app: PlaygroundApp) -> bool:
    return app.engine.models.local.downloading


@command("model.download.cancel", "Cancel the starter model's download", "f5", _is_downloading, "cancel download", 3)
async def cancel_download(app: PlaygroundApp) -> None:
    app.engine.models.local.cancel_download()
    app.notify("The download is cancelled. It resumes when you next use the starter model.")
