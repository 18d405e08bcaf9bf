"""Which names of parameters, fields and variables stand for a secret."""

from __future__ import annotations

import functools
import re

_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[-. ]")
_SECRET = re.compile(
    r"((.*_)?(pass(word|wd|phrase|code)s?|pwd|secrets?|credentials?|apikey|cvv|cvc|ssn|card_number|connection_string"
    r"|(api|access|account|private|secret|signing|encryption|license|auth|subscription)_keys?"
    r"|(access|auth|authorization|api|bearer|refresh|session|oauth|id|jwt|bot|secret|github|gitlab|slack|hf)_?token)"
    r"|token|(proxy_)?authorization|jwt)(_?\d+|_confirm(ation)?|_string|_value)?"
)
_POSSIBLE_SECRET = re.compile(
    r"(key|token|secret|pass(word|wd|phrase|code)?|credentials?|authorization|cookie|signature|bearer|jwt)$"
    r"|(^|_)(pin|pw|pwd|pat|otp|cvv|cvc|sig|auth)(_?code)?$"
)
_ORDINARY = re.compile(
    r"(^|_)((page|next|pagination|continuation|cursor|sync|stop|eos|bos|pad)_token"
    r"|(cache|sort|partition|primary|foreign|idempotency|public)_key)$"
)
_DESCRIPTION = re.compile(
    r"(^|_)(type|kind|name|title|description|id|arn|file|path|dir|url|uri|endpoint|host|domain|header|prefix|env|var"
    r"|length|limit|count|size|ttl|timeout|expiry|expires|expiration|mode|method|algorithm|version|scope|region"
    r"|provider|backend|source|policy|helper)s?(_|$)"
)


@functools.lru_cache(maxsize=4096)
def snake_case(name: str) -> str:
    """Return the end of a name in one spelling: `apiKey` and `API-KEY` both become `api_key`."""
    return _BOUNDARY.sub("_", name[-60:]).lower()


@functools.lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether the name alone is reason to mask a value. `password` is, and `key` and `page_token` are not."""
    return bool(_SECRET.fullmatch(snake_case(name)))


@functools.lru_cache(maxsize=4096)
def may_name_secret(name: str) -> bool:
    """Whether a secret could have this name, such as `key` or `pin`. The caller needs a second reason to mask it."""
    return is_secret_name(name) or bool(
        _POSSIBLE_SECRET.search(name := snake_case(name)) and not _ORDINARY.search(name)
    )


def describes_secret(name: str) -> bool:
    """Whether the name is for a fact about a secret, as `type` is in a credential and `FILE` is in `API_KEY_FILE`."""
    return bool(_DESCRIPTION.search(snake_case(name)))
