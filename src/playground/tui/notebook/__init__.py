"""The conversation and its prompt."""
