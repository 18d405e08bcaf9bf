"""FastMCP: the tools of a server and of those mounted in it, and tools that are in no server yet."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Iterator
from types import MethodType
from typing import Any

from fastmcp import Client, FastMCP
from fastmcp.server.dependencies import without_injected_parameters
from fastmcp.server.providers.fastmcp_provider import FastMCPProviderTool
from fastmcp.tools import Tool
from pydantic import TypeAdapter

from playground.worker.adapters.common import echo, settled
from playground.worker.adapters.mcp_common import LocalServerBinding, OpenClient, log, watch
from playground.worker.adapters.mcp_questions import elicited
from playground.worker.binding import Container, Finding, is_a


def _send(client: Any, name: str, arguments: dict[str, Any], progress: Any) -> Any:
    return client.call_tool_mcp(name, arguments, progress_handler=progress)


async def _elicited(message: str, response_type: Any, params: Any, context: Any) -> Any:
    return await elicited(context, params)


def _validate(function: Any, strict: bool, arguments: dict[str, Any]) -> dict[str, Any]:
    adapter = _validator(function)
    values: dict[str, Any] = (
        adapter.validate_json(json.dumps(arguments), strict=True) if strict else adapter.validate_python(arguments)
    )
    return values


@functools.cache
def _validator(function: Any) -> TypeAdapter[Any]:
    twin: Any = echo(without_injected_parameters(function))
    return TypeAdapter(twin)


def _layers(server: Any, tool: Any) -> Iterator[tuple[Any, Any]]:
    """The tool, then each one that it only forwards to, with the server that holds it."""
    while tool is not None:
        yield server, tool
        if is_a(tool, FastMCPProviderTool):
            server, tool = tool._server, settled(tool._server.get_tool(tool._original_name))
        else:
            tool = getattr(tool, "parent_tool", None)


def _open(server: Any) -> Container:
    connection = OpenClient(lambda: Client(server, log_handler=log, elicitation_handler=_elicited))
    bindings, covers = [], []
    versions = {tool.name: tool for tool in settled(server.list_tools())}
    for name, listed in versions.items():
        # The listed tool is a copy, with its schema as a client would get it.
        layers = list(_layers(server, settled(server.get_tool(name)) or listed))
        holder, innermost = layers[-1]
        function = watch(innermost) if hasattr(innermost, "fn") else None
        reshaped = function is None or any(hasattr(tool, "parent_tool") for _, tool in layers)
        validate = None if reshaped else functools.partial(_validate, function, holder.strict_input_validation)
        tool = listed.to_mcp_tool()
        bindings.append(LocalServerBinding("fastmcp", tool, connection, _send, server.instructions, function, validate))
        covers += [function, *(part for layer in layers for part in layer if part is not server)]
    return Container(bindings, covers)


def find(value: Any) -> Finding:
    if is_a(value, FastMCP):
        return _open(value)
    marked = inspect.getattr_static(value.__func__ if is_a(value, MethodType) else value, "__fastmcp__", None)
    if is_a(value, Tool) or getattr(marked, "type", None) == "tool":
        server = FastMCP("playground")
        server.add_tool(value)
        return next(iter(_open(server).tools), None)  # type: ignore[return-value]
    return None
