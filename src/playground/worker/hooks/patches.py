"""Applying the hooks' patches to the libraries and frameworks that the program imports."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from types import ModuleType

from playground.worker.frameworks import FRAMEWORKS, Framework
from playground.worker.hooks import link
from playground.worker.patching import Patch, after_import


def on_import(libraries: dict[str, str]) -> None:
    """Patch each framework that has a seam, and each of `libraries` with its `module:function` in this package."""
    patches: dict[str, Patch] = {name: functools.partial(_patch_library, patch) for name, patch in libraries.items()}
    patches |= {each.seam_in: functools.partial(_patch_framework, each) for each in FRAMEWORKS if each.seam_in}
    after_import(patches)


def _patch_library(patch: str, module: ModuleType) -> None:
    file, _, function = patch.partition(":")
    with link.ours(f"preparing {module.__name__}"):
        getattr(importlib.import_module(f"{__package__}.{file}"), function)(module)


def _patch_framework(framework: Framework, module: ModuleType) -> None:
    """A version that lacks the seam is still safe, as its calls are then decided in the reply."""
    if framework.module not in sys.modules:  # the project's own package of the same name
        return
    with link.ours(f"preparing {module.__name__}"), contextlib.suppress(ImportError, AttributeError):
        importlib.import_module(f"{framework.folder}.seam").patch(module)
