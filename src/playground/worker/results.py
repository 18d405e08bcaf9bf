"""Finishing what a tool returned: awaiting it, draining it, and making JSON of it."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextvars import ContextVar
from typing import Any

from playground.authoring.values import Converter

size_limit: ContextVar[float] = ContextVar("size_limit", default=float("inf"))


def needs_loop(result: Any) -> bool:
    return inspect.isawaitable(result) or isinstance(result, AsyncIterator)


def finish(result: Any) -> Any:
    return Converter(size_limit.get()).convert(result)


async def finish_async(result: Any) -> Any:
    """The result once there is nothing left to await."""
    while inspect.isawaitable(result):
        result = await result
    if isinstance(result, AsyncIterator):
        converter = Converter(size_limit.get())
        return [converter.convert(item) async for item in result]
    return result


def when_done(result: Any, keep: Callable[[Any], None]) -> Any:
    """Pass the final result to `keep`, whether the tool returned it, yielded it or has yet to be awaited."""

    async def later() -> Any:
        return when_done(await finish_async(result), keep)

    if needs_loop(result):
        return later()
    keep(value := finish(result) if isinstance(result, Iterator) else result)
    return value
