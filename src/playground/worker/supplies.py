"""The few packages that the worker itself needs, brought in privately where the user's environment lacks them.

The user's environment is never changed, and nothing else of the host's becomes importable.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from playground import posix
from playground.worker.failures import is_ours
from playground.worker.importer import sources

# Each package to install, with the top-level modules that it brings.
_PACKAGES = {
    "pydantic": ["pydantic", "pydantic_core", "annotated_types", "typing_extensions", "typing_inspection"],
    "docstring_parser": ["docstring_parser"],
    "jsonschema": [
        "jsonschema",
        "jsonschema_specifications",
        "referencing",
        "rpds",
        "attr",
        "attrs",
        "typing_extensions",
    ],
}

borrowed_by: set[str] = set()
"""The user's files that import Pydantic although their environment does not have it."""


class Supplier:
    """The last finder asked, so it hears only of modules that the environment lacks."""

    def __init__(self, host: dict[str, Any], installing: Callable[[str], None]) -> None:
        self._host = host
        self._installing = installing

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _PACKAGES:
            return None
        importer = _importing_file()
        if name == "pydantic" and importer in sources:
            borrowed_by.add(importer)
        elif not is_ours(importer):
            return None
        folder = str(self._folder(name))
        # Ahead of the environment, where an old typing_extensions would not do for a new Pydantic.
        sys.path.insert(0 if name == "pydantic" else len(sys.path), folder)
        importlib.invalidate_caches()
        return PathFinder.find_spec(name, [folder])

    def _folder(self, package: str) -> Path:
        import sysconfig

        host = self._host
        same_python = sysconfig.get_config_var("EXT_SUFFIX") == host["abi"]
        host_folder = Path(host["packages"])
        versions = sorted(each.name for each in host_folder.glob(f"{package}-*.dist-info"))
        key = repr([versions, str(host_folder) if same_python else sysconfig.get_config_var("EXT_SUFFIX")])
        folder = Path(host["cache"], f"{package}-{hashlib.sha256(key.encode()).hexdigest()[:12]}", "site-packages")
        if folder.exists():
            return folder
        import shutil
        import tempfile

        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=folder.parent))
        try:
            if same_python:
                for module in _PACKAGES[package]:
                    for pattern in module, f"{module}.py", f"{module}-*.dist-info":
                        for each in host_folder.glob(pattern):
                            (draft / each.name).symlink_to(each)
            else:
                version = versions[-1].removesuffix(".dist-info").partition("-")[2]
                self._install(f"{package}=={version}", draft)
            with contextlib.suppress(OSError):  # another worker was quicker
                draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return folder

    def _install(self, requirement: str, folder: Path) -> None:
        import shutil
        import subprocess

        self._installing(requirement)
        uv = os.environ.get("UV") or shutil.which("uv")
        if uv:
            command = [uv, "pip", "install", "--python", sys.executable, "--compile-bytecode"]
        else:
            command = [self._host["python"], "-m", "pip", "--python", sys.executable, "install"]
        with posix.alarm_paused():
            done = subprocess.run(
                [*command, "--target", str(folder), requirement], capture_output=True, text=True, cwd=folder
            )
        if done.returncode:
            last_words = (done.stderr.strip().splitlines() or ["no message"])[-1]
            raise ImportError(
                f"{sys.executable} lacks {requirement}, and a private copy could not be installed: {last_words}"
            )


def _importing_file() -> str:
    frame: FrameType | None = sys._getframe(2)
    while frame and (frame.f_code.co_filename.startswith("<frozen") or frame.f_code.co_name == "find_spec"):
        frame = frame.f_back
    return frame.f_code.co_filename if frame else ""
