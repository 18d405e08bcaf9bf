"""From debugging to confidence: saving tests, checking definitions and running evals."""

from __future__ import annotations

import asyncio
import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from playground.sessions.entries import Call, Prompt, Step
from playground.text import count
from playground.tui.commands.cells import on_finished_call
from playground.tui.commands.registry import at_startup, command
from playground.tui.inspector.pane import tool_of

if TYPE_CHECKING:
    from playground.tui.app import PlaygroundApp

_LAUNCH_SECONDS = 0.5
_CAPTURED = "captured.yaml"


@command("test.save_call", "Save the call as a test case", "t", on_finished_call, "test", rank=16)
async def save_call(app: PlaygroundApp) -> None:
    from playground.engine.replay.cases import save_case
    from playground.engine.replay.recorded import of_call

    assert isinstance(app.main.selected, Call)
    call = app.engine.session.masked().calls[app.main.selected.id]
    app.notify(str(save_case([of_call(call)], call.tool, app.engine.settings)), title="Saved as a test")


@command(
    "test.save_session", "Save the session as a test case", "T", lambda app: bool(app.engine.session.timeline.calls)
)
async def save_session(app: PlaygroundApp) -> None:
    from playground.engine.replay.cases import save_case
    from playground.engine.replay.recorded import of_session

    timeline = app.engine.session.masked()
    calls = of_session(timeline)
    path = save_case(calls, timeline.title, app.engine.settings)
    left_out = [f"Left out {each.tool}, as {each.skip}." for each in calls if each.skip]
    title = f"Saved {count(len(calls) - len(left_out), 'call')} as a test"
    app.notify("\n".join([str(path), *dict.fromkeys(left_out)]), title=title)


@at_startup
async def follow_findings(app: PlaygroundApp) -> None:
    await asyncio.sleep(_LAUNCH_SECONDS)  # the first keys come before the badge
    await asyncio.to_thread(importlib.import_module, "playground.toolbox.checks.checker")
    from playground.tui.quality.watch import watch_of

    watch_of(app)


@command("check.findings", "Check the definitions: show the findings", "f9", hint="check", rank=66)
async def show_findings(app: PlaygroundApp) -> None:
    from playground.tui.quality.findings import FindingsDialog
    from playground.tui.quality.watch import watch_of

    await app.push_screen_wait(FindingsDialog(watch_of(app)))


@command(
    "schema.providers",
    "Show the schema as OpenAI, Anthropic, Gemini or MCP gets it",
    "P",
    lambda app: tool_of(app.main.selected, app.engine) is not None,
    "providers",
    rank=31,
)
async def show_provider_views(app: PlaygroundApp) -> None:
    from playground.tui.quality.providers import ProvidersDialog

    if spec := tool_of(app.main.selected, app.engine):
        await app.push_screen_wait(ProvidersDialog(spec, app.engine.config.model or ""))


def _on_turn(app: PlaygroundApp) -> bool:
    selected = app.main.selected
    if isinstance(selected, Call):
        return app.engine.session.timeline.original(selected).proposed.step is not None
    return isinstance(selected, Prompt | Step)


@command("eval.add_case", "Add the prompt and its call to an eval", "E", _on_turn, "eval case", rank=26)
async def add_eval_case(app: PlaygroundApp) -> None:
    from playground.engine.evals.capturing import add_case, case_from

    assert isinstance(app.main.selected, Call | Prompt | Step)
    case = case_from(app.engine.session.masked(), app.main.selected.id)
    path = Path(app.engine.settings.evals, _CAPTURED)
    line = add_case(path, case)
    expected = " + ".join(each["tool"] for each in case.get("calls", [case]))
    app.notify(
        f"{path}:{line} expects {expected}. If the model was wrong, correct it there.", title="Added to the eval"
    )


@command("eval.run", "Run an eval, or open its results", "f8")
async def run_eval(app: PlaygroundApp) -> None:
    from playground.tui.quality.evals import choose_eval

    await choose_eval(app)
