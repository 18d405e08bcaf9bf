"""Laddr: a wrapper round each tool's function. Its calls are written as text, so no reply shows them."""

from __future__ import annotations

import functools
import inspect
from typing import Any

from playground.worker.hooks.seams import SeamCall
from playground.worker.patching import around


def patch(module: Any) -> None:
    @around(module.Tool, "__init__")
    def _(init: Any, tool: Any, *args: Any, **fields: Any) -> None:
        init(tool, *args, **fields)
        if not hasattr(tool.func, "_playground_seam"):
            tool.func = _paused(tool.name, tool.func)

    @around(module, "tool")
    def _(make: Any, *args: Any, **options: Any) -> Any:
        """The decorator gives back the wrapper too, so that the function is stopped whoever calls it."""

        def decorate(function: Any) -> Any:
            tool = make(*args, **options)(function).__laddr_tool__
            tool.func.__laddr_tool__ = tool
            return tool.func

        return decorate


def _paused(name: str, function: Any) -> Any:
    def call_for(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[SeamCall, dict[str, Any]]:
        given = dict(zip(inspect.signature(function).parameters, args, strict=False)) | kwargs
        shown = {key: value for key, value in given.items() if not key.startswith("_") and key != "self"}
        return SeamCall("laddr", name, shown, function), given

    def call(*args: Any, **kwargs: Any) -> Any:
        paused, given = call_for(args, kwargs)
        if paused.ask().instead:
            return paused.given()
        return paused.run(lambda: function(**paused.edited(given)) if paused.is_edited else function(*args, **kwargs))

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        paused, given = call_for(args, kwargs)
        if (await paused.ask_async()).instead:
            return paused.given()
        return await paused.run_async(
            lambda: function(**paused.edited(given)) if paused.is_edited else function(*args, **kwargs)
        )

    wrapper = functools.wraps(function)(call_async if inspect.iscoroutinefunction(function) else call)
    vars(wrapper)["_playground_seam"] = True
    return wrapper
