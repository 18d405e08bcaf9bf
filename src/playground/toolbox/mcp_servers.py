"""The running MCP servers. Each has a worker of its own, which outlasts reloads of the Python tools."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import hashlib
import json
import math
import os
import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from playground.ipc.definition import Problem, ToolSpec
from playground.ipc.messages import Connect, Listed
from playground.masking.credentials import without_credentials
from playground.sessions import known_keys
from playground.settings import ENV_FILE, Settings
from playground.text import one_line
from playground.toolbox import launch, mcp_configs
from playground.toolbox.catalog import Catalog
from playground.toolbox.loaded_files import Stamp, Stamps, stamp
from playground.toolbox.server_files import ServerFiles
from playground.toolbox.worker_process import WorkerLost, WorkerProcess

_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".php", ".sh", ".jar")


@dataclasses.dataclass
class Audience:
    """Who hears what happens between loads.

    Attributes:
        changed: Told when a server's tools change.
        sign_in: Shows a request to sign in, which a load then does not wait for. By default it goes to the terminal.
    """

    changed: Callable[[], None]
    sign_in: Callable[[str], object] | None = None


class McpServer:
    def __init__(self, entry: mcp_configs.ServerConfig, settings: Settings, audience: Audience) -> None:
        self._settings = settings
        self._audience = audience
        self.entry = entry
        self._words = entry.words
        self._following: asyncio.Task[None] | None = None
        self._starting = asyncio.Lock()
        self._files: ServerFiles | None = None
        self._sources = b""
        self.label = entry.label or _label(self._words)
        self.workers: list[WorkerProcess] = []
        self.specs: list[ToolSpec] = []
        self.problems: list[Problem] = []
        self.warning = ""
        self.has_library = False

    @property
    def stamps(self) -> Stamps:
        return self._files.stamps if self._files else {}

    @property
    def name(self) -> str:
        return self.specs[0].group if self.specs else self.entry.name or self.label

    async def start(self, afresh: bool) -> None:
        """One that is running, or that failed, is left as it is unless its files have changed."""
        async with self._starting:
            if afresh or not self._files or self._files.edited:
                await self._start()

    async def current(self) -> WorkerProcess | None:
        async with self._starting:
            if not self.workers[-1].usable:
                await self._start()
                self._audience.changed()
        return self.workers[-1] if self.workers[-1].usable else None

    async def _start(self) -> None:
        if self.entry.problem:
            self.problems = [Problem(self.label, None, self.entry.problem)]
            return
        self.retire()
        folder = Path(self.entry.options.get("cwd", ""))
        scripts = [folder / word for word in self._words if word.endswith(_CODE) and stamp(folder / word)]
        known_keys.learn_settings(self._settings)
        known_keys.learn_env_files(script.parent for script in scripts)
        # The earlier files too: one that is imported only during a call is still part of the code.
        self._files = ServerFiles([*scripts, ENV_FILE, *map(Path, self.stamps)])
        self._sources = b""
        request = Connect(
            op="connect",
            words=self._words,
            options=self.entry.options,
            imports=self._files.listing.name,
            attended=bool(self._audience.sign_in or os.isatty(0) or os.getenv("BROWSER")),
            import_timeout=self._settings.import_timeout,
        )
        worker = WorkerProcess(launch.start_relay(request), self._settings.max_output_bytes)
        self.workers = [*(each for each in self.workers if each.child.alive), worker]
        started = asyncio.Event()
        worker.on_sign_in = lambda url: self._ask_to_sign_in(url, started)
        self._following = asyncio.create_task(self._follow(worker, started))
        self._following.add_done_callback(lambda _: started.set())
        await started.wait()

    def _ask_to_sign_in(self, url: str, started: asyncio.Event) -> None:
        message = f"Sign in to this MCP server, in the browser that opens or at {url}"
        if self._audience.sign_in is None:
            print(f"{self.label}: {message}", file=sys.stderr, flush=True)
        elif started.is_set():
            self._audience.sign_in(f"{self.label}: {message}")
        else:
            self.specs, self.problems = [], [Problem(self.label, None, message)]
            started.set()

    async def _follow(self, worker: WorkerProcess, started: asyncio.Event) -> None:
        try:
            listed = await worker.wait_for("listed", self._settings.import_timeout)
        except WorkerLost as lost:
            listed = {"event": "listed", "tools": [], "failure": f"Its client {lost}."}
        with contextlib.suppress(WorkerLost):  # the next call starts another
            while True:
                self._take(listed)
                if "failure" in listed:
                    self._give_up(worker, listed["failure"])
                if started.is_set():
                    self._audience.changed()
                started.set()
                listed = await worker.wait_for("listed", math.inf)

    def _give_up(self, worker: WorkerProcess, failure: str) -> None:
        stderr = worker.idle_output.text("stderr").strip()
        last_words = f" Its last words: {stderr.splitlines()[-1][:500]}" if stderr else ""
        self.problems = [Problem(self.label, None, f"This MCP server is not available. {failure}{last_words}", stderr)]
        worker.retire()

    def retire(self) -> None:
        """End it once its running calls have finished."""
        self._stop_following()
        for old in self.workers:
            old.retire()

    def _stop_following(self) -> None:
        if self._following:
            self._following.cancel()

    def _take(self, loaded: Listed) -> None:
        assert self._files
        self._sources = self._sources or self._files.digest()
        self.warning, self.has_library = loaded.get("stray", ""), loaded.get("has_library", False)
        self.problems = [
            Problem(self.label, None, f"The tool {name!r} is left out, as clients refuse its definition. {why}.")
            for name, why in loaded.get("refused", {}).items()
            if self.entry.offers(name)
        ]
        self.specs = []
        for each in loaded["tools"]:
            if not self.entry.offers(each.name):
                continue
            described = [vars(each), self._words, *self.entry.options.values()]
            code = hashlib.sha256(json.dumps(described).encode() + self._sources).hexdigest()[:12]
            group = self.entry.name or each.group or self.label
            self.specs.append(dataclasses.replace(each, group=group, file=self.label, code=code))

    async def close(self, grace: float) -> None:
        self._stop_following()
        await asyncio.gather(*(each.child.close(grace) for each in self.workers))
        if self._files:
            self._files.listing.close()


class Servers:
    def __init__(self, settings: Settings, audience: Audience) -> None:
        self._settings = settings
        self.audience = audience
        self._configs = [path for target in settings.mcp if (path := mcp_configs.config_file(target))]
        self._config_stamps: dict[str, Stamp] = {}
        self._servers: list[McpServer] = []
        self._retired: list[McpServer] = []
        self.owners: dict[str, McpServer] = {}

    async def start(self, afresh: bool) -> None:
        self._read_entries()
        await asyncio.gather(*(server.start(afresh) for server in self._servers))

    def _read_entries(self) -> None:
        """Follow the config files as they are now. A server whose entry is the same keeps running."""
        files = [*self._configs, ENV_FILE] if self._configs else []
        self._config_stamps = {str(file.absolute()): stamp(file) for file in files}
        entries = [entry for target in self._settings.mcp for entry in mcp_configs.entries(target)]
        self._config_stamps |= {str(each.env_file): stamp(each.env_file) for each in entries if each.env_file}
        before, self._servers = self._servers, []
        for index, entry in enumerate(entries):
            if entry not in entries[:index]:
                running = next((server for server in before if server.entry == entry), None)
                self._servers.append(running or McpServer(entry, self._settings, self.audience))
        for server in before:
            if server not in self._servers:
                server.retire()
                self._retired.append(server)

    def stamps(self) -> dict[str, Stamp]:
        return {file: then for server in self._servers for file, then in server.stamps.items()} | self._config_stamps

    @property
    def with_library(self) -> list[McpServer]:
        return [server for server in self._servers if server.has_library]

    def remarks(self) -> list[str]:
        said = []
        for server in self._servers:
            if server.specs and (text := server.specs[0].prompt_context) and self._settings.prompt_context:
                said.append(f"The instructions of {server.name} go into the system prompt: {one_line(text, 200)}")
        return said

    def warnings(self) -> list[str]:
        return [f"{server.label}: {server.warning}" for server in self._servers if server.warning]

    def added_to(self, catalog: Catalog) -> Catalog:
        """The Python tools and the servers' together. The first to use a name keeps it."""
        tools, problems = dict(catalog.tools), list(catalog.problems)
        self.owners = {}
        for server in self._servers:
            problems += server.problems
            for spec in server.specs:
                if earlier := tools.get(spec.name):
                    message = f"The name {spec.name!r} is already used by the tool at {earlier.source}."
                    problems.append(Problem(server.label, None, message))
                else:
                    tools[spec.name], self.owners[spec.name] = spec, server
        return dataclasses.replace(catalog, tools=tools, problems=problems)

    async def close(self, grace: float) -> None:
        await asyncio.gather(*(server.close(grace) for server in (*self._servers, *self._retired)))


def _label(words: list[str]) -> str:
    """How the server is named on screen and in sessions: without headers, variables and other likely secrets."""
    words = without_credentials(words)
    if url := re.match(r"(https?://)(?:[^/?#]*@)?([^?#]*)", words[0], re.IGNORECASE):
        return url[1].lower() + url[2]
    command = words[next((index for index, word in enumerate(words) if "=" not in word), 0) :]
    options = [index for index, word in enumerate(command) if word.startswith("--") or "://" in word]
    return shlex.join(command[: options[0]] if options else command) or "MCP server"
