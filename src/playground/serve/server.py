"""The tools as an MCP server, for the 2026 revision and those before it."""

from __future__ import annotations

import asyncio
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel.server import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.shared.exceptions import MCPError

from playground.checks.clients import Client, client_called
from playground.checks.clients.base import SERVER, instructions, listed_schema
from playground.engine.engine import Engine
from playground.errors import UsageError
from playground.serve.client_call import ClientCall
from playground.serve.content import content_of, sendable
from playground.serve.dispatcher import Dispatcher
from playground.text import encodable, one_line
from playground.toolbox.catalog import Change

Context = ServerRequestContext[Any, Any]

_LEAST_RISE = 0.001
_LOSSES_TOLD = 10


def _client_name(context: Context) -> str:
    client = context.session.client_params
    return one_line(client.client_info.name, 60) if client else ""


class ToolServer(Server[Any]):
    def __init__(self, engine: Engine, dispatcher: Dispatcher) -> None:
        self._engine, self._dispatcher = engine, dispatcher
        self._bus = InMemorySubscriptionBus()
        self._publishing: set[asyncio.Task[None]] = set()
        super().__init__(
            SERVER,
            version=version("tool-playground"),
            get_tool_input_schema=lambda name: self._listed[name].input_schema if name in self._listed else None,
            on_list_tools=self._list,
            on_call_tool=self._call,
            on_subscriptions_listen=ListenHandler(self._bus),
        )
        self.middleware.clear()  # the SDK's spans, which nothing here exports
        self.add_notification_handler("notifications/initialized", types.NotificationParams, self._keep_told)
        self._describe()
        engine.toolbox.listeners.append(self._tools_changed)

    def create_initialization_options(self, *given: Any, **named: Any) -> InitializationOptions:
        """The HTTP transport has no other way to promise change notices to a client from before 2026."""
        return super().create_initialization_options(NotificationOptions(tools_changed=True))

    def _describe(self) -> None:
        specs = self._engine.catalog.tools.values()
        self._listed = {}
        for spec in specs:
            listed = spec.as_mcp() | {"inputSchema": listed_schema(spec)}
            listed.pop("outputSchema", None)  # results go on as text
            self._listed[spec.name] = types.Tool.model_validate(sendable(listed))
        self.instructions = encodable(instructions(specs, self._engine.settings)) or None

    def _warn_of_losses(self, client: Client) -> None:
        from playground.checks.checker import Checker

        try:
            found = Checker(self._engine.settings).losses(self._engine.catalog, client)
        except UsageError as error:  # a wrong check_ignore must not cost the client its tools
            self._dispatcher.warn_of_losses(client.name, f"The tools were not checked for {client}.", str(error))
            return
        found.sort(key=lambda each: each.severity != "error")
        text = (
            f"{client.label} keeps part of these tools from its model. See: playground check --provider {client.name}"
        )
        lines = [": ".join(filter(None, [each.tool, each.message])) for each in found[:_LOSSES_TOLD]]
        more = [f"And {len(found) - _LOSSES_TOLD:,} more."] if len(found) > _LOSSES_TOLD else []
        self._dispatcher.warn_of_losses(client.name, text if found else "", "\n".join(lines + more))

    def _tools_changed(self, change: Change) -> None:
        if change.added or change.removed or change.changed:
            self._describe()
            self._publishing.add(task := asyncio.create_task(self._bus.publish(ToolsListChanged())))
            task.add_done_callback(self._publishing.discard)

    async def _keep_told(self, context: Context, params: types.NotificationParams) -> None:
        """Before 2026 a client does not subscribe. This ends with its connection."""
        changed = asyncio.Event()
        unsubscribe = self._bus.subscribe(lambda event: changed.set())
        try:
            while await changed.wait():
                changed.clear()
                await context.session.send_tool_list_changed()
        finally:
            unsubscribe()

    async def _list(self, context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        await self._engine.toolbox.refresh()
        if client := client_called(_client_name(context)):
            self._warn_of_losses(client)
        return types.ListToolsResult(tools=list(self._listed.values()))

    async def _call(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        last = -_LEAST_RISE

        async def progress(message: str, fraction: float | None) -> None:
            nonlocal last
            last = round(max(last + _LEAST_RISE, (fraction or 0) * 100), 3)  # the protocol wants each to be higher
            total = None if fraction is None else max(100, last)
            await context.session.report_progress(last, total, encodable(message) or None)

        client = client_called(name := _client_name(context))
        call = ClientCall(name or "an MCP client", params.name, params.arguments or {})
        reply = await self._dispatcher.call(call, progress)
        if reply["is_unknown_tool"]:
            raise MCPError(types.INVALID_PARAMS, encodable(reply["text"]))
        if client and client.length(reply["text"]) > client.longest_result:
            self._dispatcher.warn_of_call(f"The model did not get {call.tool}'s result whole. {client.results}")
        return types.CallToolResult(
            content=content_of(reply, client.media_types if client else None), is_error=reply["is_error"]
        )
