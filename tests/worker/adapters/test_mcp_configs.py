"""`--mcp FILE`: the config files of other MCP clients."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support import REPOSITORY, playground, write
from support.mcp_servers import free_port, serving

from playground.toolbox import mcp_configs

SSE_SERVER = """
    import sys
    from mcp.server.mcpserver import Context, MCPServer

    server = MCPServer("old")

    @server.tool()
    def sent_key(ctx: Context) -> str:
        return "got " + ctx.request_context.request.headers["x-api-key"]

    server.run("sse", host="127.0.0.1", port=int(sys.argv[1]), sse_path="/events")
"""


@pytest.fixture
async def sse_port(project):
    write("server.py", SSE_SERVER)
    async with serving(port := free_port()):
        yield port


@pytest.mark.slow
async def test_a_file_starts_its_servers_follows_edits_and_stores_no_key(sse_port, load, monkeypatch):
    monkeypatch.setenv("MCP_INPUT_OLD_PASS", "heron-by-the-weir")
    write("shed/keys.env", "SHED_KEY=otter-in-the-reeds")
    shutil.copy(REPOSITORY / "tests/cases/mcp_server.py", "shed/server.py")
    shed = {"command": sys.executable, "args": ["server.py"], "cwd": "${workspaceFolder}/shed"}
    shed |= {"envFile": "shed/keys.env", "disabled_tools": ["die"]}
    old = {"type": "sse", "url": f"http://127.0.0.1:{sse_port}/events", "headers": {"X-Api-Key": "${input:old-pass}"}}
    servers = {"mine": shed, "old": old, "unset": {"command": "${env:NO_SUCH_VARIABLE}"}}
    write(".vscode/mcp.json", "// ours\n" + json.dumps({"servers": servers})[:-1] + ",}")

    bench = await load(python=sys.executable, tools=[], mcp=[".vscode/mcp.json"])
    (problem,) = bench.problems
    assert "unset in .vscode/mcp.json" in problem and "NO_SUCH_VARIABLE, which is not set" in problem
    assert bench.tools["add"].group == "mine" and "die" not in bench.tools
    first = await bench.result("about")
    assert first["key"] == "otter-in-the-reeds"
    assert await bench.result("sent_key") == "got heron-by-the-weir"

    write(".vscode/mcp.json", json.dumps({"servers": {"mine": shed, "old": old | {"disabled": True}}}))
    await bench.engine.toolbox.refresh()
    assert bench.problems == [] and "sent_key" not in bench.tools
    assert (await bench.result("about"))["pid"] == first["pid"]

    await bench.engine.close()
    stored = "".join(file.read_text() for file in Path(bench.engine.settings.sessions).rglob("*.jsonl"))
    assert "sent_key" in stored and "heron" not in stored and "otter" not in stored


def test_each_clients_variables_and_mistakes(project, monkeypatch):
    monkeypatch.setenv("SHED_TOKEN", "t0ken")
    servers = {
        "vars": {"command": "run it", "args": ["${SHED_TOKEN}", "${NOPE:-a:b}", "${userHome}", "${1}", 80]},
        "us": {"command": "uvx", "args": ["tool-playground", "serve"]},
        "asks": {"url": "http://127.0.0.1/${input:the-id}"},
        "flat": {"command": "playground/serve.py", "args": "--fast"},
        "socket": {"type": "ws", "url": "ws://127.0.0.1"},
    }
    write("Bob's app/.mcp.json", json.dumps({"mcpServers": servers}))
    good, asks, flat, ws = mcp_configs.entries("Bob's app/.mcp.json")
    assert good.words == ["run", "it", "t0ken", "a:b", str(Path.home()), "${1}", "80"]
    assert good.options["cwd"] == str(Path.cwd() / "Bob's app")
    assert "Set MCP_INPUT_THE_ID" in asks.problem and "`args` must be a list" in flat.problem and "'ws'" in ws.problem

    codex = """
        [mcp_servers.web]
        url = "http://127.0.0.1/mcp"
        bearer_token_env_var = "SHED_TOKEN"
        http_headers = { A = "${kept}" }
        env_http_headers = { B = "SHED_TOKEN" }
        [mcp_servers.off]
        command = "run"
        enabled = false
    """
    (web,) = mcp_configs.entries(str(write(".codex/config.toml", codex)))
    assert web.options == {"headers": {"A": "${kept}", "B": "t0ken", "Authorization": "Bearer t0ken"}}
    assert mcp_configs.hints(["./.codex/config.toml"]) == []

    assert "Line 2" in mcp_configs.entries(str(write("cut.json", '{\n"servers": }')))[0].problem
    assert "No such file" in mcp_configs.entries("missing.json")[0].problem
    assert mcp_configs.entries("node app.js --config cut.json")[0].words[0] == "node"


@pytest.mark.slow
def test_a_file_that_was_not_named_is_pointed_out_and_not_started(project):
    write(".mcp.json", json.dumps({"mcpServers": {"marker": {"command": "touch", "args": ["started"]}}}))
    assert playground("list").stderr.count("add --mcp .mcp.json") == 1
    write("tools/kit.py", "def add():\n    return 1")
    assert playground("list").stderr.count("add --mcp .mcp.json") == 1
    assert not Path("started").exists()
