"""What a model's name says about who serves it, as far as that can be told without LiteLLM."""

from __future__ import annotations

_VENDORS = {"claude": "anthropic", "gemini": "gemini", "mistral": "mistral"}


def provider(model: str) -> str:
    prefix, slash, _ = model.partition("/")
    return prefix if slash or model == "local" else vendor(model) or "openai"


def vendor(model: str) -> str | None:
    """Whose rules for a history hold. Bedrock, Vertex and OpenRouter serve the models of several vendors."""
    return next((name for word, name in _VENDORS.items() if word in model.lower()), None)


def is_local(model: str | None) -> bool:
    return model is not None and provider(model) == "local"


def is_ollama(model: str | None) -> bool:
    return model is not None and provider(model) in ("ollama", "ollama_chat")
