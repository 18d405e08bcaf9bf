"""The base URLs that a command would give its program, were the gateway's not in their place.

Shell scripts, make and env files often set a variable only if it is unset. They would keep ours, and the program's key
and prompts would go to the provider's default address instead of the user's own.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from playground.errors import UsageError
from playground.ipc import routes
from playground.settings import read_environment

_ENV_FILE_OPTION = re.compile(r"""--env-file(?:-if-exists)?[=\0]["']?([^\0]+)""")
_READ_UNASKED = {"make": ("Makefile", "makefile"), "just": ("justfile", "Justfile"), "bun": (".env.local",)}
_SCRIPT_OPTION = re.compile(r"-[a-z]*c")
_PROSE = (".md", ".rst", ".txt")
_HOOKED = re.compile(r"python[\d.]*|node|.*\.py")
_NAMED_SCRIPT = re.compile(
    r"""(?m)(?:^|[\s;&|])(?:source|\.|-?include) +(?:"\$\(.{0,80}?\))?(\S+)|(?<![\w./-])([\w./-]+\.sh)\b"""
)
_ADDRESS = r"""https?://[^\s"'`}),;]+"""
_LARGEST_SCRIPT = 256 * 1024


class BaseUrls(NamedTuple):
    own: dict[str, str]
    """What the program would find in each variable."""
    defaults: dict[str, str]
    """Where it would send its requests without one, given `.env`."""


def base_urls(command: Sequence[str]) -> BaseUrls:
    saved = read_environment()
    # The slash tells the gateway that `.env` has chosen the address, even where it is the provider's.
    defaults = {name: f"{saved[name]}/" if saved.get(name) else usual for name, usual in routes.BASE_URLS.items()}
    return BaseUrls(_from_env_files(command) | dict(os.environ), defaults)


def require_no_own_default(command: Sequence[str], urls: BaseUrls) -> None:
    """Refuse a command whose default we would override. Only running it would show whether that line is reached.

    Leaving the variable unset is no way out either: a program without hooks would then run its calls unapproved.
    """
    unset = {name: usual.rstrip("/") for name, usual in urls.defaults.items() if usual and not urls.own.get(name)}
    if problem := _lost_default(command, Path(), unset):
        raise UsageError(f"{shlex.join(command)} was not started: {problem}")


def default_lost_on_the_way(started_by: str, url: str) -> str:
    """Why a process must not send a request, if a command that led to it has a default for that address."""
    for entry in started_by.split(","):
        command, folder, unset = json.loads(unquote(entry))
        asked = {name: routes.BASE_URLS[name] for name in unset if url.startswith(routes.BASE_URLS[name])}
        if asked and command and (problem := _lost_default(command, Path(folder), asked)):
            return f"A request was not sent: {problem}"
    return ""


def _lost_default(command: Sequence[str], folder: Path, unset: Mapping[str, str]) -> str:
    """`unset` has the address that each variable's requests would go to."""
    for place, text in _scripts(command, folder):
        for name, usual in unset.items():
            if others := sorted(_defaults(name, text) - {usual}):
                address = "ADDRESS" if len(others) > 1 or "$" in others[0] else shlex.quote(others[0])
                return (
                    f"{place} has a default for {name}. The playground sets that variable to watch the program, "
                    f"so its requests would go to {usual} instead. Choose the address first: export {name}={address}"
                )
    return ""


def _from_env_files(command: Sequence[str]) -> dict[str, str]:
    """What uv, Node and their like would set."""
    names = os.environ.get("UV_ENV_FILE", "").split()
    for words in [command, *(each.split() for each in command if " " in each)]:  # the latter is a shell's script
        names += [found[1].rstrip("\"';") for found in _ENV_FILE_OPTION.finditer("\0".join(words))]
    values: dict[str, str] = {}
    for name in filter(os.path.isfile, names):  # reading a pipe would use it up
        from dotenv import dotenv_values

        with contextlib.suppress(OSError), Path(name).open(encoding="utf-8-sig", errors="replace") as file:
            values |= {key: value for key, value in dotenv_values(stream=file).items() if value}
    return values


def _scripts(command: Sequence[str], folder: Path) -> Iterator[tuple[str, str]]:
    """Yield the name and text of what is read before Python or Node starts: their hooks put the variables back."""
    scripts = [script for option, script in pairwise(command) if _SCRIPT_OPTION.fullmatch(option)]
    every = [word for each in command for word in (each.split() if each in scripts else [each])]
    if not (words := list(takewhile(lambda word: not _gets_hooks(word, folder), every))):
        return
    yield "the command", " ".join(scripts)
    given = [shutil.which(command[0]) or "", *(word for word in words if not word.endswith(_PROSE))]
    given += [name for word in words for name in _READ_UNASKED.get(word.rpartition("/")[2], ())]
    sourced = [found[1] for found in _NAMED_SCRIPT.finditer(" ".join(words))]
    names, seen = list(given), set()
    for name in names:
        if (place := os.path.normpath(folder / name)) in seen or not (text := _text(place)):
            continue
        seen.add(place)
        text = re.sub(r"(?m)(?<!\S)(?:#|//).*", "", text)
        if name in given and name not in sourced and ".env" in Path(name).name:  # each line is a default
            text = text.replace("_URL=", "_URL ?= ")
        yield place, text
        for found in _NAMED_SCRIPT.finditer(text):
            script = (found[1] or found[2]).strip("\"';")
            names += [script, f"{Path(name).parent}/{Path(script).name}"]


def _text(name: str, limit: int = _LARGEST_SCRIPT) -> str:
    """Nothing for a binary file, or for a word that names no file."""
    with contextlib.suppress(OSError):
        if Path(name).is_file():
            with Path(name).open(encoding="utf-8-sig", errors="replace") as file:
                return "" if "\0" in (text := file.read(limit)) else text
    return ""


def _defaults(name: str, text: str) -> set[str]:
    """The addresses that a text has for a variable that is unset. `$` stands for one that it works out."""
    if name not in text:
        return set()
    value = rf"""["']?({_ADDRESS}|\$)"""
    found = re.findall(rf"""\b{name}["'\])]*\s*(?:,|\|\||\?[?:]|or)\s*["']({_ADDRESS})""", text)  # in source code
    found += re.findall(rf"(?:\{{{name}:?[-=]|\b{name}\s*\?=\s*){value}", text)
    if re.search(rf"""-[zn] ["']?\$\{{?{name}\b""", text):
        found += re.findall(rf"\b{name}={value}", text)
    return {each.rstrip("/") for each in found}


def _gets_hooks(word: str, folder: Path) -> bool:
    """Whether a word of the command starts Python or Node, by its name or by the first line of its file."""
    if _HOOKED.fullmatch(word.rpartition("/")[2]):
        return True
    found = shutil.which((folder / word).absolute() if "/" in word else word)
    first = _text(str(found or ""), 300).partition("\n")[0]
    return first.startswith("#!") and any(_HOOKED.fullmatch(each.rpartition("/")[2]) for each in first.split())
