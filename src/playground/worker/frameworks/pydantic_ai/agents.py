"""A PydanticAI agent, which is run as far as its model request to learn what that would hold."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import pydantic_ai
from pydantic_ai.models import Model
from pydantic_ai.models.function import FunctionModel

from playground.authoring.context import ToolContext
from playground.ipc.messages import Briefing
from playground.worker import importer
from playground.worker.adapters.agent_settings import last_prompt, litellm_name, model_settings
from playground.worker.adapters.common import refusing, settled
from playground.worker.adapters.dependencies import supplied_as
from playground.worker.binding import Agent, Binding, Prepared, Unusable
from playground.worker.frameworks.pydantic_ai.tools import open_agent, retry_text, run_context, without_servers


class OutputBinding(Binding):
    """The tool by which the model gives an agent's structured output."""

    def __init__(self, entry: Any) -> None:
        definition, self._validator = entry.tool_def, entry.args_validator
        super().__init__(
            definition.name,
            definition.description or "",
            definition.parameters_json_schema,
            "pydantic-ai",
            identity=entry,
        )

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        with refusing(lambda error: retry_text(error, self.name)):
            return Prepared(arguments, payload=self._validator.validate_python(arguments))

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        prepared.told, prepared.final = "Final result processed.", True
        return prepared.payload


class _Asked(Exception):
    """Ends the run at its model request."""


class PydanticAgent(Agent):
    def __init__(self, agent: Any) -> None:
        names = (
            name
            for source in importer.sources.values()
            if source.module
            for name, value in vars(source.module).items()
            if value is agent
        )
        super().__init__(agent.name or next(names, "agent"), "pydantic-ai", agent)
        self._first_prompts: dict[str, list[Any]] = {}

    def tools(self) -> Iterator[Binding | Unusable]:
        yield from open_agent(self.source).tools  # type: ignore[misc]
        self.differences.append("Retries are not counted, and hooks around a tool or a model request do not run.")
        agent = self.source
        while isinstance(agent, pydantic_ai.agent.WrapperAgent):
            agent = agent.wrapped
        if outputs := agent._output_toolset:
            self.differences.append("Output is checked by its type: output functions and validators do not run.")
            yield from map(OutputBinding, settled(outputs.get_tools(run_context(None))).values())

    def settings(self) -> dict[str, Any]:
        model = self.source.model
        if isinstance(model, Model):
            name = litellm_name(model.system, model.model_name)
            return model_settings({}, model=name, api_base=model.base_url if model.system == "openai" else None)
        provider, _, name = (model or "").partition(":")
        return model_settings({}, model=litellm_name(provider, name or None))

    def brief(self, context: ToolContext) -> Briefing:
        messages, info = settled(self._rehearse(context))
        model, parameters = self.source.model, info.model_request_parameters
        if isinstance(model, Model):
            parameters = model.customize_request_parameters(parameters)
        parts = [part for message in messages for part in message.parts if part.part_kind == "system-prompt"]
        # A system prompt is written once in a conversation, unless it is dynamic.
        first = self._first_prompts.setdefault(context.session_id, parts)
        prompts = [new.content if new.dynamic_ref else old.content for old, new in zip(first, parts, strict=False)]
        tools = {
            each.name: {
                "description": each.description or "",
                "input_schema": each.parameters_json_schema,
                "strict": each.strict,
            }
            for each in (*parameters.function_tools, *parameters.output_tools)
        }
        given = (model.settings or {} if isinstance(model, Model) else {}) | (info.model_settings or {})
        settings = model_settings(
            given,
            reasoning_effort=given.get("openai_reasoning_effort"),
            tool_choice=None if info.allow_text_output else "required",
        )
        instructions = "\n\n".join(filter(None, [*prompts, info.instructions]))
        return {"instructions": instructions, "tools": tools, "settings": settings}

    async def _rehearse(self, context: ToolContext) -> Any:
        agent, heard = self.source, []

        async def listen(*request: Any) -> Any:
            heard.append(request)
            raise _Asked

        local = [without_servers(each) for each in agent.toolsets]
        has_servers = any(new != old for new, old in zip(local, agent.toolsets, strict=True))
        with (
            contextlib.suppress(_Asked),
            agent.override(toolsets=local[1:]) if has_servers else contextlib.nullcontext(),
        ):
            await agent.run(
                last_prompt(context), model=FunctionModel(listen), deps=supplied_as(agent.deps_type, context)
            )
        return heard[0]
