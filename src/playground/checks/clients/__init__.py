"""What Claude Code and Codex give their models of a served tool. `scripts/clients.py` compares it with the programs."""

from playground.checks.clients.base import Client
from playground.checks.clients.claude_code import ClaudeCode
from playground.checks.clients.codex import Codex

__all__ = ["CLIENTS", "Client", "client_called"]

CLIENTS: dict[str, Client] = {each.name: each for each in (ClaudeCode(), Codex())}


def client_called(mcp_name: str) -> Client | None:
    """Find a client by the name that it gives when it connects."""
    return next((each for each in CLIENTS.values() if each.mcp_name == mcp_name), None)
