"""Talking to models: the LiteLLM process, and putting a streamed reply together."""
