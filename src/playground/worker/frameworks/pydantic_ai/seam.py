"""PydanticAI: a capability that every agent gets."""

from __future__ import annotations

from typing import Any

from playground.worker.hooks import gate, link
from playground.worker.hooks.gate import Passage
from playground.worker.hooks.patches import around


def patch(module: Any) -> None:
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import ToolFailed

    class Gate(AbstractCapability):  # type: ignore[misc]
        async def before_model_request(self, ctx: Any, request_context: Any) -> Any:
            offered = request_context.model_request_parameters
            for tool in *offered.function_tools, *offered.output_tools:
                if tool.kind != "external":  # the program runs those by itself
                    gate.seams[tool.name] = "no_body" if tool.kind == "output" else "framework"
            return request_context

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
            passage = Passage(
                "pydantic-ai", [call.tool_name], written if is_flat else args, function, call.tool_call_id
            )
            if (await passage.ask_async()).is_refused:
                raise ToolFailed(passage.given())
            if passage.instead:
                return passage.given()
            with passage.running():
                if passage.is_edited:  # this place is past validation
                    args = entry.args_validator.validate_python(passage.edited(written), context=ctx.validation_context)
                return passage.returned(await handler(args))

    @around(module.Agent, "__init__")
    def _(init: Any, agent: Any, *args: Any, capabilities: Any = None, **options: Any) -> None:
        init(agent, *args, capabilities=[*(capabilities or []), Gate()], **options)
