"""What can be done with the selected cell: stop it, copy it, or open its source."""

from __future__ import annotations

from playground.errors import UsageError
from playground.ipc.definition import Problem, ToolSpec
from playground.sessions.entries import Call, Note, Prompt, Step
from playground.text import as_json
from playground.tui.call_command import call_command
from playground.tui.commands.registry import command, condition
from playground.tui.workbench import Workbench


def selected_call(ui: Workbench) -> Call:
    assert isinstance(ui.selected, Call)
    return ui.selected


@condition("Select a call that has finished.")
def on_finished_call(ui: Workbench) -> bool:
    return isinstance(ui.selected, Call) and not ui.selected.live


@condition("Select a call that is running.")
def _on_running_call(ui: Workbench) -> bool:
    return ui.selected in ui.running_calls


@command("cell.stop", "Stop this call, and let the turn go on", "ctrl+k", _on_running_call)
async def stop_call(ui: Workbench) -> None:
    ui.stop_call(selected_call(ui))


@command("cell.copy_command", "Copy the call as a `playground call` command", "y", on_finished_call)
async def copy_command(ui: Workbench) -> None:
    call = selected_call(ui)
    if call.arguments is None:
        raise UsageError("This call has no usable arguments to put in a command.")
    ui.copy(text := call_command(call.tool, call.arguments, ui.settings))
    approved = ui.timeline.is_approved(call)
    ui.notify(text, title="Copied" if approved else "Copied. Nobody approved this call, and the command will not ask")


@condition("Select a call, a tool or a message.")
def _can_copy(ui: Workbench) -> bool:
    return isinstance(ui.selected, Call | ToolSpec | Step | Prompt)


@command("cell.copy_json", "Copy the call or the tool as JSON, or a message as text", "Y", _can_copy)
async def copy_json(ui: Workbench) -> None:
    match selected := ui.selected:
        case Call() | ToolSpec():
            ui.copy(as_json(selected.record() if isinstance(selected, Call) else selected.as_openai(), 2))
        case Step() | Prompt():
            ui.copy(selected.text)
    ui.notify("Copied")


def source_place(ui: Workbench) -> tuple[str, int | None] | None:
    """The failing line if there is one, else the tool's first."""
    selected, problems = ui.selected, ui.catalog.problems
    if isinstance(selected, Note):
        selected = next((each for each in problems if each.source == selected.source), None)
    if isinstance(selected, Problem):
        return selected.file, selected.line
    if (
        isinstance(selected, Call)
        and selected.error
        and (frames := [each for each in selected.error.frames if each.user])
    ):
        return frames[-1].file, frames[-1].line
    spec = ui.tool_of(selected) or (selected.spec if isinstance(selected, Call) else None)
    return (spec.file, spec.line) if spec else None


@condition("Select a tool, a call or a load problem whose file is known.")
def _has_source(ui: Workbench) -> bool:
    return bool(source_place(ui))


@command("source.open", "Open the source, or the failing line, in $EDITOR", "o", _has_source)
async def open_source(ui: Workbench) -> None:
    from playground.program.outcomes import not_found

    if (place := source_place(ui)) and place[0]:
        await ui.edit(*place)
    elif isinstance(call := ui.selected, Call) and not_found(call.tool) in call.notes:
        raise UsageError(not_found(call.tool))
    else:
        raise UsageError("This tool's file is not known. In a running program, it is found when a call runs.")
