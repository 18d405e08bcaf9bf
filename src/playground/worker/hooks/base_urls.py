"""The program sees its own base URL variables, and its children get the gateway's. `ipc/routes.py` has the design."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from playground.ipc import routes
from playground.ipc.program_names import GATEWAY, SOCKET, STARTED_BY
from playground.worker.patching import around

_ours = {name: os.environ.get(name, "") for name in (GATEWAY, SOCKET)}
_ENV_PLACE = 10
"""Of `env` among the arguments of `subprocess.Popen`."""


def restore() -> None:
    """Only in `os.environ`: C code, `os.system` and `os.execv` still get the gateway."""
    for name in routes.BASE_URLS.keys() & os.environ.keys():
        gateway, _, token = (value := os.environ[name]).rpartition("/")
        if gateway == _ours[GATEWAY] and (route := routes.read(_ours, token)):
            if route[1]:
                os.environ[name] = route[1]
            else:
                del os.environ[name]
            os.putenv(name, value)


def patch_subprocess(module: Any) -> None:
    @around(module.Popen, "__init__")
    def _(start: Any, process: Any, *args: Any, **options: Any) -> None:
        given = os.environ if options.get("env") is None else options["env"]
        if len(args) <= _ENV_PLACE and hasattr(given, "keys") and all(isinstance(name, str) for name in given):
            with contextlib.suppress(OSError):  # the run is over
                texts = {name: os.fsdecode(given[name]) for name in (*routes.BASE_URLS, STARTED_BY) if name in given}
                options["env"] = {**given, **routes.pointed(texts, _ours, routes.BASE_URLS if GATEWAY in given else {})}
                if GATEWAY in given and (command := _words(args[0] if args else options.get("args"), options)):
                    folder = os.path.abspath(os.fsdecode(options.get("cwd") or "."))  # noqa: PTH100 (a slow import)
                    options["env"][STARTED_BY] = routes.started_by(texts, command, folder)
        start(process, *args, **options)


def _words(command: Any, options: dict[str, Any]) -> list[str]:
    """Nothing for an iterator, which reading would use up, or for what `Popen` is about to refuse."""
    try:
        words = list(map(os.fsdecode, command if isinstance(command, list | tuple) else [command]))
    except TypeError:
        return []
    return ["sh", "-c", *words] if options.get("shell") else words
