"""Save the conversations in trace files as sessions."""

from __future__ import annotations

import contextlib
import gc
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from playground.cli import options
from playground.cli.streams import say_json, tell
from playground.errors import UsageError, suggestion
from playground.settings import Settings
from playground.text import count

if TYPE_CHECKING:
    from playground.importers.found import Progress

_LARGE = 5_000_000  # bytes, from which a log also gets the bar


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a trace, whose format is told from its content")
    parser.add_argument("--list", action="store_true", help="list the conversations, and save nothing")
    parser.add_argument(
        "--tool", action="append", default=[], metavar="NAME", help="only where this tool was called; repeatable"
    )
    parser.add_argument(
        "--failed", action="append", nargs="?", metavar="NAME", help="only where this tool failed, or any; repeatable"
    )
    options.tools(parser)
    options.sessions(parser)
    options.json_output(parser)


def run(args: Namespace, settings: Settings) -> int:
    from playground.cli.tables import say_table
    from playground.importers import companions
    from playground.importers.tool_masks import ToolMasks
    from playground.importers.trace_file import TraceFile

    gc.set_threshold(50_000)  # what is read mostly stays; looking through it less often saves 4% of the time
    masks, folder = ToolMasks(settings), Path(settings.sessions)
    failed = args.failed and ([] if None in args.failed else args.failed)
    records: dict[str, dict[str, Any]] = {}
    rows, problems, tools = [], [], set()
    is_for_a_person = args.list or sys.stdout.isatty()  # a script gets the ids alone
    refused = total = 0
    names = {Path(name).expanduser(): name for name in args.files}
    for path, others in companions.sorted_out(list(names)).items():
        name = names[path]
        try:
            with _bar([path, *others]) as progress:
                trace = TraceFile(path, settings, progress, masks, others)
                for each in trace:
                    total += 1
                    tools.update(each.tools)
                    if each.timeline.id not in records and each.fits(args.tool, failed):
                        is_new = not args.list and each.save(folder)[1]
                        records[each.timeline.id] = each.record() | {"file": name, "new": is_new}
                        rows.append([each.timeline.id, *(each.cells() if is_for_a_person else ())])
            problems += [{"file": name, "message": f"{name}: {each}."} for each in trace.problems]
        except UsageError as error:
            refused += 1
            problems.append({"file": name, "message": str(error)})
    if args.json:
        say_json({"sessions": list(records.values()), "problems": problems})
    else:
        say_table(rows)
    for problem in problems:
        tell(problem["message"])
    if not total:
        return 2
    for tool in {*args.tool, *(failed or [])} - tools:
        tell(f"No conversation calls {tool!r}.{suggestion(tool, tools)}")
    tell(_summary(list(records.values()), total, args.list))
    return int(bool(refused))


def _summary(records: list[dict[str, Any]], total: int, only_listed: bool) -> str:
    taken = f"{len(records):,} of " * (len(records) != total) + count(total, "conversation")
    if only_listed or not records:
        return f"{taken}. Nothing was saved."
    old = sum(not each["new"] for each in records)
    advice = f"playground --resume {records[0]['id']}" if len(records) == 1 else "playground sessions --statistics"
    return f"Imported {taken}{f' ({old:,} already saved)' * bool(old)}. Next: {advice}"


@contextlib.contextmanager
def _bar(paths: list[Path]) -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    is_large = False
    with contextlib.suppress(OSError):
        is_large = sum(path.stat().st_size for path in paths) > _LARGE
    if not (is_large or sys.stderr.isatty()):
        yield lambda stage, done, total: None
        return
    console = Console(stderr=True)
    is_live = sys.stderr.isatty()
    with progress.Progress(console=console, transient=is_live, auto_refresh=is_live, redirect_stdout=False) as display:
        task = display.add_task("Reading", total=None)
        yield lambda stage, done, total: display.update(task, description=stage, completed=done, total=total)
