"""Run a recorded call on today's code, and print how its outcome differs."""

from __future__ import annotations

import contextlib
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from playground.cli import options
from playground.cli.startup import start_worker, tell_problems
from playground.cli.streams import say, say_json, tell
from playground.errors import UsageError
from playground.settings import Settings, read_environment

if TYPE_CHECKING:
    from playground.sessions.entries import Call
    from playground.sessions.session import Session
    from playground.sessions.store import Saved

TAKES_COMMAND = True


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "playground rerun CALL [key=value ...] [options] [-- COMMAND...]"
    parser.set_defaults(command=[])
    parser.add_argument("call", metavar="CALL", help=options.CALL)
    parser.add_argument("words", nargs="*", metavar="key=value", help="arguments to change")
    parser.add_argument("--session", default="last", help="where the call is, and the rerun is added (default: last)")
    parser.add_argument("--live", action="store_true", help="let a program go on after the call, with its real model")
    parser.add_argument("--repeat-earlier", action="store_true", help="run a program's earlier calls again too")
    parser.add_argument("--full", action="store_true", help="whole values, tracebacks and printed output")
    options.local_variables(parser)
    options.approve(parser)
    options.tools(parser)
    options.sessions(parser)
    options.json_output(parser)


def run(args: Namespace, settings: Settings) -> int:
    import asyncio

    from playground.cli.session_input import locate_session
    from playground.sessions import store
    from playground.sessions.named_call import find_call

    saved = store.read(locate_session(args.session, settings))
    call = find_call(saved.timeline, args.call)
    if call.origin == "program" and not settings.flags & {"tools", "agent", "mcp"}:
        return asyncio.run(_in_program(saved, call, args, settings))
    if args.command or args.live or args.repeat_earlier:
        raise UsageError("A command, --live and --repeat-earlier are for a call that is rerun in its program.")
    return asyncio.run(_with_tools(saved, call, args, settings))


async def _in_program(saved: Saved, call: Call, args: Namespace, settings: Settings) -> int:
    from playground.cli import program_rerun
    from playground.program.run_state import Restart
    from playground.sessions.session import Session

    command = args.command or program_rerun.recorded_command(saved.timeline, call)
    with contextlib.closing(Session(settings, saved)) as session:
        session.on_warning = tell
        for notice in session.notices:
            tell(notice)
        call = session.timeline.calls[call.id]
        arguments = _arguments(session, call, args.words) if args.words else None
        how = Restart(arguments, afresh=args.repeat_earlier, is_unattended=True, goes_on=args.live)
        if again := await program_rerun.rerun(command, session, call, how, settings):
            return _report(session, call, again, args, settings)
    tell(f"The program did not come back to {call.tool}, so it was not rerun.")
    return 1


async def _with_tools(saved: Saved, call: Call, args: Namespace, settings: Settings) -> int:
    from playground.cli.saved_location import restored
    from playground.cli.terminal_engine import engine_at_terminal

    settings = restored(call.located.location if call.located else None, settings)
    async with engine_at_terminal(settings, start_worker(settings), str(saved.path)) as engine:
        engine.toolbox.reach(call.tool, call.spec)
        if call.tool not in engine.catalog.tools:
            tell_problems(engine.catalog)
        call, today = engine.timeline.calls[call.id], engine.catalog.tools.get(call.tool)
        arguments = _arguments(engine.session, call, args.words, today and today.input_schema)
        return _report(engine.session, call, await engine.runner.rerun(call, arguments), args, settings)


def _arguments(session: Session, call: Call, words: list[str], schema: Any = None) -> dict[str, Any]:
    """Return the recorded arguments with the changes, and with what was masked put back."""
    from playground.engine.arguments import from_words
    from playground.replay.masked_arguments import Supplies, variable
    from playground.sessions.masker import arguments_lost, is_masked

    if not words and (call.arguments is None or (arguments_lost(call) and not is_masked(call.arguments))):
        raise UsageError("This call's arguments were not kept. Give them as key=value.")
    schema = schema or (call.spec.input_schema if call.spec else {})
    supplies = Supplies(read_environment(), schema)
    arguments: dict[str, Any] = supplies.fill((call.arguments or {}) | from_words(words, schema))
    if missing := list(dict.fromkeys(supplies.missing)):
        raise UsageError(f"{call.tool}'s {', '.join(missing)} was masked. Set {', '.join(map(variable, missing))}.")
    session.masker.secrets.add(supplies.used)
    return arguments


def _report(session: Session, old: Call, again: Call, args: Namespace, settings: Settings) -> int:
    """Both calls are shown masked, or every secret would count as a difference."""
    from playground.analysis.differences import against_earlier
    from playground.analysis.recorded_text import comparable
    from playground.cli import transcript
    from playground.exports.details import variables_outline
    from playground.replay.comparison import Ignored, differences
    from playground.replay.recorded import outcome_of

    timeline = session.masked()
    old, new = timeline.calls[old.id], timeline.calls[again.id]
    new.variables = again.variables
    before = comparable(outcome_of(old), outcome_of(new)) if old.origin == "import" else outcome_of(old)
    found = differences(before, outcome_of(new), Ignored(settings.replay_ignore, new.tool))
    if args.json:
        say_json(new.record(args.locals) | {"differences": [each.record() for each in found]})
    else:
        change = "\n".join(against_earlier(old, new)) if found else "The outcome is the same."
        more = {"Variables": variables_outline(new) if args.locals else "", f"Before, it was {old.status}": change}
        say(transcript.one_call(timeline, new, args.full, more))
    if new.status == "denied" and new.decided:
        tell(f"It was denied by {new.decided.by}.")
    if session.is_saved:
        tell(f"Added to session {session.timeline.id}.")
    return int(new.status != "ok")
