"""The command line: finding the command, reading the settings, and the exit status."""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from playground.errors import UsageError, suggestion
from playground.settings import load_settings
from playground.text import visible

COMMANDS = sorted(each.stem for each in Path(__file__).with_name("commands").glob("[!_]*.py"))


def _command(name: str) -> ModuleType:
    """Imported only when it is asked for, so that no command pays for another."""
    return importlib.import_module(f"{__name__}.commands.{name}")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{visible(message)}. See `{self.prog} --help`.\n")


class _AppParser(_Parser):
    def format_help(self) -> str:
        lines = [f"  {name:<10}{_command(name).__doc__}" for name in COMMANDS]
        return "\n".join([super().format_help(), "commands:", *lines, ""])


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *given: object, **named: object) -> NoReturn:
        from importlib.metadata import version  # slow to import

        print(f"playground {version('tool-playground')}")
        parser.exit()


def _parser(name: str | None, command: ModuleType) -> argparse.ArgumentParser:
    if name:
        return _Parser(prog=f"playground {name}", description=command.__doc__, allow_abbrev=False)
    usage = "playground [PATH] [options]\n       playground COMMAND [options]"
    parser = _AppParser(prog="playground", usage=usage, description=command.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    return parser


def parse(words: list[str]) -> tuple[ModuleType, argparse.Namespace]:
    name = words[0] if words and words[0] in COMMANDS else None
    command = _command(name) if name else importlib.import_module(f"{__name__}.open_app")
    parser = _parser(name, command)
    command.add_arguments(parser)
    if getattr(command, "TAKES_COMMAND", False):  # whose own options are none of ours
        if "--" not in words:
            args, unknown = parser.parse_known_intermixed_args(words[1:])
            if unknown:
                parser.error(f"{unknown[0]} is not an option here. If it is the program's, put -- before the command")
            return command, args
        end = words.index("--")
        args = parser.parse_intermixed_args(words[1:end])
        args.command += words[end + 1 :]
        return command, args
    return command, parser.parse_intermixed_args(words[1:] if name else words)


def main(argv: list[str] | None = None) -> int:
    if os.name == "nt":  # before any command is imported, as they need modules that Windows lacks
        print("playground does not run on Windows itself. Run it in WSL: `wsl --install`.", file=sys.stderr)
        return 2
    words = sys.argv[1:] if argv is None else argv
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    command, args = parse(words)
    try:
        if path := getattr(args, "path", None):
            is_bare = words[0] not in COMMANDS and "." not in path and not Path(path).exists()
            if is_bare and (hint := suggestion(path, COMMANDS)):
                raise UsageError(f"There is no command or folder called {path!r}.{hint}")
            args.tools = [path, *(args.tools or [])]
        settings = load_settings(vars(args))
        if getattr(args, "resume", None) and hasattr(args, "tools"):
            from playground.cli.saved_location import for_resume
            from playground.cli.session_input import locate_session

            args.resume = str(locate_session(args.resume, settings))
            settings = for_resume(args.resume, settings)
        status: int = command.run(args, settings)
        sys.stdout.flush()
    except UsageError as error:
        print(visible(str(error)), file=sys.stderr)
        return 2
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    return status
