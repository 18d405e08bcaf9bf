"""CrewAI: `@tool`, subclasses of `BaseTool`, agents and the agents of a crew."""

from __future__ import annotations

import inspect
from typing import Any

import crewai
from crewai.tools import BaseTool
from crewai.utilities.agent_utils import convert_tools_to_openai_schema

from playground.authoring.context import ToolContext
from playground.ipc.messages import Briefing
from playground.worker.adapters.agent_settings import litellm_name, model_settings
from playground.worker.adapters.common import built, refusing, telling
from playground.worker.binding import Agent, Binding, Blueprint, Container, Finding, Prepared, is_a, is_subclass
from playground.worker.mending import mend


def _error_text(error: Exception) -> str:
    return f"Error executing tool: {error}"


class CrewBinding(Binding):
    def __init__(self, tool: Any) -> None:
        self._tool, definition = tool, convert_tools_to_openai_schema([tool])[0][0]["function"]
        super().__init__(
            name=definition["name"],
            description=definition["description"],
            schema=definition["parameters"] or {"type": "object", "properties": {}},
            kind="crewai",
            function=getattr(tool, "func", None) or tool._run,
            identity=tool,
            strict=definition.get("strict"),
        )
        mend(self)

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        with refusing(_error_text):
            return Prepared(self._tool._validate_kwargs(arguments), payload=arguments)

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        with telling(prepared, _error_text):
            result = self._tool.run(**prepared.payload)  # which runs an async tool in a loop of its own
        prepared.told, prepared.final = self._tool.format_output_for_agent(result), self._tool.result_as_answer
        return result


class CrewAgent(Agent):
    def tools(self) -> list[Binding]:
        agent = self.source
        self.differences.append("Your prompt goes as you type it, with no task around it, and results are not cached.")
        self.skips(
            delegation=agent.allow_delegation,
            knowledge=agent.knowledge_sources,
            guardrail=agent.guardrail,
            mcp_servers=agent.mcps,
        )
        return [CrewBinding(tool) for tool in agent.tools or ()]

    def settings(self) -> dict[str, Any]:
        llm = self.source.llm
        name = litellm_name("litellm" if llm.is_litellm else llm.provider, llm.model)
        return model_settings(vars(llm) | {"model": None, "stop": None}, model=name)

    def brief(self, context: ToolContext) -> Briefing:
        prompt = self.source._build_execution_prompt(list(self.source.tools or ()))[0]
        briefing: Briefing = {"instructions": prompt.get("system") or ""}
        if ".providers.openai." in type(self.source.llm).__module__:  # it rewrites each schema for strict mode
            from crewai.utilities.pydantic_schema_utils import sanitize_tool_params_for_openai_strict as strictly

            tools = map(CrewBinding, self.source.tools or ())
            briefing["tools"] = {each.name: {"input_schema": strictly(each.schema)} for each in tools}
        return briefing


def find(value: Any) -> Finding:
    if is_a(value, BaseTool):
        return CrewBinding(value)
    if is_subclass(value, BaseTool) and not inspect.isabstract(value) and not value.model_fields["name"].is_required():
        return Blueprint(value, lambda: built(value))
    if is_a(value, crewai.Agent):
        return Container(value.tools or (), agent=CrewAgent(value.role.strip(), "crewai", value))
    if is_a(value, crewai.Crew):
        return Container([*value.agents, *(tool for task in value.tasks for tool in task.tools or ())])
    return None
