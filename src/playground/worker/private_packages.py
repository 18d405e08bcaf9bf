"""The few packages that the worker itself needs, brought in privately where the user's environment lacks them.

The user's environment is never changed, and nothing else of the host's becomes importable.
"""

from __future__ import annotations

import ast
import contextlib
import hashlib
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FrameType, ModuleType
from typing import TYPE_CHECKING

from playground.ipc import posix
from playground.worker.failures import is_ours
from playground.worker.importer import sources

if TYPE_CHECKING:
    from playground.ipc.messages import Host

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
_MODULES = {module for modules in _PACKAGES.values() for module in modules}

_lent: set[str] = set()
"""The modules that have become importable although the environment does not have them."""


def borrowed_by(file: str) -> list[str]:
    """What a user's file imports that only works here, and would be missing when their own program runs."""
    statements = sources[file].imports if _lent and file in sources else []
    names = [each.module or "" for each in statements if isinstance(each, ast.ImportFrom) and not each.level]
    names += [alias.name for each in statements if isinstance(each, ast.Import) for alias in each.names]
    return sorted(_lent.intersection(name.partition(".")[0] for name in names))


class Supplier:
    """The last finder asked, so it hears only of modules that the environment lacks."""

    def __init__(self, host: Host, installing: Callable[[str], None]) -> None:
        self._host = host
        self._installing = installing
        self._folders: list[str] = []

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if path is not None or name not in _MODULES:
            return None
        importer = _importing_file()
        asking = next((folder for folder in self._folders if importer.startswith(f"{folder}/")), None)
        if asking:  # a supplied package, for what it needs in turn
            folder = asking
        elif name in _PACKAGES and (is_ours(importer) or (name == "pydantic" and importer in sources)):
            # Pydantic alone goes to the user's code too: the API for writing tools takes its models.
            self._folders.append(folder := str(self._folder(name)))
        elif is_ours(importer) or (name == "pydantic_core" and self._folders):
            folder = next((each for each in self._folders if Path(each, name).exists()), "")
        else:
            return None
        if folder and (spec := PathFinder.find_spec(name, [folder])):
            if name == "pydantic":
                _prefer_typing_extensions(folder)
            _lent.add(name)
            return spec
        return None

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


def _prefer_typing_extensions(folder: str) -> None:
    """The environment may have one too old for this Pydantic. A newer one serves the environment's code as well."""
    if importlib.util.find_spec("typing_extensions") is None:
        return
    if spec := PathFinder.find_spec("typing_extensions", [folder]):
        assert spec.loader
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


def _importing_file() -> str:
    frame: FrameType | None = sys._getframe(2)
    while frame and (frame.f_globals.get("__package__") == "importlib" or frame.f_code.co_name == "find_spec"):
        frame = frame.f_back
    return frame.f_code.co_filename if frame else ""
