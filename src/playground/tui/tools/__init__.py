"""The list of tools."""
