"""A running server's tool."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

import mcp
from mcp.client.oauth import OAuthError

from playground.authoring.context import ToolContext
from playground.authoring.errors import ToolDefinitionError
from playground.authoring.schemas import SchemaValidator
from playground.worker.adapters import mcp_questions
from playground.worker.adapters.mcp_common import describe, progress_to, result_value
from playground.worker.binding import Binding, Prepared
from playground.worker.execution import tool_loop
from playground.worker.frameworks.mcp_sdk.adapter import send
from playground.worker.mcp_client.remote import Remote


async def with_client(remote: Remote, prepared: Prepared, work: Callable[[Any], Awaitable[Any]]) -> Any:
    """Use the client, with its messages and the server's questions going to this call."""
    client = await remote.connection.client()
    with mcp_questions.calling(prepared) as call:
        try:
            return await work(client)
        except OAuthError as error:
            raise ConnectionError(remote.explain(error)) from None
        except mcp.MCPError as error:
            if error.code != mcp.types.CONNECTION_CLOSED:
                raise mcp.MCPError(error.code, error.message, error.data) from None
            raise ConnectionError(
                "The connection closed during the call, which may or may not have run. The next call connects again."
            ) from None
        finally:
            remote.wiretap.forget(call)


class RemoteBinding(Binding):
    def __init__(self, listed: Any, instructions: str, remote: Remote) -> None:
        super().__init__(
            name=listed.name,
            description=listed.description or "",
            schema=listed.input_schema,
            kind="mcp",
            is_async=True,
        )
        describe(self, listed, instructions)
        self._remote, self._output_schema = remote, listed.output_schema
        self._validator: SchemaValidator | None = None
        try:
            self._validator = SchemaValidator(self.schema)
        except ToolDefinitionError as error:
            self.notes.append(f"{error}. Only the server checks the arguments.")

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        if self._validator:
            self._validator.validate(arguments)
        tool_loop.wait_for(self._remote.revive())
        properties = self.schema.get("properties", {}).items()
        defaults = {name: each["default"] for name, each in properties if isinstance(each, dict) and "default" in each}
        return Prepared(
            arguments | {name: each for name, each in defaults.items() if name not in arguments}, payload=arguments
        )

    async def run(self, prepared: Prepared, context: ToolContext) -> Any:
        transport = self._remote.transport
        if prepared.skip_cache and (why := transport.why_maybe_stale()):  # a rerun
            prepared.notes.append(why)
        transport.was_called = True
        result = await with_client(
            self._remote, prepared, lambda client: send(client, self.name, prepared.payload, progress_to(context))
        )
        return result_value(result, self._output_schema)
