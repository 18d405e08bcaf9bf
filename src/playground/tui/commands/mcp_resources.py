"""The resources and prompts of MCP servers."""

from __future__ import annotations

from playground.tui.commands.registry import command, condition
from playground.tui.workbench import Workbench


@condition("Resources and prompts come from a running MCP server. Start the playground with --mcp.")
def _has_servers(ui: Workbench) -> bool:
    return bool(ui.settings.mcp)


@command("mcp.browse", "Browse the MCP servers' resources and prompts", "M", _has_servers, slash="browse")
async def browse(ui: Workbench) -> None:
    from playground.tui.mcp_resources.browsing import browse

    await browse(ui)
