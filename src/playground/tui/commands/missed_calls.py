"""After a reply that called nothing: making its written call real, or asking again."""

from __future__ import annotations

from playground.engine import missed_calls
from playground.tui.commands import models
from playground.tui.commands.registry import command, condition
from playground.tui.workbench import Workbench


@condition("This follows a finished reply that called no tool.")
def _called_nothing(ui: Workbench) -> bool:
    return not ui.in_turn and missed_calls.last_reply_without_calls(ui.timeline.entries) is not None


@condition("The last reply has no call written as text.")
def _wrote_a_call(ui: Workbench) -> bool:
    return not ui.in_turn and bool(missed_calls.written(ui.timeline.entries))


@command(
    "reply.make_call",
    "Make a real call of the one that the model wrote as text",
    "f6",
    _wrote_a_call,
    "make the call",
    1,
)
async def make_call(ui: Workbench) -> None:
    if await models.ensure_model(ui):
        ui.follow()
        await ui.recover_missed_call(from_text=True)


@command("reply.require_call", "Ask again, requiring a call", "f7", _called_nothing)
async def require_call(ui: Workbench) -> None:
    if await models.ensure_model(ui):
        ui.follow()
        await ui.recover_missed_call(from_text=False)
