"""Making branches, and going between them."""

from __future__ import annotations

from playground.sessions.entries import Call, Prompt, Step
from playground.text import count
from playground.tui.commands import models
from playground.tui.commands.chat import proceed
from playground.tui.commands.registry import command, condition
from playground.tui.workbench import Workbench


@condition("Select a prompt, a reply, or a finished call from a chat. Other calls have no conversation.")
def _can_branch(ui: Workbench) -> bool:
    selected, timeline = ui.selected, ui.timeline
    if isinstance(selected, Call):
        return bool(selected.finished and timeline.original(selected).in_conversation)
    return isinstance(selected, Prompt | Step)


@command("branch", "Branch: go on from this result, edit this prompt, or ask again", "b", _can_branch)
async def branch(ui: Workbench) -> None:
    from playground.tui.widgets.dialogs import TextDialog

    selected = ui.selected
    assert isinstance(selected, Call | Prompt | Step)
    ui.require_idle()
    ui.require_model()
    if isinstance(selected, Prompt):
        explanation = "The conversation goes on from here in a new branch. The original is kept."
        if text := await ui.ask(TextDialog("Edit the prompt", str.strip, explanation, selected.text, "send")):
            ui.branch_at(selected, keep_prompt=False)
            ui.follow()
            await ui.ask_model(text)
        return
    ui.branch_at(selected)
    await proceed(ui)


@command("branch.model", "Branch: ask again here with another model", "B", _can_branch)
async def branch_with_model(ui: Workbench) -> None:
    selected = ui.selected
    assert isinstance(selected, Call | Prompt | Step)
    ui.require_idle()
    if not (choice := await models.pick_model(ui)):
        return
    ui.branch_at(selected)
    ui.configure(**choice)
    await proceed(ui)


@condition("The session has only one branch.")
def _has_branches(ui: Workbench) -> bool:
    return len(ui.timeline.tops) > 1


@command("branch.next", "Go to the next branch", "right_square_bracket", _has_branches)
async def next_branch(ui: Workbench) -> None:
    _step_branch(ui, 1)


def _step_branch(ui: Workbench, step: int) -> None:
    timeline = ui.timeline
    names = [each.id for each in timeline.tops]
    _switch(ui, names[(names.index(timeline.top.id) + step) % len(names)])


@command("branch.previous", "Go to the previous branch", "left_square_bracket", _has_branches)
async def previous_branch(ui: Workbench) -> None:
    _step_branch(ui, -1)


@command("branch.choose", "Choose a branch", applies=_has_branches)
async def choose_branch(ui: Workbench) -> None:
    from playground.tui.widgets.dialogs import ChoiceDialog

    timeline = ui.timeline
    choices = {
        each.id: (each.id, f"{each.reason or 'the original'} · {count(each.turn, 'turn')}") for each in timeline.tops
    }
    if name := await ui.ask(ChoiceDialog("Branches", choices, timeline.top.id)):
        _switch(ui, name)


def _switch(ui: Workbench, name: str) -> None:
    ui.switch_branch(name)
    ui.redraw(now=True)
    ui.select(next(reversed(ui.timeline.shown), None))
