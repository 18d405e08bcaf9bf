"""Download, conversion and the real llama.cpp server, with a tiny model from a hub on loopback."""

import asyncio
import json
import socket
import subprocess
from pathlib import Path

import httpx
import pytest
from support import COMMAND, until, write
from support.tiny_model import published_files

from playground.analysis.waterfall import Waterfall, breakdown
from playground.models.client import ModelFailed
from playground.models.local import prompt_cache, starter
from playground.models.local.servers import LocalModels
from playground.sessions import history
from playground.settings import Settings

READY_MADE = "/".join(starter.READY_MADE)
DATA = bytes(range(256)) * 400
TOOLS = """
    def weather(city: str) -> str:
        "Tell today's weather in a city."
        return "hail and 17 degrees"

    def ping() -> str:
        "Check that the service is up."
        return "pong"
"""
TINY = {"model": "local", "api_base": None, "temperature": 0, "max_tokens": 3}


async def finish(stages):
    return [progress async for progress in stages]


async def half_of(local, hub):
    """Start a download, and return its task once half of the file has arrived."""
    hub.files[READY_MADE] = DATA
    hub.second_half.clear()
    task = asyncio.create_task(finish(local.download()))
    await until(lambda: [each.stat().st_size for each in starter.unfinished().glob("*.part")] == [len(DATA) // 2])
    return task


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", httpx.URL(address).port)) == 0


@pytest.mark.slow
@pytest.mark.parametrize(("takes_ranges", "start"), [(True, len(DATA) // 2), (False, 0)])
async def test_a_cancelled_download_leaves_nothing_whole_and_resumes(local, hub, takes_ranges, start):
    hub.takes_ranges = takes_ranges
    task = await half_of(local, hub)
    task.cancel()
    await asyncio.wait([task])
    hub.second_half.set()
    assert not starter.path().exists()
    stages = await finish(local.download())
    assert (hub.starts, stages[-1].total) == ([0, start], len(DATA))
    assert (starter.path().read_bytes(), starter.unfinished().exists()) == (DATA, False)


async def test_waiting_for_the_download_is_start_up_while_it_lasts_and_once_it_is_stopped(start, local, hub):
    hub.files[READY_MADE] = DATA
    hub.second_half.clear()
    engine = await start(TOOLS, **TINY)
    timeline = engine.timeline

    def longest_phase():
        (turn,) = Waterfall(timeline).groups(timeline.branch)
        times = breakdown(turn.all_phases())
        return max(times, key=times.get)

    asking = asyncio.create_task(engine.ask("go"))
    await until(lambda: hub.starts)
    meanwhile = longest_phase()
    engine.stop()
    assert await asking == "stopped"
    assert (meanwhile, longest_phase()) == ("startup", "startup")


@pytest.mark.slow
async def test_a_file_that_changed_meanwhile_is_started_again(local, hub):
    hub.files[READY_MADE], hub.hangs_up = DATA, True
    with pytest.raises(ModelFailed, match="resume"):
        await finish(local.download())
    hub.files[READY_MADE], hub.hangs_up = DATA[::-1], False
    await finish(local.download())
    assert starter.path().read_bytes() == DATA[::-1]


@pytest.mark.slow
async def test_two_playgrounds_download_once(local, hub):
    first, other, stages = await half_of(local, hub), LocalModels(Settings()), []
    other.may_download, other.on_download = True, stages.append
    second = asyncio.create_task(finish(other.download()))
    await until(lambda: stages and "another playground" in stages[-1].stage)
    hub.second_half.set()
    await asyncio.gather(first, second)
    assert (hub.starts, starter.path().read_bytes()) == ([0], DATA)


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        ({"damages": True}, "arrived damaged"),
        ({"claimed_size": 10**17}, "free. Make room"),
        ({"files": published_files(), "missing_status": 503}, "status 503"),
    ],
)
async def test_a_download_that_cannot_succeed_says_why_and_keeps_nothing(local, hub, fault, told):
    vars(hub).update({"files": {READY_MADE: DATA}} | fault)
    with pytest.raises(ModelFailed, match=told):
        await finish(local.download())
    assert (starter.path().exists(), list(starter.unfinished().iterdir())) == (False, [])


async def test_nothing_is_downloaded_without_consent(hub):
    hub.files[READY_MADE] = DATA
    with pytest.raises(ModelFailed, match=r"--model local to agree to the 1\.9 GB"):
        await finish(LocalModels(Settings(model="local")).serve("local"))
    assert not starter.path().parent.exists()


@pytest.mark.slow
async def test_the_publishers_weights_are_converted_and_served_to_several_at_once(start, local, hub):
    hub.files = published_files()
    engines = [await start(TOOLS, **TINY) for _ in range(2)]
    assert await asyncio.gather(*(engine.ask("go") for engine in engines)) == ["answered"] * 2
    for engine in engines:
        reply = engine.timeline.entries[-1].reply
        assert (reply.text, reply.usage.output_tokens, reply.usage.estimated, reply.usage.cost) == ("aaa", 3, False, 0)
    assert (len(hub.starts), starter.unfinished().exists()) == (4, False)

    with local.route("local") as route:
        local.keep_only(None)
        async with httpx.AsyncClient(trust_env=False, headers={"Origin": "http://localhost:3000"}) as page:
            refused = await page.post(f"{route['api_base']}/chat/completions", json={})
            preflight = await page.options(f"{route['api_base']}/chat/completions")
    assert route["api_key"] not in engines[0].session.path.read_text()
    assert refused.status_code == 401
    assert not refused.headers.get("access-control-allow-origin")
    assert not preflight.headers.get("access-control-allow-origin")
    await until(lambda: not is_listening(route["api_base"]))


@pytest.mark.slow
async def test_another_file_is_served_warmed_and_told_when_its_context_is_full(start, local, hub, monkeypatch):
    hub.files = published_files()
    await finish(local.download())
    starter.path().rename(Path("my model.gguf").absolute())
    engine = await start(TOOLS, **TINY | {"model": "local/my model.gguf"})
    timeline = engine.timeline
    await engine.models.warm(history.next_request(timeline, engine.catalog.tools))
    assert await engine.ask("go") == "answered"
    usage = timeline.entries[-1].reply.usage
    assert usage.cached_tokens > 0.9 * usage.input_tokens
    assert await engine.ask("go " * 2000) == "failed"
    assert "local_context" in timeline.entries[-1].reply.error.message


@pytest.mark.slow
async def test_the_tools_are_read_once_and_kept_privately_within_a_bound(start, local, hub, monkeypatch):
    async def launch():
        """Whether a new server had to read the tools."""
        local.keep_only(None)
        statuses = []
        local.on_reading = statuses.append
        assert await engine.ask("go") == "answered"
        return any(status and status.endswith("tokens") for status in statuses)

    hub.files = published_files()
    engine = await start(TOOLS, **TINY)
    assert [await launch(), await launch()] == [True, False]
    usage = engine.timeline.entries[-1].reply.usage
    assert usage.cached_tokens > 0.8 * usage.input_tokens
    (file,) = prompt_cache.folder().iterdir()
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)

    file.write_bytes(file.read_bytes()[:1000])
    assert await launch()
    monkeypatch.setattr(prompt_cache, "MOST_BYTES", file.stat().st_size * 1.5)
    engine.configure(system="Be brief.")
    assert await launch()
    assert (file.exists(), len(list(file.parent.iterdir()))) == (False, 1)


@pytest.mark.slow
async def test_a_hub_that_wants_a_token_gets_it_and_a_socks_proxy_is_explained(local, hub, monkeypatch):
    hub.files[READY_MADE], hub.token = DATA, "hf_for_the_tests"
    monkeypatch.delenv("HF_TOKEN", raising=False)
    with pytest.raises(ModelFailed, match="set HF_TOKEN"):
        await finish(local.download())
    monkeypatch.setenv("HF_TOKEN", hub.token)
    with monkeypatch.context() as patch, pytest.raises(ModelFailed, match="it is a SOCKS proxy"):
        patch.setenv("all_proxy", hub.url.replace("http", "socks5"))
        await finish(local.download())
    await finish(local.download())
    assert starter.path().read_bytes() == DATA


@pytest.mark.parametrize(("name", "told"), [("absent.gguf", "There is no file"), ("notes.gguf", "loading notes.gguf")])
async def test_a_file_that_is_no_model_is_explained(start, local, name, told):
    write("notes.gguf", "This is not a model at all.")
    engine = await start(TOOLS, **TINY | {"model": f"local/{name}"})
    assert await engine.ask("go") == "failed"
    assert told in engine.timeline.entries[-1].reply.error.message


@pytest.mark.slow
@pytest.mark.cold
async def test_the_flag_is_consent_and_the_server_dies_with_a_killed_playground(hub):
    def children():
        table = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,args="], capture_output=True, text=True).stdout
        return {
            int(pid): (int(parent), args) for pid, parent, args in (row.split(None, 2) for row in table.splitlines())
        }

    hub.files = published_files()
    write("tools/kit.py", TOOLS)
    write("playground.toml", "temperature = 0\nlocal_threads = 1")
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "ask", "go", "--model", "local"], **pipes) as host:
        try:
            assert await asyncio.to_thread(host.stdout.read, 1) == b"a"
            (server,) = [pid for pid, (parent, args) in children().items() if parent == host.pid and ".local." in args]
        finally:
            host.kill()
        assert b"Converting the weights" in host.stderr.read()
    await until(lambda: ".local." not in children().get(server, (0, ""))[1])


@pytest.mark.slow
@pytest.mark.starter_model
def test_the_starter_model_calls_a_tool_and_reports_its_result():
    write("tools/kit.py", TOOLS)
    write("playground.toml", "temperature = 0")
    words = ["ask", "What is the weather in Oslo?", "--model", "local", "--approve", "all", "--json"]
    done = subprocess.run([*COMMAND, *words], stdout=subprocess.PIPE, check=True)  # no time limit: it may download
    session = json.loads(done.stdout)
    assert [(call["tool"], call["arguments"]) for call in session["calls"]] == [("weather", {"city": "Oslo"})]
    assert "17" in session["messages"][-1]["content"]
