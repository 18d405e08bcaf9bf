"""What is seen of a running MCP server, and what it may ask."""

import asyncio
import json
import shlex
import stat
import sys
import urllib.request
from pathlib import Path

import pytest
from support import playground, strict, until, write
from support.driving import driving
from support.mcp_servers import STDIO, free_port, serving, use
from support.scripted import calls, says

pytestmark = pytest.mark.slow


@pytest.fixture
def connect(load):
    async def connect(case, target=STDIO, **options):
        use(case)
        return await load(python=sys.executable, tools=[], mcp=[target], **options)

    return connect


async def answering(bench, tool, value):
    """The question, and the call's outcome. With no value it is declined."""
    calling = asyncio.ensure_future(bench.call(tool))
    running = bench.engine.runner.running
    run = await until(lambda: next((each for each in running.values() if each.call.live.pause), None))
    question = run.call.live.pause
    run.answer({"declined": value is None, "value": value})
    return question, await calling


async def test_an_old_server_that_breaks_the_rules(connect):
    bench = await connect("mcp_by_hand", f"{STDIO} Starting")
    assert list(bench.tools) == ["dock", "port.tides", "level", "babble", "spoil", "sample", "confirm", "visit"]
    (problem,) = bench.problems
    assert "'broken' is left out" in problem and "inputSchema.type: Field required" in problem
    (warning,) = bench.engine.catalog.warnings
    assert "printed to standard output" in warning and warning.endswith("Starting")
    assert bench.tools["port.tides"].as_mcp() == {
        "name": "port.tides",
        "description": "",
        "inputSchema": {"type": "object"},
        "title": "Tides",
        "annotations": {"readOnlyHint": True},
        "outputSchema": {"type": "object"},
    }
    assert (await bench.result("level"))["level"] == "debug"

    babbled = await bench.call("babble")
    assert (babbled.status, babbled.stdout) == ("ok", "debugging\n") and "standard output" in babbled.notes[0]
    assert "spoilt the answer" in (await bench.failure("spoil")).message

    sampled = await bench.call("sample")
    assert sampled.notes == ("The server asked for sampling (a reply from your model), which the playground declines.",)
    assert [(each["direction"], each["message"].get("method")) for each in sampled.exchanged] == [
        ("sent", "tools/call"),
        ("received", "sampling/createMessage"),
        ("sent", None),
        ("received", None),
    ]

    question, outcome = await answering(bench, "confirm", {"berth": 4})
    assert question["message"] == "Where?"
    assert outcome.result["result"] == {"action": "accept", "content": {"berth": 4, "side": "port"}}
    question, outcome = await answering(bench, "visit", None)
    assert "http://127.0.0.1/pay" in question["message"] and outcome.result["result"] == {"action": "decline"}


async def test_the_model_gets_the_instructions_new_tools_and_names_that_it_may_use(connect, model):
    bench = await connect("mcp_by_hand")
    assert "The instructions of harbour go into the system prompt: Dock before all else." in bench.engine.catalog.hints
    model.script(calls(("dock", {})), calls(("port_tides", {})), says("Done"))
    assert await bench.engine.ask("Dock") == "answered"
    first, second, third = model.requests
    assert first["messages"][0] == {"role": "system", "content": "Dock before all else."}
    offered = [[each["function"]["name"] for each in request["tools"]] for request in (first, second)]
    assert "unload" not in offered[0] and {"unload", "port_tides"} <= set(offered[1])
    assert "port.tides" not in json.dumps(third)
    assert [(each.tool, each.status) for each in bench.engine.timeline.calls.values()][1] == ("port.tides", "ok")


async def test_a_server_object_has_instructions_and_questions_too(load):
    use("mcp_library")
    bench = await load(python=sys.executable, tools=["server.py:server"])
    assert bench.tools["borrow"].prompt_context == "Whisper."
    question, outcome = await answering(bench, "borrow", {"days": 3})
    assert (question["message"], outcome.result) == ("For how long?", 3)


async def test_editing_a_module_that_the_server_imports_restarts_it(load):
    write("shed/__init__.py", "")
    write("shed/early.py", "VALUE = 1")
    write("shed/late.py", "VALUE = 1")
    write(
        "shed/__main__.py",
        """
        from mcp.server.mcpserver import MCPServer
        from shed import early

        server = MCPServer("shed")

        @server.tool()
        def values() -> list[int]:
            from shed import late
            return [early.VALUE, late.VALUE]

        server.run()
        """,
    )
    bench = await load(python=sys.executable, tools=[], mcp=[shlex.join([sys.executable, "-m", "shed"])])
    bench.engine.toolbox.live = True
    first = await bench.engine.runner.call("values", {})
    assert first.result == [1, 1]
    write("shed/late.py", "VALUE = 2")
    assert await bench.result("values") == [1, 2]
    write("shed/early.py", "VALUE = 3")
    assert await bench.result("values") == [3, 2]
    again = await bench.engine.runner.rerun(first)
    assert (again.result, again.notes) == ([3, 2], [])


async def test_a_rerun_says_when_the_files_are_not_known(connect):
    bench = await connect("mcp_by_hand", shlex.join([sys.executable, "-I", "server.py"]))
    first = await bench.engine.runner.call("level", {})
    assert first.notes == []
    assert "was not restarted" in (await bench.engine.runner.rerun(first)).notes[0]


async def test_resources_prompts_and_questions_in_the_app(start, model):
    use("mcp_library")
    engine = await start(python=sys.executable, tools=[], mcp=[STDIO], mask=["password"])
    async with driving(engine, (100, 40)) as user:
        await user.sees("The instructions of library")
        await user.press("f3", "M")
        await user.sees("What [b]readers must know")
        await user.types("books")
        await user.press("enter")
        await user.sees("title")
        await user.gets_dialog()
        await user.types("bees & ants")
        await user.press("ctrl+s")
        await user.sees("All about bees & ants.")
        await user.press("ctrl+s")
        await until(lambda: user.main.prompt.box.text)
        model.script(calls(("borrow", {})), says("Enjoy"))
        await user.press("enter")
        await user.decides("y")
        await user.sees("For how long?")
        await user.gets_dialog()
        await user.press("ctrl+s")
        await user.waits(1)
        sent = '<resource uri="shelf://books/bees%20%26%20ants">\nAll about bees & ants.\n</resource>'
        assert model.requests[0]["messages"][-1]["content"] == sent
        assert model.answers() == ["14"]

        await user.says("/call join password=hunter2-secret")
        await user.waits(2)
        user.app.ui.select(user.calls[1])
        user.app.ui.show_tab("Raw")
        user.app.ui.go_to("inspector")
        await user.sees("JSON-RPC → to the server")
    stored = engine.session.path.read_text()
    assert "tools/call" in stored and "hunter2" not in stored


def test_resources_and_prompts_on_the_command_line():
    use("mcp_library")

    def browse(*words):
        return playground("browse", *words, "--mcp", STDIO)

    assert [(each["kind"], each["name"]) for each in strict(browse("--json").stdout)] == [
        ("resource", "shelf://rules"),
        ("resource", "shelf://cover"),
        ("template", "shelf://books/{title}"),
        ("prompt", "review"),
    ]
    assert browse("shelf://books/bees").stdout == "All about bees.\n"
    assert browse("review", "title=1984").stdout == "user: Review 1984.\n\nassistant: In a kind way?\n"
    assert "application/pdf" in browse("shelf://cover").stdout
    refused = browse("review")
    assert refused.returncode == 2 and "title" in refused.stderr


async def test_signing_in(start, monkeypatch, tmp_path):
    use("mcp_library")
    for name in "BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "no_proxy", "NO_PROXY":
        monkeypatch.delenv(name, raising=False)
    url = f"http://127.0.0.1:{(port := free_port())}/mcp"
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")  # nothing listens there
    async with serving(port):
        engine = await start(python=sys.executable, tools=[], mcp=[url])
        assert "It wants you to sign in" in engine.catalog.problems[0].message

        engine.toolbox.servers.audience.sign_in = print  # as in the app, which does not wait
        (waiting,) = (await engine.toolbox.load()).problems
        browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        await asyncio.to_thread(browser.open, waiting.message.split()[-1])
        await until(lambda: "join" in engine.catalog.tools and not engine.catalog.problems)

        later = await start(python=sys.executable, tools=[], mcp=[url])
        call = await later.runner.call("join", {"password": "x"})
        assert call.result.endswith("Bearer tok-5f1c9a7e2b8d4c6f")
        assert "tok-5f1c" not in later.session.path.read_text()
        assert "it runs elsewhere" in (await later.runner.rerun(call)).notes[0]
    (tokens,) = Path(tmp_path, "state/tool-playground/mcp").iterdir()
    assert stat.S_IMODE(tokens.stat().st_mode) == 0o600
