"""The values, times and errors that traces record as text."""

from __future__ import annotations

import functools
import json
import re
from datetime import UTC, datetime
from typing import Any

from playground.analysis.recorded_text import as_value, exception_in, message_of
from playground.sessions import events as ev
from playground.text import as_text
from playground.traffic.turns import Json, Tokens

_LATEST_TIME = 1e11
_SORTED = json.JSONEncoder(sort_keys=True)
_PROVIDERS = {"openai": "openai", "anthropic": "anthropic", "groq": "groq", "deepseek": "deepseek"}
_PROVIDERS |= {"gcp.gemini": "gemini", "google-gla": "gemini", "google_genai": "gemini", "mistral_ai": "mistral"}
_PROVIDERS |= {"aws.bedrock": "bedrock", "gcp.vertex_ai": "vertex_ai", "ollama": "ollama_chat", "x_ai": "xai"}
_WITH_TRACEBACK = re.compile(r"([\w.]+)\(.*?\)\s{0,9}(Traceback \(most recent call last\).*)", re.DOTALL)
_REPR = re.compile(r"([\w.]+)\((['\"])(.*?)\2\)(?=\s*Traceback|\s*$)", re.DOTALL)


parsed = functools.lru_cache(8)(as_value)
"""A span's bodies are read, and then searched for calls. The value is shared, so it must not be changed."""


def mapping(value: Any) -> Json:
    value = parsed(value) if isinstance(value, str) else value
    return value if isinstance(value, dict) else {}


def first(holder: Json, *names: str) -> Any:
    for name in names:
        if (value := holder.get(name)) is not None and value != "":
            return value
    return None


def label(value: Any) -> str:
    return value if type(value) is str else "" if value is None else as_text(value)


def arguments_of(written: str) -> tuple[Any, bool]:
    """A call's arguments as a value, and whether they had been encoded twice."""
    text = written.strip() or "{}"
    if text.startswith('"') and isinstance(inner := as_value(as_value(text, scalars=True)), dict):
        return inner, True
    return as_value(text), False


def moment(value: Any) -> float | None:
    """From ISO 8601, which is UTC unless it says otherwise, or from seconds or a finer unit since the epoch."""
    try:
        if isinstance(value, str) and not value.isdigit():
            time = datetime.fromisoformat(value)
            seconds = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
        else:
            seconds = float(value)
            seconds /= 1e9 if seconds >= 1e17 else 1e6 if seconds >= 1e14 else 1e3 if seconds >= _LATEST_TIME else 1
    except (TypeError, ValueError, OverflowError):
        return None
    return seconds if 0 < seconds < _LATEST_TIME else None


def number(value: Any) -> float | None:
    try:
        return float(value) if value is not None and 0 <= float(value) < 1e15 else None
    except (TypeError, ValueError, OverflowError):
        return None


def tokens(sent: Any, written: Any, cached: Any = None, reasoning: Any = None) -> Tokens | None:
    counts = list(map(number, (sent, written, cached, reasoning)))
    return None if counts[:2] == [None, None] else Tokens(*[int(each or 0) for each in counts])


def usage(counts: Any) -> Tokens | None:
    """Under any of the names that providers and frameworks give them."""
    counts = mapping(counts)
    sent = first(counts, "input_tokens", "prompt_tokens", "input", "promptTokens")
    details = mapping(first(counts, "input_token_details", "input_tokens_details", "prompt_tokens_details"))
    cached = first(details, "cache_read", "cached_tokens") or first(counts, "cache_read_tokens", "cached_input_tokens")
    details = mapping(first(counts, "output_token_details", "output_tokens_details", "completion_tokens_details"))
    thought = first(details, "reasoning", "reasoning_tokens") or counts.get("reasoning_output_tokens")
    written = first(counts, "output_tokens", "completion_tokens", "output", "completionTokens")
    return tokens(sent, written, cached, thought)


def model_name(model: Any, provider: Any = None) -> str | None:
    """As LiteLLM names it, where the provider is one that it knows."""
    name, prefix = label(model), _PROVIDERS.get(label(provider).lower())
    return f"{prefix}/{name}" if name and prefix and not name.startswith(f"{prefix}/") else name or None


def failure(message: Any, kind: Any = None, traceback: Any = None) -> ev.Failure:
    """The type is empty if the trace does not name it."""
    text, name, trace = label(message), label(kind), label(traceback)
    # LangChain writes the exception's repr, and then its traceback.
    if found := _REPR.match(text):
        name, trace = name or found[1], trace or text[found.end() :].strip()
        text = message_of(found[1], f"{found[2]}{found[3]}{found[2]}")
    elif found := _WITH_TRACEBACK.fullmatch(text):
        name, trace = name or found[1], trace or found[2]
        _, *endings = re.split(rf"\n[\w.<>]*{re.escape(found[1])}(?:: |$)", found[2].rstrip())
        text = endings[-1].strip() if endings else ""
    elif not name and (raised := exception_in(text)):
        name, text = raised
    return ev.Failure(type=name.rpartition(".")[2], message=text, traceback=trace)


def unflattened(attributes: Json, prefix: str) -> list[Any]:
    """The list that `prefix.0.a.b` and its like spell out. Lists further in stay keyed by their numbers."""
    tree: Json = {}
    start = f"{prefix}."
    for key, value in attributes.items():
        if key.startswith(start):
            *steps, last = key[len(start) :].split(".", 20)
            holder = tree
            for step in steps:
                holder = holder.setdefault(step, {})
            holder[last] = value
    return numbered(tree)


def numbered(tree: Json | None) -> list[Any]:
    return [tree[key] for key in sorted(filter(str.isdigit, tree), key=int)] if tree else []


def canonical(value: Any) -> str:
    return _SORTED.encode(value)
