"""Telling the host what the program reads from its user, and when that is a password."""

from __future__ import annotations

import builtins
import os
from typing import Any

from playground.ipc.program_names import FED
from playground.worker.hooks import link
from playground.worker.hooks.patches import around


def patch_input() -> None:
    if os.environ.get(FED):
        return

    @around(builtins, "input")
    def _(read: Any, prompt: object = "", /) -> str:
        text: str = read(prompt)
        link.tell({"event": "typed", "text": text, "prompt": str(prompt)})
        return text


def patch_getpass(module: Any) -> None:
    @around(module, "getpass")
    def _(read: Any, *args: Any, **options: Any) -> str:
        link.tell({"event": "asks_secret"})
        text: str = read(*args, **options)
        link.tell({"event": "typed", "text": text, "prompt": None})
        return text
