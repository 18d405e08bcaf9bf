"""Choosing the model and its settings."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from playground.tui.commands.registry import at_startup, command

if TYPE_CHECKING:
    from playground.tui.app import PlaygroundApp


@at_startup
async def start_model_process(app: PlaygroundApp) -> None:
    if app.engine.config.model:
        app.engine.models.start()


async def pick_model(app: PlaygroundApp) -> dict[str, Any] | None:
    """The changes for `Engine.configure` that select a model, or None if the user backs out."""
    from playground.tui.dialogs import TextDialog

    dialog = TextDialog("Model", str.strip, "As LiteLLM names it: provider/model.", app.engine.config.model or "")
    name = await app.push_screen_wait(dialog)
    return {"model": name} if name else None


@command("model.choose", "Choose the model", "ctrl+l", hint="model", rank=70)
async def choose_model(app: PlaygroundApp) -> None:
    if choice := await pick_model(app):
        app.engine.configure(**choice)


@command("model.system", "Edit the system prompt")
async def edit_system_prompt(app: PlaygroundApp) -> None:
    from playground.tui.dialogs import TextDialog

    text = await app.push_screen_wait(TextDialog("System prompt", str.strip, text=app.engine.config.system))
    if text is not None:
        app.engine.configure(system=text)
