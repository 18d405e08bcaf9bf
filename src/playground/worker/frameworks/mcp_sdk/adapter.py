"""The servers of the official MCP SDK: `MCPServer` and the low-level `Server`."""

from __future__ import annotations

import warnings
from typing import Any

from mcp import Client
from mcp.server import Server
from mcp.server.mcpserver import MCPServer

from playground.worker.adapters.common import settled
from playground.worker.adapters.mcp_common import LocalServerBinding, OpenClient, all_pages, log, watch
from playground.worker.adapters.mcp_questions import elicited
from playground.worker.binding import Container, Finding, is_a


def open_client(server: Any, **options: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # logging is deprecated in the protocol, and tools still use it
        return Client(
            server, logging_callback=log, log_level="debug", elicitation_callback=elicited, cache=None, **options
        )


def send(client: Any, name: str, arguments: dict[str, Any], progress: Any) -> Any:
    return client.call_tool(name, arguments, progress_callback=progress)


def find(value: Any) -> Finding:
    if not is_a(value, (MCPServer, Server)):
        return None
    connection = OpenClient(lambda: open_client(value))
    if is_a(value, Server):
        listed = settled(all_pages(settled(connection.client()).list_tools, "tools"))
        return Container([LocalServerBinding("mcp", tool, connection, send, value.instructions) for tool in listed])
    bindings = []
    for each in settled(value.list_tools()):
        tool = value._tool_manager.get_tool(each.name)
        own = (watch(tool), tool.fn_metadata.validate_arguments) if tool else ()
        bindings.append(LocalServerBinding("mcp", each, connection, send, value.instructions, *own))
    return Container(bindings)
