"""Export a saved session."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from playground import exports
from playground.cli import options
from playground.cli.printing import tell
from playground.files import write_whole
from playground.sessions import store
from playground.sessions.session import masked_again
from playground.settings import Settings, UsageError


def add_arguments(parser: ArgumentParser) -> None:
    options.session(parser)
    parser.add_argument("--format", choices=list(exports.FORMATS), default="json", help="(default: json)")
    parser.add_argument("-o", "--output", metavar="FILE", help="(default: standard output)")


def run(args: Namespace, settings: Settings) -> int:
    saved = store.read(store.locate(args.session, Path(settings.sessions)))
    for problem in saved.problems:
        tell(f"{saved.path.name}: {problem}.")
    text = exports.render(masked_again(saved.timeline, settings), args.format)
    if not args.output:
        sys.stdout.write(text)
    elif Path(args.output).resolve() == saved.path.resolve():
        raise UsageError(f"{args.output} is the session itself. Export to another file.")
    else:
        write_whole(Path(args.output), text, 0o600)
    return 0
