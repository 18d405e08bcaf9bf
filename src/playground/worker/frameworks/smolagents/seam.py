"""smolagents: `Tool.__call__`, which a `CodeAgent`'s code reaches too."""

from __future__ import annotations

from typing import Any

from playground.worker.hooks import seams
from playground.worker.hooks.seams import SeamCall
from playground.worker.patching import around


def patch(module: Any) -> None:
    offered = module.ToolCallingAgent.tools_and_managed_agents.fget

    def offer(agent: Any) -> Any:
        """The agent reads this just before each request. A tool with a `__call__` of its own may miss the seam."""
        names = [name for name, tool in agent.tools.items() if type(tool).__call__ is module.Tool.__call__]
        seams.promise({name: "no_work" if name == "final_answer" else "seam" for name in names}, agent.name)
        return offered(agent)

    module.ToolCallingAgent.tools_and_managed_agents = property(offer)

    @around(module.Tool, "__call__")
    def _(call: Any, tool: Any, *args: Any, sanitize_inputs_outputs: bool = False, **kwargs: Any) -> Any:
        if tool.name == "final_answer":
            return call(tool, *args, sanitize_inputs_outputs=sanitize_inputs_outputs, **kwargs)
        is_whole = len(args) == 1 and not kwargs and isinstance(args[0], dict) and args[0].keys() <= tool.inputs.keys()
        arguments = args[0] if is_whole else dict(zip(tool.inputs, args, strict=False)) | kwargs
        paused = SeamCall("smolagents", tool.name, arguments, tool.forward).ask()
        if paused.instead:
            return paused.given()
        if paused.is_edited:
            args, kwargs = (), paused.edited(arguments)
        return paused.run(lambda: call(tool, *args, sanitize_inputs_outputs=sanitize_inputs_outputs, **kwargs))
