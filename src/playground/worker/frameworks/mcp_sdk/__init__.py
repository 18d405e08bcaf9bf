"""The official MCP SDK."""
