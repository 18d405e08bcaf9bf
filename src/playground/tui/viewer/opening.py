"""Handing an attachment to the desktop."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL

from playground.authoring import media_types
from playground.errors import UsageError
from playground.sessions import attachments
from playground.sessions import events as ev
from playground.text import short_path


async def open_attachment(attachment: ev.Attachment) -> str:
    """Returns what to tell the user. Without a desktop, a copy is saved in the working directory."""
    data = await asyncio.to_thread(attachments.content, attachment)
    if data is None:
        raise UsageError(f"{short_path(attachment.file)} is missing, or is no longer what the tool returned.")
    kind = media_types.sniff(data)  # not what a session from elsewhere claims it to be
    named = attachment.replace(name=f"{media_types.digest(data)}.{media_types.suffix(kind or '')}")
    opener = _opener() if kind else None
    try:
        if opener:
            file = Path(attachment.file)
            if not (file.name == named.name and file.is_file()):
                file = attachments.save(named, Path(tempfile.mkdtemp(prefix="playground-"))) or file
            if await _opens(opener, file):
                return f"Opened {short_path(str(file))}"
        attachments.save(named, Path.cwd())
    except OSError as error:
        raise UsageError(f"{named.name} could not be saved: {error.strerror}.") from None
    return f"Saved as {named.name}"


def _opener() -> str | None:
    if sys.platform == "darwin":
        return None if "SSH_CONNECTION" in os.environ else shutil.which("open")
    return shutil.which("xdg-open") if os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY") else None


async def _opens(opener: str, file: Path) -> bool:
    process = await asyncio.create_subprocess_exec(
        opener, file, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
    )
    with contextlib.suppress(TimeoutError):  # some stay for as long as the window does
        await asyncio.wait_for(process.wait(), 1)
    return not process.returncode
