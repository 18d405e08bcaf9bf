"""Whether an approval rule fits a call, and whether it can ever fit one."""

from __future__ import annotations

import fnmatch
import glob
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from playground.authoring.schemas import Schema, follow
from playground.errors import suggestion
from playground.ipc.definition import ToolSpec
from playground.settings import Rule
from playground.text import as_text
from playground.toolbox.source import Validated

_WILDCARD = re.compile(r"[*?\[]")
_FILE_URL = re.compile(r"file:(//[^/]*)?", re.IGNORECASE)
_LONGEST_PATH = 4096


def always_rule(tool: str) -> Rule:
    return Rule("allow", glob.escape(tool))


def judged(call: Validated) -> dict[str, Any]:
    """Rules judge validated values, so a default counts and "5" cannot slip past a rule for 5."""
    # The values go by Python's names. The arguments are there for a name that the schema gives as an alias.
    return call.arguments | call.values


def matches(rule: Rule, tool: str, values: dict[str, Any]) -> bool:
    """Where there is doubt, an allow rule does not match and the other two do."""
    return fnmatch.fnmatchcase(tool, rule.tool) and _fits(values, rule.arguments, rule.action == "allow")


def _fits(value: Any, wanted: Any, allowing: bool) -> bool:
    if isinstance(value, list):
        return bool(value) and (all if allowing else any)(_fits(item, wanted, allowing) for item in value)
    if isinstance(wanted, list):
        return any(_fits(value, each, allowing) for each in wanted)
    if isinstance(wanted, dict):
        return isinstance(value, dict) and all(_has(value, path, each, allowing) for path, each in wanted.items())
    if isinstance(wanted, bool) or (isinstance(value, bool) and not isinstance(wanted, str)):
        return value is wanted
    if not isinstance(wanted, str):
        try:
            return Decimal(str(value)) == Decimal(str(wanted))  # a Decimal argument is shown as text
        except InvalidOperation:
            return False
    text = as_text(value)
    if allowing:
        return fnmatch.fnmatchcase(text, wanted) and (".." not in text.split("/") or ".." in wanted)
    return any(fnmatch.fnmatchcase(each.lower(), pattern.lower()) for each, pattern in _spellings(text.strip(), wanted))


def _has(value: dict[str, Any], path: str, wanted: Any, allowing: bool) -> bool:
    name, _, rest = (path, "", "") if path in value else path.partition(".")
    names = [each for each in value if each == name or (not allowing and _loose(each) == _loose(name))]
    return any(_fits(value[each], {rest: wanted} if rest else wanted, allowing) for each in names)


def _loose(name: str) -> str:
    """A field and its alias usually differ only so: `order_id` and `orderId`."""
    return re.sub(r"[_-]", "", name).lower()


def _spellings(text: str, pattern: str) -> Iterator[tuple[str, str]]:
    """The value and the pattern as they are, and then as each place on this machine that they could name."""
    yield text, pattern
    path = unquote(text[url.end() :]) if (url := _FILE_URL.match(text)) else text
    tidy = posixpath.normpath(re.sub("/+", "/", path))
    yield tidy, pattern
    if len(path) > _LONGEST_PATH or not (path + pattern).isprintable():
        return
    wildcard = _WILDCARD.search(pattern)
    cut = pattern.rfind("/", 0, wildcard.start()) + 1 if wildcard else len(pattern)
    fixed, rest, project = pattern[:cut], pattern[cut:], Path.cwd()
    for place in _places(path):
        if not fixed:  # it names no folder, so the folders above the project must not count
            start = "/" if pattern.startswith("*/") and place.startswith(f"{project}/") else ""
            yield start + place.removeprefix(f"{project}/"), pattern
        elif fixed.strip("./"):  # `/*` and `../*` forbid a way of writing, not a place
            for folder in _places(fixed):
                yield place, posixpath.join(glob.escape(folder), rest) if rest else glob.escape(folder)


def _places(path: str) -> set[str]:
    path = re.sub("/+", "/", os.path.expanduser(path))  # noqa: PTH111 (it never raises)
    return {os.path.abspath(path), os.path.realpath(path)}  # noqa: PTH100


class Misfit(NamedTuple):
    """A rule that can never match. `argument` is empty if it is the tool that does not exist."""

    rule: Rule
    tool: str
    argument: str
    message: str


def misfits(rules: Iterable[Rule], tools: Mapping[str, ToolSpec]) -> Iterator[Misfit]:
    for rule in rules:
        specs = [spec for name, spec in tools.items() if fnmatch.fnmatchcase(name, rule.tool)]
        start = f"The rule `{rule}` never matches:"
        # One settings file may serve several sets of tools, so only a near miss counts.
        if not specs and (hint := suggestion(rule.tool, tools)):
            yield Misfit(rule, "", "", f"{start} there is no tool called {rule.tool!r}.{hint}")
        lacking = [lacked(rule, spec) for spec in specs]
        if specs and all(lacking) and (first := lacking[0]):
            path, known = first
            tool = specs[0].name if len(specs) == 1 else ""
            subject = f"{tool} has no argument" if tool else "none of its tools has the argument"
            yield Misfit(rule, tool, path, f"{start} {subject} {path!r}.{suggestion(path.rpartition('.')[2], known)}")


def lacked(rule: Rule, spec: ToolSpec) -> tuple[str, list[str]] | None:
    """The first argument that the rule names and the tool lacks, with the names that are there in its place."""
    root = spec.input_schema
    spell = str if rule.action == "allow" else _loose
    for path in _paths(rule.arguments):
        schemas, rest = [root], path
        while rest:
            objects = [each for schema in schemas for each in _options(schema, root)]
            if any(map(_is_open, objects)):
                break
            fields = [pair for each in objects for pair in each.get("properties", {}).items()]
            name, _, rest = (rest, "", "") if rest in dict(fields) else rest.partition(".")
            if not (schemas := [schema for field, schema in fields if spell(field) == spell(name)]):
                return path, [field for field, _ in fields]
    return None


def names_a_value(values: dict[str, Any], path: str) -> bool:
    """Values go by Python's names, which a schema with aliases does not have."""
    name, _, rest = path.partition(".")
    inner = values.get(name)
    return name in values and (not rest or (isinstance(inner, dict) and names_a_value(inner, rest)))


def _paths(wanted: Any) -> Iterator[str]:
    for each in wanted if isinstance(wanted, list) else [wanted]:
        for name, inner in each.items() if isinstance(each, dict) else ():
            yield from [f"{name}.{rest}" for rest in _paths(inner)] or [name]


def _options(schema: Any, root: Schema, depth: int = 0) -> Iterator[Schema]:
    """What a value may be, looking through references, unions and lists."""
    schema = follow(schema, root)
    inner = [each for keyword in ("anyOf", "oneOf", "allOf", "prefixItems") for each in schema.get(keyword, [])]
    if "items" in schema:
        inner.append(schema["items"])
    if not inner or "properties" in schema:
        yield schema
    for each in inner if depth < 10 else ():
        yield from _options(each, root, depth + 1)


def _is_open(schema: Schema) -> bool:
    """Whether it takes fields that it does not name."""
    if "properties" in schema:
        return schema.get("additionalProperties", False) is not False or "patternProperties" in schema
    return schema.get("type", "object") in ("object", "array") and "enum" not in schema
