import functools
import http.server
import json
import os
import shutil
import subprocess
import tempfile
import threading
import time

import pytest
from support import REPOSITORY, Person, environments, write
from support.programs import program, watched

from playground import exports
from playground.analysis.effect_rows import effect_rows, last_time
from playground.analysis.waterfall import span_bars
from playground.worker.effects import summaries
from playground.worker.effects.recording import MOST_KEPT

BODY_DELAY_MS = 50


@pytest.mark.parametrize(
    ("sql", "summary"),
    [
        ("SELECT *\n  FROM t2 WHERE a = 'it''s' AND b > 1.5e3 -- why", "SELECT * FROM t2 WHERE a = ? AND b > ?"),
        (r"SELECT 'it\'s private', 2", "SELECT ?"),
        (r"SELECT 'C:\', 'private'", "SELECT ?"),
        ("SELECT $tag$ it's $$ $tag$, $1, E'x' /* who */", "SELECT ?, $1, ?"),
        (
            'SELECT "a" FROM "t" WHERE "t"."a" = "u"."a" OR b = "bob"',
            'SELECT "a" FROM "t" WHERE "t"."a" = "u"."a" OR b = ?',
        ),
        ('INSERT INTO t ("a") VALUES (1, "bob")', 'INSERT INTO t ("a") VALUES (?, ?)'),
        ("DELETE FROM t WHERE id IN (1, 2, 3, 4, 5)", "DELETE FROM t WHERE id IN (?, …)"),
        (b"SELECT '" + b"long" * 5000 + b"'", "SELECT ?"),
        ("SELECT 1 FROM t WHERE pin = 'pri'#vate'", "SELECT ? FROM t WHERE pin = ?"),
        ("UPDATE t SET pin = 'p'riva'te' WHERE id = 1", "UPDATE t SET pin = ?"),
    ],
    ids=range(10),
)
def test_a_statement_loses_its_values(sql, summary):
    assert summaries.statement(sql) == summary


@pytest.mark.parametrize(
    ("url", "summary"),
    [
        ("https://me:p@ss@example.com:443/a/b;c=1?key=1#top", "GET https://example.com/a/b"),
        ("https://example.com/bot12345:AAbbCCddEEffGGhh112233/send", "GET https://example.com/…/send"),
    ],
)
def test_an_address_loses_its_credentials(url, summary):
    assert summaries.request("get", url) == summary


@pytest.mark.parametrize(
    ("command", "summary"),
    [
        (["/usr/bin/git", "commit", "-m", "words"], "git commit -m …"),
        ("curl https://example.com?key=1", "curl …"),
        (["mysql", "-phunter2"], "mysql …"),
        ("TOKEN='a b' deploy", "sh …"),
    ],
)
def test_a_command_loses_its_values(command, summary):
    assert summaries.command(command) == summary


@pytest.fixture
def python():
    shutil.copy(REPOSITORY / "tests/cases/effects.py", write("tools/kit.py", ""))
    write("tools/_writes_on_import.py", "open('imported.txt', 'w').close()")
    pins = "sqlalchemy[asyncio]==2.1.10", "psycopg[binary]==3.3.11", "psycopg2-binary==2.9.13", "asyncpg==0.32.0"
    return environments.environment(*pins, "aiohttp", "httpx", "requests", "pydantic", "docstring-parser")


@pytest.fixture
def url():
    class SlowBody(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\n")
            time.sleep(2 * BODY_DELAY_MS / 1000)
            self.wfile.write(b"hi")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), SlowBody) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def postgres():
    """The folder of a real server's socket."""
    if not shutil.which("initdb"):
        pytest.skip("PostgreSQL is not on the PATH")
    with tempfile.TemporaryDirectory() as folder:
        user = "nobody" if os.getuid() == 0 else os.getuid()  # PostgreSQL does not run as root
        shutil.chown(folder, user)
        run = functools.partial(subprocess.run, user=user, cwd=folder, check=True)
        run(["initdb", "-N", "-U", "tester", folder])
        control = ["pg_ctl", "-D", folder, "-l", f"{folder}/log"]
        run([*control, "-o", f"-h '' -k {folder}", "start"])
        yield folder
        run([*control, "-m", "immediate", "stop"])


def listed(call):
    assert call.error is None
    return [(each.summary, each.outcome) for each in call.effects]


@pytest.mark.slow
@pytest.mark.cold
async def test_what_a_call_touched_is_listed_without_its_values(start, python, url, project):
    engine = await start(python=python)
    call = engine.runner.call

    fetched = await call("fetch", {"url": url})
    assert listed(fetched) == [(f"POST {url}/{each}", "200") for each in ("httpx", "requests", "urllib")]
    awaited = await call("fetch_async", {"url": url})
    assert listed(awaited) == [(f"POST {url}/{each}", "200") for each in ("httpx", "aiohttp")]
    assert fetched.result + awaited.result == ["hi"] * 5
    assert min(each.duration_ms for each in fetched.effects + awaited.effects) > BODY_DELAY_MS

    wrote = await call("run_and_write", {})
    files = [(str(project / name), "") for name in ("report.txt", "atomic.txt")]
    assert listed(wrote) == [("sh -c …", "exit 3"), ("sleep 0.05", "exit 0"), ("true", "exit 0"), *files]
    assert last_time(wrote, 80)[0] == "Last time: sh -c …"

    queried = await call("query_sqlite", {"times": 2000})
    assert len(queried.effects) < MOST_KEPT + 10
    labels = [bar.label for bar in span_bars(queried)]
    assert labels[0] == "2,000 × SELECT ?, ?"
    assert labels.count("SELECT ? AS alchemy") == 1
    for format in "otlp", "perfetto", "html", "markdown":
        assert "SELECT ? AS alchemy" in exports.render(engine.timeline, format)

    alone = "import json, kit; print(json.dumps(kit.look_around()))"
    expected = json.loads(subprocess.run([python, "-c", alone], cwd="tools", capture_output=True).stdout)
    assert (await call("look_around", {})).result == expected
    engine.session.close()
    assert "PRIVATE" not in engine.session.path.read_text().replace("is PRIVATE", "")


@pytest.mark.slow
async def test_postgres_drivers(start, postgres, python):
    call = await (await start(python=python)).runner.call("query_postgres", {"folder": postgres})
    assert [summary for summary, _ in listed(call) if " AS " in summary and "pg_type" not in summary] == [
        "SELECT %s AS plain, pg_sleep(?)",
        "SELECT ? AS composed",
        "SELECT ? AS streamed",
        "SELECT %s AS two",
        "SELECT $1::text AS asyncpg",
        "SELECT %(a)s AS alchemy",
    ]
    assert call.result == [True] * 6
    assert call.effects[0].duration_ms >= 50


@pytest.mark.slow
async def test_a_programs_call_has_effects_and_variables_and_approval_shows_the_last(providers):
    source = """
        import sqlite3
        from agent_loop import loop

        def count(n):
            rows = [sqlite3.connect(":memory:").execute("SELECT ?", [each]).fetchone() for each in range(n)]
            return rows[3]

        def run(name, arguments):
            try:
                return count(**arguments)
            except IndexError as error:
                return f"Error: {error}"

        loop(run, "count")
    """
    providers.script = [[["count", {"n": 3}]], [["count", {"n": 4}]], "Done."]
    person = Person()
    run = await watched(program(source), person, approve="ask")
    first, second = run.calls
    assert [each.label for each in effect_rows(second)] == ["4 × SELECT ?"]
    assert first.frames[-1][1]["locals"] == {"n": "3", "rows": "[(0,), (1,), (2,)]"}
    assert last_time(person.questions[1].earlier, 80) == ["Last time: 3 × SELECT ?"]
