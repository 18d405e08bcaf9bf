"""Agno: `@tool`, toolkits, agents and the agents of a team."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import AsyncIterator, Iterator
from typing import Any

import pydantic
from agno.agent import Agent as AgnoAgent
from agno.agent import _messages, _tools
from agno.run import RunContext
from agno.run.agent import RunOutput
from agno.session import AgentSession
from agno.tools import Toolkit
from agno.tools.function import Function, FunctionCall, ToolResult

from playground.authoring.context import ToolContext
from playground.ipc.messages import Briefing
from playground.worker.adapters.agent_settings import litellm_name, model_settings
from playground.worker.adapters.common import built, echo, refusing, settled
from playground.worker.adapters.dependencies import SessionValues, named
from playground.worker.binding import Agent, Binding, Blueprint, Container, Finding, Prepared, is_a, is_subclass
from playground.worker.discovery.declared import is_users_class
from playground.worker.mending import mend

_states = SessionValues()


def _run_context(agent: Any, context: ToolContext) -> Any:
    state = _states.of(context, lambda given: (agent.session_state or {}) | given)
    dependencies = named[0] if named else agent.dependencies
    return RunContext(
        run_id=context.call_id,
        session_id=context.session_id,
        user_id=context.user or agent.user_id,
        session_state=state,
        dependencies=dependencies,
    )


def _bindings(tools: list[Any], agent: Any = None) -> list[Binding]:
    """As the agent prepares them for a run. A tool with both forms runs the sync one."""
    agent = agent or AgnoAgent(telemetry=False)
    functions: dict[str, Any] = {}
    for is_async in False, True:
        for each in _tools.parse_tools(agent, tools, agent.model, async_mode=is_async):
            if is_a(each, Function):
                functions.setdefault(each.name, each)
    return [AgnoBinding(each, agent) for each in functions.values()]


class AgnoBinding(Binding):
    def __init__(self, function: Any, agent: Any) -> None:
        self._theirs, self._agent = function, agent
        inner = inspect.unwrap(function.entrypoint) if function.entrypoint else None
        super().__init__(
            name=function.name,
            description=function.description or "",
            schema=function.parameters,
            kind="agno",
            function=inner,
            is_async=inspect.iscoroutinefunction(inner) or inspect.isasyncgenfunction(inner),
            requires_approval=bool(function.requires_confirmation or function.requires_user_input),
            runnable=inner is not None and not function.external_execution,
            strict=function.strict,
        )
        mend(self)
        if function.requires_user_input:
            self.notes.append("Agno would ask the user for some of its arguments. Add them when you approve the call.")

    def _call(self, arguments: dict[str, Any], context: ToolContext) -> Any:
        function = self._theirs.model_copy()
        function._run_context = _run_context(self._agent, context)
        return FunctionCall(function=function, arguments=dict(arguments), call_id=context.call_id)

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        if not self.runnable:
            return Prepared(arguments)
        supplied = self._call(arguments, context)._build_entrypoint_args()
        twin = echo(self._theirs.entrypoint)
        parameters = [each for name, each in inspect.signature(twin).parameters.items() if name not in supplied]
        vars(twin).update(__signature__=inspect.Signature(parameters))
        with refusing(str):
            values = pydantic.validate_call(config={"arbitrary_types_allowed": True})(twin)(**arguments)
        return Prepared(values, self.requires_approval, payload=arguments)

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        call, raised = self._call(prepared.payload, context), []
        entrypoint = call.function.entrypoint
        if prepared.skip_cache:
            call.function.cache_results = False
        prepared.final = bool(call.function.stop_after_tool_call)

        # Agno keeps only an exception's text.
        def watched(*args: Any, **kwargs: Any) -> Any:
            try:
                return entrypoint(*args, **kwargs)
            except Exception as error:
                raised.append(error)
                raise

        async def watched_async(*args: Any, **kwargs: Any) -> Any:
            try:
                return await entrypoint(*args, **kwargs)
            except Exception as error:
                raised.append(error)
                raise

        def ended(execution: Any) -> Any:
            if execution.status != "success":
                prepared.told = call.error
                raise raised[-1] if raised else RuntimeError(call.error)
            result = execution.result
            if isinstance(result, Iterator):
                result = list(result)
                prepared.told = "".join(map(str, result))
            elif not isinstance(result, AsyncIterator):
                prepared.told = result.content if isinstance(result, ToolResult) else str(result)
            return result

        async def later() -> Any:
            if isinstance(result := ended(await call.aexecute()), AsyncIterator):
                result = [each async for each in result]
                prepared.told = "".join(map(str, result))
            return result

        if not inspect.isasyncgenfunction(self.function) and not inspect.isgeneratorfunction(self.function):
            call.function.entrypoint = functools.wraps(entrypoint)(watched_async if self.is_async else watched)
        return later() if self.is_async else ended(call.execute())


class OpenedAgent(Agent):
    def _tools(self, context: ToolContext) -> tuple[Any, Any, list[Any]]:
        agent = self.source
        agent.initialize_agent()
        theirs, session = _run_context(agent, context), AgentSession(session_id=context.session_id)
        return theirs, session, settled(_tools.aget_tools(agent, RunOutput(run_id=""), theirs, session, theirs.user_id))

    def tools(self) -> list[Binding]:
        agent = self.source
        self.skips(
            pre_hooks=agent.pre_hooks,
            post_hooks=agent.post_hooks,
            output_schema=agent.output_schema,
            tool_call_limit=agent.tool_call_limit,
        )
        return _bindings(self._tools(ToolContext())[2], agent)

    def settings(self) -> dict[str, Any]:
        if (model := self.source.model) is None:
            return {}
        is_like_openai = any(kind.__name__ == "OpenAILike" for kind in type(model).__mro__) and model.base_url
        name = litellm_name("openai" if is_like_openai else model.provider, model.id)
        return model_settings(vars(model), model=name, tool_choice=self.source.tool_choice)

    def brief(self, context: ToolContext) -> Briefing:
        agent, (theirs, session, tools) = self.source, self._tools(context)
        functions = _tools.parse_tools(agent, tools, agent.model, theirs)
        message = _messages.get_system_message(agent, session, theirs, functions, agent.add_session_state_to_context)
        return {"instructions": str(message.content) if message else ""}


def find(value: Any) -> Finding:
    if is_a(value, Function):
        return _bindings([value])[0]
    if is_a(value, Toolkit):
        return Container(_bindings([value]))
    if is_subclass(value, Toolkit) and is_users_class(value):
        return Blueprint(value, lambda: built(value))
    if is_a(value, AgnoAgent):
        tools = value.tools if isinstance(value.tools, list) else []
        return Container(_bindings(tools, value), tools, OpenedAgent(value.name or "agent", "agno", value))
    if (team := sys.modules.get("agno.team.team")) and is_a(value, team.Team):
        return Container([*_bindings(value.tools or []), *value.members])
    return None
