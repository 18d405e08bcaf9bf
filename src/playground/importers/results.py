"""A tool's result, from text, a value or content blocks. Pictures and files in it become attachments."""

from __future__ import annotations

import base64
from typing import Any

from playground.authoring import media_types
from playground.importers.found import TracedResult
from playground.importers.values import first, label
from playground.sessions import attachments
from playground.sessions import events as ev
from playground.text import as_text
from playground.traffic.turns import Json

_TEXT = ("text", "input_text", "output_text")
_MEDIA = ("image", "image_url", "input_image", "document", "input_file", "blob")


def returned(call_id: Any, name: Any, content: Any, status: ev.Status | None = None) -> TracedResult:
    result = TracedResult(label(call_id), label(name), as_text(content), status=status)
    if isinstance(content, list) and content and all(map(_is_block, content)):
        result.text = "\n".join(_block_text(each, result.attachments) for each in content)
    elif not isinstance(content, str):
        result.exact = (content,)
    return result


def _is_block(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if item.get("type") in _TEXT:
        return isinstance(item.get("text"), str)
    return item.get("type") in _MEDIA and bool(_encoded(item))


def _block_text(block: Json, kept: list[ev.Attachment]) -> str:
    if block["type"] in _TEXT:
        return label(block["text"])
    try:
        data = base64.b64decode(_encoded(block), validate=True)
    except ValueError:
        return as_text(block)
    kind = media_types.sniff(data) or media_types.UNKNOWN
    name = f"{media_types.digest(data)}.{media_types.suffix(kind)}"
    kept.append(ev.Attachment(name=name, media_type=kind, bytes=len(data), data=_encoded(block)))
    return attachments.placeholder(kept[-1])


def _encoded(block: Json) -> str:
    """A block's content in base64. One that only has an address has none: nothing is fetched."""
    held = first(block, "source", "image_url", "file_data", "base64", "data", "content")
    if isinstance(held, dict):
        held = first(held, "data", "url") if held.get("type") != "text" else None
    if not isinstance(held, str) or "://" in held[:10]:
        return ""
    return held.partition(";base64,")[2] if held.startswith("data:") else held
