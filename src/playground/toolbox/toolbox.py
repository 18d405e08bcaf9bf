"""The loaded tools and the workers that hold them: the `ToolSource` of the playground's own chat."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import Callable

from playground.ipc.definition import AgentSpec, ToolSpec
from playground.settings import Settings
from playground.toolbox import mcp_configs
from playground.toolbox.catalog import Catalog, Change
from playground.toolbox.launch import WorkerChild
from playground.toolbox.loaded_files import LoadedFiles
from playground.toolbox.loader import Loader
from playground.toolbox.mcp_servers import Audience, Servers
from playground.toolbox.source import CallHandle
from playground.toolbox.worker_call import WorkerCall
from playground.toolbox.worker_process import WorkerProcess


class Toolbox:
    def __init__(self, settings: Settings, loading: WorkerChild | None = None) -> None:
        """`loading` is a worker from `launch.start_loading`, for a front end that started one early."""
        self.settings = settings
        self.catalog = Catalog()
        self.listeners: list[Callable[[Change], None]] = []
        self.live = False
        """Whether edits are followed. If so, a spare worker is kept and no call starts on stale code."""
        self.loader = Loader(settings, loading)
        self.found_agents: list[AgentSpec] = []
        """Those of the latest load that opened none."""
        self._agent = ""
        self._loading = asyncio.Lock()
        self.servers = Servers(settings, Audience(self._announce))
        self._hints = mcp_configs.hints(settings.mcp)

    @property
    def files(self) -> LoadedFiles:
        return self.loader.files

    async def load(self) -> Catalog:
        """Load the tools in a new worker. Calls that are running finish in the old one."""
        async with self._loading:
            return await self._load(restart_servers=True)

    async def ready(self) -> None:
        """Wait for a load that is under way."""
        async with self._loading:
            pass

    async def refresh(self) -> None:
        """Load again if a file has changed."""
        async with self._loading:
            if self.files.changed():
                await self._load()

    async def _load(self, restart_servers: bool = False) -> Catalog:
        await asyncio.gather(self.servers.start(restart_servers), self.loader.load())
        self.files.stamps |= self.servers.stamps()
        self._announce()
        if self.live:
            self.loader.keep_spare()
        return self.catalog

    def switch(self, agent: str) -> None:
        """Offer the tools of another of the opened agents. With no name, those of the first."""
        self._agent = agent
        if self.loader.catalog.as_agent(agent).agent != self.catalog.agent:
            self._announce()

    def reach(self, tool: str, recorded: ToolSpec | None = None) -> None:
        """Switch to an agent that has the tool of a recorded call."""
        wanted = [recorded.agent if recorded else "", self.catalog.agent, *self.catalog.of_agents]
        if owner := next((each for each in wanted if tool in self.catalog.of_agents.get(each, ())), None):
            self.switch(owner)

    def _announce(self) -> None:
        own = self.loader.catalog.as_agent(self._agent)
        merged = self.servers.added_to(own)
        before, self.catalog = (
            self.catalog,
            dataclasses.replace(
                merged,
                agents=own.agents,
                agent=own.agent,
                of_agents=own.of_agents,
                warnings=[*own.warnings, *self.servers.warnings()],
                hints=[*self._hints, *self.servers.remarks()],
            ),
        )
        if not self.settings.agent:
            self.found_agents = own.agents
        for listener in self.listeners:
            listener(Change(before, self.catalog))

    def tell_newcomers(self) -> None:
        """Tell the listeners of a load that ended before any of them was there."""
        if (catalog := self.catalog).python or catalog.problems:
            for listener in self.listeners:
                listener(Change(Catalog(), catalog))

    async def worker_for(self, tool: str) -> WorkerProcess | None:
        if server := self.servers.owners.get(tool):
            self.files.stamps = server.stamps | self.files.stamps  # a call may have imported more
        if self._loading.locked() or self._needs_load(tool):
            async with self._loading:
                if self._needs_load(tool):
                    await self._load()
        return await server.current() if (server := self.servers.owners.get(tool)) else self.loader.worker

    def _needs_load(self, tool: str) -> bool:
        lost = not (self.loader.worker and self.loader.worker.usable) and tool not in self.servers.owners
        return lost or (self.live and bool(self.files.edited()))

    def handle(self) -> CallHandle:
        return WorkerCall(self)

    async def close(self, grace: float = 1.0) -> None:
        """End every worker. The current one gets `grace` seconds to flush files and run exit handlers."""
        self.live = False
        await asyncio.gather(self.servers.close(grace), self.loader.close(grace))
