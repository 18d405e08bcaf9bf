"""The footer shows the few keys that matter now. The palette has every command."""

from __future__ import annotations

from playground.sessions.entries import Call
from playground.tui.commands.cells import source_place
from playground.tui.commands.registry import COMMANDS
from playground.tui.workbench import Workbench

_MOST = 5
_URGENT = {"stop": "stop", "retry": "retry", "model.download.cancel": "cancel download"}
_ALWAYS = {"palette": "commands", "help": "help"}


def _wanted(ui: Workbench) -> dict[str, str]:
    """Return commands with their labels, the most useful first."""
    call = ui.selected
    if ui.place == "prompt" and ui.overrides.action_for("program.terminal"):
        return {"back": "cells", "program.terminal": "terminal"}
    if ui.place == "prompt":
        return {"back": "cells"} if ui.timeline.entries else {"pane.tools": "tools", "model.choose": "model"}
    if ui.takes_letters:
        return {}
    if not isinstance(call, Call):
        own = {"tool.call": "call", "source.open": "source", "tool.pin": "mock", "branch": "branch"}
        own |= {} if ui.place == "tools" else {"value.view": "view", "program.restart": "restart"}
    elif call.status == "error":
        own = {"source.open": "source", "cell.rerun": "rerun", "cell.debug": "debug"}
    elif call.proposed.rerun_of:
        own = {"cell.rerun": "rerun", "test.save_call": "save test", "branch": "branch"}
    else:
        own = {"cell.stop": "stop call", "cell.rerun": "rerun", "cell.edit": "edit", "test.save_call": "save test"}
    if not (source_place(ui) or [""])[0]:  # as for an imported call, where the command only says why it cannot
        own.pop("source.open", None)
    special = {"cell.rerun_after": "repeat earlier calls", "cell.attachment": "open file"}
    places = {"back": "cells"} if ui.place == "inspector" else {"pane.inspector": "inspector", "back": "prompt"}
    return special | own | places


def hints(ui: Workbench) -> list[tuple[str, str, str]]:
    """Return each key with its label and its action."""
    usable = [each for each in (_URGENT | _wanted(ui)).items() if not COMMANDS[each[0]].why_not(ui)]
    return [
        (COMMANDS[name].keys(ui)[0], label, f"screen.run('{name}')")
        for name, label in [*usable[:_MOST], *_ALWAYS.items()]
    ]
