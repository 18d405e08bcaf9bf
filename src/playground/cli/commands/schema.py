"""Print tool definitions, ready to paste."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from playground.checks.provider_views import VIEWS
from playground.cli import options
from playground.cli.startup import as_gemini, load_catalog, tell_problems
from playground.cli.streams import say_json
from playground.errors import UsageError
from playground.ipc.definition import FORMATS
from playground.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="one tool (default: a list of all)")
    shape = parser.add_mutually_exclusive_group()
    shape.add_argument("--format", choices=list(FORMATS), default="openai", help="(default: openai)")
    shape.add_argument("--provider", choices=list(VIEWS), help="as it would get the tool, after LiteLLM's changes")
    options.tools(parser)
    options.json_output(parser)


def run(args: Namespace, settings: Settings) -> int:
    catalog = load_catalog(settings)
    tell_problems(catalog)
    shape = VIEWS[args.provider] if args.provider else FORMATS[args.format]
    if args.name is not None and args.name not in catalog.tools:
        raise UsageError(catalog.unknown(args.name))
    specs = [spec for spec in catalog.tools.values() if args.name in (None, spec.name)]
    converted = as_gemini(specs if args.provider == "gemini" else [], settings)
    views = [converted.get(spec.name) or shape(spec) for spec in specs]
    say_json(views if args.name is None else views[0])
    return 0
