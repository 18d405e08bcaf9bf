"""`--mcp`: servers that are programs of their own."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import COMMAND, REPOSITORY, environments, playground, strict, until, write
from support.mcp_servers import STDIO, free_port, serving

pytestmark = pytest.mark.slow

TOOLS = ["add", "about", "picture", "fail", "chatty", "grow", "die", "header", "dig_in"]


@pytest.fixture(autouse=True)
def server_file(project):
    return Path(shutil.copy(REPOSITORY / "tests/cases/mcp_server.py", "server.py"))


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


async def test_stdio_from_an_environment_without_mcp(load):
    write(".env", "SHED_KEY=from-dotenv")
    bench = await load(python=environments.environment(), tools=[], mcp=[STDIO])
    assert (list(bench.tools), bench.problems) == (TOOLS, [])
    assert (bench.tools["add"].kind, bench.tools["add"].group) == ("mcp", "shed")
    assert await bench.result("add", a=2) == 3
    assert "a:" in await bench.refusal("add", a="two")
    assert (await bench.result("about"))["key"] == "from-dotenv"
    assert await bench.result("picture") == [
        {"type": "text", "text": "a dot"},
        {
            "type": "image",
            "data": "[attachment 8f8cbb7dcf46e0bc7d532657.png: image/png, 3 bytes]",
            "mimeType": "image/png",
        },
    ]
    assert (await bench.failure("fail")).message == "out of nails"

    calling = asyncio.ensure_future(bench.call("chatty"))
    await until(lambda: any(run.call.live.progress == "half" for run in bench.engine.runner.running.values()))
    bench.engine.stop()
    outcome = await calling
    assert outcome.status == "cancelled" and "on stderr" in outcome.stderr and "logged" in outcome.logs

    await bench.result("grow")
    await until(lambda: "grown" in bench.tools)
    assert await bench.result("grown") == "new"
    assert (await bench.result("about"))["calls"] == 1


async def test_a_server_that_died_is_started_again(load):
    bench = await load(python=sys.executable, tools=[], mcp=[STDIO])
    assert "may or may not have run" in (await bench.failure("die")).message
    pid = (await bench.result("about"))["pid"]
    os.kill(pid, signal.SIGKILL)
    await until(lambda: not is_running(pid))
    assert await bench.result("add", a=1) == 2


async def test_a_server_outlasts_python_reloads_but_not_its_own_edits(load, server_file):
    bench = await load("def add():\n    return 'mine'", sys.executable, mcp=[STDIO])
    toolbox = bench.engine.toolbox
    (problem,) = bench.problems
    assert "'add' is already used by the tool at tools/kit.py:1" in problem
    first, code = await bench.result("about"), bench.tools["about"].code

    write("tools/kit.py", "def other():\n    return 'edited'")
    await toolbox.refresh()
    assert [await bench.result("other"), await bench.result("add", a=1)] == ["edited", 2]
    assert (await bench.result("about"))["pid"] == first["pid"] and bench.tools["about"].code == code

    server_file.write_text(server_file.read_text().replace('"first"', '"second"'))
    await toolbox.refresh()
    assert (await bench.result("about"))["version"] == "second" and bench.tools["about"].code != code
    await until(lambda: not is_running(first["pid"]))


async def test_http_with_a_header_and_a_restart(load, monkeypatch):
    monkeypatch.setenv("SHED_TOKEN", "t0ken")
    url = f"http://127.0.0.1:{(port := free_port())}/mcp"
    async with serving(port):
        targets = [f"{url}?key=hush 'Authorization: Bearer $SHED_TOKEN'", f"{url}/wrong"]
        bench = await load(python=sys.executable, tools=[], mcp=targets)
        assert list(bench.tools) == TOOLS and bench.tools["add"].source == url
        (problem,) = bench.problems
        assert "HTTP 404" in problem
        assert await bench.result("header") == "Bearer t0ken"
    assert "cannot be reached" in (await bench.failure("add", a=1)).message
    async with serving(port):
        assert await bench.result("add", a=1) == 2


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("no-such-program --flag", "There is no program called no-such-program"),
        ("server.py", "name its interpreter"),
        ("sh -c 'echo no database >&2'", "Its last words: no database"),
        ("http://127.0.0.1:{port}/mcp", "ConnectError"),
        ("http://127.0.0.1:{port}/mcp 'Authorization: Bearer $NOT_SET'", "$NOT_SET, which is not set"),
    ],
)
async def test_a_server_that_is_not_there_spoils_nothing_else(load, target, words):
    bench = await load("def mine():\n    return 1", sys.executable, mcp=[target.format(port=free_port())])
    (problem,) = bench.problems
    assert words in problem
    assert await bench.result("mine") == 1


@pytest.mark.cold
async def test_a_server_that_never_answers_is_ended(load):
    target = "sh -c 'echo $$ > pid; exec sleep 600'"
    bench = await load(python=sys.executable, tools=[], mcp=[target], import_timeout=2)
    assert "No answer after 2 s" in bench.problems[0]
    await until(lambda: not is_running(int(Path("pid").read_text())))


def test_the_command_line_needs_no_tool_directory():
    record = strict(playground("call", "add", "a=2", "b=3", "--json", "--mcp", STDIO).stdout)
    assert (record["status"], record["result"]) == ("ok", 5)
    refused = playground("list", "--mcp", "python 'unclosed")
    assert refused.returncode == 2 and "No closing quotation" in refused.stderr


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.cold
async def test_no_server_outlives_the_host(ending):
    with subprocess.Popen([*COMMAND, "call", "dig_in", "--mcp", STDIO], stdin=subprocess.DEVNULL) as host:
        try:
            pids = (await until(lambda: Path("pids").exists() and Path("pids").read_text())).split()
            assert all(map(is_running, pids))
        finally:
            host.send_signal(ending)
    await until(lambda: not any(map(is_running, pids)))
