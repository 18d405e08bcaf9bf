"""Call a tool by hand."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from playground.cli import options
from playground.cli.startup import start_worker, tell_problems
from playground.cli.streams import say, say_json, tell
from playground.errors import UsageError
from playground.files.text_files import read_text
from playground.settings import Settings
from playground.text import as_text, duration, strict_json
from playground.toolbox.launch import WorkerChild

if TYPE_CHECKING:
    from playground.sessions.entries import Call

Request = tuple[str, dict[str, Any]]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser.add_argument("words", nargs="*", metavar="key=value", help="key:=value forces the value to be read as JSON")
    parser.add_argument("--args", metavar="JSON", help="the arguments as one JSON object")
    parser.add_argument("--batch", metavar="FILE", help='JSON lines of {"tool", "arguments"}; - is standard input')
    options.tools(parser)
    options.resume(parser)
    options.approve(parser)
    options.local_variables(parser)
    options.json_output(parser)


def run(args: Namespace, settings: Settings) -> int:
    if bool(args.name) == bool(args.batch) or (args.batch and args.args):
        raise UsageError("Give a tool's name or --batch FILE. `playground list` shows the tools.")
    requests = _read_batch(args.batch) if args.batch else [(args.name, _object(args.args or "{}", "--args"))]
    worker = start_worker(settings)
    import asyncio

    return asyncio.run(_call_all(requests, args, settings, worker))


async def _call_all(requests: list[Request], args: Namespace, settings: Settings, worker: WorkerChild) -> int:
    from playground.cli.terminal_engine import engine_at_terminal
    from playground.engine.arguments import from_words

    failed = False
    async with engine_at_terminal(settings, worker, args.resume, interactive=args.batch != "-") as engine:
        catalog = engine.catalog
        if any(name not in catalog.tools for name, _ in requests):
            tell_problems(catalog)
        for name, arguments in requests:
            schema = catalog.tools[name].input_schema if name in catalog.tools else {}
            call = await engine.runner.call(name, arguments | from_words(args.words, schema))
            if args.json or args.batch:
                say_json(call.record(args.locals), None if args.batch else 2)
            else:
                _show(call, args.locals)
            failed |= call.status != "ok"
            if engine.runner.stopping:
                return 1
    return int(failed)


def _show(call: Call, with_locals: bool) -> None:
    from playground.exports.details import variables_outline

    assert call.finished
    for text in filter(None, (call.finished.stdout, call.finished.stderr, call.finished.logs, call.result_text)):
        tell(text.removesuffix("\n"))
    if call.error is None:
        say(as_text(call.result, 2))
    elif call.status == "error" and call.error.traceback:
        tell(call.error.traceback.rstrip())
    else:
        tell(call.error.message)
    if with_locals and (variables := variables_outline(call)):
        tell(variables)
    for line in [*call.notes, *(f"Kept as {each.file}" for each in call.attachments)]:
        tell(line)
    tell(" · ".join([call.status, duration(call.duration_ms), *call.marks]))


def _object(text: str, where: str) -> dict[str, Any]:
    try:
        value = strict_json(text)
    except ValueError as error:
        raise UsageError(f"{where} is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise UsageError(f"{where} must be a JSON object.")
    return value


def _read_batch(name: str) -> list[Request]:
    """The whole file is checked before anything runs."""
    text = read_text(Path(name), sys.stdin.buffer.read() if name == "-" else None)
    requests = []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            where = f"{'standard input' if name == '-' else name}, line {number},"
            entry = _object(line, where)
            tool, arguments = entry.get("tool"), entry.get("arguments", {})
            misnamed = "arguments" not in entry and len(entry) > 1
            if misnamed or not isinstance(tool, str) or not isinstance(arguments, dict):
                raise UsageError(f'{where} must be {{"tool": "name", "arguments": {{...}}}}.')
            requests.append((tool, arguments))
    return requests
