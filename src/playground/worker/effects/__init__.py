"""What a call touched: its HTTP requests, SQL statements, subprocesses and written files.

Libraries are wrapped as they are imported. An audit hook would slow every `id()`, and so `copy.deepcopy` by half.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
from types import ModuleType

from playground.worker.effects import system
from playground.worker.patching import after_import

_LIBRARIES = {
    "httpx": "http:watch_httpx",
    "httpx2": "http:watch_httpx",
    "http.client": "http:watch_http_client",
    "urllib3.connectionpool": "http:watch_urllib3",
    "aiohttp.client": "http:watch_aiohttp",
    "sqlite3": "sql:watch_sqlite",
    "aiosqlite.core": "sql:watch_aiosqlite",
    "psycopg": "sql:watch_psycopg",
    "psycopg2": "sql:watch_psycopg2",
    "asyncpg": "sql:watch_asyncpg",
    "sqlalchemy.engine.default": "sql:watch_sqlalchemy",
    "subprocess": "system:watch_subprocess",
    "threading": "recording:follow_threads",
    "concurrent.futures.thread": "recording:follow_thread_pools",
}


def install() -> None:
    system.watch_os()
    after_import({name: functools.partial(_watch, watcher) for name, watcher in _LIBRARIES.items()})


def _watch(watcher: str, module: ModuleType) -> None:
    file, _, function = watcher.partition(":")
    with contextlib.suppress(AttributeError):  # another version, or the project's own module of that name
        getattr(importlib.import_module(f"{__name__}.{file}"), function)(module)
