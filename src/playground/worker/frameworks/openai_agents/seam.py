"""The OpenAI Agents SDK: an input guardrail waits, since `on_invoke_tool` runs inside the tool's timeout."""

from __future__ import annotations

import inspect
import json
from typing import Any

from playground.worker.hooks import gate, link
from playground.worker.hooks.gate import Passage
from playground.worker.hooks.patches import around


def patch(module: Any) -> None:
    from agents import tool as tools
    from agents import tool_guardrails as guardrails
    from agents.handoffs import Handoff

    verdicts = guardrails.ToolGuardrailFunctionOutput
    asked: dict[tuple[str, str], list[Passage]] = {}

    async def ask(tool: Any, context: Any) -> Passage:
        return await Passage(
            "openai-agents", [context.tool_name], _parsed(context.tool_arguments), _function(tool), context.tool_call_id
        ).ask_async()

    def cover(tool: Any) -> None:
        async def wait(data: Any) -> Any:
            passage = await ask(invoke, data.context)
            if passage.is_refused:
                return verdicts.reject_content(passage.given())
            asked.setdefault((data.context.tool_call_id, data.context.tool_arguments), []).append(passage)
            return verdicts.allow()

        async def gated(context: Any, text: str) -> Any:
            waiting = asked.get(key := (context.tool_call_id, context.tool_arguments))
            passage = waiting.pop(0) if waiting else await ask(invoke, context)  # the program invoked it by itself
            if not waiting:
                asked.pop(key, None)
            if passage.instead and "raises" not in passage.instead:
                return passage.given()
            if passage.instead:
                return await failed(context, passage)
            given = json.dumps(passage.edited(_parsed(text))) if passage.is_edited else text
            return await passage.run_async(lambda: invoke(context, given))

        async def failed(context: Any, passage: Passage) -> Any:
            try:
                passage.given()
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
        if passage := gate.current.get():
            passage.error = given["error"]
        return await handle(**given)

    @around(module.AgentBase, "get_all_tools")
    async def _(get: Any, agent: Any, *args: Any, **options: Any) -> Any:
        found = await get(agent, *args, **options)
        with link.ours("covering an agent's tools"):
            for tool in found:
                if isinstance(tool, tools.FunctionTool):
                    gate.seams[tool.name] = "framework"
                    if not any(each.name == _NAME for each in tool.tool_input_guardrails or []):
                        cover(tool)
        return found

    @around(Handoff, "__init__")
    def _(init: Any, handoff: Any, *args: Any, **fields: Any) -> None:
        init(handoff, *args, **fields)
        gate.seams[handoff.tool_name] = "no_body"


_NAME = "playground"


def _parsed(text: str) -> dict[str, Any]:
    """Text that is no JSON object is shown whole. The SDK refuses it later."""
    try:
        return dict(json.loads(text or "{}").items())
    except (ValueError, AttributeError):
        return {"arguments": text}


def _function(invoke: Any) -> Any:
    """`@function_tool` keeps it only in a closure. It gives the line that `o` opens, and nothing depends on it."""
    invoke = getattr(invoke, "_invoke_tool_impl", invoke)
    return inspect.getclosurevars(invoke).nonlocals.get("the_func") if inspect.isfunction(invoke) else None
