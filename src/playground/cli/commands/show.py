"""Show a saved session, or one call in it."""

from __future__ import annotations

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace

from playground.cli import options
from playground.cli.streams import say, say_json
from playground.errors import UsageError
from playground.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "session", nargs="?", default="last", metavar="SESSION", help="an id, a unique prefix, a path (default: `last`)"
    )
    parser.add_argument("--call", metavar="CALL", help=f"only this call: {options.CALL}")
    parser.add_argument("--locals", action="store_true", help=SUPPRESS)
    options.sessions(parser)
    options.json_output(parser)
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--full", action="store_true", help="whole values, tracebacks and printed output")
    view.add_argument("--trace", action="store_true", help="the waterfall")
    view.add_argument("--statistics", "--figures", action="store_true", help="failures, durations and tokens by tool")


def run(args: Namespace, settings: Settings) -> int:
    from playground import exports
    from playground.cli import transcript
    from playground.cli.session_input import read_session
    from playground.cli.tables import say_statistics
    from playground.sessions.named_call import find_call

    if args.locals:
        raise UsageError("Variables are never saved. `playground rerun CALL --locals` runs the call and prints them.")
    if args.call is not None and (args.trace or args.statistics):
        raise UsageError("--trace and --statistics are of a whole session, so they do not go with --call.")
    _, timeline = read_session(args.session, settings)
    if args.call is not None and args.json:
        say_json(find_call(timeline, args.call).record())
    elif args.call is not None:
        say(transcript.one_call(timeline, find_call(timeline, args.call), args.full))
    elif args.statistics:
        say_statistics([timeline], settings, args.json)
    elif args.json:
        sys.stdout.write(exports.render(timeline, "json"))
    else:
        say("\n".join(transcript.waterfall(timeline) if args.trace else transcript.conversation(timeline, args.full)))
    return 0
