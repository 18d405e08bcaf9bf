"""Print tool definitions, ready to paste."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from playground.checks.clients import CLIENTS, Client
from playground.checks.clients.base import instructions
from playground.checks.provider_views import VIEWS
from playground.cli import options
from playground.cli.startup import as_gemini, load_catalog, tell_problems
from playground.cli.streams import say_json, tell
from playground.errors import UsageError
from playground.ipc.definition import FORMATS, ToolSpec
from playground.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="one tool (default: a list of all)")
    shape = parser.add_mutually_exclusive_group()
    shape.add_argument("--format", choices=list(FORMATS), default="openai", help="(default: openai)")
    shape.add_argument(
        "--provider",
        choices=[*VIEWS, *CLIENTS],
        help="as it gets the tool from LiteLLM, or as that client gives it to its model",
    )
    options.tools(parser)
    options.json_output(parser)


def run(args: Namespace, settings: Settings) -> int:
    catalog = load_catalog(settings)
    tell_problems(catalog)
    if args.name is not None and args.name not in catalog.tools:
        raise UsageError(catalog.unknown(args.name))
    specs = [spec for spec in catalog.tools.values() if args.name in (None, spec.name)]
    if client := CLIENTS.get(args.provider):
        views = _from_client(client, specs, list(catalog.tools))
        for fault in client.of_instructions(instructions(catalog.tools.values(), settings)):
            tell(fault.message)
    else:
        shape = VIEWS[args.provider] if args.provider else FORMATS[args.format]
        converted = as_gemini(specs if args.provider == "gemini" else [], settings)
        views = [converted.get(spec.name) or shape(spec) for spec in specs]
    say_json(views if args.name is None else views[0] if views else None)
    return 0


def _from_client(client: Client, specs: list[ToolSpec], names: list[str]) -> list[dict[str, Any]]:
    tell(f"As {client} gives it to its model. {client.results}")
    views = {spec.name: client.view(spec, names) for spec in specs}
    for name, view in views.items():
        for fault in view.faults:
            tell(f"{name}: {fault.message}")
    return [view.definition for view in views.values() if view.definition]
