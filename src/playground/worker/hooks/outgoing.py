"""An HTTP request that the program is about to send, and what shows that it is for a model's provider."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from playground.ipc.signs import PROVIDERS_ADDRESS, SDK_AGENT

_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_PROVIDERS_HEADERS = ("anthropic-version", "openai-beta", "x-goog-api-key", "api-key")
_PROVIDERS_AGENT = re.compile(r"openai|anthropic|genai|mistral|cohere|groq|bedrock", re.IGNORECASE)
_BASE_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
_POLL = re.compile(r"/(responses|interactions)/[^/]+$")

_keys: set[str] = set()
_providers: set[str] = set()
"""The hosts that have been asked as models."""
_bases: set[str] = set()
"""The same with the first part of the path, as a tool may use another service there."""


def address_of(url: str) -> str:
    """Without credentials, a default port or a query."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2].removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{host}{parts.path}"


def note_provider(url: str) -> None:
    """From now on, any reply from this host may hold a call."""
    _bases.add(_base_of(address_of(url)))
    _providers.add(urlsplit(address_of(url)).netloc)


class Outgoing:
    def __init__(self, method: str, url: str, headers: Mapping[Any, Any], body: bytes | None) -> None:
        self.method, self.url, self.address, self.body = method.upper(), url, address_of(url), body
        self.headers = {_text(name).lower(): _text(value) for name, value in headers.items()}

    @property
    def may_be_a_models(self) -> bool:
        return self.has_json or self.is_poll or self.is_providers or self.is_for_a_provider

    @property
    def is_for_a_provider(self) -> bool:
        """Whether a replay must not send it. A header such as `api-key` is no proof: a tool's database may use it."""
        bases = [*_bases, *(_base_of(f"{os.environ[name]}/") for name in _BASE_VARIABLES if os.environ.get(name))]
        by_headers = "anthropic-version" in self.headers or SDK_AGENT.search(self.headers.get("user-agent", "").lower())
        return bool(by_headers or _base_of(self.address) in bases or PROVIDERS_ADDRESS.search(self.address))

    @property
    def has_json(self) -> bool:
        return self.method == "POST" and (self.body or b"")[:100].lstrip().startswith(b"{")

    @property
    def is_poll(self) -> bool:
        return self.method == "GET" and bool(_POLL.search(self.address))

    @property
    def is_providers(self) -> bool:
        by_headers = any(name in self.headers for name in _PROVIDERS_HEADERS)
        by_agent = _PROVIDERS_AGENT.search(self.headers.get("user-agent", ""))
        return by_headers or bool(by_agent) or urlsplit(self.address).netloc in _providers

    @property
    def json(self) -> str:
        return self.body.decode("utf-8", "replace") if self.has_json and self.body else ""

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query))

    @property
    def keys(self) -> set[str]:
        in_headers = (self.headers.get(name, "").rpartition(" ")[2] for name in _KEY_HEADERS)
        return {*in_headers, self.query.get("key", "")} - {""}

    def new_keys(self) -> list[str]:
        """Its credentials that no earlier request had, for the host to mask."""
        from playground.masking.credentials import provider_keys

        # A launcher, such as `uv run --env-file`, may have set variables that the host lacks.
        keys = self.keys.union(() if _keys else provider_keys(os.environ)) - _keys - {""}
        _keys.update(keys)
        return list(keys)


def _base_of(address: str) -> str:
    return "/".join(address.split("/", 4)[:4])


def _text(value: Any) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
