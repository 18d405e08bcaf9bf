"""A reply as MCP content."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any

from mcp import types
from pydantic import TypeAdapter

from playground.authoring.media_types import placeholder
from playground.ipc.outcome import AttachmentData
from playground.ipc.serve_messages import ClientReply
from playground.text import encodable

_BLOCKS = TypeAdapter(list[types.ContentBlock])


def sendable(data: Any) -> Any:
    """One lone surrogate would keep the whole message from being sent."""
    if isinstance(data, dict):
        return {sendable(name): sendable(value) for name, value in data.items()}
    if isinstance(data, list):
        return [sendable(each) for each in data]
    return encodable(data) if isinstance(data, str) else data


def content_of(reply: ClientReply, media_types: Collection[str] | None) -> list[types.ContentBlock]:
    """An attachment that is not of the `media_types` goes as its path. None lets all go as they are."""
    blocks = _own_blocks(reply) or [
        types.TextContent(text=encodable(reply["text"])),
        *map(_block, reply["attachments"]),
    ]
    paths = {
        each["data"]: types.TextContent(text=encodable(_whereabouts(each, Path(reply["files"][each["name"]]))))
        for each in reply["attachments"]
        if media_types is not None and each["media_type"] not in media_types
    }
    return [paths.get(_data(block) or "", block) for block in blocks]


def _whereabouts(attachment: AttachmentData, path: Path) -> str:
    where = f"is saved as {path}" if path.is_file() else "could not be saved, and this client cannot take it"
    return f"{placeholder(attachment['name'], attachment['media_type'], attachment['bytes'])} {where}"


def _data(block: types.ContentBlock) -> str | None:
    if isinstance(block, types.EmbeddedResource) and isinstance(block.resource, types.BlobResourceContents):
        return block.resource.blob
    return block.data if isinstance(block, types.ImageContent | types.AudioContent) else None


def _block(attachment: AttachmentData) -> types.ContentBlock:
    kind, data = attachment["media_type"], attachment["data"]
    if kind.startswith("image/"):
        return types.ImageContent(data=data, mime_type=kind)
    if kind.startswith("audio/"):
        return types.AudioContent(data=data, mime_type=kind)
    file = types.BlobResourceContents(uri=f"attachment:{attachment['name']}", mime_type=kind, blob=data)
    return types.EmbeddedResource(resource=file)


def _own_blocks(reply: ClientReply) -> list[types.ContentBlock]:
    """An MCP server's content as it came, with each placeholder's data put back. Empty if the result is not that."""
    if not reply["blocks"]:
        return []
    kept = {placeholder(each["name"], each["media_type"], each["bytes"]): each["data"] for each in reply["attachments"]}
    try:
        blocks = _BLOCKS.validate_python(sendable(reply["blocks"]))
        for block, given in zip(blocks, reply["blocks"], strict=True):
            if given["type"] in ("image", "audio") and isinstance(block, types.ImageContent | types.AudioContent):
                block.data = kept[block.data]
            elif isinstance(block, types.EmbeddedResource) and isinstance(block.resource, types.BlobResourceContents):
                block.resource.blob = kept[block.resource.blob]
    except (ValueError, KeyError):
        return []
    # A server's text alone is recorded as text, so such a list is the tool's data.
    return [] if all(block.type == "text" for block in blocks) else blocks
