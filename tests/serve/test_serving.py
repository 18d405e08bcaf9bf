"""The real command, the SDK's client, and the real app."""

import asyncio
import base64
import contextlib
import json
import os
import re
import socket
import subprocess
import tomllib
from pathlib import Path

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client
from support import COMMAND, Person, alive, never_answers, playground, until, write
from support.driving import driving
from support.serving import KEY, connected, said

from playground.engine.approval import Decision
from playground.errors import UsageError
from playground.serve import sockets
from playground.serve.guest import Guest
from playground.sessions import store

pytestmark = pytest.mark.slow

PNG = b"\x89PNG\r\n\x1a\n" + bytes(300)
TOOLS = f"""
import os, time
from playground import ToolContext
seen = []
def note(text: str):
    "Keeps a note."
    print("noise", flush=True)
    seen.append(text)
    return seen
def crash(): os._exit(3)
def files(): return [{PNG!r}, b"%PDF-1.4" + bytes(300), "\\ud800"]
def key(): return os.environ["SHOP_API_KEY"]
def slow(context: ToolContext):
    open("began", "a").write("x")
    context.progress("half", 0.5)
    time.sleep(50)
"""


def saved_calls():
    return [call for path in Path("sessions").glob("*.jsonl") for call in store.read(path).timeline.calls.values()]


@contextlib.asynccontextmanager
async def listening(engine):
    """An app's end without its screen. Leaving it is that app being killed."""
    guests, work = [], []

    async def accept():
        while True:
            link, _ = await asyncio.get_running_loop().sock_accept(listener)
            guests.append(Guest(link, engine.runner, lambda each: work.append(asyncio.ensure_future(each))))

    with sockets.listening() as listener:
        work.append(asyncio.create_task(accept()))
        yield guests
        for each in [*work]:
            each.cancel()
        await asyncio.wait(work)
    for guest in guests:
        guest.close()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_with_no_app_rules_decide_and_a_save_tells_the_client(mode):
    write("tools/kit.py", TOOLS)
    write("playground.toml", 'rules = [{action = "allow", tool = "[ncf]*"}]')
    notices = []

    async def heard(message):
        notices.append(getattr(message, "method", message))

    async with connected(mode=mode, message_handler=heard) as client, contextlib.AsyncExitStack() as stack:
        assert client.server_capabilities.tools.list_changed
        assert (await client.list_tools()).tools[0].description == "Keeps a note."
        assert await said(client, "note", text="a") == '["a"]'
        assert "nothing ran" in await said(client, "note")
        denied = await client.call_tool("slow", {})
        assert denied.is_error and "--approve all" in denied.content[0].text and not Path("began").exists()
        assert (await client.call_tool("crash", {})).is_error
        _, picture, document = (await client.call_tool("files", {})).content
        assert (picture.mime_type, base64.b64decode(picture.data)) == ("image/png", PNG)
        assert document.resource.mime_type == "application/pdf"

        changes = await stack.enter_async_context(client.listen(tools_list_changed=True)) if mode == "auto" else None
        write("tools/more.py", "def new(): return 'fresh'")
        await (anext(aiter(changes)) if changes else until(lambda: notices))
        assert await said(client, "new") == "fresh"
        write("tools/more.py", "def new(: pass")
        with pytest.raises(mcp.MCPError, match=r"more\.py:1") as unknown:
            await client.call_tool("new", {})
        assert unknown.value.code == -32602
    assert set(notices) <= {"notifications/tools/list_changed"}  # a stray line would be here as an exception
    calls = saved_calls()
    assert [each.status for each in calls] == ["ok", "invalid", "denied", "crashed", "ok", "ok", "invalid"]
    assert {(each.origin, each.record()["client"]) for each in calls} == {("mcp", "agent")}
    assert (calls[0].sent, calls[0].finished.stdout) == ('["a"]', "noise\n")


async def test_the_app_decides_and_reruns_though_its_own_tools_differ(start):
    write("served.py", TOOLS)
    engine = await start("def note(text: str): return 'another tool of that name'")
    async with connected("--tools", "served.py", "--approve", "all", name="claude-code") as client:
        assert await said(client, "note", text="before") == '["before"]'
        async with driving(engine) as user:
            await until(sockets.of_apps)
            calling = asyncio.create_task(said(client, "note", text="asked"))
            await user.sees("note, for claude-code")
            await user.decides("y")
            assert await calling == '["before", "asked"]'
            await user.sees("claude-code › note(")
            await user.waits(1)
            assert "older code" not in user.screen
            user.app.ui.select(user.calls[0])
            user.app.ui.go_to("notebook")
            await user.press("r")
            await user.waits(2)
            assert user.calls[1].result == ["before", "asked", "asked"]

            calling = asyncio.create_task(said(client, "note", text="never"))
            await until(lambda: engine.runner.is_asking)
            await user.app.stop_work()
            assert "stopped before it began" in await calling
        await until(lambda: not sockets.of_apps())
        assert await said(client, "note", text="after") == '["before", "asked", "asked", "after"]'


async def test_a_call_that_is_withdrawn_or_loses_its_app_never_runs_and_none_runs_twice(start):
    write("playground.toml", "approval_timeout = 2")
    engine, older = await start(TOOLS), await start()
    gate, progress = engine.runner.gate, []

    async def edit(question):
        return Decision("run", edited=await question.check({"text": "edited"}))

    async def report(value, total, message):
        progress.append(message)

    async with connected("--approve", "all") as client, listening(older):
        async with listening(engine) as guests:
            with socket.socket(socket.AF_UNIX) as killed:
                killed.bind(stale := f"{sockets.of_apps()[0]}9")
            gate.approver = Person(edit, Decision("deny", reason="Not now."), Decision("answer", answer="mine"))
            assert re.fullmatch(r'The user changed .*\n\["edited"\]', await said(client, "note", text="a"))
            assert not Path(stale).exists() and not older.timeline.calls
            assert "Not now." in await said(client, "note", text="b")
            assert await said(client, "note", text="c") == "mine"
            assert await said(client, "key") == KEY
            assert KEY not in engine.session.path.read_text()

            gate.approver = never_answers
            calling = asyncio.create_task(said(client, "note", text="cancelled"))
            await until(lambda: engine.runner.is_asking)
            calling.cancel()
            await until(lambda: not engine.runner.running)

            # An app that hears of the withdrawal too late, and approves.
            late = asyncio.Event()
            gate.approver = lambda question: approve_after(late)
            guests[0]._withdraw = lambda *heard: late.set()
            expired = await client.call_tool("note", {"text": "expired"}, progress_callback=report)
            assert expired.is_error and "approval_timeout" in expired.content[0].text
            assert progress[0] == "Waiting for approval in the playground"
            await until(lambda: not engine.runner.running)

            gate.approver = Person(Decision("run"), never_answers)
            running = asyncio.create_task(client.call_tool("slow", {}, progress_callback=report))
            await until(lambda: "half" in progress)
            waiting = asyncio.create_task(said(client, "note", text="orphaned"))
            await until(lambda: any(each.arguments == {"text": "orphaned"} for each in engine.timeline.calls.values()))
        assert "did not run" in await waiting
        assert "stopped before it finished" in (await running).content[0].text
        assert await said(client, "note", text="last") == '["edited", "last"]'
        assert len(older.timeline.calls) == 1 and Path("began").read_text() == "x"


@pytest.mark.parametrize("in_app", [False, True])
@pytest.mark.cold
async def test_large_results_are_not_kept(start, in_app):
    def megabytes(pid):
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1000

    engine = await start("import os\ndef pids(): return [os.getppid(), os.getpid()]\ndef rows(): return 'row ' * 10**7")
    async with connected("--approve", "all") as client, listening(engine) if in_app else contextlib.nullcontext():
        before = {pid: megabytes(pid) for pid in json.loads(await said(client, "pids"))}
        assert (await said(client, "rows")).startswith("row row")
        await until(lambda: all(megabytes(pid) < then + 20 for pid, then in before.items()), every=0.1)
    assert [len(call.result) for call in saved_calls()] == [2, 4 * 10**7]


async def approve_after(event):
    await event.wait()
    return Decision("run")


@pytest.mark.cold
async def test_http_needs_the_token_and_a_loopback_origin():
    write("tools/kit.py", "import os\ndef pid(): return os.getpid()")
    words = ["serve", "--http", "0", "--approve", "all"]
    process = await asyncio.create_subprocess_exec(*COMMAND, *words, stderr=subprocess.PIPE)
    try:
        url, token = [(await process.stderr.readline()).decode().split()[-1] for _ in range(2)]
        assert url.startswith("http://127.0.0.1:")
        bearer = {"Authorization": f"Bearer {token}"}
        async with httpx2.AsyncClient() as http:
            tried = [{}, {"Authorization": "Bearer wrong"}, bearer | {"Origin": "https://example.com"}]
            assert [(await http.post(url, json={}, headers=each)).status_code for each in tried] == [401, 401, 403]
        for mode in "auto", "legacy":
            async with (
                httpx2.AsyncClient(headers=bearer) as http,
                mcp.Client(streamable_http_client(url, http_client=http), mode=mode) as client,
            ):
                assert client.server_capabilities.tools.list_changed
                worker = int(await said(client, "pid"))
        assert "in use" in playground("serve", "--http", httpx2.URL(url).port).stderr
    finally:
        process.terminate()
        assert await process.wait() == 0
    assert not alive(worker) and len(saved_calls()) == 2


async def test_the_printed_config_works_from_any_folder_with_no_variables():
    write("my tools/kit.py", "def hello(): return 'hi'")

    def config(client, *more):
        return playground("serve", "--config", client, "--tools", "my tools", "--approve", "all", *more).stdout

    entry = json.loads(config("claude-code"))["mcpServers"]["playground"]
    assert tomllib.loads(config("codex"))["mcp_servers"]["playground"]["args"] == entry["args"]
    assert json.loads(config("cursor"))["mcpServers"]["playground"]["args"] == entry["args"]
    assert json.loads(config("vscode", "--http", 8765))["servers"]["playground"]["url"] == "http://127.0.0.1:8765/mcp"
    assert "claude-code, codex" in playground("serve", "--config", "emacs").stderr
    state = {"XDG_STATE_HOME": os.environ["XDG_STATE_HOME"]}
    command = mcp.StdioServerParameters(command=entry["command"], args=entry["args"], cwd="..", env=state)
    async with mcp.Client(mcp.stdio_client(command, subprocess.DEVNULL)) as client:
        assert await said(client, "hello") == "hi"


def test_a_folder_that_others_can_open_is_not_used(monkeypatch, tmp_path):
    monkeypatch.setattr(sockets, "FOLDER", tmp_path)
    tmp_path.chmod(0o755)
    with pytest.raises(UsageError, match="yours alone"):
        sockets.of_apps()
    with pytest.raises(UsageError, match="yours alone"), sockets.listening():
        pass


async def test_codex_gets_a_file_as_its_path_and_the_user_hears_what_it_loses():
    write("tools/kit.py", TOOLS + "def long(times: int = 16_000): return '中' * times")
    async with connected("--approve", "all", name="codex-mcp-client") as client:
        await client.list_tools()
        _, picture, document = (await client.call_tool("files", {})).content
        await client.call_tool("long", {})
    assert picture.mime_type == "image/png"
    assert Path(document.text.partition(" is saved as ")[2]).read_bytes().startswith(b"%PDF")
    shown = playground("show", "last", "--full").stdout
    assert "long: Codex drops default from times" in shown
    assert "The model did not get long's result whole" in shown


async def test_an_open_app_hears_what_a_client_loses_before_any_call(start):
    engine = await start("def größe(): pass")
    async with listening(engine), connected(name="claude-code") as client:
        await client.list_tools()
        await until(lambda: "Claude Code renames it gr__e" in str(engine.timeline.events))
