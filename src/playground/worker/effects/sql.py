"""SQL statements as effects. Their parameters are never looked at."""

from __future__ import annotations

from typing import Any

from playground.worker.effects import summaries
from playground.worker.effects.recording import OpenEffect, begin, effect_of, follow_jobs, own, watch


def _executing(cursor: Any, query: Any, *rest: Any, **options: Any) -> OpenEffect | None:
    if not isinstance(query, (str, bytes)):  # psycopg's composed statements, and template strings
        query = "?".join(query.strings) if hasattr(query, "strings") else query.as_string(cursor)
    return begin("sql", summaries.statement(query), cursor)


def _committing(connection: Any) -> OpenEffect | None:
    return begin("sql", "COMMIT")


def watch_sqlite(sqlite3: Any) -> None:
    """SQLite does its work as rows are fetched, so that time counts too."""

    def ending(connection: Any, error: Any = None, *rest: Any) -> OpenEffect | None:
        return begin("sql", "ROLLBACK" if error else "COMMIT") if connection.in_transaction else None

    for kind in sqlite3.Connection, sqlite3.Cursor:
        watch(kind, "execute executemany executescript", _executing, lambda effect, cursor, _: own(effect, cursor))
    watch(sqlite3.Cursor, "fetchone fetchmany fetchall", effect_of)
    watch(sqlite3.Connection, "commit __exit__", ending)


def watch_aiosqlite(module: Any) -> None:
    follow_jobs(module.Connection, "_execute")


def watch_psycopg(psycopg: Any) -> None:
    for kind in psycopg.Cursor, psycopg.AsyncCursor:
        watch(kind, "execute executemany copy stream", _executing)
    for kind in psycopg.ServerCursor, psycopg.AsyncServerCursor:
        watch(kind, "execute", _executing)
        watch(kind, "fetchone fetchmany fetchall", effect_of)
    for kind in psycopg.Connection, psycopg.AsyncConnection:
        watch(kind, "commit", _committing)


def watch_psycopg2(psycopg2: Any) -> None:
    watch(psycopg2.extensions.cursor, "execute executemany copy_expert", _executing)
    watch(psycopg2.extensions.connection, "commit", _committing)


def watch_asyncpg(asyncpg: Any) -> None:
    watch(asyncpg.Connection, "execute executemany fetch fetchrow fetchval", _executing)


def watch_sqlalchemy(module: Any) -> None:
    """This covers the drivers that are not watched themselves."""
    watch(
        module.DefaultDialect,
        "do_execute do_executemany do_execute_no_params",
        lambda dialect, cursor, statement, *rest, **options: _executing(cursor, statement),
    )
