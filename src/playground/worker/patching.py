"""Patching a library at the moment that the user's code imports it."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Patch = Callable[[ModuleType], None]


def after_import(patches: Mapping[str, Patch]) -> None:
    """Apply each patch to the module of its name. Patches that were registered earlier are applied first."""
    sys.meta_path.insert(0, _Finder(patches))
    for name in patches.keys() & sys.modules.keys():
        patches[name](sys.modules[name])


class _Finder:
    def __init__(self, patches: Mapping[str, Patch]) -> None:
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
