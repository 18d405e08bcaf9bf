"""One trial of an eval case that is a whole program, run against its own model."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable

from playground.analysis.differences import outcome
from playground.engine.approval import NO_TERMINAL, YOU
from playground.engine.runner import CallRunner
from playground.evals.expectations import AskedCall, Unmet, asked_in, forbidden, misspelt, unmet
from playground.evals.saved_runs import OWN_MODEL, Made, Trial
from playground.evals.suite import ProgramCase
from playground.program.launch import require_hookable
from playground.program.program import Program
from playground.program.verdict import breakdown
from playground.program.whole_run import WholeRun, run_whole
from playground.sessions import events as ev
from playground.sessions.entries import Entry, Step
from playground.sessions.timeline import Timeline
from playground.settings import Rule, Settings

_KEPT_OUTPUT = 4_000


class ProgramTrials:
    """`prepare` gives each run's call runner someone to ask."""

    def __init__(self, settings: Settings, prepare: Callable[[CallRunner], object] = lambda runner: None) -> None:
        self._settings, self._prepare = settings, prepare

    def require_runnable(self, case: ProgramCase) -> None:
        require_hookable(case.command)

    async def trial(self, case: ProgramCase, number: int, repeat: int) -> Trial:
        began, tasks = time.monotonic(), list[asyncio.Task[None]]()

        def prepare(program: Program) -> None:
            runner = program.state.runner
            self._prepare(runner)
            runner.gate.stand_ins |= {tool: each.stand_in for tool, each in case.stand_ins.items()}
            runner.gate.policy.rules += [Rule("deny", tool) for tool in case.expect.never]
            program.keyboard.type(case.input)
            program.keyboard.end_input()
            tasks.append(asyncio.create_task(_end_when_lost(program, case)))

        try:
            run = await run_whole(case.command, self._settings, prepare)
        finally:
            for each in tasks:
                each.cancel()
        timeline, masker = run.session.masked(), run.session.masker
        verdict, _, reason = _judged(case, run)
        tools, totals = list(timeline.tools), timeline.totals
        cost = totals.cost if totals.priced else None
        return Trial(
            case=number,
            model=OWN_MODEL,
            repeat=repeat + 1,
            verdict=verdict,
            reason=masker.scrub_for(tools, reason),
            text=masker.scrub_for(tools, run.program.console.output)[-_KEPT_OUTPUT:],
            calls=[_made(each, timeline) for each in asked_in(timeline.events)],
            latency_ms=(time.monotonic() - began) * 1000,
            usage=ev.Usage(input_tokens=totals.input_tokens, output_tokens=totals.output_tokens, cost=cost)
            if totals.priced + totals.unpriced
            else None,
        )


async def _end_when_lost(program: Program, case: ProgramCase) -> None:
    """A run that can no longer pass is not paid for any further, and no more of its calls run."""
    runner, is_lost = program.state.runner, asyncio.Event()

    def check(entry: Entry | None) -> None:
        if isinstance(entry, Step) and entry.reply and forbidden(case.expect, asked_in(runner.session.timeline.events)):
            runner.gate.policy.set_mode("none")
            program.state.failure = "The case has failed.", []
            is_lost.set()

    runner.session.listeners.append(check)
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(is_lost.wait(), case.timeout)
    await program.end()


def _judged(case: ProgramCase, run: WholeRun) -> Unmet:
    program, timeline = run.program, run.session.timeline
    steps, found = list(timeline.steps.values()), unmet(case.expect, timeline, program.console.output)
    last_words = run.last_output[-1:]
    if lost := forbidden(case.expect, asked_in(timeline.events)):
        return lost[0]
    if not program.is_wanted:
        return Unmet("crashed", "", f"It had not ended after {case.timeout:g} s (the case's timeout).")
    if steps and steps[-1].reply and (error := steps[-1].reply.error):
        return Unmet("provider_failure", "", error.message)
    if not steps:
        return Unmet("not_judged", "", " ".join(["No request to a model was seen.", *breakdown(program), *last_words]))
    if call := run.denied_by(NO_TERMINAL, YOU):
        return Unmet("not_judged", "", f"{call.tool} was not approved. Use --approve all, a rule or a mock.")
    if typo := next(filter(None, (misspelt(name, timeline.tools) for name in case.stand_ins)), ""):
        return Unmet("not_judged", "stand_ins", typo)
    if broken := breakdown(program):
        return Unmet("crashed", "", " ".join([*broken, *last_words]))
    return found[0] if found else Unmet("pass", "", "")


def _made(asked: AskedCall, timeline: Timeline) -> Made:
    arguments = asked.arguments if isinstance(asked.arguments, dict) else str(asked.arguments)
    if (call := timeline.calls.get(asked.id)) and call.finished:
        return Made(tool=asked.tool, arguments=arguments, status=call.status, result=outcome(call))
    return Made(tool=asked.tool, arguments=arguments)
