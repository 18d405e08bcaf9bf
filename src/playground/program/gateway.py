"""The host's side of the gateway, which watches programs that have no hooks. `worker/gateway.py` is its process."""

from __future__ import annotations

import contextlib
import os
import re
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from playground.ipc import posix, routes
from playground.ipc.program_names import GATEWAY, SOCKET
from playground.settings import read_environment

_ENV_FILE = re.compile(r"""--env-file(?:-if-exists)?[=\0]["']?([^\0]+)""")


def _from_env_files(command: Sequence[str]) -> dict[str, str]:
    """What uv, Node and their like would set. They skip a variable that is set already, as ours will be."""
    names = os.environ.get("UV_ENV_FILE", "").split()
    for words in [command, *(each.split() for each in command if " " in each)]:  # the latter is a shell's script
        names += [found[1].rstrip("\"';") for found in _ENV_FILE.finditer("\0".join(words))]
    values: dict[str, str] = {}
    for name in filter(os.path.isfile, names):  # reading a pipe would use it up
        from dotenv import dotenv_values

        with contextlib.suppress(OSError), Path(name).open(encoding="utf-8-sig", errors="replace") as file:
            values |= {key: value for key, value in dotenv_values(stream=file).items() if value}
    return values


class GatewayLaunch:
    """Its process is started only if something connects, so a program with hooks pays nothing for it."""

    def __init__(self) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.process: subprocess.Popen[bytes] | None = None
        self._ours: dict[str, str] = {}

    def variables(self, environment: Mapping[str, str], command: Sequence[str]) -> dict[str, str]:
        """Those to add to a program's environment. A program may load `.env` itself, and would not override them."""
        self._ours = {name: environment[name] for name in (SOCKET, posix.FAMILY)}
        self._ours[GATEWAY] = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        saved = read_environment()
        defaults = {name: saved.get(name) or default for name, default in routes.BASE_URLS.items()}
        variables = self._ours | routes.pointed({**_from_env_files(command), **environment}, self._ours, defaults)
        if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in environment):
            skipped = environment.get("no_proxy") or environment.get("NO_PROXY", "")
            address = self._ours[GATEWAY].removeprefix("http://")
            variables |= dict.fromkeys(
                ("no_proxy", "NO_PROXY") if skipped != "*" else (), f"{skipped},{address}".lstrip(",")
            )
        return variables

    def start(self) -> subprocess.Popen[bytes]:
        descriptor, quiet = self.listener.fileno(), subprocess.DEVNULL
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "playground.worker.gateway", str(descriptor)],
            env=os.environ | self._ours,
            pass_fds=[descriptor],
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            start_new_session=True,
        )
        return self.process

    def close(self) -> None:
        self.listener.close()
        if self.process:
            self.process.kill()
            self.process.wait()
