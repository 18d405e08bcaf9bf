"""The lines that make each client start `playground serve`, or reach it over HTTP."""

from __future__ import annotations

import json
from typing import Any

import tomlkit

TOKEN_VARIABLE = "PLAYGROUND_SERVE_TOKEN"
FILES = {
    "claude-code": ".mcp.json",
    "codex": "~/.codex/config.toml",
    "cursor": ".cursor/mcp.json",
    "vscode": ".vscode/mcp.json",
}
_SECONDS_TO_START = 60
_TOKENS = {
    "claude-code": f"${{{TOKEN_VARIABLE}}}",
    "cursor": f"${{env:{TOKEN_VARIABLE}}}",
    "vscode": "${input:playground-token}",
}


def for_command(client: str, command: list[str], seconds: int) -> str:
    server: dict[str, Any] = {"command": command[0], "args": command[1:]}
    if client == "codex":
        # It gives any other server a second to start, and then asks the model without that server's tools.
        server |= {"required": True, "startup_timeout_sec": _SECONDS_TO_START}
    return _file(client, server, "stdio", seconds)


def for_address(client: str, url: str, seconds: int) -> str:
    if client == "codex":
        return _file(client, {"url": url, "bearer_token_env_var": TOKEN_VARIABLE}, "http", seconds)
    return _file(client, {"url": url, "headers": {"Authorization": f"Bearer {_TOKENS[client]}"}}, "http", seconds)


def _file(client: str, server: dict[str, Any], transport: str, seconds: int) -> str:
    """`seconds` is the longest that a call can take, which Codex must be told, as progress does not hold it back."""
    if client == "codex":
        # Approval is the playground's. If Codex asked as well, `codex exec` would cancel every call.
        server |= {"tool_timeout_sec": seconds, "default_tools_approval_mode": "approve"}
        return tomlkit.dumps({"mcp_servers": {"playground": server}}).strip()
    if client != "cursor":
        server = {"type": transport} | server
    file: dict[str, Any] = {"servers" if client == "vscode" else "mcpServers": {"playground": server}}
    if client == "vscode" and transport == "http":
        file["inputs"] = [
            {"type": "promptString", "id": "playground-token", "description": "The bearer token", "password": True}
        ]
    return json.dumps(file, indent=2, ensure_ascii=False)
