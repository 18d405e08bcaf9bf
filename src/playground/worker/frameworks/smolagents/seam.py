"""smolagents: `Tool.__call__`, which a `CodeAgent`'s code reaches too."""

from __future__ import annotations

from typing import Any

from playground.worker.hooks import gate
from playground.worker.hooks.gate import Passage
from playground.worker.hooks.patches import around


def patch(module: Any) -> None:
    @around(module.Tool, "validate_arguments")
    def _(validate: Any, tool: Any) -> None:
        validate(tool)
        gate.seams[tool.name] = "no_body" if tool.name == "final_answer" else "framework"

    @around(module.Tool, "__call__")
    def _(call: Any, tool: Any, *args: Any, sanitize_inputs_outputs: bool = False, **kwargs: Any) -> Any:
        if tool.name == "final_answer":
            return call(tool, *args, sanitize_inputs_outputs=sanitize_inputs_outputs, **kwargs)
        is_whole = len(args) == 1 and not kwargs and isinstance(args[0], dict) and args[0].keys() <= tool.inputs.keys()
        arguments = args[0] if is_whole else dict(zip(tool.inputs, args, strict=False)) | kwargs
        passage = Passage("smolagents", [tool.name], arguments, tool.forward).ask()
        if passage.instead:
            return passage.given()
        if passage.is_edited:
            args, kwargs = (), passage.edited(arguments)
        return passage.run(lambda: call(tool, *args, sanitize_inputs_outputs=sanitize_inputs_outputs, **kwargs))
