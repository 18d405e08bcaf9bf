"""One call of an MCP client, and the tools as they are reached on its behalf."""

from __future__ import annotations

import asyncio
import gc
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from playground.ipc import messages
from playground.ipc.outcome import Outcome
from playground.ipc.serve_messages import ClientReply
from playground.sessions.session import new_id
from playground.toolbox.catalog import Catalog
from playground.toolbox.source import CodeChanged, News, Refused, Validated, Watch
from playground.toolbox.toolbox import Toolbox

_HANDOVER = 0.05
"""Seconds after which whoever waited for a reply has let go of its call."""


@dataclass(eq=False)
class ClientCall:
    """`updates` has the tool's progress, and then None once there is a `reply`."""

    client: str
    tool: str
    arguments: dict[str, Any]
    id: str = field(default_factory=lambda: new_id("call"))
    updates: asyncio.Queue[messages.Progressed | None] = field(default_factory=asyncio.Queue)
    reply: ClientReply | None = None
    withdrawn: bool = False
    on_withdrawal: Callable[[str, str], object] = lambda why, sent: None
    running: ServedHandle | None = None
    approved: Validated | None = None
    outcome: Outcome | None = None

    @property
    def is_large(self) -> bool:
        return bool(self.outcome and self.outcome.large)

    def settle(self, reply: ClientReply) -> None:
        self.reply = reply
        self.updates.put_nowait(None)
        if self.is_large:  # a call's parts are in cycles, and their collector counts objects, not bytes
            asyncio.get_running_loop().call_later(_HANDOVER, gc.collect)

    def withdraw(self, why: str, sent: str = "") -> None:
        """From here on it cannot begin, whatever an app says."""
        if self.reply is None and not self.withdrawn:
            self.withdrawn = True
            if self.running:
                self.running.stop()
            self.on_withdrawal(why, sent)


class ServedTools:
    """The `ToolSource` for clients' calls, whichever process's runner takes them."""

    def __init__(self, toolbox: Toolbox) -> None:
        self.toolbox = toolbox
        self.catalog = toolbox.catalog
        self.listeners = toolbox.listeners
        self.calls: dict[str, ClientCall] = {}
        """Until their runner is done with them."""
        self.listeners.insert(0, lambda change: setattr(self, "catalog", change.after))

    def handle(self) -> ServedHandle:
        return ServedHandle(self)


class ServedHandle:
    def __init__(self, tools: ServedTools) -> None:
        self._tools = tools
        self._handle = handle = tools.toolbox.handle()
        self.hold_code, self.stop = handle.hold_code, handle.stop

    def answer(self, value: Any) -> None:
        self._handle.answer(value)

    async def validate(self, tool: str, arguments: dict[str, Any], context: messages.CallContext) -> Validated:
        try:
            return await self._handle.validate(tool, arguments, context)
        except Refused:
            if tool not in (catalog := self._tools.catalog).tools and catalog.problems:
                raise Refused.invalid("UnknownTool", _with_problems(catalog, tool)) from None
            raise

    async def run(self, call: Validated, watch: Watch, debug: messages.Debug | None, skip_cache: bool) -> Outcome:
        asked = self._tools.calls.get(call.context["call_id"])
        if asked is None:  # a rerun in the app
            return await self._handle.run(call, watch, debug, skip_cache)
        if asked.withdrawn:
            return Outcome.failed("cancelled", "Cancelled", "The call was withdrawn before it began.")

        def pass_on(news: News) -> None:
            if news["event"] == "progress":
                asked.updates.put_nowait(news)
            watch(news)

        asked.running, asked.approved = self, call
        try:
            asked.outcome = await self._handle.run(call, pass_on, debug, skip_cache)
        except CodeChanged:
            asked.running = asked.approved = None
            raise
        return asked.outcome


def _with_problems(catalog: Catalog, tool: str) -> str:
    """A client shows nobody its server's standard error, and a failed reload is the likely cause."""
    problems = [f"Did not load: {each}" for each in catalog.problems]
    return "\n".join([catalog.unknown(tool), *problems])
