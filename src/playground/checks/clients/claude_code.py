"""What Claude Code does to a tool's definition."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import Any

from playground.authoring.schemas import Schema, follow
from playground.checks.clients.base import LONGEST_NAME, PREFIX, Client, View, listed_schema
from playground.checks.findings import Fault
from playground.checks.provider_limits import ANTHROPIC_PARAMETER
from playground.checks.schema_parts import UNIONS, parts
from playground.ipc.definition import ToolSpec

_LONGEST_TEXT = 4096
_HOW_MANY = {"anyOf": "at least one", "oneOf": "exactly one"}


class ClaudeCode(Client):
    name, label, version, mcp_name = "claude-code", "Claude Code", "2.1.358", "claude-code"
    longest_result = 50_000
    results = f"Claude Code saves a result of over {longest_result:,} characters, and gives its model the file's path."

    def length(self, text: str) -> int:
        return len(_utf16(text)) // 2

    def view(self, spec: ToolSpec, names: Collection[str]) -> View:
        from playground.checks import validity  # slow to import

        name, listed = _renamed(spec.name), listed_schema(spec)
        if len(name) > LONGEST_NAME:
            return self.skipped(f"its name has over {LONGEST_NAME} characters", "Shorten the name.")
        if (first := next((each for each in names if _renamed(each) == name), spec.name)) != spec.name:
            return self.skipped(f"it and {first} both become {name}", "Rename one of them.")
        if malformed := next(validity.of_form(listed), None):
            return self.skipped(f"{malformed.parameter or 'its schema'} is not valid JSON Schema", malformed.fix)
        faults, description, schema = list(self.of_name(spec.name, name)), _normal(spec.description), _normal(listed)
        for part in parts(listed):
            if (values := part.schema.get("enum", part.schema.get("const"))) != _normal(values):
                message = (
                    f"Claude Code rewrites the values of {part.path} as {_normal(values)}, which the tool refuses."
                )
                fix = "Use values that Unicode's NFKC form leaves as they are."
                faults.append(Fault("claude-code-changes-schema", message, fix, part.path))
        if union := next((keyword for keyword in UNIONS if keyword in schema), None):
            schema, constraint = _flattened(schema, union)
            description = f"Input constraint: {constraint}.\n\n{description}"
            message = f"Claude Code merges the members of the root's {union}, and says in words how they go together."
            faults.append(Fault("claude-code-changes-schema", message, "Put the union in a property."))
        if unfit := [each for each in schema.get("properties", {}) if not ANTHROPIC_PARAMETER.fullmatch(each)]:
            fix = "Use up to 64 ASCII letters, digits, _, . or -."
            return self.skipped(f"it refuses {unfit[0]!r} as the name of a parameter", fix)
        if self.length(description) > _LONGEST_TEXT:
            message = f"Claude Code cuts the description {self._cut(description)}."
            faults.append(Fault("claude-code-cuts-description", message, "Shorten it, or put what matters first."))
            description = f"{_kept(description)}… [truncated]"
        return View({"name": PREFIX + name, "description": description, "input_schema": schema}, faults)

    def of_instructions(self, text: str) -> Iterator[Fault]:
        if self.length(text) > _LONGEST_TEXT:
            message = f"Claude Code cuts the tools' joined prompt_context {self._cut(text)}."
            yield Fault("claude-code-cuts-instructions", message, "Move a tool's own advice to its description.")

    def _cut(self, text: str) -> str:
        lost = text[len(_kept(text)) :]
        return f"at {_LONGEST_TEXT:,} of {self.length(text):,} characters. All from {lost[:40]!r} on is lost"


def _utf16(text: str) -> bytes:
    """JavaScript counts an emoji as two characters."""
    return text.encode("utf-16-le", "surrogatepass")


def _kept(text: str) -> str:
    return _utf16(text)[: 2 * _LONGEST_TEXT].decode("utf-16-le", "ignore")


def _renamed(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", _normal(name))


def _normal(value: Any) -> Any:
    """Put all text in NFKC form, without invisible, private and unassigned characters."""
    if isinstance(value, dict):
        return {_normal(key): _normal(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_normal(each) for each in value]
    if not isinstance(value, str) or value.isascii():
        return value
    text = unicodedata.normalize("NFKC", value)
    return "".join(each for each in text if unicodedata.category(each) not in ("Cf", "Co", "Cn"))


def _flattened(root: Schema, union: str) -> tuple[Schema, str]:
    """Return one object with the properties of all the members, and the words that stand for the union."""
    members = [follow(each, root) for each in root[union]]
    properties, required = dict(root.get("properties", {})), list(root.get("required", []))
    for member in members:
        properties |= {name: each for name, each in member.get("properties", {}).items() if name not in properties}
        required += [name for name in member.get("required", []) if union == "allOf" and name not in required]
    rest = {keyword: each for keyword, each in root.items() if keyword not in UNIONS}
    schema = {"additionalProperties": True, **rest, "properties": properties, "required": required}
    if union == "allOf":
        return schema, "all listed parameters apply together (flattened from a JSON Schema allOf)"
    groups = dict.fromkeys(", ".join(each.get("required") or each.get("properties", {})) for each in members)
    return schema, f"Provide parameters for {_HOW_MANY[union]} of: {' or '.join(f'({each})' for each in groups)}"
