"""What each key at an approval leads to."""

from __future__ import annotations

import asyncio
from typing import Any, TypeVar

from textual.screen import Screen

from playground.engine.approval import YOU, Decision
from playground.engine.arguments import typed_value
from playground.text import same_json
from playground.tui.approval.panel import ApprovalPanel, Pending
from playground.tui.widgets.dialogs import TextDialog
from playground.tui.workbench import Workbench

T = TypeVar("T")


def answer_dialog(tool: str) -> TextDialog[list[Any]]:
    """The result is in a list, so that a typed null is not taken for a closed dialog."""
    explanation = "Text or JSON. The tool does not run, and the cell is marked as a mock."
    return TextDialog(f"Answer in place of {tool}", lambda text: [typed_value(text, set())], explanation, verb="answer")


async def decide(ui: Workbench, chose: ApprovalPanel.Chose) -> None:
    item, question = chose.current, chose.current.question
    items = chose.waiting if chose.choice.endswith("_all") else [item]
    match chose.choice.removesuffix("_all"):
        case "run":
            for each in items:
                if each.question.validated.spec.runnable:
                    each.decide(Decision("run"))
        case "deny":
            title = f"Deny {question.call.tool if len(items) == 1 else f'{len(items)} calls'}"
            reason = await _ask(
                ui, item, TextDialog(title, str.strip, "A reason for the model, if you like.", verb="deny")
            )
            for each in items if reason is not None else []:
                each.decide(Decision("deny", reason=reason or ""))
        case "edit" | "answer" if question.validated.why_fixed:
            ui.notify(question.validated.why_fixed, title="This call can only be run or denied", severity="warning")
        case "answer":
            if answer := await _ask(ui, item, answer_dialog(question.call.tool)):
                item.decide(Decision("answer", answer=answer[0]))
        case "edit" if question.validated.spec.runnable:
            from playground.tui.forms.arguments_dialog import ArgumentsDialog

            before = question.validated
            if after := await _ask(
                ui, item, ArgumentsDialog(f"Edit {before.spec.name}", before.spec, before.arguments, question.check)
            ):
                item.decide(Decision("run", edited=None if same_json(after.arguments, before.arguments) else after))
        case "always" | "save" if question.always:
            if chose.choice == "save":
                from playground.engine.settings_edits import save_rule

                save_rule(question.always)
                ui.notify(f"Saved in playground.toml: {question.always}")
            item.decide(Decision("run", YOU))
            ui.allow(question.always, is_saved=chose.choice == "save")
        case "always" | "save":
            ui.notify(question.why, severity="warning")


async def _ask(ui: Workbench, item: Pending, dialog: Screen[T | None]) -> T | None:
    """The dialog closes by itself if its question no longer holds, as after an edit to the tool."""

    def withdraw(_: asyncio.Future[Decision]) -> None:
        if dialog.is_attached:
            dialog.dismiss(None)

    item.decision.add_done_callback(withdraw)
    try:
        return await ui.ask(dialog)
    finally:
        item.decision.remove_done_callback(withdraw)
