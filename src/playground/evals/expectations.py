"""What a whole run of a program must do, in a saved run or an eval, and the tools that are made to fail or answer."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Collection
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, model_validator

from playground.engine.approval import StandIn
from playground.evals.matching import fits
from playground.evals.saved_runs import Verdict
from playground.files.yaml_document import Shape
from playground.masking.secrets import MASK
from playground.sessions import events as ev
from playground.sessions.masker import is_masked
from playground.sessions.timeline import Timeline
from playground.text import call_line, count, one_line, strict_json

_SHORT = 60
_FIRST_CALLS = 20


class WantedCall(Shape):
    tool: str
    arguments: dict[str, Any] = {}


class Expect(Shape):
    calls: list[WantedCall] = []
    never: list[str] = []
    max_calls: Annotated[int, Field(ge=0)] | None = None
    output_has: list[Annotated[str, Field(min_length=1)]] = []

    def __str__(self) -> str:
        parts = [" then ".join(call_line(each.tool, each.arguments or None) for each in self.calls)]
        parts += [f"never {name}" for name in self.never]
        parts += [] if self.max_calls is None else [f"at most {count(self.max_calls, 'call')}"]
        parts += [f"prints {text!r}" for text in self.output_has]
        return "; ".join(filter(None, parts)) or "it ends well"


class Answer(Shape):
    """What a stand-in gives in a tool's place."""

    result: Any = None
    error: str = ""

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError("needs exactly one of result, error")
        return self

    @property
    def stand_in(self) -> StandIn:
        return StandIn("error", self.error) if "error" in self.model_fields_set else StandIn("result", self.result)


class AskedCall(NamedTuple):
    """A call as the model wrote it, whether or not it ran."""

    id: str
    tool: str
    arguments: Any

    def is_of(self, name: str) -> bool:
        return name in (self.tool, self.tool.rpartition(".")[2])


class Unmet(NamedTuple):
    verdict: Verdict
    key: str
    reason: str


def asked_in(events: list[ev.Event]) -> list[AskedCall]:
    calls = []
    for event in events:
        if isinstance(event, ev.Replied):
            calls += [AskedCall(each.id, each.name, _parsed(each.arguments)) for each in event.tool_calls]
        elif isinstance(event, ev.CallProposed) and event.step is None:
            calls.append(AskedCall(event.id, event.tool, event.arguments))
    return calls


def _parsed(arguments: str) -> Any:
    try:
        return strict_json(arguments or "{}")
    except ValueError:
        return arguments


def forbidden(expect: Expect, calls: list[AskedCall]) -> list[Unmet]:
    """What no later call can put right."""
    found = [
        Unmet("wrong_tool", "never", f"The model asked for {call_line(call.tool, call.arguments, 100)}.")
        for name in expect.never
        for call in [each for each in calls if each.is_of(name)][:1]
    ]
    if expect.max_calls is not None and len(calls) > expect.max_calls:
        said = f"The model made {count(len(calls), 'call')}, and the limit is {expect.max_calls}."
        found.append(Unmet("too_many_calls", "max_calls", said))
    return found


def unmet(expect: Expect, timeline: Timeline, output: str) -> list[Unmet]:
    calls = asked_in(timeline.events)
    found = forbidden(expect, calls) + _missing_call(expect.calls, calls)
    found += [Unmet("not_judged", "never", said) for name in expect.never if (said := misspelt(name, timeline.tools))]
    for text in expect.output_has:
        if not _has(output, text):
            said = f"The output lacks {text!r}. It ends: {' '.join(output.split())[-200:]!r}"
            found.append(Unmet("wrong_output", "output_has", said))
    return found


def misspelt(name: str, tools: Collection[str]) -> str:
    """A slip in a name would leave a test that cannot fail. A tool may well be absent, so only a near miss counts."""
    names = [*tools, *(each.rpartition(".")[2] for each in tools)]
    near = [] if name in names else difflib.get_close_matches(name, names, 1, 0.88)
    return f"The program has no tool called {name}. Did you mean {near[0]}?" if near else ""


def _missing_call(wanted: list[WantedCall], calls: list[AskedCall]) -> list[Unmet]:
    start = 0
    for number, each in enumerate(wanted):
        named = [place for place in range(start, len(calls)) if calls[place].is_of(each.tool)]
        fitting = (
            place for place in named if not each.arguments or fits(calls[place].arguments, each.arguments, False)
        )
        if (place := next(fitting, None)) is None:
            after = f" after {wanted[number - 1].tool}" if number else ""
            made = ", ".join(call_line(call.tool, call.arguments, 100) for call in calls)
            said = f"{call_line(each.tool, each.arguments or None)} was not called{after}."
            said += f" The calls were: {one_line(made, 400)}" if calls else " There was no call."
            return [Unmet("wrong_arguments" if named else "wrong_tool", "calls", said)]
        start = place + 1
    return []


def _has(output: str, text: str) -> bool:
    """A program may wrap its lines to the terminal."""
    return " ".join(text.split()) in " ".join(output.split())


def first_expect(events: list[ev.Event], output: str, is_generated: Callable[[Any], bool]) -> dict[str, Any]:
    """What a recorded run did, without the values that will change. The text is a line of an answer that it printed."""

    def is_steady(value: Any) -> bool:
        return len(str(value)) <= _SHORT and not is_masked(value) and not is_generated(value)

    asked, calls = asked_in(events), []
    for call in asked[:_FIRST_CALLS]:
        given = call.arguments if isinstance(call.arguments, dict) else {}
        steady = {name: value for name, value in given.items() if is_steady(value)}
        calls.append({"tool": call.tool} | ({"arguments": steady} if steady else {}))
    answers = [each.text for each in events if isinstance(each, ev.Replied)][-1:]
    results = [each.result for each in events if isinstance(each, ev.CallFinished) and isinstance(each.result, str)]
    lines = (line.strip() for text in [*answers, *results[-1:]] for line in text.splitlines())
    starts = (line if len(line) <= _SHORT else line[:_SHORT].rpartition(" ")[0] for line in lines if MASK not in line)
    printed = next(([each] for each in starts if len(each) > 1 and is_steady(each) and _has(output, each)), [])
    expect = {"calls": calls, "max_calls": len(asked), "output_has": printed}
    return {key: value for key, value in expect.items() if value != []}
