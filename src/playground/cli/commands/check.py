"""Find what is wrong with the tools' definitions."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from playground.checks.clients import CLIENTS
from playground.cli import options
from playground.cli.startup import as_gemini, load_catalog
from playground.cli.streams import say, say_json, tell
from playground.errors import UsageError
from playground.settings import Settings
from playground.text import count


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--provider",
        dest="check_providers",
        action="append",
        choices=["openai", "anthropic", "gemini", "bedrock", *CLIENTS],
        help="also check what matters for this provider or MCP client alone; repeatable",
    )
    parser.add_argument(
        "--strict",
        dest="check_strict",
        action="store_const",
        const=True,
        help="also check the strict modes of those providers, or of all",
    )
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="RULE[:TOOL[:PARAMETER]]", help="switch findings off"
    )
    parser.add_argument(
        "--fail-on", choices=["error", "warning"], default="error", help="what makes it exit 1 (default: error)"
    )
    options.tools_path(parser)
    options.tools(parser)
    options.json_output(parser)


def run(args: Namespace, settings: Settings) -> int:
    catalog = load_catalog(settings)
    from playground.checks.checker import Checker, tally

    if not catalog.tools and not catalog.problems:
        raise UsageError(f"No tools were found in {', '.join(settings.tools)}, so nothing was checked.")
    settings = settings._replace(check_ignore=[*settings.check_ignore, *args.ignore])
    checker = Checker(settings)
    findings = checker.check(catalog, as_gemini(checker.to_convert(catalog), settings))
    errors, warnings = tally(findings)
    if args.json:
        say_json({"findings": [finding.record() for finding in findings]})
    else:
        for each in findings:
            say(f"{each.source}: {each.severity} [{each.rule}] {each.tool}".rstrip())
            say(f"  {each.message}\n  Fix: {each.fix}")
        found = f"{count(errors, 'error')}, {count(warnings, 'warning')}" if findings else "no findings"
        tell(f"{count(len(catalog.tools), 'tool')}: {found}.")
        for client in filter(None, map(CLIENTS.get, settings.check_providers)):
            tell(f"Checked for {client}. {client.results}")
        if findings:
            tell(f'To switch one off, in playground.toml: check_ignore = ["{findings[-1].switch}"]')
    return 1 if errors or (warnings and args.fail_on == "warning") else 0
