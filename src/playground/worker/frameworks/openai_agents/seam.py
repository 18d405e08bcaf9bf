"""The OpenAI Agents SDK: an input guardrail waits, since `on_invoke_tool` runs inside the tool's timeout."""

from __future__ import annotations

import functools
import inspect
import json
from typing import Any

from playground.ipc.program_messages import Handling
from playground.worker.hooks import link, seams, tool_runs
from playground.worker.hooks.seams import SeamCall
from playground.worker.patching import around


def patch(module: Any) -> None:
    from agents import tool as tools
    from agents import tool_guardrails as guardrails
    from agents.handoffs import Handoff

    verdicts = guardrails.ToolGuardrailFunctionOutput
    asked: dict[tuple[str, str], list[SeamCall]] = {}

    async def ask(tool: Any, context: Any) -> SeamCall:
        return await SeamCall(
            "openai-agents", context.tool_name, _parsed(context.tool_arguments), _function(tool), context.tool_call_id
        ).ask_async()

    def cover(tool: Any) -> None:
        async def wait(data: Any) -> Any:
            paused = await ask(invoke, data.context)
            if paused.is_refused:
                return verdicts.reject_content(paused.given())
            asked.setdefault((data.context.tool_call_id, data.context.tool_arguments), []).append(paused)
            return verdicts.allow()

        async def gated(context: Any, text: str) -> Any:
            waiting = asked.get(key := (context.tool_call_id, context.tool_arguments))
            paused = waiting.pop(0) if waiting else await ask(invoke, context)  # the program invoked it by itself
            if not waiting:
                asked.pop(key, None)
            if paused.instead and "raises" not in paused.instead:
                return paused.given()
            if paused.instead:
                return await failed(context, paused)
            given = json.dumps(paused.edited(_parsed(text))) if paused.is_edited else text
            return await paused.run_async(lambda: invoke(context, given))

        async def failed(context: Any, paused: SeamCall) -> Any:
            try:
                paused.given()
            except Exception as error:
                if (text := await as_message(function_tool=tool, context=context, error=error)) is None:
                    raise
                return text

        invoke = tool.on_invoke_tool
        tool.on_invoke_tool = gated
        tool.tool_input_guardrails = [*(tool.tool_input_guardrails or []), guardrails.ToolInputGuardrail(wait, _NAME)]

    as_message = tools.maybe_invoke_function_tool_failure_error_function

    @around(tools, "maybe_invoke_function_tool_failure_error_function")
    async def _(handle: Any, **given: Any) -> Any:
        """The SDK turns an exception into a sentence here, and it would be lost."""
        if run := tool_runs.current.get():
            run.error = given["error"]
        return await handle(**given)

    @around(module.AgentBase, "get_all_tools")
    async def _(get: Any, agent: Any, *args: Any, **options: Any) -> Any:
        found = await get(agent, *args, **options)
        with link.ours("covering an agent's tools"):
            own = [each for each in found if isinstance(each, tools.FunctionTool)]
            for tool in own:
                if not any(each.name == _NAME for each in tool.tool_input_guardrails or []):
                    cover(tool)
            handling = dict(map(handling_of, getattr(agent, "handoffs", [])))
            handling |= {getattr(each, "qualified_name", each.name): "seam" for each in own}
            seams.promise(handling, agent.name)
        return found

    def handling_of(handoff: Any) -> tuple[str, Handling]:
        if not isinstance(handoff, Handoff):
            return Handoff.default_tool_name(handoff), "no_work"
        return handoff.tool_name, "no_work" if _only_hands_over(handoff.on_invoke_handoff) else "steers"


_NAME = "playground"


def _parsed(text: str) -> dict[str, Any]:
    """Text that is no JSON object is shown whole. The SDK refuses it later."""
    try:
        return dict(json.loads(text or "{}").items())
    except (ValueError, AttributeError):
        return {"arguments": text}


def _only_hands_over(invoke: Any) -> bool:
    """Whether `handoff()` made it, with no `on_handoff`. That is kept only in a closure."""
    if isinstance(invoke, functools.partial) and invoke.args:
        invoke = invoke.args[0]
    if not inspect.isfunction(invoke) or invoke.__module__ != "agents.handoffs":
        return False
    return inspect.getclosurevars(invoke).nonlocals.get("on_handoff", invoke) is None


def _function(invoke: Any) -> Any:
    """`@function_tool` keeps it only in a closure. It gives the line that `o` opens, and nothing depends on it."""
    invoke = getattr(invoke, "_invoke_tool_impl", invoke)
    return inspect.getclosurevars(invoke).nonlocals.get("the_func") if inspect.isfunction(invoke) else None
