"""Pointing the providers' base URL variables at the gateway, for a program that has no hooks.

A route is a file in the run's private folder. Its name is a random token, which is also the start of the path at the
gateway. Its lines are the address to forward to, and the variable's own value. So the gateway forwards only to where a
variable has pointed, and a process that does get hooks can put its variables back.

A script between two processes with hooks may have a default that our variable hides. So `STARTED_BY` has the latest
commands, each as JSON: its words, its folder, and the variables that were unset. The host looks for a default there
before it lets a request go to the provider's address. They are URL-encoded, which is safe in a shell and can be masked.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping

from playground.ipc.program_names import GATEWAY, SOCKET, STARTED_BY

BASE_URLS = {
    "OPENAI_BASE_URL": "https://api.openai.com/v1",
    "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
    "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com",
    "OPENAI_API_BASE": "",
    "AZURE_OPENAI_ENDPOINT": "",
    "GROQ_BASE_URL": "",
}
"""Each variable with the address that clients use without it. One that has none is only ever replaced."""
LONGEST_COMMAND = 8_000
"""In characters. A longer one is left out of `STARTED_BY`, as the environment has little room."""
MOST_COMMANDS = 4


def pointed(environment: Mapping[str, str], ours: Mapping[str, str], defaults: Mapping[str, str]) -> dict[str, str]:
    """The variables to set in `environment`. `ours` names the gateway and the socket."""
    changes = {}
    for name in BASE_URLS:
        upstream = environment.get(name) or defaults.get(name, "")
        if upstream.startswith(("http://", "https://")) and not upstream.startswith(f"{ours[GATEWAY]}/"):
            changes[name] = f"{ours[GATEWAY]}/{_token(_folder(ours), upstream, environment.get(name, ''))}"
    return changes


def started_by(environment: Mapping[str, str], command: list[str], folder: str) -> str:
    """The value of `STARTED_BY` for a command that the program starts with `environment`."""
    import json
    from urllib.parse import quote

    unset = [name for name, default in BASE_URLS.items() if default and not environment.get(name)]
    entries = [*environment.get(STARTED_BY, "").split(","), quote(json.dumps([command, folder, unset]))]
    return ",".join([each for each in entries if 0 < len(each) <= LONGEST_COMMAND][-MOST_COMMANDS:])


def read(ours: Mapping[str, str], token: str) -> tuple[str, str] | None:
    """A route's address and own value, if the token is one."""
    if len(token) != 32 or not token.isalnum():
        return None
    try:
        with open(f"{_folder(ours)}/{token}", encoding="utf-8") as file:  # noqa: PTH123 (pathlib is slow to import)
            upstream, _, own = file.read().partition("\n")
    except FileNotFoundError:
        return None
    return upstream, own


def _folder(ours: Mapping[str, str]) -> str:
    return ours[SOCKET].rpartition("/")[0]


@functools.cache
def _token(folder: str, upstream: str, own: str) -> str:
    with open(f"{folder}/{(token := os.urandom(16).hex())}", "w", encoding="utf-8") as file:  # noqa: PTH123
        file.write(f"{upstream}\n{own}")
    return token
