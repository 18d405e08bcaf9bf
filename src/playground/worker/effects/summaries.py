"""One line for a request, a statement or a command, without its headers, query string, body or values."""

from __future__ import annotations

import functools
import os
import re
from typing import Any

_LONGEST = 400
_MOST_READ = 4_000

_ADDRESS = re.compile(r"(\w+://)(?:[^/?#]*@)?([^/?#]*)([^?#;]*)")
_TOKEN = re.compile(r"(?<=/)(?=[^/]*\d)(?=[^/]*[a-z])(?=[^/]*[A-Z])[\w:%=+-]{24,}(?=/|$)")
"""Webhooks and some APIs take their key as a part of the path."""

_SQL_PART = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))
    | (?P<quoted>"(?:[^"]|"")*(?:"|\Z))
    | `[^`]*` | [$:?]\d+
    | (?P<value>
        (?:\b[bnxe])?'(?:[^'\\]|''|\\(?!'))*(?:'|\\'.*|\Z)  # dialects differ on whether \' ends it, so the rest goes
        | \$(?P<tag>\w*)\$.*?(?:\$(?P=tag)\$|\Z)
        | \b\d[\w.]*
    )""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_BEFORE_A_VALUE = re.compile(r"(?:[=<>]|\blike|\bin\s*\([^()]*|\bvalues\s*\(.*)\s*\Z", re.IGNORECASE | re.DOTALL)
_VALUE_LIST = re.compile(r"(\?|%s)(?:, ?(?:\?|%s)){3,}")

_PLAIN_WORD = re.compile(r"[\w./][\w./+-]{0,59}")
_OPTION = re.compile(r"-\w|--[\w-]+")


def request(method: str, url: str) -> str:
    found = _ADDRESS.match(url)
    scheme, host, path = found.groups() if found else ("", "", "")
    host = host.removesuffix(":443" if scheme == "https://" else ":80")
    return f"{method.upper()} {scheme}{host}{_TOKEN.sub('…', path[:_MOST_READ])}"[:_LONGEST]


def statement(sql: str | bytes) -> str:
    """Values that were written into the text become `?`, as its parameters are."""
    start = sql[:_MOST_READ]
    return _statement(start.decode("utf-8", "replace") if isinstance(start, bytes) else start)


@functools.lru_cache(256)
def _statement(sql: str) -> str:
    texts = [part for part in _SQL_PART.finditer(sql) if part["value"] and "'" in part[0][:2]]
    if any(_is_broken(part) for part in texts):
        sql = f"{sql[: texts[0].start()]}?"

    def replace(part: re.Match[str]) -> str:
        # SQLite and MySQL take text in double quotes as a value, where it names no column.
        may_be_value = part["quoted"] and sql[part.end() : part.end() + 1] != "."
        is_value = part["value"] or (may_be_value and _BEFORE_A_VALUE.search(sql, 0, part.start()))
        return "?" if is_value else " " if part["comment"] else part[0]

    text = _VALUE_LIST.sub(r"\1, …", " ".join(_SQL_PART.sub(replace, sql).split()))
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]} … {text[-_LONGEST // 2 :]}"


def _is_broken(text: re.Match[str]) -> bool:
    """Whether a value seems to have been pasted in with a quote of its own, so that its end cannot be told."""
    is_open = text[0].count("'") % 2 == 1 and "\\'" not in text[0] and len(text.string) < _MOST_READ
    return is_open or text.string[text.end() : text.end() + 1].isalnum()


def command(given: Any) -> str:
    """The program and its first plain words. It ends at the first option, whose value may be a header or a body."""
    if isinstance(given, (list, tuple)):
        words = [os.fsdecode(each) for each in given[:6]]
    else:
        words = os.fsdecode(given).split(None, 6)
    if not words or "=" in words[0]:  # a shell's variable, whose quoted value may go on in the next words
        return "sh …"
    kept = [(words[0].split() or [""])[0].rpartition("/")[2][:60]]
    for word in words[1:5]:
        if _PLAIN_WORD.fullmatch(word) or _OPTION.fullmatch(word):
            kept.append(word)
        if not _PLAIN_WORD.fullmatch(word):
            break
    return " ".join(kept + ["…"] * (len(kept) < len(words)))
