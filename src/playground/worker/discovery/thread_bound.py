"""Whether a load made something that only the main thread can use."""

from __future__ import annotations

import gc
import sys
import threading

from playground.worker import importer
from playground.worker.binding import is_a


def made_any() -> bool:
    if any(is_a(value, threading.local) and vars(value) for value in importer.top_level_values()):
        return True
    if (connection := getattr(sys.modules.get("sqlite3"), "Connection", None)) is None:
        return False
    return any(_is_bound(each) for each in gc.get_objects() if issubclass(type(each), connection))


def _is_bound(connection: object) -> bool:
    """SQLite tells only by refusing another thread."""
    import sqlite3

    refused = []

    def use() -> None:
        try:
            sqlite3.Connection.cursor(connection).close()  # type: ignore[call-overload]
        except sqlite3.ProgrammingError as error:
            refused.append("thread" in str(error))

    thread = threading.Thread(target=use)
    thread.start()
    thread.join()
    return any(refused)
