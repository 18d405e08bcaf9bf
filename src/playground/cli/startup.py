"""Getting the tools for a command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from playground.cli.streams import tell
from playground.errors import UsageError
from playground.files import named_targets
from playground.gc_pause import gc_paused
from playground.settings import Settings
from playground.toolbox import launch
from playground.toolbox.launch import WorkerChild

if TYPE_CHECKING:
    from playground.ipc.definition import ToolSpec
    from playground.toolbox.catalog import Catalog


def start_worker(settings: Settings) -> WorkerChild:
    """Call this before importing anything heavy, so that the worker loads meanwhile."""
    for target in (named_targets.split(each)[0] for each in settings.targets):
        could_be_module = all(part.isidentifier() for part in target.split(".")) and not target.endswith(
            (".py", ".json")
        )
        if not Path(target).exists() and (target == "tools" or not could_be_module):
            from playground.toolbox.mcp_configs import hints

            advice = "" if settings.agent else " Name your tools with --tools, or run `playground init` for examples."
            message = f"{target} does not exist.{advice}"
            raise UsageError("\n".join([message, *hints(settings.mcp)]))
    return launch.start_loading(settings)


def load_catalog(settings: Settings) -> Catalog:
    """The definitions, for a command that runs nothing."""
    worker = start_worker(settings)
    with gc_paused():
        import asyncio

        from playground.toolbox.toolbox import Toolbox

    async def load() -> Catalog:
        toolbox = Toolbox(settings, worker)
        try:
            return await toolbox.load()
        finally:
            await toolbox.close(grace=0)

    catalog = asyncio.run(load())
    return require_targets(catalog, settings)


def as_gemini(specs: list[ToolSpec], settings: Settings) -> dict[str, dict[str, Any]]:
    """The declarations that LiteLLM makes of these tools. It is loaded only if there are any."""
    if not specs:
        return {}
    import asyncio

    from playground.models.client import Models

    async def convert() -> dict[str, dict[str, Any]]:
        models = Models(settings)
        try:
            return await models.as_gemini(specs)
        finally:
            await models.close()

    return asyncio.run(convert())


def require_targets(catalog: Catalog, settings: Settings) -> Catalog:
    """A `--tools` value that names nothing, or an interpreter that cannot start, is wrong usage."""
    for problem in catalog.problems:
        if (settings.agent and not catalog.agent) or (
            not catalog.tools
            and (not catalog.python or (problem.file in settings.tools and not Path(problem.file).exists()))
        ):
            raise UsageError("\n".join([str(problem), *catalog.hints]))
    return catalog


def tell_problems(catalog: Catalog) -> None:
    for problem in catalog.problems:
        tell(str(problem))
    for remark in catalog.remarks():
        tell(remark)
