"""Run your own agent, and watch, approve and fix its tool calls."""

from __future__ import annotations

import subprocess
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from playground.cli import options
from playground.cli.streams import has_keyboard, say, tell
from playground.errors import UsageError
from playground.gc_pause import gc_paused
from playground.program.launch import Launch, require_hookable
from playground.settings import Settings

if TYPE_CHECKING:
    from playground.program.tape import Tape
    from playground.sessions.timeline import Timeline
    from playground.tui.app import PlaygroundApp

TAKES_COMMAND = True


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "playground run [options] -- COMMAND..."
    parser.add_argument("command", nargs="*", metavar="COMMAND", help="such as: python agent.py")
    parser.add_argument("--plain", action="store_true", help="without the app, as when there is no terminal")
    parser.add_argument(
        "--replay", metavar="SESSION", help="answer its model requests from SESSION, and exit 1 at the first difference"
    )
    parser.add_argument(
        "--live", action="store_true", help="with --replay: from the first difference on, ask the real model"
    )
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="PATH",
        help="with --replay: a value that changes, in a request or a result, such as messages[0].content; repeatable",
    )
    parser.add_argument(
        "--save",
        nargs="?",
        const="",
        metavar="FILE",
        help="with --replay: save it as a test for pytest, and try that test once",
    )
    options.approve(parser)
    options.sessions(parser)


def run(args: Namespace, settings: Settings) -> int:
    if not args.command:
        raise UsageError("Give the program's command after --, as in: playground run -- python agent.py")
    if args.replay is None and (args.ignore or args.live or args.save is not None):
        raise UsageError("--ignore, --live and --save go with --replay SESSION.")
    if args.live and args.save is not None:
        raise UsageError("--live makes a new session. Run it first, then save that with --replay last --save.")
    require_hookable(args.command)
    if args.replay is not None:
        return _replay(args, settings)
    if args.plain or not (has_keyboard() and sys.stdout.isatty()):
        return _plain(Launch(args.command, captured=False, fed=False), settings)
    launch = Launch(args.command, captured=True, fed=True, terminal=True)  # it loads while the app does

    from playground.cli.open_app import show

    def make_app() -> PlaygroundApp:
        from playground.tui.program.program_app import ProgramApp

        return ProgramApp(settings, launch)

    return show(make_app, resumable=False)


def _plain(launch: Launch, settings: Settings, tape: Tape | None = None) -> int:
    with gc_paused():
        import asyncio

        from playground.cli.plain_program import follow
        from playground.ipc import posix

    status = asyncio.run(follow(launch, settings, tape))
    return status if status >= 0 else posix.die_of(-status)


def _replay(args: Namespace, settings: Settings) -> int:
    with gc_paused():
        from playground.cli.session_input import read_session
        from playground.program.tape import tape_of

    path, timeline = read_session(args.replay, settings)
    tape = tape_of(timeline, [*settings.replay_ignore, *args.ignore], path.name, args.live)
    if args.save is not None:
        return _save(timeline, tape, args, settings)
    if args.live and not tape.typed and (has_keyboard() or not tape.had_terminal):
        return _plain(Launch(args.command, captured=False, fed=False), settings, tape)
    terminal = tape.had_terminal
    fed, errors_to = bool(tape.typed) or terminal, subprocess.STDOUT if terminal else None
    return _plain(Launch(args.command, True, fed, not args.live, terminal, errors_to), settings, tape)


def _save(timeline: Timeline, tape: Tape, args: Namespace, settings: Settings) -> int:
    import asyncio

    from playground.program import saved_run
    from playground.program.verdict import verdict
    from playground.program.whole_run import run_whole

    path = saved_run.new_path(timeline, settings, Path(args.save) if args.save else None)
    tell("playground: trying the test once. The calls that ran in the recording run again.")
    tried = asyncio.run(run_whole(args.command, settings, tape=tape, keyless=True))
    saved_run.save(timeline, args.command, args.ignore, path, tried.program.console.output)
    say(str(path))
    if lines := verdict(tried.program) or saved_run.SavedRun(path).unmet(tried):
        tell("\n  ".join(["playground: the test was saved, but it does not pass:", *lines]))
    else:
        tell("playground: the test passes.")
    return 0
