"""Putting a running call's questions to the user, one at a time."""

from __future__ import annotations

import asyncio

from playground.ipc.messages import FormQuestion
from playground.sessions.entries import Call
from playground.tui.commands.registry import at_startup
from playground.tui.workbench import Workbench


def _open_question(ui: Workbench) -> tuple[Call, FormQuestion] | None:
    for call in ui.running_calls:
        if (pause := call.live and call.live.pause) and pause["kind"] == "form":
            return call, pause
    return None


@at_startup
async def answer_questions(ui: Workbench) -> None:
    changed = asyncio.Event()
    ui.on_pause(changed.set)
    while True:
        changed.clear()
        if asked := _open_question(ui):
            await _answer(ui, *asked, changed)
        else:
            await changed.wait()


async def _answer(ui: Workbench, call: Call, question: FormQuestion, changed: asyncio.Event) -> None:
    from playground.tui.forms.question_dialog import answer_of, question_dialog

    dialog = question_dialog(call.tool, question)

    async def close_if_call_ends() -> None:
        while call.live:
            await changed.wait()
            changed.clear()
        if dialog.is_current:
            ui.later(dialog.action_cancel)

    watching = asyncio.create_task(close_if_call_ends())
    try:
        answer = await ui.ask(dialog)
    finally:
        watching.cancel()
    ui.answer_call(call, answer_of(answer))
