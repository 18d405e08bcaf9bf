"""Printing statistics and other tables as aligned text."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len

from playground.cli.streams import say, say_json, tell
from playground.settings import Settings

if TYPE_CHECKING:
    from playground.analysis.tool_statistics import Figures
    from playground.sessions.timeline import Timeline


def say_table(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> None:
    for line in aligned(rows, right):
        say(line)


def aligned(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> Iterator[str]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        yield "  ".join(gaps[n] + cell if n in right else cell + gaps[n] for n, cell in enumerate(row)).rstrip()


def say_statistics(timelines: Iterable[Timeline], settings: Settings, as_json: bool) -> None:
    import asyncio

    from playground.analysis import tool_statistics

    tools = tool_statistics.collect(timelines)
    if tools:
        asyncio.run(_count_tokens(tools, settings))
    if as_json:
        say_json({"figures": [each.record() for each in tools]})
    elif tools:
        headings = [*tool_statistics.HEADINGS, *tool_statistics.TOKEN_HEADINGS]
        numbers = [n for n, name in enumerate(headings) if name not in ("Tool", "Durations")]
        say_table([headings, *(each.cells() for each in tools)], numbers)
        tell(tool_statistics.TOKEN_NOTE)
    else:
        tell("No tool has been offered or called yet.")


async def _count_tokens(tools: list[Figures], settings: Settings) -> None:
    from playground.analysis import tool_statistics
    from playground.models.client import ModelFailed, Models

    models = Models(settings)
    try:
        await tool_statistics.add_tokens(tools, models.count_tokens)
    except ModelFailed as error:
        tell(f"Tokens could not be counted. {error}")
    finally:
        await models.close()
