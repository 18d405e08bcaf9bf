"""List, search, title or delete saved sessions."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from playground.cli import options
from playground.cli.streams import agrees, has_keyboard, say_json, tell
from playground.errors import UsageError
from playground.settings import Settings
from playground.text import one_line


def add_arguments(parser: ArgumentParser) -> None:
    options.sessions(parser)
    options.json_output(parser)
    job = parser.add_mutually_exclusive_group()
    job.add_argument("--search", metavar="WORDS", default="", help="only the sessions that hold all of these words")
    job.add_argument("--statistics", "--figures", action="store_true", help="for each tool, across all sessions")
    job.add_argument("--title", nargs=2, metavar=("SESSION", "TITLE"), help="give a session a title")
    job.add_argument("--delete", metavar="SESSION", help="delete a session, after asking")
    parser.add_argument("--yes", action="store_true", help="delete without asking")


def run(args: Namespace, settings: Settings) -> int:
    from playground.cli.tables import say_statistics
    from playground.sessions import listing
    from playground.sessions.writer import retitle

    folder = Path(settings.sessions)
    if folder.is_file():
        raise UsageError(f"{folder} is a file. --sessions names the folder where sessions are saved.")
    if args.title:
        retitle(_saved_file(args.title[0], folder), args.title[1])
    elif args.delete is not None:
        _delete(_saved_file(args.delete, folder), args.yes)
    elif args.statistics:
        errors: list[str] = []
        say_statistics(listing.timelines(folder, errors), settings, args.json)
        for error in errors:
            tell(error)
    else:
        _list(folder, args.search, args.json)
    return 0


def _list(folder: Path, query: str, as_json: bool) -> None:
    from playground.cli.tables import say_table
    from playground.sessions import listing

    found = [each for each in listing.summaries(folder) if each.error or each.matches(query)]
    opened = [each for each in found if not each.error]
    if as_json:
        problems = [{"file": str(each.path), "message": each.error} for each in found if each.error]
        say_json({"sessions": [each.record() for each in opened], "problems": problems})
        return
    say_table([[one_line(each.id), each.when, one_line(each.title, 50), one_line(each.facts)] for each in opened])
    if not opened:
        tell(f"No session in {folder}/ holds {query!r}." if query else f"There are no sessions in {folder}/.")
    for each in found:
        if each.error:
            tell(each.error)


def _saved_file(name: str, folder: Path) -> Path:
    """Only the folder's own sessions are changed, so that a mistyped path costs no other file."""
    from playground.sessions import store

    path = store.locate(name, folder)
    if path.suffix != store.SUFFIX or path.parent.resolve() != folder.resolve():
        raise UsageError(f"{path} is not one of the sessions in {folder}. --sessions names another folder.")
    return path


def _delete(path: Path, confirmed: bool) -> None:
    from playground.sessions import store

    if not confirmed:
        if not has_keyboard():
            raise UsageError(f"There is no terminal to ask at. Add --yes to delete {path.stem}.")
        if not agrees(f"Delete {path.stem} for good?"):
            tell("It was kept.")
            return
    store.delete(path)
    tell(f"Deleted {path.stem}.")
