"""Whether plain Python, with only the user's project, would make the same call and get the same value."""

from __future__ import annotations

import inspect
import itertools
import math
import sys
from pathlib import Path
from typing import Any

from playground.ipc.outcome import DirectCallData
from playground.worker import importer
from playground.worker.binding import Binding

_MOST_VALUES = 2_000
_KEPT_IN = ("func", "coroutine", "fn", "real_fn", "entrypoint", "forward", "__wrapped__")
"""Where the frameworks' decorators keep the function."""


def is_literal(value: Any) -> bool:
    """Whether it is what its JSON would be read back as."""
    waiting = [value]
    for _ in range(_MOST_VALUES):
        if not waiting:
            return True
        kind = type(each := waiting.pop())
        if kind in (dict, list) and len(each) <= _MOST_VALUES:
            if kind is dict and any(type(key) is not str for key in each):
                return False
            waiting += each.values() if kind is dict else each
        elif kind not in (str, int, float, bool, type(None)) or (kind is float and not math.isfinite(each)):
            return False
    return False


def direct_call(binding: Binding, values: dict[str, Any]) -> DirectCallData | None:
    if binding.direct is None:
        binding.direct = _find(binding) or False
    return binding.direct if isinstance(binding.direct, dict) and is_literal(values) else None


def _find(binding: Binding) -> DirectCallData | None:
    function = binding.function
    if not inspect.isfunction(function) or not binding.runs_alone:
        return None
    module = sys.modules.get(function.__module__)
    file = getattr(module, "__file__", None)
    if file not in importer.sources or not set(inspect.signature(function).parameters) <= set(
        binding.schema.get("properties", ())
    ):
        return None
    name = function.__name__
    held = vars(module).get(name)
    within = (
        ""
        if held is function
        else next((f".{each}" for each in _KEPT_IN if getattr(held, each, None) is function), None)
    )
    path = Path(file).with_suffix("")
    packages = list(itertools.takewhile(lambda folder: (folder / "__init__.py").exists(), path.parents))
    root = (packages[-1] if packages else path).parent
    parts = [part for part in path.relative_to(root).parts if part != "__init__"]
    if within is None or not all(part.isidentifier() for part in parts):
        return None
    is_async = inspect.iscoroutinefunction(function)
    return {"root": str(root), "module": ".".join(parts), "name": name, "within": within, "is_async": is_async}
