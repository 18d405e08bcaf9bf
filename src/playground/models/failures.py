"""LiteLLM's exceptions as a short cause and a remedy."""

from __future__ import annotations

import re
from typing import Any

_PREFIXES = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception)\s*[:-]\s*)+")


def explain(error: BaseException, request: dict[str, Any]) -> dict[str, str]:
    while isinstance(cause := getattr(error, "original_exception", None), BaseException):
        error = cause
    names = {kind.__name__ for kind in type(error).__mro__}
    said = " ".join(_PREFIXES.sub("", str(error)).split("\nTraceback")[0].split())[:400]
    where = request.get("api_base") or request.get("model", "the provider")
    if "ContextWindowExceededError" in names:
        kind, remedy = (
            "ContextFull",
            "The model's context is full. Branch from an earlier prompt, or choose a larger model.",
        )
    elif "AuthenticationError" in names or "PermissionDeniedError" in names:
        kind, remedy = "KeyRefused", f"{where} refused the API key. Check it in the environment or in .env."
    elif "RateLimitError" in names:
        kind, remedy = "RateLimited", "The provider's rate limit was reached. Wait, then retry."
    elif "Timeout" in names:
        kind, remedy = "ModelTimeout", "The model did not answer in time (the model_timeout setting)."
    elif re.search(
        r"connection error|cannot connect|connection refused|connection attempts failed", said, re.IGNORECASE
    ):
        kind, remedy = (
            "ConnectionFailed",
            f"The connection to {where} failed. Check the address and that the server is running.",
        )
    elif "EOFError" in names or re.search(
        r"incomplete|payload is not completed|peer closed|ended before", said, re.IGNORECASE
    ):
        kind, remedy = "StreamCut", "The reply was cut off before its end."
    elif "LLM Provider NOT provided" in said:
        return {
            "type": "UnknownModel",
            "message": f"LiteLLM does not know {request.get('model')!r}. Write it as provider/model.",
        }
    else:
        kind, remedy = type(error).__name__, "The request failed."
    return {"type": kind, "message": f"{remedy} ({said})" if said else remedy}
