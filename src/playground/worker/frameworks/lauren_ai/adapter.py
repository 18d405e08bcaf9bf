"""lauren-ai: `@tool()` on functions and classes, and the tools of an agent class. Calls go through its executor."""

from __future__ import annotations

import dataclasses
import inspect
from types import MethodType
from typing import Any

import lauren_ai
from lauren_ai._agents import AGENT_META
from lauren_ai._tools import TOOL_META, TOOL_METADATA, ToolMeta
from lauren_ai._tools._executor import InMemoryCacheBackend, ToolCall, ToolExecutionError, ToolExecutor
from lauren_ai._tools._hooks import AfterToolHookDecision, ToolCallContext, ToolHook

from playground.authoring.context import ToolContext
from playground.authoring.signature import is_async
from playground.ipc.messages import Briefing
from playground.worker.adapters.agent_settings import model_settings
from playground.worker.adapters.common import JsonInput, remarking, settled, unconverted
from playground.worker.binding import Agent, Binding, Blueprint, Container, Finding, Prepared, is_a
from playground.worker.execution import main_thread
from playground.worker.frameworks.lauren_ai.services import resolve
from playground.worker.mending import mend

_cache = InMemoryCacheBackend()


class LaurenBinding(Binding):
    def __init__(self, tool: Any, meta: Any) -> None:
        function = tool if inspect.isroutine(tool) else tool.run
        super().__init__(
            name=meta.name,
            description=meta.description,
            schema=meta.parameters["input_schema"],
            kind="lauren-ai",
            function=function,
            identity=tool,
            is_async=is_async(function),
            requires_approval=meta.requires_confirmation or meta.confirmation_policy is not None,
            listed_when_imported=function.__module__ == "lauren_ai._skills",
        )
        hidden = [
            name
            for name in inspect.signature(function).parameters
            if name == meta.context_param_name or name.startswith("_")
        ]
        mend(self, function, hidden)
        self.notes += unconverted(function, "lauren-ai", hidden)
        if self.listed_when_imported and function.__name__ == "CodeExecutionTool":
            self.notes.append("This runs any code with no sandbox, and lauren-ai asks for no confirmation.")
        self._input = JsonInput(self.schema, function, hidden)
        self._meta = meta
        self._hooks = meta.resolved_hooks or tuple(map(resolve, meta.hook_classes))
        self._metadata = getattr(tool, TOOL_METADATA, {})
        self._lasting: dict[str, Any] = {}

    def _context(self, context: ToolContext) -> dict[str, Any]:
        """The fields of lauren's `ToolContext`, as its agent runner fills them in."""
        meta = self._meta
        self._lasting = self._lasting or {
            "tool_state": meta.initial_tool_state() if meta.initial_tool_state else {},
            "dependencies": meta.dependency_factory() if meta.dependency_factory else {},
        }
        agent = lauren_ai.AgentContext(
            agent_id="playground",
            agent_run_id=context.session_id,
            agent_class=type("Playground", (), {}),
            config=lauren_ai.AgentConfig(),
            memory=lauren_ai.ShortTermMemory(),
            turn=context.turn,
            metadata=({"user_id": context.user} if context.user else {}) | context.state,
            conversation_id=context.session_id,
        )
        return self._lasting | {
            "agent_context": agent,
            "tool_use_id": context.call_id,
            "turn": context.turn,
            "tool_name": self.name,
            "metadata": dict(self._metadata),
            "state": (meta.initial_state() if meta.initial_state else {}) | context.state,
        }

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        values = self._input.validate(arguments)
        # Hooks, policies and cache keys see what the model sent, and not the function's defaults.
        parameters = inspect.signature(self.function).parameters
        sent = {
            name: value
            for name, value in values.items()
            if name in arguments or parameters[name].default is inspect.Parameter.empty
        }
        return Prepared(values, self._needs_confirmation(sent, context), payload=sent)

    def _needs_confirmation(self, sent: dict[str, Any], context: ToolContext) -> bool:
        meta = self._meta
        if meta.requires_confirmation or meta.confirmation_policy is None:
            return bool(meta.requires_confirmation)
        try:
            return bool(settled(meta.confirmation_policy(ToolCallContext(**self._context(context), tool_input=sent))))
        except Exception:
            return bool(meta.confirmation_policy_error_default)

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        return main_thread.drive(self._execute(prepared, context), self.is_async)

    async def _execute(self, prepared: Prepared, context: ToolContext) -> Any:
        call = _Call(self.function, prepared)
        approved = {"requires_confirmation": False, "confirmation_policy": None}
        meta = dataclasses.replace(self._meta, **approved, is_async=True, resolved_hooks=self._hooks)
        executor = ToolExecutor({self.name: (call, meta)}, cache_backend=call, global_hooks=[call])
        request = ToolCall(context.call_id, self.name, prepared.payload)
        try:
            result = await executor.execute(request, lauren_ai.ToolContext(**self._context(context)))
        except ToolExecutionError as error:
            call.error, result, prepared.told = error.original, None, f"Tool execution failed: {error}"
        if result is not None and isinstance(result.content, str):
            prepared.told = result.content
        if call.error:
            with remarking(result and f"A hook would hide this exception and return {result.content!r}."):
                raise call.error
        return call.results[-1] if call.results else result.content


class _Call(ToolHook):  # type: ignore[misc]
    """Stands as tool, last hook and cache to the executor, which would hand back only text."""

    def __init__(self, function: Any, prepared: Prepared) -> None:
        self._function = function
        self._prepared = prepared
        self.results: list[Any] = []
        self.error: Exception | None = None

    async def run(self, /, **arguments: Any) -> Any:
        try:
            return await main_thread.call(self._function, **arguments)
        except Exception as error:
            self.error = error
            raise

    async def after_tool_call(self, result: Any, ctx: Any) -> Any:
        self.results.append(result)
        return AfterToolHookDecision.proceed()

    async def get(self, key: str) -> Any:
        value = None if self._prepared.skip_cache else await _cache.get(key)
        if value is not None:
            self._prepared.cached = True
            self.results.append(value)
        return value

    async def set(self, key: str, value: Any, *, ttl: int) -> None:
        await _cache.set(key, value, ttl=ttl)


class LaurenAgent(Agent):
    def tools(self) -> list[Binding]:
        self.differences.append(
            "Its transport is not known, so you choose the model. Guardrails and memory do not run."
        )
        made = [
            resolve(each) if is_a(each, type) else each for each in vars(self.source).get("__lauren_ai_tools__", ())
        ]
        return [LaurenBinding(each, getattr(each, TOOL_META)) for each in made]

    def settings(self) -> dict[str, Any]:
        config = vars(self.source)[AGENT_META].config
        return model_settings(
            {"max_tokens": config.max_tokens_per_turn}, temperature=config.temperature, top_p=config.top_p
        )

    def brief(self, context: ToolContext) -> Briefing:
        meta = vars(self.source)[AGENT_META]
        return {"instructions": meta.system or meta.config.system_prompt}


def find(value: Any) -> Finding:
    if is_a(value, type):
        if is_a(vars(value).get(TOOL_META), ToolMeta):
            return Blueprint(value, lambda: resolve(value))
        tools = vars(value).get("__lauren_ai_tools__")
        agent = LaurenAgent(value.__name__, "lauren-ai", value) if AGENT_META in vars(value) else None
        return Container(tools or (), agent=agent, declares=bool(tools)) if tools or agent else None
    meta = inspect.getattr_static(value.__func__ if is_a(value, MethodType) else value, TOOL_META, None)
    return LaurenBinding(value, meta) if is_a(meta, ToolMeta) else None
