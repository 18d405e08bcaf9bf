"""Putting an eval's prompts to models. Each request is built and read exactly as one in a chat is."""

from __future__ import annotations

import asyncio
import functools
import itertools
import shlex
import time
from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeVar

from playground.analysis.diagnosis import diagnose
from playground.analysis.differences import outcome
from playground.engine import arguments as argument_text
from playground.engine.engine import Engine
from playground.engine.open_agent import Briefed
from playground.engine.reply_stream import stream_reply
from playground.errors import UsageError
from playground.evals.judge import Choice, Judgement, describe, judge
from playground.evals.matching import fits
from playground.evals.saved_runs import OWN_MODEL, CaseAsRun, EvalRun, Made, Trial
from playground.evals.suite import Case, ProgramCase, Suite
from playground.masking.credentials import without_credentials
from playground.sessions import events as ev
from playground.sessions import history
from playground.sessions.entries import Call, Step
from playground.sessions.masker import NOT_TRACED
from playground.sessions.records import Record
from playground.sessions.session import Session, new_id
from playground.text import one_line, short_path
from playground.toolbox.catalog import Catalog
from playground.toolbox.source import Refused

R = TypeVar("R", bound=Record)


def _tools_of(case: Case) -> list[str]:
    return [wanted.tool or "" for answer in case.answers for wanted in answer.wanted]


async def brief_cases(engine: Engine, suite: Suite) -> dict[int, Briefed] | None:
    """What an opened agent would send for each case, as the start of a conversation of its own."""
    if not engine.settings.agent:
        return None
    briefed = {}
    for number, case in suite.prompts.items():
        said = [{"role": role, "content": text} for exchange in case.history for role, text in exchange]
        context = engine.runner.context("")
        context["messages"] = [*said, {"role": "user", "content": case.prompt}]
        context["session_id"], context["turn"] = new_id("eval"), len(case.history) + 1
        briefed[number] = await engine.rehearse(context)
    return briefed


class Programs(Protocol):
    """Runs the cases that are whole programs."""

    def require_runnable(self, case: ProgramCase) -> None: ...

    async def trial(self, case: ProgramCase, number: int, repeat: int) -> Trial: ...


class Evaluation:
    """One run. Cancelling `perform` keeps every trial that has ended in `run`.

    Args:
        engine: Gives the tools, the model process and the model settings.
        models: In place of the file's, which are in place of the engine's.
        run_tools: Also run each right call, through approval, and judge its outcome.
        briefed: From `brief_cases`.
        programs: Needed if a case is a program.
    """

    def __init__(
        self,
        engine: Engine,
        suite: Suite,
        models: list[str] | None = None,
        repeats: int | None = None,
        run_tools: bool = False,
        briefed: dict[int, Briefed] | None = None,
        programs: Programs | None = None,
    ) -> None:
        contents, flags = suite.contents, engine.settings.flags
        self._engine, self._cases, self._run_tools = engine, contents.cases, run_tools
        from_file = contents.model_dump(include={"system", "temperature", "max_tokens"} - flags, exclude_none=True)
        self._programs, self._one_program = programs, asyncio.Lock()
        usual = Briefed(engine.config, engine.catalog.tools)
        self._briefed = {
            number: Briefed(config.replace(**from_file, tool_choice="auto"), tools)
            for number, (config, tools) in (briefed or dict.fromkeys(suite.prompts, usual)).items()
        }
        self._config = next(iter(self._briefed.values()), usual).config
        self._offered = {spec.name: spec for each in self._briefed.values() for spec in history.offered(*each)}
        suite.require_tools(Catalog(self._offered))
        if models and not suite.prompts:
            raise UsageError("Every case is a program, which chooses its own model. Leave out --model.")
        models = (models or contents.models or list(filter(None, [self._config.model]))) if suite.prompts else []
        if suite.prompts and not models:
            raise UsageError("No model is chosen. Give one with --model, or list some under models in the file.")
        for number, case in enumerate(self._cases):
            if isinstance(case, ProgramCase) and programs:
                models = [*models, OWN_MODEL]
                try:
                    programs.require_runnable(case)
                except UsageError as error:
                    raise suite.document.fault(("cases", number, "command"), f"cannot be run. {error}") from None
        self._masker = engine.session.masker
        for wanted in (each for case in suite.prompts.values() for answer in case.answers for each in answer.wanted):
            self._masker.learn_values(wanted.tool or "", [wanted.arguments, wanted.result])
        self.run = EvalRun(
            file=short_path(str(suite.document.path.resolve())),
            started=time.time(),
            models=list(dict.fromkeys(models)),
            repeats=repeats or contents.repeats,
            system=self._masker.scrub_for(
                [], history.system_prompt(self._config, self._offered) if suite.prompts else ""
            ),
            temperature=self._config.temperature,
            definitions=self._definitions(),
            cases=[self._asked(case, suite.document.line(("cases", n))) for n, case in enumerate(self._cases)],
            trials=[],
        )

    def _definitions(self) -> dict[str, dict[str, Any]]:
        masked = self._engine.session.masker.mask(ev.ToolsChanged(tools=list(self._offered.values())))
        assert isinstance(masked, ev.ToolsChanged)
        return {spec.name: spec.as_anthropic() for spec in masked.tools}

    def _asked(self, case: Case | ProgramCase, line: int) -> CaseAsRun:
        if isinstance(case, ProgramCase):
            said = [shlex.join(without_credentials(case.command)), *(f"< {each}" for each in case.input)]
            said += [f"({tool} {'fails' if each.error else 'is answered'})" for tool, each in case.stand_ins.items()]
            name, prompt, expected = self._masker.scrub_for([], [case.name, "\n".join(said), str(case.expect)])
            return CaseAsRun(
                key=case.key,
                line=line,
                name=name,
                prompt=prompt,
                history=[],
                tools=[],
                expected=expected,
                is_program=True,
            )
        scrub = functools.partial(self._masker.scrub_for, _tools_of(case))
        return CaseAsRun(
            key=case.key,
            line=line,
            name=scrub(case.name),
            prompt=scrub(case.prompt),
            history=[{role: scrub(text) for role, text in each} for each in case.history],
            tools=[each.tool or "" for each in case.answers[0].wanted],
            expected=scrub(
                describe(case, lambda wanted: self._masker.scrub_for([wanted.tool or ""], wanted.arguments))
            ),
        )

    async def perform(self, concurrency: int, on_trial: Callable[[Trial], None] = lambda trial: None) -> None:
        # Round by round, so that a run that is stopped has covered the cases and the models evenly.
        run = self.run
        plan = ((repeat, *rest) for repeat in range(run.repeats) for rest in run.round)

        async def work(plan: Iterator[tuple[int, int, str]]) -> None:
            for repeat, case, model in plan:
                run.trials.append(trial := await self._trial(case, model, repeat))
                on_trial(trial)

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(concurrency, run.planned)):
                    group.create_task(work(plan))
        finally:
            self._mask_again()

    def _mask_again(self) -> None:
        """A later reply can show that something in a prompt, or in an earlier reply, is a secret."""
        run, scrub = self.run, self._masker.secrets.scrub

        def masked(record: R, *names: str) -> R:
            return record.replace(**{name: scrub(getattr(record, name)) for name in names})

        run.cases[:] = [masked(each, "name", "prompt", "history", "expected") for each in run.cases]
        for trial in run.trials:
            trial.calls[:] = [masked(each, "arguments", "result") for each in trial.calls]
        run.trials[:] = [masked(each, "reason", "text") for each in run.trials]

    async def _trial(self, number: int, model: str, repeat: int) -> Trial:
        if isinstance(case := self._cases[number], ProgramCase):
            assert self._programs
            # Copies of a program share its files and ports, so they overlap only if the user asks for that.
            async with asyncio.Lock() if "eval_concurrency" in self._engine.settings.flags else self._one_program:
                return await self._programs.trial(case, number, repeat)
        step = await self._ask(case, self._briefed[number], model)
        assert step.reply
        reply, masker = step.reply, self._engine.session.masker
        masker.learn(reply)
        choices, ran = [], list[Call]()
        if reply.error:
            judgement = Judgement("provider_failure", reply.error.message)
        else:
            choices = [await self._choice(asked, reply) for asked in reply.tool_calls]
            judgement = self._judge(case, choices, reply)
            if self._run_tools and judgement.verdict == "pass":
                judgement = await self._run_calls(judgement, ran)
        diagnosis = diagnose(step)
        untraced = any(each.validated and not each.validated.spec.trace for each in choices)
        tools = [*_tools_of(case), *(each.tool for each in choices)]
        return Trial(
            case=number,
            model=model,
            repeat=repeat + 1,
            verdict=judgement.verdict,
            reason=NOT_TRACED if untraced and judgement.reason else masker.scrub_for(tools, judgement.reason),
            text=masker.scrub_for(tools, reply.text),
            calls=[self._made(choice, call) for choice, call in itertools.zip_longest(choices, ran)],
            latency_ms=(step.duration_ms or 0) - reply.startup_ms,
            usage=reply.usage,
            diagnosis=diagnosis.kind if diagnosis else None,
        )

    async def _ask(self, case: Case, briefed: Briefed, model: str) -> Step:
        session = Session(self._engine.settings, save=False)
        # An address in the settings belongs to the model beside it. A flag, or no model there, makes it everyone's.
        shared = "api_base" in self._engine.settings.flags or self._config.model in (None, model)
        config = briefed.config.replace(model=model, api_base=briefed.config.api_base if shared else None)
        session.append(ev.Configured(config=config))
        session.append(ev.ToolsChanged(tools=list(history.offered(*briefed))))
        for exchange in case.history:
            session.append(ev.Prompted(id=new_id("prompt"), text=exchange.user))
            session.append(ev.Requested(id=(earlier := new_id("step"))))
            session.append(ev.Replied(id=earlier, text=exchange.assistant))
        session.append(ev.Prompted(id=new_id("prompt"), text=case.prompt))
        step = session.append(ev.Requested(id=new_id("step")))
        assert isinstance(step, Step)
        await stream_reply(self._engine.models, session, step, self._engine.settings)
        return step

    async def _choice(self, asked: ev.ToolCall, reply: ev.Replied) -> Choice:
        arguments: dict[str, Any] | str = asked.arguments
        try:
            arguments = argument_text.from_model(asked, reply, self._engine.settings)
            validated = await self._engine.runner.validate(asked.name, arguments)
        except Refused as refusal:
            return Choice(asked.name, arguments, fault=str(refusal))
        return Choice(asked.name, arguments, validated)

    def _judge(self, case: Case, choices: list[Choice], reply: ev.Replied) -> Judgement:
        if reply.finish_reason == "length" and not reply.text.strip() and not choices:
            return Judgement("not_judged", "The token limit was reached before the model said anything.")
        judgement = judge(case, choices)
        if reply.finish_reason == "length" and judgement.verdict == "wrong_tool":
            return Judgement("wrong_tool", f"{judgement.reason} before the token limit")
        return judgement

    async def _run_calls(self, right: Judgement, ran: list[Call]) -> Judgement:
        for wanted, choice in right.pairs:
            assert choice.validated
            ran.append(call := await self._engine.runner.call(choice.tool, choice.validated.arguments, "chat"))
            if call.status in ("denied", "cancelled"):
                return Judgement("not_judged", one_line(outcome(call)))
            if call.status != "ok":
                return Judgement("tool_failed", one_line(outcome(call)))
            if "result" in wanted.model_fields_set and not fits(call.result, wanted.result, exact=False):
                return Judgement("tool_failed", f"returned {one_line(call.result)}, not {one_line(wanted.result)}")
        return right

    def _made(self, choice: Choice, call: Call | None) -> Made:
        scrub = functools.partial(self._masker.scrub_for, [choice.tool])
        made = Made(tool=choice.tool, arguments=scrub(choice.arguments))
        if call:
            made = made.replace(status=call.status, result=scrub(outcome(call)))
        traced = choice.tool not in self._offered or self._offered[choice.tool].trace
        return made if traced else made.replace(arguments=NOT_TRACED, result=None)
