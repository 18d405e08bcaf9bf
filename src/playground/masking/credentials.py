"""The keys and passwords in environment variables, addresses and command lines."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from playground.masking.field_text import MASK
from playground.masking.secret_likeness import Hidden, is_secret_name, is_word, looks_generated

_KEY_VARIABLE = re.compile(
    r"(API_?KEY|SECRET(_ACCESS)?(_KEY)?|(^|_)TOKEN|PASS(WORD|WD|PHRASE)|_PASS|(ACCESS|PRIVATE)_KEY)$", re.IGNORECASE
)
# Shorter values, and plain words, are placeholders such as `local`, which also occur in ordinary text.
_KEY_VALUE = re.compile(r"(?![a-zA-Z]{1,11}$).{8}", re.DOTALL)
_URL = re.compile(r"""://(?:(?P<user>[^\s/:@?#]*)(?::(?P<password>[^\s/]*))?@)?[^\s/?#]*(?P<path>[^\s?#"']*)""")
_SCHEME = r"(?:(?i:Bearer|Basic|Token)(?: +|%20))?"
_HEADER = re.compile(rf"(?:--?[\w-]+=)?(?P<name>[A-Za-z][\w-]*):(?!//) *{_SCHEME}(?P<value>.+)", re.DOTALL)
_ASSIGNMENT = re.compile(rf"(?:--?[\w-]+=(?=\w+=[^=]))?-*(?P<name>[A-Za-z_][\w.-]*)={_SCHEME}(?P<value>.+)", re.DOTALL)
_INNER = re.compile(
    r"""(?<![\w-])(?P<flag>--)?(?P<name>[A-Za-z_][\w.-]*)(?:["']?[=:] ?|(?(flag) |(?!)))"""
    rf"""(?=(?P<quote>["'])?{_SCHEME}(?P<value>(?(quote)[^"']+|[^\s"'&;,#}}]+)))"""
)


class Credential(NamedTuple):
    """It is at `start:end` of its word. `name` is what the word calls it."""

    start: int
    end: int
    name: str


def provider_keys(environment: Mapping[str, str]) -> list[str]:
    """The secrets among variables: by the variable's name, or as the credentials of an address or a header."""
    keys = []
    for name, value in environment.items():
        if (_KEY_VARIABLE.search(name) and _KEY_VALUE.match(value)) or (
            is_secret_name(name) and looks_generated(value)
        ):
            keys.append(value)
        elif "://" in value or name.upper().endswith("_HEADERS"):
            keys += (key for key in command_keys([value]) if _KEY_VALUE.match(key))
    return keys


def command_keys(words: Sequence[str]) -> list[str]:
    """The credentials in a command or an address that are worth looking for in other text."""
    keys: list[str] = []
    for word, found in zip(words, credentials(words), strict=True):
        for each in found:
            value = word[each.start : each.end]
            keys += (text for text in {value, unquote(value)} if Hidden(text, "key").everywhere)
        for url in _URL.finditer(word):
            if url["password"] and MASK not in url["password"]:
                pair = f"{unquote(url['user'])}:{unquote(url['password'])}"
                keys.append(base64.b64encode(pair.encode("utf-8", "backslashreplace")).decode())
    return keys


def without_credentials(words: Sequence[str], filler: Callable[[str, str], str] = lambda *_: MASK) -> list[str]:
    """`filler` is given each one's name and value."""
    cleaned = []
    for word, found in zip(words, credentials(words), strict=True):
        parts, position = [], 0
        for start, end, name in found:
            parts += [word[position:start], filler(name, word[start:end])]
            position = end
        cleaned.append("".join([*parts, word[position:]]))
    return cleaned


def credentials(words: Sequence[str]) -> Iterator[list[Credential]]:
    """For each word, those in it: in order and apart."""
    for previous, word in zip(["", *words], words, strict=False):
        kept: list[Credential] = []
        for each in sorted(_in_word(word, previous), key=lambda each: (each.start, -each.end)):
            value = word[each.start : each.end]
            is_reference = re.fullmatch(r"\$\{?[A-Z_][A-Z0-9_]*\}?|\$\{\w+\}", value) or MASK in value
            if value and not is_reference and (not kept or each.start >= kept[-1].end):
                kept.append(each)
        yield kept


def _in_word(word: str, previous: str) -> Iterator[Credential]:
    flag = previous.lstrip("-") if re.fullmatch(r"--?[\w-]+", previous) else ""
    if not word.startswith("-") and _is_credential(flag, word):
        yield Credential(0, len(word), flag or "key")
    if flag in ("u", "user") and ":" in word and not word.replace(":", "").isdigit():
        yield Credential(word.index(":") + 1, len(word), "password")
    whole = [_HEADER.fullmatch(word), _ASSIGNMENT.fullmatch(word) if previous != "-c" else None]
    for pair in (*filter(None, whole), *_INNER.finditer(word)):
        if _is_credential(pair["name"], pair["value"]):
            yield Credential(*pair.span("value"), pair["name"])
    for url in _URL.finditer(word):
        if url["password"]:
            yield Credential(*url.span("password"), "password")
        if url["user"] and (looks_generated(url["user"]) or not (url["password"] or is_word(url["user"]))):
            yield Credential(*url.span("user"), "user")
        for step in re.finditer(r"[^/]+", url["path"]):
            if looks_generated(step[0]):
                yield Credential(url.start("path") + step.start(), url.start("path") + step.end(), "key")


def _is_credential(name: str, value: str) -> bool:
    is_switch = name.lower().startswith("no-") or (name.lower().endswith("auth") and (is_word(value) or value == "1"))
    by_name = is_secret_name(name) and not is_switch and value.lower() not in ("true", "false", "none")
    return (by_name or looks_generated(value)) and not os.path.exists(value)  # noqa: PTH110 (this never raises)
