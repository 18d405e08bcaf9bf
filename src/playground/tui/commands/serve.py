"""Taking the calls of MCP clients that `playground serve` passes on."""

from __future__ import annotations

import asyncio
import contextlib

from playground.errors import UsageError
from playground.tui.commands.registry import at_startup
from playground.tui.workbench import Workbench


@at_startup
async def take_served_calls(ui: Workbench) -> None:
    if ui.overrides.action_for("program.restart"):  # that session is one program's record, which must replay
        return
    from playground.serve import sockets

    with contextlib.ExitStack() as stack:
        try:
            listener = stack.enter_context(sockets.listening())
        except OSError as error:
            raise UsageError(f"MCP calls cannot reach the app: {sockets.FOLDER}: {error.strerror}.") from None
        while True:
            link, _ = await asyncio.get_running_loop().sock_accept(listener)
            stack.callback(ui.accept_served_calls(link, ui.start))
