"""What the adapters' agents share: model names and settings as LiteLLM has them, and the conversation."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from playground.authoring.context import ToolContext
from playground.ipc.definition import AGENT_OPTIONS

_SAME_IN_LITELLM = ("model", "api_base", "temperature", "max_tokens", "reasoning_effort", "tool_choice", *AGENT_OPTIONS)
_OTHER_SPELLINGS = {
    "max_completion_tokens": "max_tokens",
    "max_output_tokens": "max_tokens",
    "stop_sequences": "stop",
    "base_url": "api_base",
}
_DEFAULT_ADDRESSES = ("https://api.openai.com/v1", "https://api.anthropic.com")


class RequestCaptured(BaseException):
    """Ends a rehearsal at its model request. No framework retries what is not an `Exception`."""


def model_settings(given: Mapping[str, Any], **more: Any) -> dict[str, Any]:
    """Those of a framework's settings that LiteLLM has too, under its names."""
    settings: dict[str, Any] = {}
    for name, value in (*given.items(), *more.items()):
        name = _OTHER_SPELLINGS.get(name, name)
        if name in _SAME_IN_LITELLM and isinstance(value, (str, int, float, list)) and value not in ("", []):
            settings[name] = value
    if settings.get("api_base", "").rstrip("/") in _DEFAULT_ADDRESSES:
        del settings["api_base"]
    return settings


def litellm_name(provider: str | None, model: str | None) -> str | None:
    """None for a provider that LiteLLM is not known to have, so that no request goes to the wrong one."""
    spelled = (provider or "").lower().replace("_", "-")
    if spelled == "litellm" or not model:
        return model
    prefix = _PROVIDERS.get(spelled, spelled if spelled in _SAME_PROVIDERS else None)
    return prefix and f"{prefix}/{model}"


_SAME_PROVIDERS = (
    "openai",
    "anthropic",
    "gemini",
    "azure",
    "bedrock",
    "groq",
    "mistral",
    "deepseek",
    "openrouter",
    "xai",
)
_PROVIDERS = {
    "openai-chat": "openai",
    "openai-responses": "openai",
    "google": "gemini",
    "google-gla": "gemini",
    "google-genai": "gemini",
    "google-vertex": "vertex_ai",
    "google-vertexai": "vertex_ai",
    "amazon-bedrock": "bedrock",
    "awsbedrock": "bedrock",
    "ollama": "ollama_chat",
    "fireworks": "fireworks_ai",
    "together": "together_ai",
}


def begins_turn(context: ToolContext) -> bool:
    return not context.messages or context.messages[-1]["role"] == "user"


def last_prompt(context: ToolContext) -> str:
    return next((str(each["content"]) for each in reversed(context.messages) if each["role"] == "user"), "")
