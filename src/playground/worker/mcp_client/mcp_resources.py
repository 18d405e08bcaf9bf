"""A running server's resources and prompts. The host asks for them as a call to a tool without a name."""

from __future__ import annotations

import functools
from typing import Any

import mcp
from mcp.shared.uri_template import UriTemplate

from playground.authoring.context import ToolContext
from playground.ipc.messages import LibraryItem
from playground.worker.adapters.mcp_common import all_pages
from playground.worker.binding import Binding, Prepared
from playground.worker.execution import tool_loop
from playground.worker.mcp_client.bindings import with_client
from playground.worker.mcp_client.remote import Remote


class Library(Binding):
    """With no arguments it gives every `LibraryItem`. With `item` and `values`, that one's messages."""

    def __init__(self, remote: Remote) -> None:
        super().__init__("", "", {}, "mcp", is_async=True)
        self._remote = remote

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        tool_loop.wait_for(self._remote.revive())
        return Prepared(arguments)

    async def run(self, prepared: Prepared, context: ToolContext) -> Any:
        work = functools.partial(_read, **prepared.values) if prepared.values else _items
        return await with_client(self._remote, prepared, work)


async def _items(client: Any) -> list[LibraryItem]:
    items = []
    if client.server_capabilities.resources is not None:
        items += [_item("resource", str(each.uri), each) for each in await _all(client.list_resources, "resources")]
        for each in await _all(client.list_resource_templates, "resource_templates"):
            template = UriTemplate.parse(each.uri_template)
            fields = {name: (None, name not in template.query_variable_names) for name in template.variable_names}
            items.append(_item("template", each.uri_template, each, fields))
    if client.server_capabilities.prompts is not None:
        for each in await _all(client.list_prompts, "prompts"):
            fields = {one.name: (one.description, bool(one.required)) for one in each.arguments or ()}
            items.append(_item("prompt", each.name, each, fields))
    return items


async def _all(list_page: Any, field: str) -> list[Any]:
    try:
        return await all_pages(list_page, field)
    except mcp.MCPError as error:
        if error.code != mcp.types.METHOD_NOT_FOUND:  # many have resources and no templates
            raise
        return []


def _item(kind: Any, name: str, listed: Any, fields: dict[str, Any] | None = None) -> LibraryItem:
    fields = fields or {}
    properties = {key: {"type": "string", "description": about or ""} for key, (about, _) in fields.items()}
    required = [key for key, (_, is_required) in fields.items() if is_required]
    return {
        "kind": kind,
        "name": name,
        "description": listed.description or listed.title or "",
        "schema": {"type": "object", "properties": properties, "required": required, "additionalProperties": False},
    }


async def _read(client: Any, item: LibraryItem, values: dict[str, str]) -> list[dict[str, Any]]:
    if item["kind"] == "prompt":
        return [_plain(each) for each in (await client.get_prompt(item["name"], values)).messages]
    uri = UriTemplate.parse(item["name"]).expand(values) if item["kind"] == "template" else item["name"]
    contents = (await client.read_resource(uri)).contents
    return [{"role": "user", "content": {"type": "resource", "resource": _plain(each)}} for each in contents]


def _plain(model: Any) -> Any:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)
