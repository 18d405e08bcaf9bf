"""The keys and passwords in environment variables, configuration data, addresses and command lines."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from playground.masking.field_text import MASK
from playground.masking.secret_likeness import Hidden, is_word, looks_generated
from playground.masking.secret_names import describes_secret, is_secret_name, may_name_secret, snake_case

_KEY_VARIABLE = re.compile(r"(api_?key|secret(_key)?|(^|_)token|pass(word|wd|phrase)|_pass|(access|private)_key)$")
# Shorter values, and plain words, are placeholders such as `local`, which also occur in ordinary text.
_KEY_VALUE = re.compile(r"(?![a-zA-Z]{1,11}$).{8}", re.DOTALL)
_HOLDS_CREDENTIALS = re.compile(r"(headers|auth(entication)?(_config)?)$")
_URL = re.compile(r"""://(?:(?P<user>[^\s/:@?#]*)(?::(?P<password>[^\s/]*))?@)?[^\s/?#]*(?P<path>[^\s?#"']*)""")
_SCHEME = r"(?:(?i:Bearer|Basic|Token)(?: +|%20))?"
_HEADER = re.compile(rf"(?:--?[\w-]+=)?(?P<name>[A-Za-z][\w-]*):(?!//) *{_SCHEME}(?P<value>.+)", re.DOTALL)
_ASSIGNMENT = re.compile(rf"(?:--?[\w-]+=(?=\w+=[^=]))?-*(?P<name>[A-Za-z_][\w.-]*)={_SCHEME}(?P<value>.+)", re.DOTALL)
_SETTING = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]+) ?= ?(?P<value>'[^']*'|"[^"]*"|\{[^}]*\}|(?:[^\s;,&]|[,&](?![\w.-]{1,40}=))+)"""
)
_INNER = re.compile(
    r"""(?<![\w-])(?P<flag>--)?(?P<name>[A-Za-z_][\w.-]*)(?:["']?[=:] ?|(?(flag) |(?!)))"""
    rf"""(?=(?P<quote>["'])?{_SCHEME}(?P<value>(?(quote)[^"']+|[^\s"'&;,#}}]+)))"""
)


class Credential(NamedTuple):
    """A key or password at `word[start:end]` in a command. `name` is its flag, variable or header."""

    start: int
    end: int
    name: str


def provider_keys(environment: Mapping[str, str]) -> list[str]:
    """Return the secrets in variables: whole values, and keys inside an address, a connection string or JSON."""
    keys = []
    for name, value in environment.items():
        if _is_key_variable(name, value):
            keys.append(value)
        if name.upper().endswith("_HEADERS"):
            keys += filter(_KEY_VALUE.match, command_keys([value]))
        keys += _keys_inside(value)
        if value.startswith("{"):
            with contextlib.suppress(ValueError, RecursionError):
                keys += keys_in(json.loads(value))
    return keys


def _is_key_variable(name: str, value: str) -> bool:
    """More may follow the telling word, as in `API_KEY_PROD`, unless it changes the meaning, as in `API_KEY_FILE`."""
    if not _KEY_VALUE.match(value):
        return False
    is_generated, words = looks_generated(value), snake_case(name).split("_")
    is_ordinary = value.startswith(("/", "./", "~/", "http://", "https://")) or value.replace(".", "").isdigit()
    for end in range(len(words), 0, -1):
        stem, rest = "_".join(words[:end]).rstrip("0123456789"), "_".join(words[end:])
        if rest and (describes_secret(rest) or is_ordinary):
            break
        if may_name_secret(stem) and (is_generated or _KEY_VARIABLE.search(stem)):
            return True
    return False


def _keys_inside(text: str) -> Iterator[str]:
    """Yield the credentials of an address, or of a connection string such as `host=db password=...`."""
    if "://" in text:
        yield from filter(_KEY_VALUE.match, command_keys([text]))
    for setting in _SETTING.finditer(text) if "=" in text else ():
        name, value = setting["name"], setting["value"]
        value = value[1:-1] if value[0] + value[-1] in ("''", '""', "{}") else value
        if not may_name_secret(name) or not _is_credential(name, value) or value.startswith("$"):
            continue
        if _KEY_VALUE.match(value):
            yield from {value, value.rstrip("=")} - {""}
        elif value and is_secret_name(name):  # the value alone would also match ordinary text
            yield setting[0]


def keys_in(data: Any, name: str = "", in_credentials: bool = False) -> Iterator[str]:
    """Yield the credentials at any depth of configuration, such as the options of a request.

    A value counts by its own name, or because it is inside something like `headers` or `authentication`.
    """
    holds_credentials = is_secret_name(name) or bool(_HOLDS_CREDENTIALS.search(snake_case(name)))
    if isinstance(data, dict):
        if "properties" in data and str(data.get("type")).lower() == "object":
            return  # a schema names secrets, and does not hold them
        for key, item in data.items():
            yield from keys_in(item, key, in_credentials or holds_credentials)
    elif isinstance(data, list):
        for item in data:
            yield from keys_in(item, name, in_credentials)
    elif isinstance(data, str) and MASK not in data:
        value = re.sub(f"^{_SCHEME}", "", data)
        is_placed = is_secret_name(name) or (in_credentials and not describes_secret(name))
        if (is_placed and Hidden(value).everywhere) or (may_name_secret(name) and looks_generated(value)):
            yield value
        if " " not in data or is_placed:  # and so not in prose, such as a system prompt
            yield from _keys_inside(data)


def command_keys(words: Sequence[str]) -> list[str]:
    """Return the credentials in a command or an address that are long enough to mask in other text."""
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
    """Replace each credential with what `filler` returns for its name and value."""
    cleaned = []
    for word, found in zip(words, credentials(words), strict=True):
        parts, position = [], 0
        for start, end, name in found:
            parts += [word[position:start], filler(name, word[start:end])]
            position = end
        cleaned.append("".join([*parts, word[position:]]))
    return cleaned


def credentials(words: Sequence[str]) -> Iterator[list[Credential]]:
    """Yield a list for each word of a command: its credentials, in order and without overlaps."""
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
    by_name = may_name_secret(name) and not is_switch and value.lower() not in ("true", "false", "none")
    return (by_name or looks_generated(value)) and not os.path.exists(value)  # noqa: PTH110 (this never raises)
