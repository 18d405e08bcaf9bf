"""The base URLs that a command would give its program, were the gateway's not in their place.

Shell scripts, make and env files often set a variable only if it is unset. They would keep ours, and the program's key
and prompts would go to the provider's default address instead of the user's own.
"""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from playground.errors import UsageError
from playground.ipc import routes
from playground.settings import read_environment

_ENV_FILE_OPTION = re.compile(r"""--env-file(?:-if-exists)?[=\0]["']?([^\0]+)""")
_READ_UNASKED = {"make": ("Makefile", "makefile"), "just": ("justfile", "Justfile"), "bun": (".env.local",)}
_HOOKED = re.compile(r"python[\d.]*|node|uvx?")
_FIRST_WORD = re.compile(r"""(?m)(?:^|[;&|()]| -c )[ \t@"']*(?:(?:exec|do|then|env|\w+=\S{0,200}) +){0,9}([\w./$-]+)""")
_ADDRESS = r"""https?://[^\s"'`}),;]+"""
_LARGEST_SCRIPT = 256 * 1024


class BaseUrls(NamedTuple):
    own: dict[str, str]
    """What the program would find in each variable."""
    defaults: dict[str, str]
    """Where it would send its requests without one, given `.env`. A variable that has neither is left unset."""


def base_urls(command: Sequence[str]) -> BaseUrls:
    """A variable that the command has a default for is left to it, if it starts a program that gets the hooks.

    Raises:
        UsageError: It does not. With the variable its requests would go astray, and without it they would go unseen.
    """
    own, saved = _from_env_files(command) | dict(os.environ), read_environment()
    defaults = {name: saved.get(name) or default for name, default in routes.BASE_URLS.items()}
    scripts = {} if _HOOKED.fullmatch(Path(command[0]).name) else _scripts(command)
    for name in [name for name, default in defaults.items() if default and not own.get(name)]:
        usual = defaults[name].rstrip("/")
        places = [place for place, text in scripts.items() if _defaults(name, place, text) - {usual}]
        if places and not any(map(_gets_hooks, set(_FIRST_WORD.findall("\n".join(scripts.values()))))):
            raise UsageError(
                f"{shlex.join(command)} was not started: {places[0]} has a default for {name}. The playground has to "
                f"set that variable to watch this program, whose requests would then go to {usual}. "
                f"Export {name} with the address that you want, and run it again."
            )
        if places:
            defaults[name] = ""
    return BaseUrls(own, defaults)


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


def _scripts(command: Sequence[str]) -> dict[str, str]:
    """The command, the files that it reads and the shell scripts that those name, each without its comment lines."""
    texts = {"the command": " ".join(command)}
    words = texts["the command"].split()
    names = [shutil.which(command[0]) or "", *command[1:], *words]
    names += [name for word in words for name in _READ_UNASKED.get(word.rpartition("/")[2], ())]
    for name in names:
        if not name.endswith(".py") and (name := os.path.normpath(name)) not in texts and (text := _text(name)):
            texts[name] = re.sub(r"(?m)^[ \t]*(?:#|//).*", "", text)
            for script in [word for word in re.findall(r"[\w./-]+", texts[name]) if word.endswith(".sh")]:
                names += [script, f"{Path(name).parent}/{Path(script).name}"]
    return texts


def _text(name: str) -> str:
    """Nothing for a binary file, or for a word that names no file."""
    with contextlib.suppress(OSError):
        if Path(name).is_file():
            with Path(name).open(encoding="utf-8-sig", errors="replace") as file:
                return "" if "\0" in (text := file.read(_LARGEST_SCRIPT)) else text
    return ""


def _defaults(name: str, place: str, text: str) -> set[str]:
    """The addresses that a text has for a variable that is unset. `$` stands for one that it works out."""
    if name not in text:
        return set()
    found = re.findall(rf"\b{name}\b(?!\s*:?=).{{0,80}}?({_ADDRESS})", text)
    found += re.findall(rf"""\{{{name}:?[-=]["']?({_ADDRESS}|\$)""", text)
    if ".env" in Path(place).name or re.search(rf"""-[zn] ["']?\$\{{?{name}\b""", text):
        found += re.findall(rf"""\b{name} ?= ?["']?({_ADDRESS}|\$)""", text)
    return {each.rstrip("/") for each in found}


def _gets_hooks(word: str) -> bool:
    """Whether this word of a script starts Python or Node, by its name or by the first line of its file."""
    first = _text(shutil.which(word) or "").partition("\n")[0]
    return any(_HOOKED.fullmatch(each.rpartition("/")[2]) for each in [word, *first.split()])
