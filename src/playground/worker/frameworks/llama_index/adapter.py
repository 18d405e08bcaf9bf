"""LlamaIndex: any `BaseTool`, tool specs, function-calling agents and their workflow."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Iterator
from typing import Any

from llama_index.core.agent.workflow import AgentWorkflow, BaseWorkflowAgent, FunctionAgent
from llama_index.core.tools import BaseTool, FunctionTool, adapt_to_async_tool
from llama_index.core.tools.tool_spec.base import BaseToolSpec
from llama_index.core.workflow import Context

from playground.authoring.context import ToolContext
from playground.authoring.errors import ToolDefinitionError
from playground.ipc.messages import Briefing
from playground.worker.adapters.agent_settings import litellm_name, model_settings
from playground.worker.adapters.common import JsonInput, built, telling, unconverted
from playground.worker.adapters.dependencies import SessionValues
from playground.worker.binding import Agent, Binding, Blueprint, Container, Finding, Prepared, is_a, is_subclass
from playground.worker.discovery.declared import is_users_class
from playground.worker.execution import main_thread
from playground.worker.mending import mend

_contexts = SessionValues()


async def _context(workflow: Any, context: ToolContext) -> Any:
    def start(state: dict[str, Any]) -> list[Any]:
        from llama_index.core.llms import MockLLM

        owner = workflow or FunctionAgent(llm=MockLLM())
        return [Context(owner), copy.deepcopy(owner.initial_state) | state]

    theirs, state = _contexts.of(context, start)
    if await theirs.store.get("state", default=None) is None:
        await theirs.store.set("state", state)
    return theirs


class LlamaIndexBinding(Binding):
    def __init__(self, tool: Any, workflow: Any = None, speaker: str = "") -> None:
        definition = tool.metadata.to_openai_tool(skip_length_check=True)["function"]
        self._is_function = is_a(tool, FunctionTool)
        function = tool.real_fn if self._is_function else adapt_to_async_tool(tool).acall
        super().__init__(
            name=definition["name"],
            description=definition["description"],
            schema=definition["parameters"],
            kind="llama-index",
            function=function,
            identity=None if self._is_function else tool,
            is_async=inspect.iscoroutinefunction(function),
        )
        mend(self)
        self._tool, self._workflow, self._speaker = copy.copy(adapt_to_async_tool(tool)), workflow, speaker
        self._wants = tool.ctx_param_name if self._is_function else None
        hidden: list[Any] = [self._wants, *tool.partial_params] if self._is_function else []
        self._input = JsonInput(self.schema, function if self._is_function else None, hidden)
        self.notes += unconverted(function, "LlamaIndex", hidden) if self._is_function else []
        if not self.is_async:
            self._tool._async_fn = lambda *args, **kwargs: main_thread.call(function, *args, **kwargs)

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        values = self._input.validate(arguments)
        shown = {name: each for name, each in values.items() if type(each).__name__ != "FieldInfo"}
        return Prepared(shown, payload=arguments)

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        return main_thread.drive(self._call(prepared, context), self.is_async)

    async def _call(self, prepared: Prepared, context: ToolContext) -> Any:
        theirs = await _context(self._workflow, context) if self._wants else None
        is_team = theirs is not None and is_a(self._workflow, AgentWorkflow)
        if theirs is not None and is_team:
            agents = self._workflow.agents
            told = {
                "agents": list(agents),
                "can_handoff_to": {name: each.can_handoff_to for name, each in agents.items()},
                "current_agent_name": self._speaker,
                "handoff_output_prompt": self._workflow.handoff_output_prompt.get_template(),
                "next_agent": None,
            }
            for name, value in told.items():
                await theirs.store.set(name, value)
        with telling(prepared, str):
            output = await self._tool.acall(**prepared.payload, **({self._wants: theirs} if self._wants else {}))
        if theirs is not None and is_team:
            prepared.handoff = await theirs.store.get("next_agent", default=None) or ""
        prepared.told = output.content
        prepared.final = self._tool.metadata.return_direct and self.name != "handoff"
        return output.raw_output if self._is_function else output.content


class LlamaAgent(Agent):
    def __init__(self, agent: Any, workflow: Any) -> None:
        super().__init__(agent.name, "llama-index", agent)
        self._workflow = workflow
        self._offered: list[Binding] = []

    def own_tools(self) -> Iterator[Binding]:
        return (LlamaIndexBinding(tool, self._workflow, self.name) for tool in self.source.tools or ())

    def tools(self) -> list[Binding]:
        agent, workflow = self.source, self._workflow
        if not is_a(agent, FunctionAgent):
            raise ToolDefinitionError(
                f"A {type(agent).__name__} does not use the model's tool calls. Open it with --tools."
            )
        self.skips(
            tool_retriever=agent.tool_retriever, state_prompt=workflow.initial_state, output_class=agent.output_cls
        )
        self._offered = list(self.own_tools())
        if workflow is not agent and (handoff := workflow._get_handoff_tool(agent)):
            self._offered.append(LlamaIndexBinding(handoff, workflow, self.name))
        return self._offered

    def others(self) -> list[Agent]:
        team = () if self._workflow is self.source else self._workflow.agents.values()
        return [LlamaAgent(each, self._workflow) for each in team]

    def settings(self) -> dict[str, Any]:
        llm = self.source.llm
        provider = (
            type(llm).__module__.removeprefix("llama_index.llms.").partition(".")[0].replace("openai_like", "openai")
        )
        given = dict(llm) | (getattr(llm, "additional_kwargs", None) or {})
        return model_settings(given | {"model": None}, model=litellm_name(provider, given.get("model")))

    def brief(self, context: ToolContext) -> Briefing:
        briefing: Briefing = {"instructions": self.source.system_prompt or ""}
        llm = self.source.llm
        if any(
            kind.__module__ == "llama_index.llms.openai.base" for kind in type(llm).__mro__
        ):  # it closes each schema
            briefing["tools"] = {
                each.name: {"input_schema": each.schema | {"additionalProperties": False}, "strict": llm.strict}
                for each in self._offered
            }
        return briefing


def find(value: Any) -> Finding:
    if is_a(value, BaseTool):
        return LlamaIndexBinding(value)
    if is_a(value, BaseToolSpec):
        return Container(value.to_tool_list())
    if is_subclass(value, BaseToolSpec) and is_users_class(value):
        return Blueprint(value, lambda: built(value))
    if is_a(value, BaseWorkflowAgent):
        agent = LlamaAgent(value, value)
        return Container(agent.own_tools(), value.tools or (), agent)
    if is_a(value, AgentWorkflow):
        return Container(value.agents.values(), agent=LlamaAgent(value.agents[value.root_agent], value))
    return None
