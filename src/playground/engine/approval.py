"""Who decides whether a call runs: a flag, a rule, or a person."""

from __future__ import annotations

import fnmatch
import posixpath
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any, Literal, Protocol

from playground.sessions.entries import Call
from playground.settings import Rule, Settings
from playground.text import as_text
from playground.toolbox.toolbox import Validated

YOU = "you"


@dataclass(frozen=True)
class Decision:
    """`edited` is a validated edit of the arguments; `answer` is the result given in the tool's place."""

    verdict: Literal["run", "deny", "answer"]
    by: str = YOU
    reason: str = ""
    edited: Validated | None = None
    answer: Any = None


@dataclass(eq=False)
class Question:
    """A call that waits for a person.

    Attributes:
        why: What is special about this question, if anything.
        check: Validates edited arguments. Raises `Refused`.
        always: The rule that "always" would add; None if no rule may cover this call.
    """

    call: Call
    validated: Validated
    why: str
    check: Callable[[dict[str, Any]], Awaitable[Validated]]
    always: Rule | None


class Approver(Protocol):
    async def __call__(self, question: Question) -> Decision:
        """Parallel calls ask at the same time. The wait is cancelled if the question no longer holds."""


async def nobody(question: Question) -> Decision:
    return Decision("deny", "the lack of a terminal", "There is no terminal to ask for approval.")


class Policy:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.session_rules: list[Rule] = []

    def denial(self, call: Validated) -> Decision | None:
        if rule := self._first("deny", call):
            return Decision("deny", f"rule: {rule}", "An approval rule forbids this call.")
        return None

    def decide(self, call: Validated) -> Decision | None:
        """None if a person must be asked."""
        mode, explicit = self.settings.approve, "approve" in self.settings.flags
        by = f"--approve {mode}" if explicit else f"setting: approve = {mode}"
        if denial := self.denial(call):
            return denial
        if mode == "none":
            return Decision("deny", by, "Tool calls are not being approved.")
        if mode == "all" and explicit:
            return Decision("run", by)
        if self.insists(call):
            return None
        if rule := self._first("allow", call):
            return Decision("run", f"{'always' if rule in self.session_rules else 'rule'}: {rule}")
        return Decision("run", by) if mode == "all" else None

    def insists(self, call: Validated) -> str:
        """Why no allow rule can cover this call; empty if one can."""
        if call.needs_approval:
            return "This tool asks for approval itself."
        rule = self._first("ask", call)
        return f"Asked because of the rule: {rule}" if rule else ""

    def _first(self, action: str, call: Validated) -> Rule | None:
        rules = (*self.settings.rules, *self.session_rules)
        return next((rule for rule in rules if rule.action == action and _matches(rule, call)), None)


def always_rule(tool: str) -> Rule:
    return Rule("allow", "".join(f"[{letter}]" if letter in "*?[" else letter for letter in tool))


def _matches(rule: Rule, call: Validated) -> bool:
    """Judged on validated values, so a default counts and "5" cannot slip past a rule for 5."""
    if not fnmatch.fnmatchcase(call.spec.name, rule.tool):
        return False
    allowing = rule.action == "allow"
    # The values go by Python's names. The arguments are there for a name that the schema gives as an alias.
    return _fits(call.arguments | call.values, rule.arguments, allowing)


def _fits(value: Any, wanted: Any, allowing: bool) -> bool:
    """Where there is doubt, an allow rule does not match and the other two do."""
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
    return any(fnmatch.fnmatchcase(each.strip().lower(), wanted.lower()) for each in (text, posixpath.normpath(text)))


def _has(value: dict[str, Any], path: str, wanted: Any, allowing: bool) -> bool:
    name, _, rest = (path, "", "") if path in value else path.partition(".")
    return name in value and _fits(value[name], {rest: wanted} if rest else wanted, allowing)
