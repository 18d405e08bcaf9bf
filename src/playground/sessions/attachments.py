"""The pictures and files of calls: their content, and their place beside a session."""

from __future__ import annotations

import base64
import functools
import os
from pathlib import Path

from playground.authoring import media_types
from playground.sessions import events as ev


def content(attachment: ev.Attachment) -> bytes | None:
    """None if its file is gone, or is no longer what the tool returned."""
    try:
        data = base64.b64decode(attachment.data) if attachment.data else Path(attachment.file).read_bytes()
    except (OSError, ValueError):
        return None
    return data if attachment.name.startswith(media_types.digest(data)) else None


def encoded(attachment: ev.Attachment) -> str:
    return base64.b64encode(content(attachment) or b"").decode()


def placeholder(attachment: ev.Attachment) -> str:
    return media_types.placeholder(attachment.name, attachment.media_type, attachment.bytes)


def summary(attachment: ev.Attachment) -> str:
    return f"{attachment.media_type} · {attachment.bytes:,} bytes"


def of_event(event: ev.Event) -> tuple[ev.Attachment, ...]:
    return event.attachments if isinstance(event, ev.CallFinished) else ()


def placed(event: ev.Event, folder: Path) -> ev.Event:
    """With its attachments' files in this folder. The place that a stored event names is never trusted."""
    moved = [each.replace(file=str(folder.absolute() / each.name)) for each in of_event(event)]
    return event.replace(attachments=tuple(moved)) if moved else event


def save(attachment: ev.Attachment, folder: Path) -> Path | None:
    """Write it for its owner alone, unless it is there. None if its content is lost. Raises `OSError`."""
    target = folder / attachment.name
    if target.is_file() and target.stat().st_size == attachment.bytes:
        return target
    if (data := content(attachment)) is None:
        return None
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(target, "wb", opener=functools.partial(os.open, mode=0o600)) as file:
        file.write(data)
    return target
