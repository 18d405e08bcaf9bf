"""The example tools, with loopback servers that answer as the real services' documentation says."""

import email.policy
import json
import shlex
import shutil
import sys
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from support import REPOSITORY, playground, write

from playground.sessions import store


class Services(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        query, body = dict(parse_qsl(address.query)), "café"
        if address.path == "/search":
            page = {"id": 1, "key": query["q"].replace(" ", "_"), "title": query["q"]}
            body = {"pages": [page | {"excerpt": '<span class="searchmatch">A</span> &amp; B'}] * int(query["limit"])}
        elif address.path == "/geocoding":
            place = {"name": "Zürich", "latitude": 47.4, "longitude": 8.5, "country": "Switzerland"}
            body = {"generationtime_ms": 0.5} | ({"results": [place]} if query["name"] == "Zürich" else {})
        elif address.path == "/forecast":
            units = {
                "temperature_2m": f"°{query['temperature_unit'][0].upper()}",
                "precipitation": "mm",
                "wind_speed_10m": "km/h",
            }
            body = {
                "current_units": units,
                "current": dict.fromkeys(query["current"].split(","), float(query["latitude"])),
            }
        self.send_response(404 if address.path == "/missing" else 200)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def services(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Services) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        for name in "search", "geocoding", "forecast":
            monkeypatch.setenv(f"{name.upper()}_URL", f"{url}/{name}")
        yield url
        server.shutdown()


@pytest.fixture
async def run(start, services):
    shutil.copytree(REPOSITORY / "tools", "tools")
    engine = await start()
    assert not engine.catalog.problems
    assert [name for name, spec in engine.catalog.tools.items() if spec.requires_approval] == ["run_python"]

    async def run(tool, **arguments):
        call = await engine.runner.call(tool, arguments)
        return f"{call.error.type}: {call.error.message}" if call.error else call.result

    return run


@pytest.mark.slow
async def test_thinking_and_the_time(run):
    assert await run("think", thought="hm") == "hm"
    now = datetime.fromisoformat((await run("current_time", zone="Asia/Tokyo"))["time"])
    assert now.utcoffset() == timedelta(hours=9)
    assert "not an IANA time zone" in await run("current_time", zone="Mars/Base")


async def test_the_shop_reads_and_never_writes(run):
    for sql in "delete from orders", "drop table orders", "attach 'x.db' as x", "pragma query_only = 0":
        assert await run("query_shop", sql=sql) == "DatabaseError: not authorized"
    assert (
        await run("query_shop", sql="select count(*) n, 'a|b' t from orders")
        == "| n | t |\n| --- | --- |\n| 12 | a\\|b |"
    )
    assert (await run("query_shop", sql="select 1 from orders a, orders b")).endswith("first 50 rows are shown.")


async def test_files_are_read_only_under_the_working_directory(run):
    write("notes/a.txt", "é")
    write(".env", "KEY=1")
    Path("link").symlink_to(write("../outside.txt", "no").resolve())
    assert await run("read_file", path="notes/a.txt") == "é"
    for path in "../outside.txt", "link", ".env":
        assert (await run("read_file", path=path)).startswith("PermissionError")


@pytest.mark.slow
async def test_python_and_email(run):
    assert await run("run_python", code="print(6 * 7)") == {"status": "ok", "stdout": "42\n", "stderr": ""}
    assert (await run("run_python", code="1 / 0"))["status"] == "error"
    saved = (await run("write_email", to="a@example.com", subject="Été", body="Hi"))["saved"]
    message = email.message_from_bytes(Path(saved).read_bytes(), policy=email.policy.default)
    assert (message["To"], message["Subject"], message.get_content()) == ("a@example.com", "Été", "Hi\n")


@pytest.mark.slow
async def test_the_web_tools(run, services):
    assert await run("fetch_url", url=f"{services}/page") == {"status": 200, "text": "café", "truncated": False}
    assert "404" in await run("fetch_url", url=f"{services}/missing")
    assert "must begin with http" in await run("fetch_url", url=Path("tools/web.py").absolute().as_uri())
    found = {"title": "Tea set", "excerpt": "A & B", "url": "https://en.wikipedia.org/wiki/Tea_set"}
    assert await run("search_web", query="Tea set", limit=2) == [found, found]
    weather = await run("get_weather", city="Zürich", unit="fahrenheit")
    assert (weather["place"], weather["temperature"]) == ("Zürich, Switzerland", "47.4 °F")
    assert await run("get_weather", city="Nowhere") == "LookupError: no place is called 'Nowhere'"


@pytest.mark.slow
def test_the_example_agent_runs_watched_fails_at_its_bug_and_is_replayed_by_run(providers):
    agent = [sys.executable, shutil.copy(REPOSITORY / "examples/agent.py", ".")]
    providers.script += [
        [["quote", {"product": "kettle", "quantity": 3}]],
        "117 euros.",
        [["quote", {"product": "mugs", "quantity": 12}]],
    ]
    done = playground("run", "--approve", "all", "--", *agent, stdin="3 kettles?\n12 mugs?\n")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "117 euros.")
    calls = store.read(store.locate("last", Path("sessions"))).timeline.calls.values()
    assert [call.result or call.error.type for call in calls] == [{"product": "kettle", "euros": 117.0}, "TypeError"]
    assert f"playground run --replay last -- {shlex.join(agent)}" in playground("replay", "last").stderr
