"""PydanticAI's tools and toolsets, under the names that an agent gives them."""

from __future__ import annotations

import copy
import dataclasses
import sys
from collections.abc import AsyncIterator, Iterator
from typing import Any

import pydantic_ai
from pydantic_ai import toolsets
from pydantic_ai.messages import ToolReturnPart
from pydantic_ai.models.test import TestModel
from pydantic_ai.toolsets._dynamic import DynamicToolset
from pydantic_ai.usage import RunUsage

from playground.authoring.context import ToolContext
from playground.authoring.errors import ToolDefinitionError
from playground.authoring.signature import innermost, is_async
from playground.worker.adapters.common import ENDS_RUN, NO_MCP, JsonInput, RefusedAs, refusing, remarking, settled
from playground.worker.adapters.dependencies import dependencies, supplied_as
from playground.worker.binding import Binding, Container, Prepared, Unusable
from playground.worker.execution import main_thread
from playground.worker.mending import mend


class PydanticAIBinding(Binding):
    """One entry of a toolset. `tool` is None in a toolset of the user's own kind; `gates` ask for approval."""

    def __init__(self, toolset: Any, entry: Any, tool: Any, gates: list[Any], deps_type: Any) -> None:
        definition = entry.tool_def
        function = tool.function if tool else entry.toolset.call_tool
        # A function that raises ApprovalRequired decides as it runs, and by then it is too late to ask.
        names = getattr(getattr(innermost(function), "__code__", None), "co_names", ())
        self._always_asks = definition.kind == "unapproved" or "ApprovalRequired" in names
        super().__init__(
            name=definition.name,
            description=definition.description or "",
            schema=definition.parameters_json_schema,
            kind="pydantic-ai",
            function=function,
            is_async=is_async(function),
            requires_approval=self._always_asks or bool(gates),
            timeout=definition.timeout,
            runnable=definition.kind != "external",
        )
        mend(self)
        self._toolset, self._tool, self._gates, self._deps_type = toolset, tool, gates, deps_type
        self._entry = dataclasses.replace(entry, tool_def=dataclasses.replace(definition, timeout=None))
        self._by_schema = JsonInput(self.schema) if getattr(entry.args_validator, "title", "") == "any" else None
        if tool and not tool.function_schema.is_async and tool.function_schema.function is function:
            tool.function_schema.function = main_thread.handed_over(function)

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        takes_context = self._tool and self._tool.takes_ctx
        deps = dependencies(self.function, context) if takes_context else None
        theirs = run_context(
            supplied_as(self._deps_type, context) if deps is None else deps,
            tool_name=self.name,
            tool_call_id=context.call_id,
            run_step=context.turn,
            max_retries=self._entry.max_retries,
        )
        if self._by_schema:
            self._by_schema.validate(arguments)
        with refusing(lambda error: retry_text(error, self.name)):
            values = self._entry.args_validator.validate_python(arguments)
        asks = self._always_asks or any(gate(theirs, self._entry.tool_def, values) for gate in self._gates)
        try:
            if check := self._entry.args_validator_func:
                settled(check(theirs, **values))
        except pydantic_ai.ModelRetry as error:
            raise RefusedAs({"": error.message}, retry_text(error, self.name)) from None
        except pydantic_ai.ApprovalRequired:
            asks = True
        theirs.tool_call_approved = asks
        # A lone model parameter is flattened in the schema, and rules name its fields as the schema does.
        lone = self._tool and self._tool.function_schema.single_arg_name
        shown = getattr(values[lone], "__dict__", values[lone]) if lone else values
        return Prepared(dict(shown), asks, payload=(theirs, values))

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        return main_thread.drive(self._call(prepared, *prepared.payload), self.is_async)

    async def _call(self, prepared: Prepared, theirs: Any, values: dict[str, Any]) -> Any:
        try:
            result = await self._toolset.call_tool(self.name, values, theirs, self._entry)
        except pydantic_ai.ModelRetry as error:
            prepared.told = retry_text(error, self.name)
            with remarking("PydanticAI would ask the model to try again."):
                raise
        except pydantic_ai.ApprovalRequired:
            self._always_asks = True
            prepared.notes.append("The tool asked for approval as it ran. Call it again, and it will ask.")
            raise
        except pydantic_ai.CallDeferred:
            prepared.notes.append("PydanticAI would end the run here, for your program to supply the result.")
            raise
        except Exception as error:
            if type(error).__name__ == "ToolFailed":
                prepared.told = ToolReturnPart(self.name, str(error), outcome="failed").model_response_str()
            with remarking(None if prepared.told else ENDS_RUN.format("PydanticAI")):
                raise
        whole = result if isinstance(result, pydantic_ai.ToolReturn) else pydantic_ai.ToolReturn(result)
        more = [whole.content] if isinstance(whole.content, str) else list(whole.content or ())
        if not isinstance(whole.return_value, (Iterator, AsyncIterator)):
            try:
                text = ToolReturnPart(self.name, whole.return_value).model_response_str()
                prepared.told = "\n\n".join([text, *(each for each in more if isinstance(each, str))])
            except ValueError as error:
                prepared.notes.append(f"PydanticAI could not send this result, and would end the run: {error}")
        return whole.return_value if all(isinstance(each, str) for each in more) else [whole.return_value, *more]


def retry_text(error: Any, name: str) -> str:
    """For a `ModelRetry` or Pydantic's refusal."""
    tool_manager: Any = sys.modules.get("pydantic_ai.tool_manager")
    if hasattr(tool_manager, "build_retried_tool_return"):
        cause = tool_manager._retry_cause(error)
        return str(
            tool_manager.build_retried_tool_return(
                error, tool_name=name, tool_call_id="", cause=cause
            ).model_response_str()
        )
    content = error.message if isinstance(error, pydantic_ai.ModelRetry) else error.errors(include_url=False)
    return str(pydantic_ai.RetryPromptPart(content, tool_name=name).model_response())


def run_context(deps: Any, **fields: Any) -> Any:
    return pydantic_ai.RunContext(deps=deps, model=TestModel(), usage=RunUsage(), **fields)


def _walk(toolset: Any, gates: list[Any]) -> Iterator[tuple[Any, list[Any]]]:
    """The toolset and each one inside it, with the approval tests of the wrappers around it."""
    if isinstance(toolset, toolsets.ApprovalRequiredToolset):
        gates = [*gates, toolset.approval_required_func]
    yield toolset, gates
    inner = [*getattr(toolset, "toolsets", ()), getattr(toolset, "wrapped", None)]
    if isinstance(toolset, DynamicToolset):
        inner.append(toolset._toolset)  # what its function returned
    for each in inner:
        if isinstance(each, toolsets.AbstractToolset):
            yield from _walk(each, gates)


def _is_remote(toolset: Any) -> bool:
    return any(kind.__module__ == "pydantic_ai.mcp" for kind in type(toolset).__mro__)


def without_servers(toolset: Any) -> Any:
    if not any(_is_remote(each) for each, _ in _walk(toolset, [])):
        return toolset
    return toolset.visit_and_replace(lambda each: toolsets.FunctionToolset() if _is_remote(each) else each)


async def _listed(toolset: Any, theirs: Any) -> tuple[Any, dict[str, Any]]:
    ready = await (await without_servers(toolset).for_run(theirs)).for_run_step(theirs)
    return ready, await ready.get_tools(theirs)


def open_toolset(toolset: Any, deps_type: Any = Any) -> Container:
    found: list[object] = []
    if any(_is_remote(each) for each, _ in _walk(toolset, [])):
        found.append(Unusable(None, ToolDefinitionError(NO_MCP)))
    theirs = run_context(supplied_as(deps_type, ToolContext()))
    try:
        ready, entries = settled(_listed(toolset, theirs))
        failure = None
    except Exception as error:  # a filter or a `prepare` function wanted the dependencies of a real run
        ready, entries, failure = toolset, {}, error
    parts = list(_walk(ready, []))
    tools = {
        id(tool.function_schema.validator): (tool, gates)
        for part, gates in parts
        if isinstance(part, toolsets.FunctionToolset)
        for tool in part.tools.values()
    }
    if failure and not tools:
        found.append(Unusable(None, failure))
    every_gate = [gate for _, gates in parts for gate in gates]
    for entry in entries.values():
        tool, gates = tools.get(id(entry.args_validator), (None, every_gate))
        found.append(PydanticAIBinding(ready, entry, tool, gates, deps_type))
    offered = {id(entry.args_validator) for entry in entries.values()}
    for key, (tool, gates) in tools.items():
        if key not in offered and (failure or tool.prepare):
            plain = copy.copy(tool)
            plain.prepare = None
            alone = toolsets.FunctionToolset([plain])
            (entry,) = settled(alone.get_tools(theirs)).values()
            found.append(binding := PydanticAIBinding(alone, entry, tool, gates, deps_type))
            binding.notes.append("An agent decides in each run whether to offer this tool, and under what definition.")
    inside = [part for part, _ in (*_walk(toolset, []), *parts) if part is not toolset]
    return Container(found, covers=[*inside, *(tool for tool, _ in tools.values())])


def open_agent(agent: Any) -> Container:
    opened = [open_toolset(toolset, agent.deps_type) for toolset in agent.toolsets]
    covers = [*agent.toolsets, *(each for container in opened for each in container.covers)]
    return Container([tool for container in opened for tool in container.tools], covers)
