"""What to change where a vendor's published guide no longer matches its package.

A framework's `GUIDE_ADVICE` lists pairs: a pattern for the exception's text, and the advice.
"""

from __future__ import annotations

import importlib
import re
import sys
import traceback

from playground.worker.frameworks import FRAMEWORKS, chainless

_LANGFUSE = (
    r"No module named 'langfuse\.decorators'|name 'langfuse_context' from 'langfuse'",
    "Guides written for Langfuse 2 use langfuse.decorators, which is gone. "
    "Write `from langfuse import observe`, and use `get_client()` in place of `langfuse_context`.",
)


def advice(error: BaseException, text: str) -> str | None:
    known = [_LANGFUSE] if "langfuse" in sys.modules else []
    for framework in FRAMEWORKS:
        if framework.package in sys.modules:
            known += getattr(importlib.import_module(framework.folder), "GUIDE_ADVICE", [])
    for pattern, words in known:
        if re.search(pattern, text[:1000]):
            return words
    if isinstance(error, ImportError) and "chainless" not in sys.modules and _importing(error, "chainless"):
        return (
            f"Chainless cannot be imported with the newest releases of what it needs. Run: {install(*chainless.PINS)}"
        )
    return None


def _importing(error: BaseException, package: str) -> bool:
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_code.co_filename.endswith(f"-packages/{package}/__init__.py") for frame, _ in frames)


def install(*requirements: str) -> str:
    import shlex

    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *requirements])
