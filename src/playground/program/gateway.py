"""The host's side of the gateway, which watches programs that have no hooks. `worker/gateway.py` is its process."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
from collections.abc import Mapping

from playground.ipc import posix, routes
from playground.ipc.program_names import GATEWAY, SOCKET
from playground.program.launchers import BaseUrls


class GatewayLaunch:
    """Its process is started only if something connects, so a program with hooks pays nothing for it."""

    def __init__(self) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.process: subprocess.Popen[bytes] | None = None
        self._ours: dict[str, str] = {}

    def variables(self, environment: Mapping[str, str], urls: BaseUrls) -> dict[str, str]:
        """Those to add to a program's environment."""
        self._ours = {name: environment[name] for name in (SOCKET, posix.FAMILY)}
        self._ours[GATEWAY] = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        variables = self._ours | routes.pointed(urls.own, self._ours, urls.defaults)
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
