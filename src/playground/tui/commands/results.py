"""What a call returned: its attachments, and the text that the model was sent."""

from __future__ import annotations

from playground.engine.answers import answer_text
from playground.sessions import attachments
from playground.sessions.entries import Call
from playground.tui.commands.cells import on_finished_call
from playground.tui.commands.registry import command, condition
from playground.tui.workbench import Workbench


@condition("Select a call that returned a picture or a file.")
def _has_attachments(ui: Workbench) -> bool:
    return isinstance(ui.selected, Call) and bool(ui.selected.attachments)


@command("cell.attachment", "Open or save the call's picture or file", "O", _has_attachments)
async def open_file(ui: Workbench) -> None:
    from playground.tui.viewer.opening import open_attachment
    from playground.tui.widgets.dialogs import ChoiceDialog

    assert isinstance(ui.selected, Call)
    files = {each.name: each for each in ui.selected.attachments}
    choices = {name: (name, attachments.summary(each)) for name, each in files.items()}
    if name := (await ui.ask(ChoiceDialog("Open", choices)) if len(files) > 1 else next(iter(files))):
        ui.notify(await open_attachment(files[name]))


@command("cell.sent", "View the exact text that the model was sent", "s", on_finished_call)
async def view_sent(ui: Workbench) -> None:
    from playground.tui.viewer.viewer_dialog import Viewer

    call = ui.selected
    assert isinstance(call, Call)
    if call.in_conversation or call.id in ui.timeline.branch.answers.values() or not call.finished:
        parts = {"Sent": call.sent}
    else:
        limit = ui.settings.max_sent_chars
        text = call.sent or answer_text(call.status, call.result, call.error, None, limit, call.result_text)
        parts = {"Sent to no model. One would get": text}
    await ui.ask(Viewer(call.tool, parts))
