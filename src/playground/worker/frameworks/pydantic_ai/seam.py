"""PydanticAI: a capability that every agent gets."""

from __future__ import annotations

from typing import Any

from playground.ipc.program_messages import Handling
from playground.worker.frameworks.pydantic_ai import output_seam
from playground.worker.hooks import link, seams
from playground.worker.hooks.seams import SeamCall
from playground.worker.patching import around

_PASSING_ON = ("pydantic_ai.capabilities.abstract", "pydantic_ai.capabilities.instrumentation")
"""The modules whose `wrap_tool_execute` does no work of a tool's."""


def patch(module: Any) -> None:
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import ToolFailed

    class Seam(AbstractCapability):  # type: ignore[misc]
        async def before_model_request(self, ctx: Any, request_context: Any) -> Any:
            offered = request_context.model_request_parameters
            handling: dict[str, Handling] = {
                each.name: "seam" for each in offered.function_tools if each.kind != "external"
            }
            handling |= {each.name: output_seam.handling(ctx, each.name) for each in offered.output_tools}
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
            call = output_context.tool_call
            return await (output_seam.process_tool_call(ctx, call, output, handler) if call else handler(output))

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

    output_seam.patch_structured_text()
