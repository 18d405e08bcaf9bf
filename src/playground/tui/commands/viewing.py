"""Looking into the session: its statistics, its trace and the selection's values."""

from __future__ import annotations

import asyncio

from playground.sessions.entries import Call
from playground.tui.commands.registry import command, condition
from playground.tui.inspector.inspector_pane import step_of
from playground.tui.workbench import Workbench


@command("session.figures", "Statistics for each tool: failures, durations and tokens", "ctrl+t")
async def show_figures(ui: Workbench) -> None:
    from playground.tui.sessions.statistics_dialog import StatisticsDialog

    await ui.ask(StatisticsDialog(ui))


@command("trace.wide", "Show the trace at full width", "w")
async def show_wide_trace(ui: Workbench) -> None:
    ui.show("trace")


@condition("Select a tool or a cell.")
def _has_selection(ui: Workbench) -> bool:
    return ui.selected is not None


@command("value.view", "View the selection's values whole", "v", _has_selection)
async def view(ui: Workbench) -> None:
    from playground.tui.inspector.raw_request import raw_exchange
    from playground.tui.viewer.selection_values import parts_of
    from playground.tui.viewer.viewer_dialog import Viewer

    selected, timeline = ui.selected, ui.timeline
    if ui.open_bar():
        return
    parts = parts_of(selected, timeline)
    if ui.tab == "Raw" and (step := step_of(selected, ui.timeline)):
        exchange = await asyncio.to_thread(raw_exchange, timeline, step)
        parts = {"Request": exchange["request"], "Reply": exchange["reply"]}
    elif ui.tab == "Raw" and isinstance(selected, Call):
        parts = {"Call record": selected.record()}
    elif ui.tab == "Schema" and isinstance(selected, Call) and selected.spec:
        parts = parts_of(selected.spec, timeline)
    if parts:
        title = selected.tool if isinstance(selected, Call) else getattr(selected, "name", type(selected).__name__)
        await ui.ask(Viewer(title, parts))
