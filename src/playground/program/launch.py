"""Starting the user's program with the hooks in it. Kept light: it runs before anything else is imported."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from playground.errors import UsageError
from playground.ipc import posix, routes, signs
from playground.ipc.program_names import INPUT, SOCKET, file_identity
from playground.program.gateway import GatewayLaunch
from playground.program.launchers import base_urls, require_no_own_default
from playground.program.terminal import PseudoTerminal, take_control

_SITE = Path(__file__).parent.parent / "worker" / "hooks" / "site"
_ISOLATED = re.compile(
    r"(?:^|[\s/!])(?:python|pypy)[\d.]*(?:\s+-[XW]\s*\S+|\s+-[a-bd-ln-zA-VY-Z]+)*?\s+(-[a-bd-ln-zA-VY-Z]*[IES])"
)
_PRELOAD = _SITE.parent.parent / "node" / "preload.cjs"
_CONTAINERS = ("docker", "podman")
_PROVIDERS = "OPENAI ANTHROPIC GOOGLE GEMINI AZURE_OPENAI OPENROUTER DEEPSEEK GROQ MISTRAL XAI"
_KEYS = [f"{provider}_API_KEY" for provider in _PROVIDERS.split()]


def require_hookable(command: Sequence[str]) -> None:
    """Refuse a command that would plainly run with nothing watched."""
    if (found := shutil.which(command[0])) is None:
        hint = f" To run a script, name its interpreter: -- python {command[0]}" if command[0].endswith(".py") else ""
        raise UsageError(f"There is no program called {command[0]}.{hint}")
    if Path(command[0]).name in _CONTAINERS:
        raise UsageError(
            f"{command[0]} was not started: a container has neither the hooks nor a way to the gateway, "
            "so its tool calls would run unseen and unapproved. `playground serve` offers tools to any MCP client."
        )
    with Path(found).open("rb") as file:
        first = file.readline(300).decode("latin-1")
    for text in " ".join(command), first if first.startswith("#!") else "":
        if isolated := _ISOLATED.search(text):
            raise UsageError(
                f"{shlex.join(command)} was not started: Python's {isolated[1]} skips the hooks, "
                "so its tool calls would run unseen and unapproved. Run it without that option."
            )


class Launch:
    """One run of the program. Its processes connect to `listener`, which only this user can reach.

    Args:
        captured: Its output comes to `process.stdout`, and it is kept away from the terminal.
        fed: Its standard input is `process.stdin`.
        terminal: A pseudo-terminal stands in for both of those pipes.
        errors_to: Where its standard error goes while it is captured. None is our own.
        keyless: No request will be sent, so a missing key must not stop its client from being made.
    """

    def __init__(
        self,
        command: Sequence[str],
        captured: bool,
        fed: bool,
        keyless: bool = False,
        terminal: bool = False,
        errors_to: int | None = subprocess.STDOUT,
    ) -> None:
        require_hookable(command)
        urls = base_urls(command)
        if not keyless:
            require_no_own_default(command, urls)
        self.command, self.captured = list(command), captured
        self.terminal = PseudoTerminal() if terminal else None
        self.has_terminal = terminal or (not fed and os.isatty(0))
        # A socket's path may have only about 100 bytes.
        self._folder = tempfile.mkdtemp(
            prefix="playground-", dir=None if len(os.fsencode(tempfile.gettempdir())) < 70 else "/tmp"
        )
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(path := f"{self._folder}/socket")
        self.listener.listen(128)
        self.listener.setblocking(False)
        family = os.urandom(16).hex()
        paths = os.pathsep.join(filter(None, [str(_SITE), os.environ.get("PYTHONPATH")]))
        environment = dict.fromkeys(_KEYS if keyless else (), "replayed") | dict(os.environ)
        environment |= {SOCKET: path, posix.FAMILY: family, "PYTHONPATH": paths, INPUT: "" if fed else file_identity(0)}
        self.gateway = GatewayLaunch()
        environment |= self.gateway.variables(environment, urls) | self._for_node()
        environment |= {"PYTHONUNBUFFERED": "1"} if captured else {}
        environment |= {"TERM": "xterm-256color"} if terminal else {}
        theirs = self.terminal.theirs if self.terminal else None
        try:
            self.process = subprocess.Popen(
                command,
                env=environment,
                stdin=theirs or (subprocess.PIPE if fed else None),
                stdout=theirs or (subprocess.PIPE if captured else None),
                stderr=errors_to if captured else None,
                start_new_session=captured,
                preexec_fn=take_control if terminal else None,
            )
        except OSError as error:
            self._stop_listening()
            raise UsageError(f"{command[0]} could not be started: {error.strerror}.") from None
        self._guard = posix.Guard(-self.process.pid if captured else self.process.pid, family, self._folder)

    def _for_node(self) -> dict[str, str]:
        tests = {"request": signs.SIGN_OF_A_REQUEST, "tools": signs.SIGN_OF_TOOLS, "call": signs.SIGN_OF_A_CALL}
        patterns = {name: each.pattern.decode() for name, each in tests.items()}
        patterns |= {"agent": signs.SDK_AGENT.pattern, "address": signs.PROVIDERS_ADDRESS.pattern}
        shared: dict[str, object] = {"signs": patterns, "baseUrls": routes.BASE_URLS}
        shared |= {"longestCommand": routes.LONGEST_COMMAND, "mostCommands": routes.MOST_COMMANDS}
        Path(self._folder, "node.json").write_text(json.dumps(shared), encoding="utf-8")
        preload = json.dumps(str(_PRELOAD), ensure_ascii=False)
        return {"NODE_OPTIONS": f"--require {preload} {os.environ.get('NODE_OPTIONS', '')}".strip()}

    def signal(self, number: int) -> None:
        if self.process.poll() is None:
            posix.signal_process(-self.process.pid if self.captured else self.process.pid, number)

    def close(self) -> None:
        """End whatever is left of it."""
        self._guard.fire(spare=self.process.poll() is not None and not self.captured)
        self.process.wait()
        self._stop_listening()

    def _stop_listening(self) -> None:
        self.listener.close()
        self.gateway.close()
        if self.terminal:
            self.terminal.close()
        shutil.rmtree(self._folder, ignore_errors=True)
