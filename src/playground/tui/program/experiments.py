"""Asking the user what to change in a program's request, for an experiment."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from playground.errors import UsageError
from playground.sessions.entries import Call, Prompt, Step
from playground.traffic.experiments import RequestChange
from playground.tui.inspector.inspector_pane import step_of
from playground.tui.widgets.dialogs import ChoiceDialog, LineDialog, TextDialog
from playground.tui.workbench import Workbench

Asker = Callable[[Workbench, Step], Awaitable[list[RequestChange] | None]]

_EXPLANATION = "The program starts again, comes back to this request, and goes on live. Its files are not touched."


def request_at(ui: Workbench) -> Step:
    """The selection's request, or the latest. For a call it is the one that carried its result, if there is one."""
    selected, timeline = ui.selected, ui.timeline
    steps = sorted((each for each in timeline.shown if isinstance(each, Step)), key=lambda each: each.at)
    step = step_of(selected, timeline) or next(reversed(steps), None)
    if isinstance(selected, Call) and step:
        step = next((each for each in steps if each.branch == step.branch and each.at > selected.at), step)
    if step is None:
        raise UsageError("The program has made no request yet.")
    return step


async def for_branch(ui: Workbench, step: Step) -> list[RequestChange] | None:
    """None if the user backs out."""
    if not isinstance(prompt := ui.selected, Prompt):
        return []
    text = await ui.ask(TextDialog("Edit the prompt", str.strip, _EXPLANATION, prompt.text, "send"))
    return [RequestChange("prompt", prompt.text, text)] if text else None


async def for_model(ui: Workbench, step: Step) -> list[RequestChange] | None:
    old = (step.config.model or "").partition("/")[2]
    new = await ui.ask(LineDialog("Another model of the same provider", str.strip, _EXPLANATION, old, "send"))
    return [RequestChange("model", old, new)] if new else None


async def for_system_prompt(ui: Workbench, step: Step) -> list[RequestChange] | None:
    text = await ui.ask(TextDialog("System prompt", str.strip, _EXPLANATION, step.config.system, "send"))
    return None if text is None else [RequestChange("system prompt", step.config.system, text)]


async def for_settings(ui: Workbench, step: Step) -> list[RequestChange] | None:
    offered = [name for name in step.tools if name not in step.config.withheld]
    choices = {" ": ("System prompt", "")} | {name: (name, "its description") for name in offered}
    if not (chosen := await ui.ask(ChoiceDialog("What to change", choices))):
        return None
    if chosen == " ":
        return await for_system_prompt(ui, step)
    old = step.tools[chosen].description
    text = await ui.ask(TextDialog(f"Description of {chosen}", str.strip, _EXPLANATION, old, "send"))
    return None if text is None else [RequestChange("description", old, text, chosen)]
