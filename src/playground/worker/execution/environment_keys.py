"""Telling the host of each key that the user's code puts in the environment."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any


def report_keys(report: Callable[[list[str]], None]) -> None:
    """At once, as the variable may be gone again, or the process dead, before the load or the call ends."""
    real_putenv, worker = os.putenv, os.getpid()

    def putenv(name: Any, value: Any, /) -> None:
        from playground.masking.credentials import provider_keys  # most of a program's subprocesses never get here

        real_putenv(name, value)
        if os.getpid() == worker and (keys := provider_keys({os.fsdecode(name): os.fsdecode(value)})):
            report(keys)

    os.putenv = putenv  # `os.environ` sets each variable through this
