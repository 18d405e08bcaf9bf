"""The resources and prompts of the running MCP servers."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from playground.errors import UsageError
from playground.ipc.definition import ToolSpec
from playground.ipc.messages import FormAnswer, FormQuestion, LibraryItem
from playground.ipc.outcome import AttachmentData, Outcome
from playground.text import count
from playground.toolbox.catalog import Catalog
from playground.toolbox.loaded_files import LoadedFiles
from playground.toolbox.mcp_servers import McpServer
from playground.toolbox.schema_check import NO_CONTEXT, by_schema
from playground.toolbox.source import CodeChanged, News, Refused, Validated
from playground.toolbox.toolbox import Toolbox
from playground.toolbox.worker_call import WorkerCall
from playground.toolbox.worker_process import WorkerProcess

Ask = Callable[[FormQuestion], Awaitable[FormAnswer]]


@dataclass
class Reading:
    """`messages` are MCP's prompt messages. A resource's contents are embedded in them."""

    messages: list[dict[str, Any]]
    attachments: list[AttachmentData]
    notes: list[str]

    def text(self, name_sources: bool = False) -> str:
        labelled = any(each["role"] != "user" for each in self.messages)
        return "\n\n".join(
            f"{each['role']}: " * labelled + _text(each["content"], name_sources) for each in self.messages
        )

    def losses(self) -> list[str]:
        """What `text` cannot carry."""
        said = []
        if any(each["role"] != "user" for each in self.messages):
            said.append("Its messages become one, with each role written out.")
        if self.attachments:
            said.append(f"A placeholder stands for {count(len(self.attachments), 'file')}: a prompt holds only text.")
        return said


def _text(block: dict[str, Any], name_sources: bool) -> str:
    inner = block.get("resource", block)
    text = str(next((inner[key] for key in ("text", "data", "blob", "uri") if key in inner), ""))
    return f'<resource uri="{inner["uri"]}">\n{text}\n</resource>' if name_sources and "resource" in block else text


@dataclass
class Shelved:
    """An item, and the server that has it."""

    item: LibraryItem
    server: McpServer
    toolbox: Toolbox

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.item["name"], self.item["description"], self.item["schema"])

    async def check(self, values: dict[str, Any]) -> Validated:
        return await by_schema(self.spec, values)

    async def read(self, values: dict[str, Any], ask: Ask | None = None) -> Reading:
        """Raises `UsageError`. `ask` puts the server's questions to the person."""
        outcome = await _LibraryCall(self.toolbox, self.server).run({"item": self.item, "values": values}, ask)
        return Reading(outcome.result, outcome.attachments, outcome.notes)


async def shelves(toolbox: Toolbox) -> tuple[list[Shelved], list[str]]:
    """Every item as the servers list it now, and what went wrong with any of them."""
    await toolbox.refresh()
    found, faults = [], []
    for server in toolbox.servers.with_library:
        try:
            found += [Shelved(item, server, toolbox) for item in (await _LibraryCall(toolbox, server).run({})).result]
        except UsageError as error:
            faults.append(str(error))
    return found, faults


class _LibraryCall:
    """The server's worker takes it as a call to a tool without a name."""

    def __init__(self, toolbox: Toolbox, server: McpServer) -> None:
        self._server = server
        self.settings, self.refresh, self.files = toolbox.settings, toolbox.refresh, LoadedFiles()
        self.catalog = Catalog({"": ToolSpec("", is_async=True)})

    async def worker_for(self, tool: str) -> WorkerProcess | None:
        return await self._server.current()

    async def run(self, arguments: dict[str, Any], ask: Ask | None = None) -> Outcome:
        call = WorkerCall(self)
        asking: list[asyncio.Future[FormAnswer]] = []

        def watch(news: News) -> None:
            if ask and news["event"] == "asked" and news["question"]["kind"] == "form":
                asking.append(asyncio.ensure_future(ask(news["question"])))
                asking[-1].add_done_callback(lambda done: None if done.cancelled() else call.answer(done.result()))

        try:
            validated = await call.validate("", arguments, NO_CONTEXT)
            outcome = await call.run(validated, watch, "breakpoints" if ask else None, False)
        except Refused as refusal:
            outcome = refusal.outcome
        except CodeChanged:
            outcome = Outcome.failed("error", "", "The server is not available.")
        finally:
            for each in asking:
                each.cancel()
        if outcome.error:
            raise UsageError(" ".join([f"{self._server.name}: {outcome.error['message']}", *outcome.notes]))
        return outcome
