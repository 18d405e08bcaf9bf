"""A tool's description and those of its parameters, from a Google, NumPy or reST docstring.

docstring-parser drops whatever it has no place for, and gives up on a whole docstring for one odd line. So it is
given one parameter at a time, and all text that is not a parameter, a return or a raise stays in the description.
"""

from __future__ import annotations

import functools
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

_PARAMETERS = "Args|Arguments|Parameters|Params|Keyword Args|Keyword Arguments|Other Parameters"
_HEADING = re.compile(rf"(?:({_PARAMETERS})|Returns?|Yields?|Raises)\s*([:：])?$", re.IGNORECASE)
_FIELD = re.compile(r":(?:(param|parameter|arg|argument|key|keyword)|type|returns?|rtype|raises?|yields?)\b[^:]*:(?!`)")
_UNDERLINE = re.compile(r"\s*-{3,}\s*$")
_ENTRY = re.compile(r"[\w*]+( ?\(.*\))?:")
_WIDE_COLON = re.compile(r"^((?:[-*] +)?[\w*]+) *(?:[(（]([^\n:：]*)[)）])? *： *")


class Docstring(NamedTuple):
    description: str
    parameters: dict[str, str]


def parse_docstring(text: str | None) -> Docstring:
    lines = inspect.cleandoc(text or "").split("\n")
    kept: list[str] = []
    parameters: dict[str, str] = {}
    start = 0
    while start < len(lines):
        end, style, entries = _section(lines, start)
        kept += lines[start:end] if style is None else []
        for entry in entries:
            entry = _WIDE_COLON.sub(_narrowed, entry, count=1)
            found = _parse_entry(entry, style or "")
            parameters |= found
            kept += [] if found or ":" in entry.partition("\n")[0] or style == "numpydoc" else [entry]
        start = end
    return Docstring(re.sub(r"\n\s*\n(\s*\n)+", "\n\n", "\n".join(kept)).strip(), parameters)


def _narrowed(found: re.Match[str]) -> str:
    """Chinese and Japanese keyboards give a full-width colon, and brackets to match."""
    return f"{found[1]} ({found[2]}): " if found[2] else f"{found[1]}: "


def _section(lines: list[str], start: int) -> tuple[int, str | None, list[str]]:
    """Where what begins at this line ends, its style if it is a section, and its parameters' entries."""
    line, after = lines[start].strip(), start + 1
    if line.startswith(":"):
        line = re.sub(r"^(:[^:：]+)：", r"\1:", line)
    if field := _FIELD.match(line):
        end = _end_of_block(lines, after, _indent(lines[start]))
        # Only the name is wanted, and a type such as `dict[str, int]` before it would confuse the parser.
        entry = " ".join([f":param {field[0][:-1].split()[-1]}:", line[field.end() :], *lines[after:end]])
        return end, "rest", [entry] if field[1] else []
    if not (heading := _HEADING.match(line)) or after == len(lines):
        return after, None, []
    if _UNDERLINE.match(lines[after]):
        end = next((n - 1 for n in range(after + 2, len(lines)) if _UNDERLINE.match(lines[n])), len(lines))
        return end, "numpydoc", list(_entries(lines[after + 1 : end])) if heading[1] else []
    if not heading[2]:
        return after, None, []
    if lines[after].strip() and _indent(lines[after]) <= _indent(lines[start]):
        # Entries level with their heading, as when it is the docstring's first line.
        ends = (n for n in range(after, len(lines)) if not lines[n].strip() or _HEADING.match(lines[n].strip()))
        end = next(ends, len(lines))
    else:
        end = _end_of_block(lines, after, _indent(lines[start]))
    return end, "google", list(_entries(lines[after:end])) if heading[1] else []


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _end_of_block(lines: list[str], start: int, indent: int) -> int:
    return next((n for n in range(start, len(lines)) if lines[n].strip() and _indent(lines[n]) <= indent), len(lines))


def _entries(lines: list[str]) -> Iterator[str]:
    return filter(str.strip, re.split(r"\n(?=\S)", textwrap.dedent("\n".join(lines))))


@functools.lru_cache(64)  # a docstring is read for the description, and again for the schema
def _parse_entry(entry: str, style: str) -> dict[str, str]:
    import docstring_parser

    if style == "google":
        entry = re.sub(r"^[-*] +", "", entry)
        entry = "Args:\n" + textwrap.indent(entry if _ENTRY.match(entry) else entry.replace(" - ", ": ", 1), "    ")
    elif style == "numpydoc":
        entry = f"Parameters\n----------\n{entry}"
    try:
        parsed = docstring_parser.parse(f"\n{entry}", docstring_parser.DocstringStyle[style.upper()])
    except docstring_parser.ParseError:
        return {}
    return {
        name.strip().strip("`").lstrip("\\*"): " ".join(parameter.description.split())
        for parameter in parsed.params
        if parameter.description
        for name in parameter.arg_name.split(",")
    }
