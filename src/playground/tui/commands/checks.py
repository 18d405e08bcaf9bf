"""Judging the definitions: checks, provider views and evals."""

from __future__ import annotations

import asyncio
import importlib
from pathlib import Path

from playground.sessions.entries import Call, Prompt, Step
from playground.tui.commands.registry import at_startup, command, condition
from playground.tui.commands.tools import has_tool
from playground.tui.workbench import Workbench

_LAUNCH_SECONDS = 0.5
_CAPTURED = "captured.yaml"


@at_startup
async def follow_findings(ui: Workbench) -> None:
    await asyncio.sleep(_LAUNCH_SECONDS)  # the first keys come before the badge
    await asyncio.to_thread(importlib.import_module, "playground.checks.checker")
    from playground.tui.checks.watch import watch_of

    watch_of(ui)


@command("check.findings", "Check the tools' definitions", "f9")
async def show_findings(ui: Workbench) -> None:
    from playground.tui.checks.findings_dialog import FindingsDialog
    from playground.tui.checks.watch import watch_of

    await ui.ask(FindingsDialog(watch_of(ui)))


@command("schema.providers", "Show the schema as each provider gets it", "P", has_tool)
async def show_provider_views(ui: Workbench) -> None:
    from playground.checks.clients.base import instructions
    from playground.tui.checks.providers_dialog import ProvidersDialog

    if spec := ui.tool_of(ui.selected):
        advice = instructions(ui.catalog.tools.values(), ui.settings)
        await ui.ask(ProvidersDialog(spec, list(ui.catalog.tools), advice, ui.config.model or "", ui.models))


@condition("Select a prompt, a reply, or a call from a chat. Other calls have no prompt.")
def _on_turn(ui: Workbench) -> bool:
    selected = ui.selected
    if isinstance(selected, Call):
        return ui.timeline.original(selected).in_conversation
    return isinstance(selected, Prompt | Step)


@command("eval.add_case", "Add the prompt and its call to an eval", "E", _on_turn)
async def add_eval_case(ui: Workbench) -> None:
    from playground.evals.captured_cases import add_case, case_from

    assert isinstance(ui.selected, Call | Prompt | Step)
    case = case_from(ui.session.masked(), ui.selected.id)
    path = Path(ui.settings.evals, _CAPTURED)
    line = add_case(path, case)
    expected = " + ".join(each["tool"] for each in case.get("calls", [case]))
    ui.notify(f"{path}:{line} expects {expected}. If the model was wrong, correct it there.", title="Added to the eval")


@command("eval.run", "Run an eval, or open its results", "f8")
async def run_eval(ui: Workbench) -> None:
    from playground.tui.checks.eval_dialog import choose_eval

    await choose_eval(ui)
