"""Tools that use each library that effects are recorded from. Every value that must not be stored is PRIVATE."""

# ruff: noqa: PTH103, PTH105, PTH123, SIM115

import asyncio
import copy
import inspect
import os
import pathlib
import pickle
import sqlite3
import subprocess
import tempfile
import threading
import traceback
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import asyncpg
import httpx
import psycopg
import psycopg2
import requests
import sqlalchemy
from sqlalchemy.ext.asyncio import create_async_engine

_POOL = ThreadPoolExecutor(1)
_POOL.submit(int).result()


def fetch(url: str) -> list:
    """Post with each blocking client."""
    headers = {"Authorization": "PRIVATE"}
    replies = [
        httpx.post(f"{url}/httpx?q=PRIVATE", content="PRIVATE", headers=headers).text,
        _POOL.submit(requests.post, f"{url}/requests?q=PRIVATE", "PRIVATE", headers=headers).result().text,
    ]
    request = urllib.request.Request(f"{url}/urllib?q=PRIVATE", b"PRIVATE", headers)
    thread = threading.Thread(target=lambda: replies.append(urllib.request.urlopen(request).read().decode()))
    thread.start()
    thread.join()
    return replies


async def fetch_async(url: str) -> list:
    """Post with each async client."""
    async with httpx.AsyncClient() as client, aiohttp.ClientSession() as session:
        first = await client.post(f"{url}/httpx?q=PRIVATE", json={"a": "PRIVATE"})
        async with session.post(f"{url}/aiohttp", params={"q": "PRIVATE"}, json={"a": "PRIVATE"}) as second:
            return [first.text, await second.text()]


def query_sqlite(times: int) -> None:
    """Repeat a query."""
    connection = sqlite3.connect(":memory:")
    for number in range(times):
        connection.execute(f"SELECT {number}, ?", ["PRIVATE"]).fetchall()
    with sqlalchemy.create_engine("sqlite://").connect() as other:
        other.execute(sqlalchemy.text("SELECT :a AS alchemy"), {"a": "PRIVATE"})


async def query_postgres(folder: str) -> list:
    """Query with each driver."""
    place = {"host": folder, "user": "tester"}
    with psycopg.connect(dbname="postgres", **place) as connection:
        rows = [connection.execute("SELECT %s AS plain, pg_sleep(0.05)", ["PRIVATE"]).fetchone()]
        composed = psycopg.sql.SQL("SELECT {} AS composed").format("PRIVATE")
        rows.append(connection.execute(composed).fetchone())
        rows += connection.cursor().stream("SELECT 'PRIVATE' AS streamed")
    with psycopg2.connect(dbname="postgres", **place).cursor() as cursor:
        cursor.execute("SELECT %s AS two", ["PRIVATE"])
        rows.append(cursor.fetchone())
    other = await asyncpg.connect(database="postgres", **place)
    rows.append(await other.fetchrow("SELECT $1::text AS asyncpg", "PRIVATE"))
    engine = create_async_engine("postgresql+psycopg:///postgres", connect_args=place)
    async with engine.connect() as connection:
        rows.append((await connection.execute(sqlalchemy.text("SELECT :a AS alchemy"), {"a": "PRIVATE"})).one())
    return [row[0] == "PRIVATE" for row in rows]


async def run_and_write() -> None:
    """Start processes and write files."""
    subprocess.run(["sh", "-c", "exit 3 # PRIVATE"])
    await (await asyncio.create_subprocess_exec("sleep", "0.05")).wait()
    os.system("true")
    pathlib.Path("report.txt").write_text("PRIVATE")
    with tempfile.NamedTemporaryFile(dir=".", delete=False) as draft:
        os.replace(draft.name, "atomic.txt")
    os.makedirs(".cache", exist_ok=True)
    pathlib.Path(".cache/entry").write_text("")
    pathlib.Path("report.txt").read_text()
    __import__("_writes_on_import")


def look_around() -> list:
    """What a program could notice of the wrappers."""

    class Holder:
        opener = open

    try:
        open("no/such/file", "w")
    except OSError as error:
        frames = len(traceback.extract_tb(error.__traceback__))
    connection = sqlite3.connect(":memory:")
    return [
        frames,
        Holder().opener(os.devnull).read(),
        inspect.isbuiltin(open),
        pickle.loads(pickle.dumps(open)) is copy.deepcopy(open) is open,
        os.open in os.supports_dir_fd,
        repr(open),
        repr(type(connection)),
        type(connection.execute("SELECT 1")) is sqlite3.Cursor,
    ]
