"""Run recorded calls against today's code."""

from __future__ import annotations

import contextlib
import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from playground.cli import options
from playground.cli.startup import start_worker
from playground.cli.streams import say, say_json, tell
from playground.errors import UsageError
from playground.files import named_targets
from playground.settings import Settings
from playground.text import count

if TYPE_CHECKING:
    from playground.program.saved_run import SavedRun
    from playground.replay.replayer import Replayed
    from playground.replay.saved_case import SavedCase
    from playground.replay.saved_session import SavedSession

    Source = SavedCase | SavedSession | SavedRun


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SESSION",
        help="an id, a unique prefix, a path or `last`; or a saved case or run, or a folder of them",
    )
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="PATH",
        help="a value that changes, such as time, rows[*].id or TOOL:**.id; repeatable",
    )
    parser.add_argument(
        "--accept",
        action="store_true",
        help="expect the new results from now on; a saved run asks its model from the first difference",
    )
    parser.add_argument(
        "--save",
        nargs="?",
        const="",
        metavar="FILE",
        help="run nothing, and save the session as a case for pytest, or its last call as a plain test_*.py",
    )
    options.approve(parser)
    options.tools(parser)
    options.sessions(parser)
    options.json_output(parser)


def run(args: Namespace, settings: Settings) -> int:
    import asyncio

    # All are read first, so that a bad one is found before anything has had an effect.
    sources = [source for name in args.sources for source in _read(name, settings)]
    if args.save is not None:
        return _save(sources, args, settings)
    return asyncio.run(_replay_all(sources, args, settings))


def _read(name: str, settings: Settings) -> Iterator[Source]:
    from playground.cli.session_input import locate_session
    from playground.program.saved_run import SUFFIX, SavedRun
    from playground.replay.saved_case import SUFFIXES, SavedCase
    from playground.replay.saved_session import SavedSession

    if name != "last" and Path(name).is_dir():
        if not (paths := sorted(path for suffix in (*SUFFIXES, SUFFIX) for path in Path(name).rglob(f"*{suffix}"))):
            raise UsageError(f"There is no saved case (*{SUFFIXES[0]}) or run (*{SUFFIX}) in {name}.")
        yield from (SavedRun(path) if path.name.endswith(SUFFIX) else SavedCase(path) for path in paths)
    elif name.endswith(SUFFIX):
        yield SavedRun(Path(name))
    elif name.lower().endswith((".yaml", ".yml")):
        yield SavedCase(Path(name))
    else:
        session = SavedSession(locate_session(name, settings), settings)
        for problem in session.problems:
            tell(f"{session.path.name}: {problem}.")
        if not {"tools", "agent"} & settings.flags and (command := _program_of(session)):
            tell(f"This is a program's run. To replay it: playground run --replay {shlex.quote(name)} -- {command}")
        yield session


def _program_of(session: SavedSession) -> str:
    from playground.sessions.entries import Note

    entries = (entry for branch in session.timeline.branches.values() for entry in branch.entries)
    return next((each.text for each in entries if isinstance(each, Note) and each.kind == "launch"), "")


def _save(sources: list[Source], args: Namespace, settings: Settings) -> int:
    from playground.cli.saved_location import restored
    from playground.replay import plain_test, saved_case
    from playground.replay.saved_session import SavedSession

    session = sources[0]
    if len(sources) > 1 or args.accept or not isinstance(session, SavedSession):
        raise UsageError("--save takes one session, and does not go with --accept.")
    settings, wanted = restored(session.location, settings), Path(args.save) if args.save else None
    if args.save.endswith(".py") and session.timeline.calls:
        path = plain_test.save_plain_test(list(session.timeline.calls.values())[-1], settings, wanted)
        tell(f"The last call was saved. {plain_test.NEEDS}")
    else:
        path = saved_case.save_case(session.calls, session.title, settings, wanted, args.ignore)
        for each in session.calls:
            if each.skip:
                tell(f"Left out {each.tool}, as {each.skip}.")
        tell(saved_case.NEEDS)
    if args.json:
        say_json({"saved": str(path)})
    else:
        say(str(path))
    return 0


async def _replay_all(sources: list[Source], args: Namespace, settings: Settings) -> int:
    from playground.program.saved_run import SavedRun
    from playground.replay.replayer import FAILING

    records: list[dict[str, Any]] = []
    runs: list[dict[str, Any]] = []
    stopped = False
    for source in sources:
        if not args.json:
            say(str(source.path))
        if isinstance(source, SavedRun):
            runs.append(await _check_run(source, args, settings))
            continue
        results, stopped = await _replay(source, args, settings)
        records += [{"source": str(source.path)} | each.record() for each in results]
        if stopped:
            break
    verdicts = Counter(each["verdict"] for each in records)
    failed = stopped or any(verdicts[verdict] for verdict in FAILING) or not all(each["ok"] for each in runs)
    if args.json:
        say_json({"ok": not failed, "complete": not stopped, "calls": records} | ({"runs": runs} if runs else {}))
    if runs:
        tell(f"{count(len(runs), 'run')}: {sum(each['ok'] for each in runs)} passed.")
        if not records:
            return int(failed)
    tally = ", ".join(f"{number} {verdict.replace('_', ' ')}" for verdict, number in verdicts.items())
    tell(f"{'Stopped after ' if stopped else ''}{count(len(records), 'call')}: {tally or 'nothing to replay'}.")
    if verdicts["differs"]:
        tell("Use --ignore PATH for a value that always changes, or --accept if the new results are right.")
    if verdicts["not_run"] and not stopped and not (sys.stdin and sys.stdin.isatty()):
        tell("Replay really runs the tools. Allow each call as shown above, or every call with --approve all.")
    return int(failed)


async def _check_run(run: SavedRun, args: Namespace, settings: Settings) -> dict[str, Any]:
    from playground.cli.terminal_approver import ask_at_terminal

    verdict, lines = checked = await run.check(_flags(settings), args.accept, args.ignore, ask_at_terminal)
    if verdict == "differs":
        lines += [f"If the change is wanted: playground replay --accept {shlex.quote(str(run.path))}"]
    if not args.json:
        say(f"  {verdict:<9}" + f"\n{'':<11}".join(lines))
    return {"source": str(run.path), "ok": checked.has_passed, "verdict": verdict, "report": lines}


async def _replay(source: SavedCase | SavedSession, args: Namespace, settings: Settings) -> tuple[list[Replayed], bool]:
    """Each source gets a worker of its own, as it had when it was recorded. Also says whether it was stopped."""
    from playground.cli.saved_location import restored
    from playground.cli.terminal_engine import engine_at_terminal
    from playground.replay.replayer import replay
    from playground.replay.saved_case import SavedCase

    results, ignore = [], args.ignore
    with contextlib.ExitStack() as stack:
        if isinstance(source, SavedCase):
            settings = stack.enter_context(source.in_project(_flags(settings), Path.cwd()))
            ignore = [*ignore, *source.contents.ignore]
        else:
            settings = restored(source.location, settings)
        async with engine_at_terminal(settings, start_worker(settings), save=False) as engine:
            async for replayed in replay(engine.runner, source.calls, ignore):
                results.append(replayed)
                if not args.json:
                    say("\n".join(f"  {line}" for line in replayed.lines()))
    if (
        args.accept
        and not engine.runner.stopping
        and (changed := [each for each in results if each.verdict == "differs"])
    ):
        source.accept(changed)
        for each in changed:
            each.verdict = "accepted"
    return results, engine.runner.stopping


def _flags(settings: Settings) -> dict[str, Any]:
    """The flags, with paths that still hold in another folder."""

    def anchored(name: str) -> str:
        return named_targets.anchored(name, Path.cwd())

    flags = {name: getattr(settings, name) for name in settings.flags}
    if "tools" in flags:
        flags["tools"] = list(map(anchored, settings.tools))
    return flags | {name: anchored(flags[name]) for name in ("python", "agent", "deps") if name in flags}
