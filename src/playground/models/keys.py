"""The variables in which LiteLLM looks for each provider's key."""

from __future__ import annotations

from collections.abc import Mapping

# Providers that have no way in but a key. The usual variable comes first.
REQUIRED = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_IDENTITY_TOKEN"),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "mistral": ("MISTRAL_API_KEY", "MISTRAL_AZURE_API_KEY"),
    "xai": ("XAI_API_KEY",),
    "deepseek": ("DEEPSEEK_API_KEY",),
    "groq": ("GROQ_API_KEY",),
    "cerebras": ("CEREBRAS_API_KEY",),
    "openrouter": ("OPENROUTER_API_KEY", "OR_API_KEY"),
    "cohere_chat": ("COHERE_API_KEY", "CO_API_KEY"),
    "perplexity": ("PERPLEXITYAI_API_KEY", "PERPLEXITY_API_KEY"),
    "together_ai": ("TOGETHERAI_API_KEY", "TOGETHER_API_KEY", "TOGETHER_AI_API_KEY", "TOGETHER_AI_TOKEN"),
    "fireworks_ai": ("FIREWORKS_AI_API_KEY", "FIREWORKS_API_KEY", "FIREWORKSAI_API_KEY", "FIREWORKS_AI_TOKEN"),
}

# These need no key, or also take credentials from files and the machine, so a missing variable proves nothing.
_OPTIONAL = {
    "ollama_chat": ("OLLAMA_API_KEY",),
    "bedrock": ("AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_BEARER_TOKEN_BEDROCK"),
    "vertex_ai": ("VERTEXAI_PROJECT",),
}


def variables(provider: str) -> tuple[str, ...]:
    return REQUIRED.get(provider) or _OPTIONAL.get(provider) or (f"{provider.upper().replace('-', '_')}_API_KEY",)


def found(provider: str, environment: Mapping[str, str]) -> str | None:
    """The name of the variable that holds this provider's key."""
    return next((name for name in variables(provider) if environment.get(name)), None)


def missing(provider: str) -> str:
    return f"{variables(provider)[0]} is not set. Put it in the environment or in .env."
