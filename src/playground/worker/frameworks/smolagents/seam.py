"""smolagents: each tool's `__call__`, which a `CodeAgent`'s code reaches too."""

from __future__ import annotations

from typing import Any

from playground.ipc.program_messages import Handling
from playground.worker.hooks import link, seams
from playground.worker.hooks.seams import SeamCall
from playground.worker.patching import around


def patch(module: Any) -> None:
    offered = module.ToolCallingAgent.tools_and_managed_agents.fget
    covered: set[type] = set()

    def offer(agent: Any) -> Any:
        """The agent reads this just before each request."""
        handling = {name: _handling(tool) for name, tool in agent.tools.items() if _owner(tool) in covered}
        seams.promise(handling, agent.name)
        return offered(agent)

    module.ToolCallingAgent.tools_and_managed_agents = property(offer)

    def cover(kind: type) -> None:
        covered.add(kind)

        @around(kind, "__call__")
        def _(call: Any, tool: Any, *args: Any, **given: Any) -> Any:
            is_through_super = (owner := _owner(tool)) is not kind and owner in covered
            if is_through_super or not isinstance(tool, module.Tool) or _handling(tool) == "no_work":
                return call(tool, *args, **given)
            return _through_seam(call, tool, args, given)

    @around(module.MultiStepAgent, "run")
    def _(run: Any, agent: Any, *args: Any, **options: Any) -> Any:
        with link.ours("covering an agent's tools"):
            for kind in {_owner(each) for each in agent.tools.values() if isinstance(each, module.Tool)} - covered:
                cover(kind)
        return run(agent, *args, **options)

    cover(module.Tool)


def _owner(tool: Any) -> type:
    return next(kind for kind in type(tool).__mro__ if "__call__" in vars(kind))


def _handling(tool: Any) -> Handling:
    """A `final_answer` may be the library's, or have the program's code in it."""
    if tool.name != "final_answer":
        return "seam"
    owners = _owner(tool).__module__, getattr(tool.forward, "__module__", "")
    return "no_work" if owners == ("smolagents.tools", "smolagents.default_tools") else "steers"


def _through_seam(call: Any, tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    options = {name: kwargs.pop(name) for name in kwargs.keys() & {"sanitize_inputs_outputs"}}
    is_whole = len(args) == 1 and not kwargs and isinstance(args[0], dict) and args[0].keys() <= tool.inputs.keys()
    arguments = args[0] if is_whole else dict(zip(tool.inputs, args, strict=False)) | kwargs
    paused = SeamCall("smolagents", tool.name, arguments, tool.forward).ask()
    if paused.instead:
        return paused.given()
    if paused.is_edited:
        args, kwargs = (), paused.edited(arguments)
    return paused.run(lambda: call(tool, *args, **options, **kwargs))
