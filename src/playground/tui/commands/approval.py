"""Changing how calls are approved."""

from __future__ import annotations

from typing import cast

from playground.settings import ApprovalMode
from playground.tui.commands.registry import command
from playground.tui.workbench import Workbench


@command("approve.mode", "Change how calls are approved")
async def approval_mode(ui: Workbench) -> None:
    from playground.tui.widgets.dialogs import ChoiceDialog

    current, always = ui.approval()
    allowed = ", ".join(always)
    choices = {
        "ask": ("ask", "Ask about each call" + (f", and forget always for {allowed}" if allowed else "")),
        "all": ("all", "Run every call, unless a rule or the tool itself objects"),
        "none": ("none", "Deny every call"),
    }
    if mode := await ui.ask(ChoiceDialog("Approval", choices, current)):
        ui.set_approval_mode(cast(ApprovalMode, mode))
        ui.session.note(f"Approval: {mode}")
