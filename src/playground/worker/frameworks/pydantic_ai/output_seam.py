"""PydanticAI's output functions, and the actions of a `Choices`. A model calls them through a tool, or in its text."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Awaitable, Callable
from typing import Any

from playground.ipc.program_messages import Handling, OutputRun
from playground.worker.hooks.seams import SeamCall
from playground.worker.patching import around

_decided: dict[tuple[str, int, int], SeamCall] = {}
"""The whole calls of output tools, by their agent's run and step, for as long as the program has them."""


def handling(ctx: Any, output_tool: str) -> Handling:
    processor = _processor(ctx, output_tool)
    return "steers" if not hasattr(processor, "_function_schema") or _functions(processor) else "no_work"


async def process_tool_call(ctx: Any, call: Any, output: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
    """A program that streams may have one whole call processed several times. It is decided once."""
    processor = _processor(ctx, call.tool_name)
    if not (functions := _functions(processor, ctx.partial_output)):
        return await handler(output)
    written = _written(call, ctx.partial_output)
    if (key := (ctx.run_id, ctx.run_step, id(call))) in _decided:
        paused = _decided[key].again()
    else:
        function = functions[0] if len(functions) == 1 else None
        paused = await SeamCall(
            "pydantic-ai", call.tool_name, written, function, call.tool_call_id, _kind(ctx)
        ).ask_async()
        if not ctx.partial_output:
            _decided[key] = paused
            weakref.finalize(call, _decided.pop, key, None)
    return await _as_decided(
        paused,
        lambda: handler(
            processor.hook_validate(paused.edited(written), run_context=ctx)[0] if paused.is_edited else output
        ),
    )


def patch_structured_text() -> None:
    """With `NativeOutput` and `PromptedOutput`, the arguments are in the reply's text."""
    from pydantic_ai._output import ObjectOutputProcessor

    @around(ObjectOutputProcessor, "call")
    async def _(call: Any, processor: Any, output: Any, *, run_context: Any, **options: Any) -> Any:
        if run_context.tool_name or not _functions(processor, run_context.partial_output):
            return await call(processor, output, run_context=run_context, **options)
        from playground.worker.hooks import values

        name, written, function = processor.object_def.name, values.shown(output), None
        if schema := processor._function_schema:
            name, function = schema.function.__name__, schema.function
            written = written.get(schema.single_arg_name, written)  # a lone model's fields are the arguments
        paused = await SeamCall("pydantic-ai", name, written, function, None, _kind(run_context)).ask_async()

        def run() -> Any:
            given = output
            if paused.is_edited:
                given = processor.validate(paused.edited(written), validation_context=run_context.validation_context)
            return call(processor, given, run_context=run_context, **options)

        return await _as_decided(paused, run)


async def _as_decided(paused: SeamCall, run: Callable[[], Awaitable[Any]]) -> Any:
    from pydantic_ai.exceptions import ModelRetry

    if paused.is_refused:
        raise ModelRetry(paused.given())
    return paused.given() if paused.instead else await paused.run_async(run)


def _kind(ctx: Any) -> OutputRun:
    return "partial" if ctx.partial_output else "whole"


def _functions(processor: Any, is_partial: bool = False) -> list[Any]:
    """Those that it may call. A choice's action waits for the whole output."""
    if schema := getattr(processor, "_function_schema", None):
        return [schema.function]
    choices = getattr(processor, "_choice_values", None)
    return list(filter(callable, choices.values())) if choices and not is_partial else []


def _written(call: Any, is_partial: bool) -> Any:
    from pydantic_core import from_json

    if is_partial and isinstance(call.args, str):
        with contextlib.suppress(ValueError):
            return from_json(call.args, allow_partial="trailing-strings")
    return call.args_as_dict()


def _processor(ctx: Any, output_tool: str) -> Any:
    """What validates an output tool's arguments and calls its function. None if these names have moved."""
    with contextlib.suppress(AttributeError, LookupError, TypeError):
        return ctx.tool_manager.tools[output_tool].toolset.processors[output_tool]
    return None
