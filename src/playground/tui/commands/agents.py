"""Opening an agent, and saying what is known of it."""

from __future__ import annotations

import asyncio

from playground.tui.commands.registry import at_startup, command, condition
from playground.tui.workbench import Workbench

_ALL = ""


@at_startup
async def tell_of_agents(ui: Workbench) -> None:
    reloaded, told = asyncio.Event(), set()
    ui.on_reload(lambda change: reloaded.set())
    while True:
        reloaded.clear()
        remarks = ui.catalog.remarks("Type /agent to open one.")
        for text in remarks:
            if text not in told:
                ui.session.note(text, severity="warning" if text in ui.catalog.warnings else "information")
        told = set(remarks)
        await reloaded.wait()


@condition("The files that are open hold no agent. Name one with: playground --agent FILE:NAME")
def _has_agents(ui: Workbench) -> bool:
    return bool(ui.catalog.agents or ui.found_agents)


@command("agent.open", "Open an agent", "a", _has_agents, slash="agent")
async def open_agent(ui: Workbench) -> None:
    from playground.tui.widgets.dialogs import ChoiceDialog

    ui.require_idle()
    settings, found = ui.settings, ui.found_agents
    choices = {each.target: (each.name, f"{each.kind}  {each.target}") for each in found or ui.catalog.agents[:1]}
    if found:
        choices[_ALL] = ("No agent", "every tool in the files, with your own system prompt")
    chosen = await ui.ask(ChoiceDialog("Open an agent", choices, settings.agent))
    if chosen is not None and (chosen or None) != settings.agent:
        await ui.open_agent(settings._replace(agent=chosen or None, flags=settings.flags | {"agent"}))
