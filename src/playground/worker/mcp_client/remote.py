"""The connection to the server, and its list of tools."""

from __future__ import annotations

import asyncio
import contextlib
import warnings
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

import mcp
from mcp.client.oauth import OAuthError
from mcp_types.methods import validate_server_result
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from playground.authoring.errors import ToolDefinitionError
from playground.worker import failures
from playground.worker.adapters.mcp_common import OpenClient, all_pages, first_cause
from playground.worker.frameworks.mcp_sdk.adapter import open_client
from playground.worker.mcp_client.transports import Transport
from playground.worker.mcp_client.wiretap import Wiretap

T = TypeVar("T")

_PROBE_TIME = 10.0


async def _assume_complete(message: Any, call_next: Any) -> Any:
    """The protocol says that a result without a type is complete, and the SDK refuses it."""
    result = await call_next(message)
    is_modern = message.context.protocol_version in MODERN_PROTOCOL_VERSIONS
    return {"resultType": "complete"} | result if is_modern and not message.is_notification else result


@dataclass
class ToolListing:
    """`refused` says, by its name, why a tool is left out."""

    name: str
    instructions: str
    tools: list[Any]
    refused: dict[str, str]
    has_library: bool


class Remote:
    """The server. `changed` is called when its tools may be different."""

    def __init__(self, transport: Transport, changed: Callable[[], object]) -> None:
        self.transport = transport
        self.wiretap = Wiretap(changed, not transport.url)
        self.connection = OpenClient(self._open)
        self._changed = changed
        self._faults: dict[str, str] = {}

    @contextlib.asynccontextmanager
    async def _open(self) -> AsyncIterator[Any]:
        async with contextlib.AsyncExitStack() as stack:
            transport = self.wiretap.around(await self.transport.open(stack))
            client = await stack.enter_async_context(
                open_client(transport, middleware=[self._spare_good_tools, _assume_complete])
            )
            if client.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS and client.server_capabilities.logging:
                with contextlib.suppress(mcp.MCPError), warnings.catch_warnings():
                    warnings.simplefilter("ignore")  # deprecated in 2026, and the only way before
                    await client.set_logging_level("debug")
            listening = asyncio.create_task(self._listen(client))
            stack.callback(listening.cancel)
            yield client

    async def _listen(self, client: Any) -> None:
        """Servers on the 2026 protocol announce a change only to those who subscribe. Older ones refuse this."""
        if getattr(client.server_capabilities.tools, "list_changed", False):
            with contextlib.suppress(Exception):
                async with client.listen(tools_list_changed=True) as events:
                    async for _ in events:  # the wiretap has acted on it
                        pass

    async def _spare_good_tools(self, message: Any, call_next: Any) -> Any:
        """The SDK would refuse a whole list for one malformed tool."""
        result = await call_next(message)
        if message.method != "tools/list" or not isinstance(tools := result.get("tools"), list):
            return result
        version, kept = message.context.protocol_version, []
        for tool in tools:
            name = str(tool.get("name", "") if isinstance(tool, dict) else "")
            try:
                validate_server_result("tools/list", version, result | {"tools": [tool]})
            except ValidationError as error:
                if (fault := error.errors()[0])["loc"][:1] != ("tools",):
                    raise
                self._faults[name] = f"{'.'.join(map(str, fault['loc'][2:]))}: {fault['msg']}"
            else:
                self._faults[name] = "It has an x-mcp-header that the protocol does not allow"  # if the SDK drops it
                kept.append(tool)
        return result | {"tools": kept}

    async def offer(self, patience: float) -> ToolListing:
        async def ask() -> ToolListing:
            client = await self.connection.client()
            self._faults = {}
            tools = await self._tools(client, all_pages(client.list_tools, "tools"))
            names = {tool.name for tool in tools}
            refused = {name: why for name, why in self._faults.items() if name not in names}
            can = client.server_capabilities
            has_library = can.resources is not None or can.prompts is not None
            name = getattr(client.server_info, "name", "")
            return ToolListing(name, client.instructions or "", tools, refused, has_library)

        try:
            return await self._within(patience, ask())
        except asyncio.TimeoutError:
            raise ToolDefinitionError(f"No answer after {patience:g} s (the import_timeout setting).") from None

    async def _tools(self, client: Any, listing: Coroutine[Any, Any, Any]) -> Any:
        """A server may have only resources or prompts."""
        try:
            return await listing
        except mcp.MCPError as error:
            if error.code == mcp.types.METHOD_NOT_FOUND and client.server_capabilities.tools is None:
                return []
            raise

    async def _within(self, seconds: float, work: Coroutine[Any, Any, T]) -> T:
        """Signing in has the SDK's own limit."""
        task = asyncio.create_task(work)
        try:
            while not (await asyncio.wait([task], timeout=seconds))[0]:
                if not self.transport.signing_in:
                    raise asyncio.TimeoutError
            return task.result()
        finally:
            task.cancel()

    async def revive(self) -> None:
        """Connect again if the server has gone. A call is never repeated, so the check comes before it."""
        try:
            client = await self.connection.client()
            await self._within(_PROBE_TIME, self._tools(client, client.list_tools()))
        except asyncio.TimeoutError:  # busy, which is not gone
            return
        except OAuthError as error:
            raise ConnectionError(self.explain(error)) from None
        except Exception:
            await self.connection.close()
            try:
                await self.connection.client()
            except Exception as error:
                raise ConnectionError(f"The server cannot be reached. {self.explain(error)}") from None
            self._changed()

    def explain(self, error: BaseException) -> str:
        error = first_cause(error)
        if own := next((each for each in (error, error.__cause__) if isinstance(each, ToolDefinitionError)), None):
            return str(own)
        said = f"{self.transport.status or type(error).__name__}: {failures.describe(error)['message']}".rstrip(".: ")
        if isinstance(error, OAuthError):
            return f"Signing in failed. {said}. If it takes a fixed token, give that in an Authorization header."
        return f"{said}."
