"""Making a call again: as it was, edited, in the debugger, or after the calls before it."""

from __future__ import annotations

from playground.errors import UsageError
from playground.ipc.messages import Debug
from playground.sessions.entries import Call
from playground.sessions.masker import arguments_lost
from playground.tui.commands.cells import on_finished_call, selected_call
from playground.tui.commands.registry import command, condition
from playground.tui.commands.tools import ask_for_arguments
from playground.tui.workbench import Workbench

_IN_PROGRAM = "It ran inside a program: start that with `playground run`, or open its code with --tools."


@condition("Select a call that raised an exception.")
def _on_failure(ui: Workbench) -> bool:
    return on_finished_call(ui) and selected_call(ui).status == "error"


async def _rerun(ui: Workbench, edit: bool = False, debug: Debug | None = None) -> None:
    call = selected_call(ui)
    if (spec := await ui.current_tool_of(call)) is None:
        advice = next(map(str, ui.catalog.problems), "Open the code that has it, with --tools or --agent.")
        is_its_own = call.origin == "program" and not {"tools", "agent"} & ui.settings.flags
        raise UsageError(f"{call.tool} is not available now. {_IN_PROGRAM if is_its_own else advice}")
    arguments = call.arguments
    if edit or arguments is None or arguments_lost(call):
        given = ui.timeline.written_arguments(call) if arguments is None else arguments
        title = f"Rerun {call.tool}" + (": enter again what was not recorded" if arguments_lost(call) else "")
        if (arguments := await ask_for_arguments(ui, title, spec, given, call)) is None:
            return
    ui.follow()
    await ui.rerun(call, arguments, debug)


@command("cell.rerun", "Rerun the call on the code as it is now", "r", on_finished_call)
async def rerun(ui: Workbench) -> None:
    await _rerun(ui)


@command("cell.edit", "Edit the arguments and rerun", "e", on_finished_call)
async def edit_and_rerun(ui: Workbench) -> None:
    await _rerun(ui, edit=True)


@command("cell.debug", "Rerun in the debugger, from the first line", "d", on_finished_call)
async def debug(ui: Workbench) -> None:
    await _rerun(ui, debug="entry")


@command("cell.post_mortem", "Rerun, and stop at the exception", "D", _on_failure)
async def debug_failure(ui: Workbench) -> None:
    await _rerun(ui, debug="failure")


@condition("Select a rerun that says its state was reset.")
def _lacked_state(ui: Workbench) -> bool:
    return isinstance(ui.selected, Call) and bool(ui.selected.lacked)


@command("cell.rerun_after", "Rerun after the calls that came before it", "A", _lacked_state)
async def rerun_after_earlier(ui: Workbench) -> None:
    ui.follow()
    await ui.rerun_after_earlier(selected_call(ui))
