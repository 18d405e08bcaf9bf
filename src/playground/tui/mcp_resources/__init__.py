"""Browsing the resources and prompts of MCP servers."""
