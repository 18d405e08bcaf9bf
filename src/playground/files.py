"""Writing a file whole or not at all."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from playground.settings import UsageError


def write_whole(path: Path, text: str, mode: int = 0o644) -> None:
    """Replace the file in one step. One that exists keeps its permissions. Raises `UsageError`."""
    data = text.encode("utf-8", "backslashreplace")
    target = path.expanduser().resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
            path.write_bytes(data)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(target.stat().st_mode & 0o777 if target.exists() else mode)
        draft.write_bytes(data)
        draft.replace(target)
    except OSError as error:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise UsageError(f"{path} could not be written: {error.strerror}.") from None
