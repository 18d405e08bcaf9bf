"""List the resources and prompts of MCP servers, or read one."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from playground.cli import options
from playground.cli.startup import start_worker, tell_problems
from playground.cli.streams import say, say_json, tell
from playground.errors import UsageError, suggestion
from playground.settings import Settings
from playground.text import one_line
from playground.toolbox.launch import WorkerChild

if TYPE_CHECKING:
    from playground.toolbox.mcp_resources import Shelved


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="a resource's URI, a template, or a prompt's name")
    parser.add_argument("words", nargs="*", metavar="key=value", help="the values of a template or a prompt")
    options.tools(parser)
    options.json_output(parser)


def run(args: Namespace, settings: Settings) -> int:
    if not settings.mcp:
        raise UsageError("Resources and prompts come from a running MCP server. Name one with --mcp.")
    worker = start_worker(settings)
    import asyncio

    return asyncio.run(_browse(args, settings, worker))


async def _browse(args: Namespace, settings: Settings, worker: WorkerChild) -> int:
    from playground.toolbox.mcp_resources import shelves
    from playground.toolbox.toolbox import Toolbox

    toolbox = Toolbox(settings, worker)
    try:
        catalog = await toolbox.load()
        found, faults = await shelves(toolbox)
        if catalog.problems:
            tell_problems(catalog)
        for fault in faults:
            tell(fault)
        if args.name:
            await _read(_named(args.name, found), args)
        else:
            _list(found, args.json)
        return int(not args.name and bool(faults or (catalog.problems and not found)))
    finally:
        await toolbox.close()


def _list(found: list[Shelved], as_json: bool) -> None:
    if as_json:
        say_json([{"server": each.server.name, **each.item} for each in found])
    elif not found:
        tell("The servers have no resources or prompts.")
    for each in () if as_json else found:
        item, required = each.item, each.item["schema"]["required"]
        names = ", ".join(name + "?" * (name not in required) for name in item["schema"]["properties"])
        shown = f"{item['name']}({names})" if item["kind"] == "prompt" else item["name"]
        say(f"{each.server.name}  {item['kind']:<8}  {shown}  {one_line(item['description'], 80)}".rstrip())


def _named(name: str, found: list[Shelved]) -> Shelved:
    import dataclasses

    if listed := next((each for each in found if each.item["name"] == name), None):
        return listed
    # An address that a template stands for is listed nowhere.
    scheme, colon, _ = name.partition(":")
    if colon and (like := next((each for each in found if each.item["name"].startswith(scheme + colon)), None)):
        return dataclasses.replace(like, item={"kind": "resource", "name": name, "description": "", "schema": {}})
    hint = suggestion(name, [each.item["name"] for each in found])
    raise UsageError(f"There is no resource or prompt called {name!r}.{hint} `playground browse` lists them.")


async def _read(shelved: Shelved, args: Namespace) -> None:
    from playground.cli.terminal_approver import fill_in
    from playground.engine.arguments import from_words
    from playground.toolbox.source import Refused

    try:
        values = (await shelved.check(from_words(args.words, shelved.item["schema"]))).values
    except Refused as refusal:
        raise UsageError(str(refusal)) from None
    reading = await shelved.read(values, (lambda asked: fill_in(args.name, asked)) if os.isatty(0) else None)
    if args.json:
        say_json({"messages": reading.messages, "attachments": reading.attachments})
    else:
        say(reading.text())
    for note in [*reading.notes, *["--json has the files, in base64."] * bool(reading.attachments and not args.json)]:
        tell(note)
