"""Whether the calls that a model made are the ones that a case expects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from playground.evals.matching import fits
from playground.evals.saved_runs import Verdict
from playground.evals.suite import Case, ExpectedCall, RightReply
from playground.text import call_line, one_line
from playground.toolbox.source import Validated

NO_CALL = "no tool"


@dataclass(frozen=True, eq=False)
class Choice:
    """A call of the model's, which is either `validated` or has a `fault`."""

    tool: str
    arguments: dict[str, Any] | str
    validated: Validated | None = None
    fault: str = ""


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str = ""
    pairs: tuple[tuple[ExpectedCall, Choice], ...] = ()


def names(tools: list[str]) -> str:
    return " + ".join(sorted(tools)) or NO_CALL


def describe(case: Case, shown: Callable[[ExpectedCall], dict[str, Any]] = lambda wanted: wanted.arguments) -> str:
    """`shown` gives the arguments to show for a call, such as its masked ones."""
    answers = ([_described(each, shown(each)) for each in answer.wanted] for answer in case.answers)
    return " or ".join(" + ".join(calls) or NO_CALL for calls in answers)


def _described(wanted: ExpectedCall, arguments: dict[str, Any]) -> str:
    if wanted.match == "exact":
        return f"exactly {call_line(wanted.tool or '', arguments)}"
    return call_line(wanted.tool or "", arguments or None)


def judge(case: Case, choices: list[Choice]) -> Judgement:
    chosen = sorted(choice.tool for choice in choices)
    answers = [each for each in case.answers if sorted(wanted.tool or "" for wanted in each.wanted) == chosen]
    if not answers:
        return Judgement("wrong_tool", f"chose {names(chosen)}")
    if invalid := next((choice for choice in choices if choice.validated is None), None):
        return Judgement("invalid_arguments", invalid.fault)
    judgements = [_pair_up(answer, choices) for answer in answers]
    return next((each for each in judgements if each.verdict == "pass"), judgements[0])


def _pair_up(answer: RightReply, choices: list[Choice]) -> Judgement:
    """Give each expected call a choice of its own. A loose one gives way if it took what a stricter one needs."""
    taken: dict[Choice, ExpectedCall] = {}

    def place(wanted: ExpectedCall, tried: set[Choice]) -> bool:
        for choice in choices:
            if choice not in tried and choice.tool == wanted.tool and not _mismatch(wanted, choice):
                tried.add(choice)
                if choice not in taken or place(taken[choice], tried):
                    taken[choice] = wanted
                    return True
        return False

    for wanted in answer.wanted:
        if not place(wanted, set()):
            spare = next(each for each in choices if each.tool == wanted.tool and each not in taken)
            return Judgement("wrong_arguments", _mismatch(wanted, spare))
    return Judgement("pass", pairs=tuple((taken[choice], choice) for choice in choices))


def _mismatch(wanted: ExpectedCall, choice: Choice) -> str:
    """A value counts as the model wrote it or as the tool would get it: "5" for an integer, or a default."""
    assert choice.validated
    written, received = choice.validated.arguments, choice.validated.values
    exact = wanted.match == "exact"
    for name, value in wanted.arguments.items():
        if not any(name in given and fits(given[name], value, exact) for given in (written, received)):
            actual = one_line([written[name]], 80)[1:].removesuffix("]") if name in written else "missing"
            return f"{name} is {actual}, not {one_line([value], 80)[1:].removesuffix(']')}"
    if exact:
        properties = choice.validated.spec.input_schema.get("properties", {})
        for name in sorted(written.keys() - wanted.arguments.keys()):
            schema = properties.get(name)
            if not (isinstance(schema, dict) and "default" in schema and fits(written[name], schema["default"], True)):
                return f"{name} was not expected"
    return ""
