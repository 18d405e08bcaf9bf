"""Google's Agent Development Kit: tools, toolsets, and agents with their callbacks and transfers."""

from __future__ import annotations

import contextlib
import copy
import inspect
import json
from collections.abc import AsyncIterator, Iterator
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent, RunConfig
from google.adk.agents.invocation_context import InvocationContext
from google.adk.artifacts import InMemoryArtifactService
from google.adk.flows.llm_flows.agent_transfer import _get_transfer_targets
from google.adk.memory import InMemoryMemoryService
from google.adk.models import BaseLlm
from google.adk.sessions import InMemorySessionService, Session
from google.adk.tools import BaseTool, FunctionTool
from google.adk.tools import ToolContext as AdkContext
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.tool_confirmation import ToolConfirmation
from google.adk.tools.transfer_to_agent_tool import TransferToAgentTool
from google.adk.version import __version__
from google.genai import types

from playground.authoring.context import ToolContext
from playground.authoring.errors import ToolDefinitionError
from playground.authoring.signature import is_async
from playground.ipc.messages import Briefing
from playground.worker.adapters.agent_settings import (
    RequestCaptured,
    begins_turn,
    last_prompt,
    litellm_name,
    model_settings,
)
from playground.worker.adapters.common import ENDS_RUN, NO_MCP, JsonInput, RefusedAs, remarking, settled
from playground.worker.adapters.dependencies import SessionValues
from playground.worker.binding import Agent, Binding, Container, Finding, Prepared, Unusable, is_a
from playground.worker.execution import main_thread, questions
from playground.worker.mending import mend

_sessions = SessionValues()
_VALIDATES = not __version__.startswith("1.")


def _invocation(agent: Any, context: ToolContext) -> Any:
    def start(state: dict[str, Any]) -> dict[str, Any]:
        session = Session(id=context.session_id, app_name="playground", user_id=context.user or "user", state=state)
        return {
            "session": session,
            "session_service": InMemorySessionService(),
            "artifact_service": InMemoryArtifactService(),
            "memory_service": InMemoryMemoryService(),
        }

    prompt = types.Content(role="user", parts=[types.Part(text=last_prompt(context))])
    return InvocationContext(
        invocation_id=f"turn-{context.turn}",
        agent=agent or LlmAgent(name="playground"),
        user_content=prompt,
        run_config=RunConfig(),
        **_sessions.of(context, start),
    )


def _text(response: Any) -> str:
    response = response if isinstance(response, dict) else {"result": response}
    try:
        return json.dumps(response, ensure_ascii=False)
    except (TypeError, ValueError):
        return str(response)


def _definition(declaration: Any) -> dict[str, Any]:
    given = declaration.parameters and declaration.parameters.json_schema.model_dump(
        mode="json", by_alias=True, exclude_none=True
    )
    schema = declaration.parameters_json_schema or given or {"type": "object", "properties": {}}
    return {"description": declaration.description or "", "schema": schema}


async def _first_answer(callbacks: list[Any], **given: Any) -> Any:
    for callback in callbacks:
        if (answer := await main_thread.call(callback, **given)) is not None:
            return answer
    return None


class AdkBinding(Binding):
    def __init__(self, tool: Any, declaration: Any, agent: Any) -> None:
        self._is_function = is_a(tool, FunctionTool)
        function = tool.func if self._is_function else tool.run_async
        super().__init__(
            name=tool.name,
            **_definition(declaration),
            kind="adk",
            function=function,
            identity=None if self._is_function else tool,
            is_async=is_async(function),
            requires_approval=self._is_function and bool(tool._require_confirmation),
            reads_messages=True,
        )
        mend(self)
        self._tool, self._agent = copy.copy(tool), agent
        if not self.is_async and not inspect.isgeneratorfunction(function):
            invoke = self._tool._invoke_callable
            self._tool._invoke_callable = lambda target, args: (
                main_thread.call(target, **args) if target is function else invoke(target, args)
            )

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        tool, theirs = self._tool, AdkContext(_invocation(self._agent, context), function_call_id=context.call_id)
        if not self._is_function:
            return Prepared(JsonInput(self.schema).validate(arguments), payload=(theirs, arguments))
        values, faults = (
            tool._preprocess_args_with_validation(arguments) if _VALIDATES else (tool._preprocess_args(arguments), [])
        )
        if faults:
            raise RefusedAs({"": " ".join(faults)}, _text(tool._build_validation_error_response(faults)))
        if missing := [name for name in tool._get_mandatory_args() if name not in values]:
            # It words its refusal only in `run_async`, which gets no further without these arguments.
            answer = settled(tool.run_async(args=arguments, tool_context=theirs))
            raise RefusedAs(dict.fromkeys(missing, "Field required"), _text(answer))
        known = self.schema.get("properties", {})
        defaults = {
            name: each.default for name, each in inspect.signature(self.function).parameters.items() if name in known
        }
        asks = settled(tool.check_require_confirmation(arguments, theirs))
        if asks:
            theirs.tool_confirmation = ToolConfirmation(confirmed=True)
        return Prepared(
            defaults | {name: values[name] for name in defaults if name in values}, asks, payload=(theirs, arguments)
        )

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        return main_thread.drive(self._call(prepared, *prepared.payload), self.is_async)

    async def _call(self, prepared: Prepared, theirs: Any, arguments: dict[str, Any]) -> Any:
        agent, failure = self._agent or LlmAgent(name="playground"), None
        given = {"tool": self._tool, "args": copy.deepcopy(arguments), "tool_context": theirs}
        result = await _first_answer(agent.canonical_before_tool_callbacks, **given)
        if result is not None:
            prepared.notes.append("A before_tool_callback answered, so the tool did not run.")
        else:
            try:
                result = await self._confirmed(given["args"], theirs)
            except Exception as error:
                failure = error
                if (
                    result := await _first_answer(agent.canonical_on_tool_error_callbacks, **given, error=error)
                ) is None:
                    with remarking(ENDS_RUN.format("ADK")):
                        raise
        changed = await _first_answer(agent.canonical_after_tool_callbacks, **given, tool_response=result)
        result = result if changed is None else changed
        prepared.told = _text(result)
        if failure:
            raise failure
        prepared.handoff, prepared.final = (
            theirs.actions.transfer_to_agent or "",
            bool(theirs.actions.skip_summarization),
        )
        if prepared.handoff and self._agent and agent.root_agent.find_agent(prepared.handoff) is None:
            raise ValueError(f"There is no agent called {prepared.handoff!r} to transfer to.")
        return result

    async def _confirmed(self, arguments: Any, theirs: Any) -> Any:
        """A tool that asks for confirmation as it runs is called again with the answer."""
        result = await self._tool.run_async(args=arguments, tool_context=theirs)
        if asked := theirs.actions.requested_tool_confirmations.pop(theirs.function_call_id, None):
            schema = {
                "type": "object",
                "properties": {"confirmed": {"type": "boolean"}, "payload": {"default": asked.payload}},
                "required": ["confirmed"],
            }
            answer = await questions.ask_async(asked.hint, schema)
            theirs.tool_confirmation, theirs.actions.skip_summarization = (
                ToolConfirmation(**{"payload": asked.payload} | answer),
                None,
            )
            result = await self._tool.run_async(args=arguments, tool_context=theirs)
        return result


def _bindings(tools: list[Any], agent: Any = None) -> Iterator[Binding | Unusable]:
    for tool in tools:
        if is_a(tool, BaseToolset) and ".mcp_tool." in type(tool).__module__:
            yield Unusable(None, ToolDefinitionError(NO_MCP))
        elif is_a(tool, BaseToolset):
            yield from _bindings(settled(tool.get_tools_with_prefix(None)), agent)
        elif not is_a(tool, BaseTool):
            yield from _bindings([FunctionTool(tool)], agent)
        elif declaration := tool._get_declaration():  # one that runs at Google has none
            yield AdkBinding(tool, declaration, agent)


class _Listener(BaseLlm):  # type: ignore[misc]
    heard: list[Any]

    async def generate_content_async(self, llm_request: Any, stream: bool = False) -> AsyncIterator[Any]:
        self.heard.append(llm_request)
        raise RequestCaptured
        yield


class AdkAgent(Agent):
    def _targets(self) -> list[Any]:
        return [each for each in _get_transfer_targets(self.source) if is_a(each, LlmAgent)]

    def tools(self) -> Iterator[Binding | Unusable]:
        agent = self.source
        self.skips(
            after_model_callback=agent.after_model_callback,
            after_agent_callback=agent.after_agent_callback,
            output_schema=agent.output_schema,
            output_key=agent.output_key,
            code_executor=agent.code_executor,
            built_in_tools=any(is_a(each, BaseTool) and not each._get_declaration() for each in agent.tools),
            workflow_agents=len(self._targets()) < len(_get_transfer_targets(agent)),
        )
        names = [each.name for each in self._targets()]
        if names:
            self.differences.append(
                "After a transfer the model gets the conversation as it was, not retold as context."
            )
        return _bindings([*([TransferToAgentTool(names)] if names else []), *agent.tools], agent)

    def others(self) -> list[Agent]:
        return [AdkAgent(each.name, "adk", each) for each in self._targets()]

    def settings(self) -> dict[str, Any]:
        agent = self.source
        while not agent.model and is_a(agent.parent_agent, LlmAgent):
            agent = agent.parent_agent
        name, config = getattr(agent.model, "model", agent.model), self.source.generate_content_config
        given = dict(agent.model._additional_args) if type(agent.model).__name__ == "LiteLlm" else {}
        name = name if "/" in name else litellm_name(name.partition("-")[0], name or None)
        return model_settings(given | (config.model_dump(exclude_none=True) if config else {}), model=name)

    def brief(self, context: ToolContext) -> Briefing:
        request = settled(self._rehearse(context))
        declared = [each for tool in request.config.tools or () for each in tool.function_declarations or ()]
        return {"instructions": request.config.system_instruction or "", "tools": {each.name: {} for each in declared}}

    async def _rehearse(self, context: ToolContext) -> Any:
        """Its instruction, callbacks and planner all add to the request, so it is run as far as that."""
        agent, invocation = self.source, _invocation(self.source, context)
        own = agent.model, agent.tools
        listener = _Listener(model=getattr(agent.model, "model", agent.model) or "playground", heard=[])
        agent.model, agent.tools = listener, [each for each in agent.tools if ".mcp_tool." not in type(each).__module__]
        try:
            with contextlib.suppress(RequestCaptured):
                async for _ in (
                    agent.run_async(invocation) if begins_turn(context) else agent._llm_flow.run_async(invocation)
                ):
                    pass
        finally:
            agent.model, agent.tools = own
        if not listener.heard:
            raise ToolDefinitionError("A callback answered in the model's place, so there is no request to make.")
        return listener.heard[0]


def find(value: Any) -> Finding:
    if is_a(value, BaseTool):
        return next(_bindings([value]), None)
    if is_a(value, BaseToolset):
        return Container(_bindings([value]))
    if is_a(value, LlmAgent):
        return Container(
            [*_bindings(value.tools, value), *value.sub_agents], value.tools, AdkAgent(value.name, "adk", value)
        )
    if is_a(value, BaseAgent):
        return Container(value.sub_agents)
    return None
