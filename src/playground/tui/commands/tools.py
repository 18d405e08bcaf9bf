"""Calling a tool by hand, mocking it, and what it is told about the user."""

from __future__ import annotations

import functools
from typing import Any

from playground.engine.approval import StandIn
from playground.errors import UsageError
from playground.ipc.definition import ToolSpec
from playground.sessions.entries import Call
from playground.sessions.masker import arguments_lost
from playground.text import as_json, strict_json
from playground.tui.commands.registry import command, condition
from playground.tui.workbench import Workbench


@condition("Select a tool that is loaded, or one of its calls.")
def has_tool(ui: Workbench) -> bool:
    return ui.tool_of(ui.selected) is not None


async def ask_for_arguments(
    ui: Workbench, title: str, spec: ToolSpec, values: dict[str, Any] | str, like: Call | None = None
) -> dict[str, Any] | None:
    from playground.tui.forms.arguments_dialog import ArgumentsDialog

    dialog = ArgumentsDialog(title, spec, values, functools.partial(ui.validate, spec.name, like=like))
    validated = await ui.ask(dialog)
    ui.drafts[spec.name] = dialog.draft
    return validated.arguments if validated else None


async def call_with_form(ui: Workbench, spec: ToolSpec) -> None:
    timeline = ui.timeline
    calls = filter(timeline.is_approved, reversed(timeline.calls.values()))
    last = next((each.arguments for each in calls if each.tool == spec.name and not arguments_lost(each)), None)
    arguments = await ask_for_arguments(ui, f"Call {spec.name}", spec, ui.drafts.get(spec.name, last or {}))
    if arguments is not None:
        ui.select(None)  # arriving on an earlier cell would stop the following
        ui.follow()
        ui.go_to("notebook")
        await ui.call_tool(spec.name, arguments)


@condition("Select a tool in the tool list.")
def _on_tool(ui: Workbench) -> bool:
    return isinstance(ui.selected, ToolSpec)


@command("tool.call", "Call the tool from a form", "c", _on_tool)
async def call_selected(ui: Workbench) -> None:
    if spec := ui.tool_of(ui.selected):
        await call_with_form(ui, spec)


@command("tool.pin", "Mock the tool: a fixed result, an error or a delay", "p", has_tool)
async def mock_tool(ui: Workbench) -> None:
    from playground.engine.arguments import typed_value
    from playground.tui.widgets.dialogs import ChoiceDialog, TextDialog

    spec = ui.tool_of(ui.selected)
    assert spec
    choices = {
        "result": ("Result", "Text or JSON, given in place of a run"),
        "error": ("Error", "The message of a failure, given in place of a run"),
        "delay": ("Delay", "Seconds to wait before the tool really runs"),
    }
    choices |= {"off": ("No mock", "Run the real tool again")} if ui.is_mocked(spec.name) else {}
    kind = await ui.ask(ChoiceDialog(f"Mock {spec.name}", choices))
    if kind == "off":
        ui.mock(spec.name, None)
        ui.session.note(f"{spec.name} is no longer mocked")
    elif kind:
        convert = {
            "result": lambda text: StandIn("result", typed_value(text, set())),
            "error": lambda text: StandIn("error", text.strip() or "The tool failed."),
            "delay": lambda text: StandIn("delay", _seconds(text)),
        }[kind]
        if mock := await ui.ask(TextDialog(f"Mock {kind}", convert, choices[kind][1], verb="mock")):
            ui.mock(spec.name, mock)
            ui.session.note(f"{spec.name} has a mock {kind}" + (f": {mock.value:g} s" if kind == "delay" else ""))
    ui.select(ui.selected)


def _seconds(text: str) -> float:
    try:
        if 0 <= (seconds := float(text)) < 1e6:
            return seconds
    except ValueError:
        pass
    raise UsageError("Give a number of seconds, such as 2.5.")


@command("tools.reload", "Restart the worker and load the tools again")
async def reload(ui: Workbench) -> None:
    await ui.reload_tools()
    ui.session.note("The worker was restarted, so the tools' module state is new")


@command("tools.context", "Set the user and the state that tools get in ToolContext")
async def set_context(ui: Workbench) -> None:
    from playground.tui.widgets.dialogs import TextDialog

    text = as_json(ui.tool_context)
    if context := await ui.ask(TextDialog("ToolContext", _context, "The model can neither see nor set these.", text)):
        ui.set_tool_context(context["user"], context.get("state", {}))
        ui.session.note(f"ToolContext changed: the user is {context['user'] or 'not set'}")


def _context(text: str) -> dict[str, Any]:
    try:
        context = strict_json(text)
    except ValueError as error:
        raise UsageError(f"This is not JSON: {error}") from None
    shapes: dict[str, Any] = {"user": str | None, "state": dict}
    if not isinstance(context, dict) or not all(
        isinstance(value, shapes.get(name, ())) for name, value in context.items()
    ):
        raise UsageError('Write {"user": "a name" or null, "state": {...}}.')
    return {"user": None} | context
