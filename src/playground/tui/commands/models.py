"""Choosing the model and its settings, and keeping a local model ready."""

from __future__ import annotations

import contextlib
from typing import Any

from textual.content import Content

from playground.errors import UsageError
from playground.models import remembered
from playground.models.client import ModelFailed
from playground.models.local import servers, starter
from playground.sessions import history
from playground.sessions.providers import is_local, provider
from playground.settings import read_environment
from playground.toolbox.catalog import Catalog, Change
from playground.tui.commands.registry import at_startup, command, condition, slash_text
from playground.tui.workbench import Workbench

_BAR_WIDTH = 12


@at_startup
async def start_model(ui: Workbench) -> None:
    def definitions(catalog: Catalog) -> list[object]:
        return [(spec.as_openai(), spec.prompt_context) for spec in catalog.tools.values()]

    def tools_changed(change: Change) -> None:
        if is_local(ui.config.model) and definitions(change.before) != definitions(change.after):
            ui.later(_prepare, ui)

    ui.on_reload(tools_changed)
    ui.models.local.on_download = lambda progress: ui.later(_show_download, ui, progress)
    ui.models.local.on_reading = lambda status: ui.later(_show_reading, ui, status)
    _prepare(ui)


def _prepare(ui: Workbench) -> None:
    """Do in the background whatever the next request would otherwise wait for."""
    models, model = ui.models, ui.config.model
    models.local.keep_only(model if is_local(model) else None)
    if model:
        models.start()
    if model and is_local(model) and not _needs_consent(ui, model):
        ui.start(_warm(ui, model))


async def _warm(ui: Workbench, model: str) -> None:
    try:
        async with contextlib.aclosing(ui.models.local.serve(model)) as stages:
            async for _ in stages:
                pass
    except ModelFailed as failure:
        if failure.kind != servers.CANCELLED and not ui.in_turn:  # a turn shows it in the notebook
            ui.notify(str(failure), severity="error", timeout=30)
        return
    if ui.config.model == model and not ui.in_turn:
        with contextlib.suppress(ModelFailed):  # the real request will fail alike, and be recorded
            await ui.models.warm(history.next_request(ui.timeline, ui.catalog.tools))


def _show_download(ui: Workbench, progress: starter.Progress | None) -> None:
    badge = None
    if progress:
        text = f"{progress.stage.split()[0]} {progress.bar(_BAR_WIDTH)} {progress.amount}" if progress.total else ""
        badge = Content.styled(text or "getting the model", "$accent")
    ui.set_badge("download", badge)
    ui.redraw()


def _show_reading(ui: Workbench, status: str | None) -> None:
    ui.set_badge("reading", Content.styled(status, "$accent") if status else None)


def _needs_consent(ui: Workbench, model: str | None) -> bool:
    return model == starter.NAME and not (ui.models.local.may_download or starter.path().exists())


async def _cleared(ui: Workbench, model: str) -> bool:
    """False if the model needs a download that the user declines. Raises `UsageError` if it cannot run."""
    if is_local(model) and (problem := servers.obstacle(model)):
        raise UsageError(problem)
    if _needs_consent(ui, model):
        from playground.tui.models.consent import download_consent

        ui.models.local.may_download = bool(await ui.ask(download_consent()))
    return not _needs_consent(ui, model)


async def pick_model(ui: Workbench) -> dict[str, Any] | None:
    """The changes for `Engine.configure` that select a model, or None if the user backs out."""
    from playground.tui.models.picker import ModelPicker

    offer = await ui.ask(ModelPicker(ui.config, ui.settings.local_context, read_environment()))
    if offer is None or not await _cleared(ui, offer.model):
        return None
    return {"model": offer.model, "api_base": offer.api_base}


async def ensure_model(ui: Workbench) -> bool:
    """Before a request: ask for a model, or for leave to download it, where that is missing."""
    if ui.catalog.agent and not ui.config.model:
        return True  # its model is known when it is briefed
    if not ui.config.model:
        await choose_model(ui)
    elif _needs_consent(ui, ui.config.model) and await _cleared(ui, starter.NAME):
        _prepare(ui)
    return bool(ui.config.model) and not _needs_consent(ui, ui.config.model)


@command("model.choose", "Choose the model", "ctrl+l", slash="model")
async def choose_model(ui: Workbench) -> None:
    if choice := await pick_model(ui):
        ui.configure(**choice)
        _prepare(ui)
        # The choice is remembered for every project, so a file's path must not depend on this one's folder.
        model = choice["model"]
        is_file = is_local(model) and model != starter.NAME
        if not remembered.write(f"local/{servers.weights(model)}" if is_file else model, choice["api_base"]):
            ui.notify("An address with a key is not remembered. Put PLAYGROUND_API_BASE and PLAYGROUND_MODEL in .env.")


@slash_text("model.choose")
async def name_model(ui: Workbench, model: str) -> None:
    if len(model.split()) > 1 and not is_local(model):
        raise UsageError("Write /model provider/name, or /model alone to choose from a list.")
    if await _cleared(ui, model):
        config = ui.config
        same_server = provider(model) == provider(config.model or model)
        ui.configure(model=model, api_base=config.api_base if same_server else None)
        _prepare(ui)


@command("model.settings", "Change the model's settings and the offered tools", "ctrl+g")
async def edit_settings(ui: Workbench) -> None:
    from playground.tui.models.settings_dialog import SettingsDialog

    if changes := await ui.ask(SettingsDialog(ui.config, ui.catalog.tools)):
        ui.configure(**changes)
        _prepare(ui)


@condition("No model is being downloaded.")
def _is_downloading(ui: Workbench) -> bool:
    return ui.models.local.downloading


@command("model.download.cancel", "Cancel the starter model's download", "f5", _is_downloading)
async def cancel_download(ui: Workbench) -> None:
    ui.models.local.cancel_download()
    ui.notify("The download is cancelled. It resumes when you next use the starter model.")


@command("model.system", "Edit the system prompt", slash="system")
async def edit_system(ui: Workbench) -> None:
    from playground.tui.widgets.dialogs import TextDialog

    dialog = TextDialog("System prompt", str.strip, "It holds from the next request.", ui.config.system, "set")
    if (text := await ui.ask(dialog)) is not None:
        await set_system(ui, text)


@slash_text("model.system")
async def set_system(ui: Workbench, text: str) -> None:
    ui.configure(system=text)
    ui.notify("The system prompt holds from the next request.")
