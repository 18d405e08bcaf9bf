"""What today's tools declare to be secret. A trace does not record that, so the tools are loaded for it."""

from __future__ import annotations

import functools
from pathlib import Path

from playground.ipc.definition import ToolSpec
from playground.settings import Settings
from playground.toolbox.catalog import Catalog


class ToolMasks:
    """Unless `loaded` gives them, the tools of the settings are loaded when they are first needed. None is called."""

    def __init__(self, settings: Settings, loaded: Catalog | None = None) -> None:
        self._settings = settings
        self._loaded = loaded

    @functools.cached_property
    def _catalog(self) -> Catalog:
        if self._loaded is not None:
            return self._loaded
        if self._settings.targets == ["tools"] and not Path("tools").exists() and not self._settings.mcp:
            return Catalog()
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as thread:  # the caller's thread may be running a loop of its own
            return thread.submit(asyncio.run, self._load()).result()

    async def _load(self) -> Catalog:
        from playground.toolbox.toolbox import Toolbox

        toolbox = Toolbox(self._settings)
        try:
            return await toolbox.load()
        finally:
            await toolbox.close(grace=0)

    @functools.cached_property
    def specs(self) -> list[ToolSpec]:
        """The tools that mask anything, those of an agent's sub-agents included."""
        groups = [*self._catalog.of_agents.values(), self._catalog.tools]
        return [spec for tools in groups for spec in tools.values() if spec.trace_mask or not spec.trace]

    def refusal(self, called: set[str]) -> str:
        """Say why calls of these tools cannot be saved: one may be a tool that failed to load, with unknown masks."""
        unknown = called.difference(self._catalog.tools, *self._catalog.of_agents.values())
        if not (unknown and self._catalog.problems):
            return ""
        return (
            f"{self._catalog.problems[0]}\nWhat {min(unknown)} masks is not known while that fails to load, so its "
            "calls were not imported. Correct it, or name the tools that do load with --tools."
        )
