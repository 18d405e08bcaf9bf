"""The OpenAI Agents SDK: `FunctionTool`, and agents with their handoffs."""

from __future__ import annotations

import functools
import inspect
import json
import typing
from collections.abc import Iterator
from typing import Any

import agents
from agents.tool import _FailureHandlingFunctionToolInvoker, maybe_invoke_function_tool_failure_error_function
from agents.tool_context import ToolContext as AgentsContext
from openai.types.responses import ResponseFunctionToolCall

from playground.authoring.context import ToolContext
from playground.authoring.errors import ToolDefinitionError
from playground.ipc.messages import Briefing
from playground.worker.adapters.agent_settings import litellm_name, model_settings
from playground.worker.adapters.common import ENDS_RUN, NO_MCP, JsonInput, refusing, remarking, settled, text_of
from playground.worker.adapters.dependencies import hinted, supplied_as
from playground.worker.binding import Agent, Binding, Container, Finding, Prepared, Unusable, is_a
from playground.worker.execution import main_thread
from playground.worker.importer import top_level_values
from playground.worker.mending import mend


class GuardrailTripped(Exception):
    """One of the tool's own guardrails refused its input or its output."""

    __module__ = "builtins"  # so that a traceback gives the bare name


class AgentsBinding(Binding):
    def __init__(self, tool: Any, agent: Any = None, context_type: Any = Any) -> None:
        # `@function_tool` keeps the function and its validator only in a closure.
        self._handles = is_a(tool.on_invoke_tool, _FailureHandlingFunctionToolInvoker)
        invoke = tool.on_invoke_tool._invoke_tool_impl if self._handles else tool.on_invoke_tool
        hidden = inspect.getclosurevars(invoke).nonlocals if inspect.isfunction(invoke) else {}
        self._signature = hidden.get("schema") if "the_func" in hidden else None
        function = hidden["the_func"] if self._signature else invoke
        super().__init__(
            name=tool.name,
            description=tool.description,
            schema=tool.params_json_schema,
            kind="openai-agents",
            function=function,
            identity=tool,
            is_async=not self._signature or inspect.iscoroutinefunction(function),
            requires_approval=bool(getattr(tool, "needs_approval", False)),
            timeout=getattr(tool, "timeout_seconds", None),
            strict=tool.strict_json_schema,
        )
        mend(self)
        if tool.is_enabled is False:
            self.notes.append("An agent would not offer this tool (is_enabled=False).")
        self._by_schema = JsonInput(self.schema)
        self._tool, self._agent, self._invoke = tool, agent, invoke
        self.context_type = hinted(function) if self._signature and self._signature.takes_context else Any
        if context_type is not Any:
            self.context_type = context_type

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        theirs = AgentsContext(
            supplied_as(self.context_type, context),
            tool_name=self.name,
            tool_call_id=context.call_id,
            tool_arguments=json.dumps(arguments),
        )

        def tell(error: Exception) -> str | None:
            refusal = agents.ModelBehaviorError(f"Invalid JSON input for tool {self.name}: {error}")
            return settled(self._failure_text(theirs, refusal))  # type: ignore[no-any-return]

        if self._signature:
            with refusing(tell):
                parsed = self._signature.params_pydantic_model(**arguments)
            values = dict(parsed)
        else:
            parsed, values = None, self._by_schema.validate(arguments)
        asks = getattr(self._tool, "needs_approval", False)
        if callable(asks):
            # With the defaults, and with "900" as 900: the test must judge what will run.
            judged = parsed.model_dump(mode="json", warnings=False) if parsed else values
            asks = settled(asks(theirs, judged, context.call_id))
        return Prepared(values, bool(asks), payload=(theirs, parsed))

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        return main_thread.drive(self._call(prepared, *prepared.payload), self.is_async)

    async def _failure_text(self, theirs: Any, error: Exception) -> str | None:
        if not self._handles:
            return None
        text = await maybe_invoke_function_tool_failure_error_function(
            function_tool=self._tool, context=theirs, error=error
        )
        return None if text is None else str(text)

    async def _call(self, prepared: Prepared, theirs: Any, parsed: Any) -> Any:
        await self._guard("Input", self._tool.tool_input_guardrails, prepared, theirs)
        try:
            if self._signature:
                args, kwargs = self._signature.to_call_args(parsed)
                first = [theirs] if self._signature.takes_context else []
                result = await main_thread.call(self.function, *first, *args, **kwargs)
            else:
                result = await self._invoke(theirs, theirs.tool_arguments)
        except Exception as error:
            prepared.told = await self._failure_text(theirs, error)
            sends = "The Agents SDK sends the model a message in place of this exception."
            with remarking(ENDS_RUN.format("The Agents SDK") if prepared.told is None else sends):
                raise
        await self._guard("Output", self._tool.tool_output_guardrails, prepared, theirs, output=result)
        call = ResponseFunctionToolCall(call_id=theirs.tool_call_id, name=self.name, arguments="", type="function_call")
        prepared.told = text_of(agents.ItemHelpers.tool_call_output_item(call, result)["output"])
        behaviour = self._agent.tool_use_behavior if self._agent else None
        stops_at = behaviour.get("stop_at_tool_names", ()) if isinstance(behaviour, dict) else ()
        prepared.final = behaviour == "stop_on_first_tool" or self.name in stops_at
        return result

    async def _guard(self, side: str, guardrails: Any, prepared: Prepared, theirs: Any, **more: Any) -> None:
        for guardrail in guardrails or ():
            agent = self._agent or agents.Agent(name="playground")
            data = getattr(agents, f"Tool{side}GuardrailData")(context=theirs, agent=agent, **more)
            verdict = await guardrail.run(data)
            if verdict.behavior["type"] != "allow":
                prepared.told = verdict.behavior.get("message")
                why = verdict.behavior.get("message") or verdict.output_info or "no reason given"
                raise GuardrailTripped(f"{guardrail.get_name()} refused the {side.lower()}: {why}")


class HandoffBinding(Binding):
    def __init__(self, handoff: Any, context_type: Any) -> None:
        self._handoff, self._context_type = handoff, context_type
        schema = handoff.input_json_schema or {"type": "object", "properties": {}}
        super().__init__(
            handoff.tool_name,
            handoff.tool_description,
            schema,
            "openai-agents",
            identity=handoff,
            is_async=True,
            strict=handoff.strict_json_schema,
        )

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        takes_input = bool(self.schema.get("properties"))
        return Prepared(JsonInput(self.schema).validate(arguments) if takes_input else {})

    async def run(self, prepared: Prepared, context: ToolContext) -> Any:
        theirs = agents.RunContextWrapper(supplied_as(self._context_type, context))
        target = await self._handoff.on_invoke_handoff(theirs, json.dumps(prepared.values))
        prepared.handoff, prepared.told = target.name, self._handoff.get_transfer_message(target)
        return {"assistant": target.name}


def _functions(agent: Any) -> list[Any]:
    """Hosted tools, such as web search, run at OpenAI and have no code here."""
    return [tool for tool in agent.tools if isinstance(tool, agents.FunctionTool)]


def _targets(agent: Any) -> Iterator[Any]:
    for each in getattr(agent, "handoffs", ()):
        if not is_a(each, agents.Handoff):
            yield each
        elif target := each._agent_ref and each._agent_ref():
            yield target
        else:  # one that was built by hand has only a name
            yield from (
                other for other in top_level_values() if is_a(other, agents.Agent) and other.name == each.agent_name
            )


def _context_type(first: Any) -> Any:
    """One context serves a whole run, so any agent or tool in it may say what type it has."""
    team = [first]
    for agent in team:
        team += [each for each in _targets(agent) if not any(each is other for other in team)]
        hints = [
            *typing.get_args(vars(agent).get("__orig_class__")),
            *(AgentsBinding(tool).context_type for tool in _functions(agent)),
        ]
        hints += [hinted(agent.instructions)] if callable(agent.instructions) else []
        if known := [hint for hint in hints if hint is not Any]:
            return known[0]
    return Any


class SdkAgent(Agent):
    def __init__(self, agent: Any, first: SdkAgent | None = None) -> None:
        super().__init__(agent.name, "openai-agents", agent)
        self._first: SdkAgent = first or self

    @functools.cached_property
    def _context_type(self) -> Any:
        return _context_type(self._first.source)

    @functools.cached_property
    def _handoffs(self) -> list[Any]:
        return [each if is_a(each, agents.Handoff) else agents.handoff(each) for each in self.source.handoffs]

    def tools(self) -> Iterator[Binding | Unusable]:
        agent = self.source
        self.skips(
            hosted_tools=len(_functions(agent)) < len(agent.tools),
            guardrails=agent.input_guardrails or agent.output_guardrails,
            output_type=agent.output_type not in (None, str),
            hooks=agent.hooks,
            stored_prompt=agent.prompt,
            handoff_input_filter=any(each.input_filter for each in self._handoffs),
            tool_use_function=callable(agent.tool_use_behavior),
        )
        yield from (AgentsBinding(tool, agent, self._context_type) for tool in _functions(agent))
        yield from (HandoffBinding(each, self._context_type) for each in self._handoffs)
        if agent.mcp_servers:
            yield Unusable(None, ToolDefinitionError(NO_MCP))

    def others(self) -> list[Agent]:
        return [SdkAgent(each, self._first) for each in _targets(self.source)]

    def settings(self) -> dict[str, Any]:
        model, given, address = self.source.model, self.source.model_settings, None
        if model is None or isinstance(model, str):
            name = model or agents.models.get_default_model()
            name = name.removeprefix("litellm/") if "/" in name else f"openai/{name}"
        elif is_a(model, (agents.OpenAIChatCompletionsModel, agents.OpenAIResponsesModel)):
            name, address = litellm_name("openai", model.model), str(model._client.base_url).rstrip("/")
        else:
            name, address = (model.model, model.base_url) if type(model).__name__ == "LitellmModel" else (None, None)
        return model_settings(
            vars(given), model=name, api_base=address, reasoning_effort=given.reasoning and given.reasoning.effort
        )

    def brief(self, context: ToolContext) -> Briefing:
        agent, theirs = self.source, agents.RunContextWrapper(supplied_as(self._context_type, context))
        switches = {tool.name: tool.is_enabled for tool in _functions(agent)}
        switches |= {each.tool_name: each.is_enabled for each in self._handoffs}
        offered = [name for name, on in switches.items() if (settled(on(theirs, agent)) if callable(on) else on)]
        return {"instructions": settled(agent.get_system_prompt(theirs)) or "", "tools": {name: {} for name in offered}}


def find(value: Any) -> Finding:
    if is_a(value, agents.FunctionTool):
        return AgentsBinding(value)
    if is_a(value, agents.AgentBase):
        tools, is_agent = _functions(value), is_a(value, agents.Agent)
        others = [*_targets(value), *(tool._agent_instance for tool in tools)]
        bindings = [AgentsBinding(tool, value if is_agent else None) for tool in tools]
        return Container([*bindings, *others], tools, SdkAgent(value) if is_agent else None)
    return None
