"""The host's view of tools: starting, supervising and replacing the worker."""
