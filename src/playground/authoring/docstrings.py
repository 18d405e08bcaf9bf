"""A tool's description and those of its parameters, from a Google, NumPy or reST docstring."""

from __future__ import annotations

import inspect
import re
from typing import NamedTuple

_GOOGLE_HEADING = re.compile(r"^(Args|Arguments|Parameters|Params|Keyword Args|Returns|Yields|Raises):\s*$")


class Docstring(NamedTuple):
    description: str
    parameters: dict[str, str]


def parse_docstring(text: str | None) -> Docstring:
    lines = inspect.cleandoc(text or "").split("\n")
    if len(lines) == 1 and not lines[0].startswith(":"):
        return Docstring(lines[0].strip(), {})

    import docstring_parser

    for index, line in enumerate(lines[:-1]):
        if _GOOGLE_HEADING.match(line) and re.match(r"[\w*]+( \(.*\))?:", lines[index + 1]):
            # Entries level with their heading, as when it was the docstring's first line.
            end = next((n for n in range(index + 1, len(lines)) if _GOOGLE_HEADING.match(lines[n])), len(lines))
            lines[index + 1 : end] = [f"    {each}" for each in lines[index + 1 : end]]
    cleaned = "\n".join(lines).replace("\nKeyword Args:", "\nArgs:")
    try:
        parsed = docstring_parser.parse("\n" + cleaned)
    except docstring_parser.ParseError:
        return Docstring(cleaned, {})
    parts = [parsed.short_description, parsed.long_description]
    joint = "\n\n" if parsed.blank_after_short_description else "\n"
    return Docstring(
        joint.join(part for part in parts if part).strip(),
        {
            name.strip().lstrip("\\*"): " ".join(parameter.description.split())
            for parameter in parsed.params
            if parameter.description
            for name in parameter.arg_name.split(",")
        },
    )
