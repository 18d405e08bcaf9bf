"""Offer the tools to an MCP client, with you approving its calls in the app."""

from __future__ import annotations

import hashlib
import os
import socket
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from playground.cli import options
from playground.cli.startup import start_worker
from playground.cli.streams import say, tell
from playground.errors import UsageError
from playground.settings import Settings, load_settings
from playground.toolbox.launch import find_interpreter

_PASSED_ON = ("tools", "agent", "deps", "python", "mcp", "timeout", "approve", "allow", "sessions")
_STARTED_BY = "TOOL_PLAYGROUND_SERVING"
_OTHER_NAMES = {"claude": "claude-code", "vs-code": "vscode", "code": "vscode"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--http", type=int, metavar="PORT", help="at http://127.0.0.1:PORT/mcp, not on standard input and output"
    )
    parser.add_argument(
        "--config", metavar="CLIENT", help="print the lines to paste for claude-code, codex, cursor or vscode"
    )
    parser.add_argument("--project", metavar="DIR", help="work in DIR, wherever the client starts this")
    options.tools(parser)
    options.approve(parser)
    options.sessions(parser)


def run(args: Namespace, settings: Settings) -> int:
    if args.project:
        try:
            os.chdir(Path(args.project).expanduser())
        except OSError as error:
            raise UsageError(f"--project {args.project}: {error.strerror}.") from None
        settings = load_settings(vars(args))
    if args.http is not None and not 0 <= args.http <= 65535:
        raise UsageError(f"--http takes a port from 0 to 65535, not {args.http}.")
    if args.config is not None:
        _print_config(args, settings)
        return 0
    _refuse_to_serve_itself(settings)
    listener = None if args.http is None else _listen(args.http)
    worker = start_worker(settings)
    import asyncio

    from playground.cli.serving import serve

    asyncio.run(serve(settings, worker, listener))
    return 0


def _refuse_to_serve_itself(settings: Settings) -> None:
    """A client's config that is given to --mcp may well list this very command, which would start itself for ever."""
    mark = hashlib.sha256(ascii([Path.cwd(), settings.mcp]).encode()).hexdigest()[:16]
    above = os.environ.get(_STARTED_BY, "").split()
    if settings.mcp and mark in above:
        raise UsageError("`playground serve` is among its own MCP servers, so this second one was not started.")
    os.environ[_STARTED_BY] = " ".join([*above, mark])


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(f"Port {port} cannot be used: {os.strerror(error.errno or 0)}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _print_config(args: Namespace, settings: Settings) -> None:
    from playground.serve import client_configs

    name = args.config.lower().replace(" ", "-").replace("_", "-")
    if (client := _OTHER_NAMES.get(name, name)) not in client_configs.FILES:
        raise UsageError(f"--config takes one of {', '.join(client_configs.FILES)}, not {args.config!r}.")
    if args.http == 0:
        raise UsageError("A client needs a fixed port. Give one with --http.")
    seconds = round(settings.approval_timeout + settings.timeout) + 20
    tell(f"Add this to {client_configs.FILES[client]}:")
    if args.http is None:
        say(client_configs.for_command(client, _command(args, settings), seconds))
    else:
        say(client_configs.for_address(client, f"http://127.0.0.1:{args.http}/mcp", seconds))
        tell(f"Set {client_configs.TOKEN_VARIABLE} to the same token for the client and for `playground serve --http`.")


def _command(args: Namespace, settings: Settings) -> list[str]:
    """A client has neither this shell's folder, nor its PATH, nor its active environment."""
    words = [sys.executable, "-P", "-m", "playground", "serve", "--project", str(Path.cwd())]
    given = {name: getattr(args, name) for name in _PASSED_ON}
    if not settings.python and (python := find_interpreter(settings).path) != sys.executable:
        given["python"] = python
    for name, value in given.items():
        for each in value if isinstance(value, list) else [] if value is None else [value]:
            words += [f"--{name}", str(each)]
    return words
