"""The rules, and a finding under one of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from playground.text import place

Severity = Literal["error", "warning"]

RULES: dict[str, Severity] = {
    "load-problem": "error",
    "rule-argument": "error",
    "rule-tool": "warning",
    "no-description": "error",
    "parameter-description": "warning",
    "parameter-type": "warning",
    "stale-docstring": "warning",
    "invalid-schema": "error",
    "invalid-default": "error",
    "similar-tools": "warning",
    "costly-definition": "warning",
    "identity-parameter": "warning",
    "portable-name": "error",
    "portable-root": "error",
    "portable-array": "error",
    "portable-parameter-name": "error",
    "too-many-tools": "warning",
    "gemini-loses-parameter": "warning",
    "gemini-drops-constraint": "warning",
    "gemini-parameter-name": "error",
    "openai-description": "warning",
    "openai-strict": "error",
    "anthropic-strict": "error",
    "bedrock-strict": "error",
    "claude-code-skips-tool": "error",
    "claude-code-renames-tool": "warning",
    "claude-code-changes-schema": "warning",
    "claude-code-cuts-description": "warning",
    "claude-code-cuts-instructions": "warning",
    "claude-code-cuts-result": "warning",
    "codex-skips-tool": "error",
    "codex-renames-tool": "warning",
    "codex-drops-keyword": "warning",
    "codex-drops-descriptions": "warning",
    "codex-loses-parameter": "warning",
    "codex-cuts-instructions": "warning",
    "codex-cuts-result": "warning",
}
RETIRED = ("unmasked-secret",)
"""Rules that no longer find anything. Settings may still name them."""


class Fault(NamedTuple):
    """What a rule says of a tool. `message` gives the fact and then its consequence."""

    rule: str
    message: str
    fix: str
    parameter: str = ""


@dataclass(frozen=True)
class Finding:
    """`tool` is empty for a finding about a file or about the whole set."""

    tool: str
    file: str
    line: int | None
    rule: str
    message: str
    fix: str
    parameter: str = ""

    @property
    def severity(self) -> Severity:
        return RULES[self.rule]

    @property
    def source(self) -> str:
        return place(self.file, self.line)

    @property
    def switch(self) -> str:
        """The entry of `check_ignore` that turns off just this finding."""
        return ":".join(filter(None, [self.rule, self.tool, self.tool and self.parameter]))

    def record(self) -> dict[str, Any]:
        return vars(self) | {"severity": self.severity, "tool": self.tool or None, "parameter": self.parameter or None}
