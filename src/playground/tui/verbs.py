"""What a command can ask of the engine. Commands get these verbs, and never the engine or the call runner itself."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from playground.engine import branches
from playground.engine.approval import StandIn
from playground.engine.engine import Engine
from playground.errors import UsageError
from playground.ipc.definition import AgentSpec, Problem, ToolSpec
from playground.ipc.messages import Debug
from playground.models.client import Models
from playground.sessions import events as ev
from playground.sessions.entries import Call, Entry, Prompt, Step
from playground.sessions.masker import arguments_lost
from playground.sessions.session import Session
from playground.sessions.timeline import Timeline
from playground.settings import ApprovalMode, Rule, Settings
from playground.toolbox.catalog import Catalog
from playground.toolbox.source import Validated

if TYPE_CHECKING:
    import socket

    from playground.evals.evaluation import Evaluation
    from playground.evals.suite import Suite
    from playground.toolbox.mcp_resources import Shelved

Selected = Entry | ToolSpec | Problem | None


class EngineVerbs:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._runner, self._toolbox = engine, engine.runner, engine.toolbox
        self.models: Models = engine.models
        self.require_idle, self.require_model = engine.require_idle, engine.require_model
        self.configure, self.stop = engine.configure, engine.stop
        self.ask_model, self.proceed = engine.ask, engine.proceed
        self.reload_tools, self.tools_ready = engine.toolbox.load, engine.toolbox.ready
        self.on_reload, self.on_pause = engine.toolbox.listeners.append, engine.runner.on_pause.append

    # What there is

    @property
    def settings(self) -> Settings:
        return self._engine.settings

    @property
    def session(self) -> Session:
        return self._engine.session

    @property
    def timeline(self) -> Timeline:
        return self._engine.timeline

    @property
    def catalog(self) -> Catalog:
        return self._engine.catalog

    @property
    def config(self) -> ev.ModelConfig:
        return self._engine.config

    @property
    def found_agents(self) -> list[AgentSpec]:
        return self._toolbox.found_agents

    @property
    def running_calls(self) -> list[Call]:
        return [run.call for run in self._runner.running.values()]

    @property
    def in_turn(self) -> bool:
        return self._engine.in_turn

    @property
    def can_proceed(self) -> bool:
        return not self.in_turn and self._engine.can_proceed

    def tool_of(self, selected: Selected) -> ToolSpec | None:
        return tool_of(selected, self._engine)

    # The conversation

    def branch_at(self, entry: Call | Prompt | Step, keep_prompt: bool = True) -> None:
        """Go on from a call's result, or from before a reply. A prompt can be left out too."""
        if isinstance(entry, Call):
            branches.from_result(self._engine, entry)
        elif isinstance(entry, Prompt) and not keep_prompt:
            branches.before_prompt(self._engine, entry)
        else:
            branches.before_reply(self._engine, entry)

    def switch_branch(self, name: str) -> None:
        branches.switch(self._engine, name)

    async def recover_missed_call(self, from_text: bool) -> None:
        """After a reply that called nothing: make the calls in its text real, or ask again and require one."""
        from playground.engine import missed_calls

        await (missed_calls.adopt_written_calls if from_text else missed_calls.ask_requiring_a_call)(self._engine)

    async def open_agent(self, settings: Settings) -> None:
        await self._engine.reopen(settings)

    # Calls

    async def validate(self, tool: str, arguments: dict[str, Any], like: Call | None = None) -> Validated:
        """With `like`, by the tool that would rerun that call."""
        return await self._runner.validate(tool, arguments, self._runner.homes.get(like.id) if like else None)

    async def call_tool(self, tool: str, arguments: dict[str, Any]) -> None:
        """As typed by hand, which is its approval."""
        await self._runner.call(tool, arguments)

    async def current_tool_of(self, call: Call) -> ToolSpec | None:
        """After any reload that is due."""
        await self._toolbox.refresh()
        self._toolbox.reach(call.tool, call.spec)
        return self.tool_of(call)

    async def rerun(self, call: Call, arguments: dict[str, Any] | None, debug: Debug | None) -> None:
        await self._runner.rerun(call, arguments, debug)

    async def rerun_after_earlier(self, call: Call) -> None:
        """Run the calls that made the state which this one saw, and then this one."""
        self.require_idle()
        earlier, first = self.timeline.calls_before(call), self.timeline.original(call)
        if lost := [each.tool for each in (*earlier, call) if arguments_lost(each)]:
            raise UsageError(f"The arguments of {lost[0]} were not kept whole. Edit and rerun that call.")
        await self._toolbox.load()  # the rerun that lacked the state has left its own
        for each in earlier:
            self._toolbox.reach(each.tool, each.spec)
            again = await self._runner.call(each.tool, each.arguments or {}, "replay", rerun_of=each.id)
            if again.status not in ("ok", each.status):
                raise UsageError(f"{each.tool} was {again.status} this time, so {call.tool} was not rerun.")
        self._toolbox.reach(call.tool, call.spec)
        await self._runner.call(
            call.tool, call.arguments or {}, rerun_of=(first if call.arguments == first.arguments else call).id
        )

    def stop_call(self, call: Call) -> None:
        if run := self._runner.running.get(call.id):
            run.stop()

    def answer_call(self, call: Call, value: Any) -> None:
        """Answer what a running call has asked."""
        if run := self._runner.running.get(call.id):
            run.answer(value)

    @property
    def tool_context(self) -> dict[str, Any]:
        return {"user": self._runner.user, "state": self._runner.state}

    def set_tool_context(self, user: str | None, state: dict[str, Any]) -> None:
        self._runner.user, self._runner.state = user, state

    # Approval

    def approval(self) -> tuple[ApprovalMode, list[str]]:
        """The mode, and the tools that are always allowed in this session."""
        return self._runner.policy.mode, [rule.tool for rule in self._runner.policy.session_rules]

    def set_approval_mode(self, mode: ApprovalMode) -> None:
        self._runner.policy.set_mode(mode)
        self._runner.reconsider()

    def allow(self, rule: Rule, is_saved: bool) -> None:
        self._runner.policy.rules += [rule] if is_saved else []
        self._runner.allow(rule)

    def is_mocked(self, tool: str) -> bool:
        return tool in self._runner.gate.stand_ins

    def mock(self, tool: str, mock: StandIn | None) -> None:
        self._runner.gate.stand_ins.pop(tool, None)
        self._runner.gate.stand_ins |= {tool: mock} if mock else {}
        self._runner.reconsider()

    # Other features that are built on the engine

    def accept_served_calls(
        self, link: socket.socket, start: Callable[[Awaitable[object]], None]
    ) -> Callable[[], None]:
        """Take the calls of one `playground serve`. Returns what ends that."""
        from playground.serve.guest import Guest

        return Guest(link, self._runner, start).close

    async def mcp_resources(self) -> tuple[list[Shelved], list[str]]:
        from playground.toolbox.mcp_resources import shelves

        return await shelves(self._toolbox)

    async def prepare_eval(self, suite: Suite) -> Evaluation:
        from playground.evals.evaluation import Evaluation, brief_cases
        from playground.program.eval_cases import ProgramTrials

        await self._toolbox.refresh()
        programs = ProgramTrials(self._engine.settings)
        return Evaluation(self._engine, suite, briefed=await brief_cases(self._engine, suite), programs=programs)


def tool_of(selected: Selected, engine: Engine) -> ToolSpec | None:
    """The selected tool, or the selected call's, as it is now."""
    if isinstance(selected, Call) and (home := engine.runner.homes.get(selected.id)):
        return home.catalog.tools.get(selected.tool)
    name = selected.tool if isinstance(selected, Call) else selected.name if isinstance(selected, ToolSpec) else ""
    return engine.catalog.tools.get(name)
