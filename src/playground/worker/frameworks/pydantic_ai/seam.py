"""PydanticAI: a capability that every agent gets."""

from __future__ import annotations

import contextlib
import weakref
from typing import Any

from playground.ipc.program_messages import Handling
from playground.worker.hooks import link, seams
from playground.worker.hooks.seams import SeamCall
from playground.worker.patching import around

_PASSING_ON = ("pydantic_ai.capabilities.abstract", "pydantic_ai.capabilities.instrumentation")
"""The modules whose `wrap_tool_execute` does no work of a tool's."""

_decided: dict[tuple[str, int, int], SeamCall] = {}
"""The whole calls of output functions, by their agent's run and step, for as long as the program has them."""


def patch(module: Any) -> None:
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import ModelRetry, ToolFailed

    class Seam(AbstractCapability):  # type: ignore[misc]
        async def before_model_request(self, ctx: Any, request_context: Any) -> Any:
            offered = request_context.model_request_parameters
            handling: dict[str, Handling] = {
                each.name: "seam" for each in offered.function_tools if each.kind != "external"
            }
            handling |= {each.name: _output_handling(ctx, each.name) for each in offered.output_tools}
            agent = getattr(getattr(ctx, "agent", None), "name", None)
            seams.promise(handling, agent, self._is_outermost(ctx))
            return request_context

        def _is_outermost(self, ctx: Any) -> bool:
            every: list[Any] = []
            if root := getattr(ctx, "root_capability", None):
                root.apply(every.append)
            wrappers = [each for each in every if each.wrap_tool_execute.__module__ not in _PASSING_ON]
            return bool(wrappers) and wrappers[0] is self

        async def wrap_output_process(self, ctx: Any, *, output_context: Any, output: Any, handler: Any) -> Any:
            """An output function passes here, for each streamed piece of its call too."""
            call = output_context.tool_call
            processor = _processor(ctx, call.tool_name) if call and output_context.has_function else None
            if not processor:
                return await handler(output)
            paused = await _decide_output(ctx, call, processor._function_schema.function)
            if paused.is_refused:
                raise ModelRetry(paused.given())
            if paused.instead:
                return paused.given()
            with paused.running():
                if paused.is_edited:
                    output, _ = processor.hook_validate(paused.edited(_written(ctx, call)), run_context=ctx)
                return paused.returned(await handler(output))

        async def after_output_process(self, ctx: Any, *, output_context: Any, output: Any) -> Any:
            if (call := output_context.tool_call) and not output_context.has_function:
                link.tell({"event": "handled", "name": call.tool_name, "call_id": call.tool_call_id})
            return output

        async def on_tool_validate_error(self, ctx: Any, *, call: Any, error: Exception, **_: Any) -> Any:
            link.tell(
                {"event": "rejected", "name": call.tool_name, "call_id": call.tool_call_id, "message": str(error)}
            )
            raise error

        async def wrap_tool_execute(self, ctx: Any, *, call: Any, args: Any, handler: Any, **_: Any) -> Any:
            with link.ours("reading a PydanticAI call"):
                entry, written = ctx.tool_manager.tools[call.tool_name], call.args_as_dict()
                held = getattr(entry.toolset, "tools", None)
                function = getattr(held.get(call.tool_name), "function", None) if isinstance(held, dict) else None
                # A lone model parameter is flattened in the schema, so its name is none that the model writes.
                is_flat = not args.keys() <= entry.tool_def.parameters_json_schema.get("properties", args).keys()
            paused = SeamCall("pydantic-ai", call.tool_name, written if is_flat else args, function, call.tool_call_id)
            if (await paused.ask_async()).is_refused:
                raise ToolFailed(paused.given())
            if paused.instead:
                return paused.given()
            with paused.running():
                if paused.is_edited:  # this place is past validation
                    args = entry.args_validator.validate_python(paused.edited(written), context=ctx.validation_context)
                return paused.returned(await handler(args))

    @around(module.Agent, "__init__")
    def _(init: Any, agent: Any, *args: Any, capabilities: Any = None, **options: Any) -> None:
        init(agent, *args, capabilities=[*(capabilities or []), Seam()], **options)


async def _decide_output(ctx: Any, call: Any, function: Any) -> SeamCall:
    """A program that streams may have one whole call processed several times. It is decided once."""
    if (key := (ctx.run_id, ctx.run_step, id(call))) in _decided:
        return _decided[key].again()
    paused = SeamCall(
        "pydantic-ai", call.tool_name, _written(ctx, call), function, call.tool_call_id, ctx.partial_output
    )
    await paused.ask_async()
    if not ctx.partial_output:
        _decided[key] = paused
        weakref.finalize(call, _decided.pop, key, None)
    return paused


def _written(ctx: Any, call: Any) -> Any:
    from pydantic_core import from_json

    if ctx.partial_output and isinstance(call.args, str):
        with contextlib.suppress(ValueError):
            return from_json(call.args, allow_partial="trailing-strings")
    return call.args_as_dict()


def _processor(ctx: Any, output_tool: str) -> Any:
    """What validates an output tool's arguments and calls its function. None if these names have moved."""
    with contextlib.suppress(AttributeError, LookupError, TypeError):
        return ctx.tool_manager.tools[output_tool].toolset.processors[output_tool]
    return None


def _output_handling(ctx: Any, output_tool: str) -> Handling:
    return "no_work" if getattr(_processor(ctx, output_tool), "_function_schema", True) is None else "steers"
