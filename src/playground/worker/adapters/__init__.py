"""One module for each framework, each with a `find` function (see `binding.Adapter`)."""

from __future__ import annotations

import importlib
import sys

from playground.worker.binding import Adapter

# An adapter is loaded only if the user's code has imported the module that it serves.
_BUILT_IN = {"playground.authoring.tools": "native"}


def active_adapters() -> list[Adapter]:
    return [
        importlib.import_module(f"{__name__}.{adapter}")
        for module, adapter in _BUILT_IN.items()
        if module in sys.modules
    ]
