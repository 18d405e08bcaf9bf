"""smolagents: `@tool`, subclasses of `Tool`, `ToolCollection` and the tools of an agent."""

from __future__ import annotations

from typing import Any

from smolagents import FinalAnswerTool, MultiStepAgent, Tool, ToolCallingAgent, ToolCollection
from smolagents.models import get_tool_json_schema
from smolagents.tools import validate_tool_arguments

from playground.authoring.context import ToolContext
from playground.authoring.errors import ToolDefinitionError
from playground.ipc.messages import Briefing
from playground.worker.adapters.agent_settings import litellm_name, model_settings
from playground.worker.adapters.common import RefusedAs, built, telling
from playground.worker.binding import Agent, Binding, Blueprint, Container, Finding, Prepared, is_a, is_subclass
from playground.worker.mending import mend


class SmolagentsBinding(Binding):
    def __init__(self, tool: Any) -> None:
        self._tool = tool
        super().__init__(
            name=tool.name,
            description=tool.description,
            schema=get_tool_json_schema(tool)["function"]["parameters"],
            kind="smolagents",
            function=tool.forward,
            identity=tool,
        )
        mend(self)

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        try:
            validate_tool_arguments(self._tool, arguments)
        except (TypeError, ValueError) as error:
            # Its messages all begin "Argument NAME".
            named = [name for name in (*arguments, *self._tool.inputs) if str(error).startswith(f"Argument {name} ")]
            raise RefusedAs({named[0] if named else "": str(error)}, str(error)) from None
        return Prepared(dict(arguments))

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        def tell(error: Exception) -> str:
            said = (
                f"Error executing tool '{self.name}' with arguments {prepared.values}: {type(error).__name__}: {error}"
            )
            return f"{said}\nPlease try again or use another tool"

        with telling(prepared, tell):
            result = self._tool(**prepared.values)
        prepared.told, prepared.final = str(result).strip(), self.name == "final_answer"
        return result


class SmolAgent(Agent):
    def tools(self) -> list[Binding]:
        agent = self.source
        if not is_a(agent, ToolCallingAgent):
            raise ToolDefinitionError(
                f"A {type(agent).__name__} writes code in place of tool calls. Open it with --tools."
            )
        self.differences.append("It would retell calls and results as chat text, and force a call in every request.")
        self.skips(managed_agents=agent.managed_agents, planning=agent.planning_interval)
        return [SmolagentsBinding(tool) for tool in agent.tools.values()]

    def settings(self) -> dict[str, Any]:
        model = self.source.model
        name = litellm_name(type(model).__name__.removesuffix("Model").removesuffix("Server"), model.model_id)
        address = getattr(model, "api_base", None) or getattr(model, "client_kwargs", {}).get("base_url")
        return model_settings(model.kwargs, model=name, api_base=address)

    def brief(self, context: ToolContext) -> Briefing:
        return {"instructions": self.source.system_prompt}


def find(value: Any) -> Finding:
    if is_a(value, Tool):
        return SmolagentsBinding(value)
    if is_subclass(value, Tool) and hasattr(value, "name") and value.forward is not Tool.forward:
        return Blueprint(value, lambda: built(value))
    if is_a(value, ToolCollection):
        return Container(value.tools)
    if is_a(value, MultiStepAgent):
        tools = [tool for tool in value.tools.values() if type(tool) is not FinalAnswerTool]
        return Container(
            [*tools, *value.managed_agents.values()], agent=SmolAgent(value.name or "agent", "smolagents", value)
        )
    return None
