"""Patching a library at the moment that the program imports it."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from playground.worker.frameworks import FRAMEWORKS, Framework
from playground.worker.hooks import link

Patch = Callable[[ModuleType], None]


def on_import(libraries: dict[str, str]) -> None:
    """Patch each framework that has a seam, and each of `libraries` with its `module:function` in this package."""
    patches: dict[str, Patch] = {name: functools.partial(_patch_library, patch) for name, patch in libraries.items()}
    patches |= {each.seam_in: functools.partial(_patch_framework, each) for each in FRAMEWORKS if each.seam_in}
    sys.meta_path.insert(0, _Finder(patches))
    for name in patches.keys() & sys.modules.keys():
        patches[name](sys.modules[name])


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


class _Finder:
    def __init__(self, patches: dict[str, Patch]) -> None:
        self._patches = patches

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._patches:
            return None
        others = [each for each in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(each, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, self._patches[name])  # type: ignore[assignment]
        return spec


class _Loader:
    """Wraps and does not change a loader, since pytest has one for all modules."""

    def __init__(self, loader: Any, patch: Patch) -> None:
        self._loader, self._patch = loader, patch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        self._patch(module)


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replace a method with the decorated function, which gets the old one as its first argument."""

    def replace(new: Callable[..., Any]) -> None:
        old = getattr(owner, name)

        async def call_async(*args: Any, **kwargs: Any) -> Any:
            return await new(old, *args, **kwargs)

        def call(*args: Any, **kwargs: Any) -> Any:
            return new(old, *args, **kwargs)

        is_async = new.__code__.co_flags & 0x80  # `inspect` is slow to import
        setattr(owner, name, functools.wraps(old)(call_async if is_async else call))

    return replace
