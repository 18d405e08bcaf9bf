"""Saving a call or the session as a test."""

from __future__ import annotations

from playground.sessions.entries import Call
from playground.text import count
from playground.tui.commands.cells import on_finished_call
from playground.tui.commands.registry import COMMANDS, command, condition
from playground.tui.workbench import Workbench


@command("test.save_call", "Save the call as a test case", "t", on_finished_call)
async def save_call(ui: Workbench) -> None:
    from playground.replay.recorded import of_call
    from playground.replay.saved_case import NEEDS, save_case

    assert isinstance(ui.selected, Call)
    call = ui.session.masked().calls[ui.selected.id]
    plain = f" {COMMANDS['test.save_plain'].shown_key(ui)} saves a plain test, which does not."
    path = save_case([of_call(call)], call.tool, ui.settings)
    ui.notify(f"{path}\n{NEEDS}{plain * bool(call.finished and call.finished.direct)}", title="Saved as a test")


@condition("The session has no calls to save yet.")
def _has_calls(ui: Workbench) -> bool:
    return bool(ui.timeline.calls)


@command("test.save_session", "Save the session as a test case", "T", _has_calls)
async def save_session(ui: Workbench) -> None:
    from playground.replay.recorded import of_session
    from playground.replay.saved_case import NEEDS, save_case

    timeline = ui.session.masked()
    calls = of_session(timeline)
    path = save_case(calls, timeline.title, ui.settings)
    left_out = [f"Left out {each.tool}, as {each.skip}." for each in calls if each.skip]
    title = f"Saved {count(len(calls) - len(left_out), 'call')} as a test"
    ui.notify("\n".join([str(path), *dict.fromkeys(left_out), NEEDS]), title=title)


@command("test.save_plain", "Save the call as a plain test_*.py", "U", on_finished_call)
async def save_plain(ui: Workbench) -> None:
    from playground.replay.plain_test import NEEDS, save_plain_test

    assert isinstance(ui.selected, Call)
    path = save_plain_test(ui.session.masked().calls[ui.selected.id], ui.settings)
    ui.notify(f"{path}\n{NEEDS}", title="Saved as a plain test")
