"""Who decides whether a call runs: a flag, a rule, or a person."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal, Protocol

from playground.engine import rules
from playground.sessions.entries import Call
from playground.settings import ApprovalMode, Rule, Settings
from playground.toolbox.source import Validated

UNWATCHED = "unwatched_request"
"""The tool in whose name the user is asked about a program's traffic that cannot be read."""
YOU = "you"
NO_TERMINAL = "the lack of a terminal"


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
        earlier: The same tool's latest run in this session.
    """

    call: Call
    validated: Validated
    why: str
    check: Callable[[dict[str, Any]], Awaitable[Validated]]
    always: Rule | None
    earlier: Call | None = None


class Approver(Protocol):
    async def __call__(self, question: Question) -> Decision:
        """Parallel calls ask at the same time. The wait is cancelled if the question no longer holds."""


async def nobody(question: Question) -> Decision:
    return Decision("deny", NO_TERMINAL, "There is no terminal to ask for approval.")


class Policy:
    """The mode and the rules. It begins as the settings say, and changes with the user's choices."""

    def __init__(self, settings: Settings) -> None:
        self.mode = settings.approve
        self.rules = list(settings.rules)
        self.session_rules: list[Rule] = []
        self.flag_rules = list(settings.allow)
        self._from_flag = "approve" in settings.flags

    def set_mode(self, mode: ApprovalMode) -> None:
        """This also takes back every "always"."""
        self.mode, self._from_flag = mode, False
        self.session_rules.clear()

    def denial(self, call: Validated) -> Decision | None:
        if rule := self._first("deny", call):
            return Decision("deny", f"rule: {rule}", "An approval rule forbids this call.")
        return None

    def decide(self, call: Validated, approved_by: str = "") -> Decision | None:
        """None if a person must be asked. An earlier approval counts as an allow rule does."""
        mode, explicit = self.mode, self._from_flag
        by = f"--approve {mode}" if explicit else f"setting: approve = {mode}"
        if denial := self.denial(call):
            return denial
        if mode == "none":
            return Decision("deny", by, "Tool calls are not being approved.")
        if self.unenforceable(call):
            return None
        if mode == "all" and explicit:
            return Decision("run", by)
        if rule := self._first("allow", call, self.flag_rules):
            return Decision("run", f"--{rule}")
        if self.insists(call):
            return None
        if rule := self._first("allow", call):
            return Decision("run", f"{'always' if rule in self.session_rules else 'rule'}: {rule}")
        return Decision("run", by if mode == "all" else approved_by) if mode == "all" or approved_by else None

    def insists(self, call: Validated) -> str:
        """Why no allow rule can cover this call; empty if one can."""
        if call.needs_approval:
            return "This tool asks for approval itself."
        rule = self._first("ask", call)
        return f"Asked because of the rule: {rule}" if rule else self.unenforceable(call)

    @property
    def approves_all(self) -> bool:
        """Whether every call may run, whatever its values are."""
        return self.mode == "all" and self._from_flag and all(rule.action == "allow" for rule in self.rules)

    def singles_out(self, tool: str) -> bool:
        """Whether a `deny` or `ask` rule is about this tool, and not about all."""
        return any(rule.action != "allow" and rule.tool != "*" and fnmatchcase(tool, rule.tool) for rule in self.rules)

    def unenforceable(self, call: Validated) -> str:
        """A rule that was written to hold back this very tool, and cannot, must not let it through."""
        if call.spec.name == UNWATCHED and not any(
            each.action == "allow" and each.tool == UNWATCHED for each in self.rules
        ):
            holding = next((each for each in self.rules if each.action != "allow"), None)
            return f"The rule `{holding}` could not hold for this traffic." if holding else ""
        for rule in self.rules:
            if rule.action == "allow":
                continue
            if call.is_unread and rule.arguments and any(fnmatchcase(each, rule.tool) for each in _names(call)):
                return f"Asked because the rule `{rule}` cannot judge arguments that are no JSON object."
            if rule.tool != call.spec.name:
                continue
            if (lack := rules.lacked(rule, call.spec)) and not rules.names_a_value(call.values, lack[0]):
                return f"Asked because the rule `{rule}` names {lack[0]!r}, which this tool does not take."
        return ""

    def _first(self, action: str, call: Validated, among: list[Rule] | None = None) -> Rule | None:
        among = [*self.rules, *self.session_rules] if among is None else among
        wanted = (rule for rule in among if rule.action == action)
        names = _names(call)
        return next(
            (rule for rule in wanted if any(rules.matches(rule, name, rules.judged(call)) for name in names)), None
        )


def _names(call: Validated) -> list[str]:
    """A tool in a namespace also has its bare name."""
    return list(filter(None, [call.spec.name, call.spec.alias]))


@dataclass(frozen=True)
class StandIn:
    """What a pinned tool does: give a result, fail with a message, or wait some seconds and then really run."""

    kind: Literal["result", "error", "delay"]
    value: Any


@dataclass
class Gate:
    """All that stands between a valid call and its run."""

    policy: Policy
    approver: Approver
    stand_ins: dict[str, StandIn] = field(default_factory=dict)

    def without_asking(self, call: Validated, typed: bool, approved_by: str = "") -> Decision | None:
        """None if a person must be asked. Having `typed` a call is having approved it."""
        if stand_in := self.stand_in(call, typed):
            return stand_in
        decision = Decision("run") if typed else self.policy.decide(call, approved_by)
        return None if decision and decision.verdict == "run" and not call.spec.runnable else decision

    def stand_in(self, call: Validated, typed: bool) -> Decision | None:
        pinned = self.stand_ins.get(call.spec.name)
        if pinned is None or pinned.kind == "delay":
            return None
        denial = None if typed else self.policy.denial(call)
        return denial or Decision("answer", "stand-in", answer=pinned.value)
