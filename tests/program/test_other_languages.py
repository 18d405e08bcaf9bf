"""Programs that are not Python: Node through its preload, and anything else through the gateway."""

import asyncio
import json
import os
import shlex
import shutil
import socketserver
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support import REPOSITORY, write
from support.programs import program, watched

from playground.engine.approval import Decision
from playground.errors import UsageError
from playground.ipc import routes
from playground.program.tape import Tape
from playground.program.verdict import verdict
from playground.sessions import store
from playground.settings import Rule

pytestmark = pytest.mark.slow
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")

SCRIPT = [[["wipe", {"n": 1}], ["wipe", {"n": 2}]], [["wipe", {"n": 2}]], "Done."]
NOT_TWO = {"approve": "all", "rules": [Rule("deny", "wipe", {"n": 2})]}
WIPING = """
    from agent_loop import loop
    loop(lambda name, given: open("ran", "a").write(str(given["n"])), "wipe")
"""


def node(how):
    return ["node", str(REPOSITORY / "tests/cases/programs/agent.mjs"), os.environ["OPENAI_BASE_URL"], how]


@needs_node
@pytest.mark.parametrize("how", ["fetch", "stream", "http", "constructed", "piped"])
async def test_a_node_program_runs_only_approved_calls_and_replays(providers, how):
    providers.script += SCRIPT
    run = await watched(node(how), **NOT_TWO)
    assert run.output == f"Done. {os.environ['OPENAI_BASE_URL']}"
    assert Path("ran").read_text() == "1"
    assert [call.status for call in run.calls] == ["ok", "denied", "denied"]
    assert (run.calls[0].result, run.calls[0].notes) == ("wiped é", ["Timed from the reply to the result."])

    again = await watched(node(how), tape=Tape(store.read(run.session.path).timeline), **NOT_TWO)
    assert (verdict(again.program), len(providers.requests)) == ([], 3)


@needs_node
@pytest.mark.parametrize("how", ["fetch", "timed"])
async def test_thinking_time_does_not_count_towards_a_node_programs_timeout(providers, how):
    async def slowly(question):
        await asyncio.sleep(2.5)
        return Decision("run", "you")

    providers.script += [[["wipe", {"n": 1}]], "Done."]
    run = await watched(node(how), slowly)
    assert (run.status, len(providers.requests)) == (0, 2)


@needs_node
async def test_a_node_programs_other_traffic_is_as_it_is_alone():
    command = ["node", str(REPOSITORY / "tests/cases/programs/ordinary.mjs")]
    alone = await asyncio.to_thread(subprocess.check_output, command, text=True)
    assert (await watched(command)).output.splitlines() == alone.splitlines()


@needs_node
async def test_a_call_in_the_reply_to_an_unknown_request_is_held_back_from_node():
    run = await watched(["node", str(REPOSITORY / "tests/cases/programs/ordinary.mjs"), "call"], approve="none")
    assert run.status == 70
    assert "wipe" not in run.output


@needs_node
async def test_a_node_program_reads_nothing_from_a_models_websocket_without_leave():
    source = """
        const server = require("net").createServer((socket) =>
            socket.write("HTTP/1.1 101 Switching\\r\\nConnection: Upgrade\\r\\nUpgrade: websocket\\r\\n\\r\\n"));
        server.listen(0, "127.0.0.1", () => require("http").get(
            `http://127.0.0.1:${server.address().port}/v1/realtime`,
            { headers: { connection: "Upgrade", upgrade: "websocket" } },
        ).on("upgrade", () => process.exit(0)));
    """
    assert (await watched(["node", "-e", source], approve="none")).status == 70


@needs_node
async def test_a_replay_sends_the_provider_no_get_through_node_http(providers):
    providers.script += ["Done."]
    source = """
        const body = JSON.stringify({ model: "gpt-4.1", messages: [{ role: "user", content: "go" }] });
        const asked = fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST", body });
        const server = require("http").createServer((_, reply) => reply.end(process.env.SAYS));
        server.listen(0, "127.0.0.1", async () => (await asked) && require("http").get(
            `http://127.0.0.1:${server.address().port}/v1/models`,
            { headers: { "user-agent": "OpenAI/JS" } },
            (reply) => reply.on("end", () => process.exit()).pipe(process.stdout),
        ));
    """
    run = await watched(["env", "SAYS=old", "node", "-e", source])
    again = await watched(["env", "SAYS=new", "node", "-e", source], tape=Tape(store.read(run.session.path).timeline))
    assert again.output == "old"


async def test_a_child_without_hooks_goes_through_the_gateway(providers):
    """The parent's own variable is as it was, and what it sets for the child is where the gateway forwards to."""
    providers.script += SCRIPT
    program(WIPING)
    Path("agent.py").rename("child.py")
    parent = """
        import os, subprocess, sys
        print(os.environ["OPENAI_BASE_URL"], flush=True)
        changes = {"PYTHONPATH": "", "OPENAI_BASE_URL": os.environ["OPENAI_BASE_URL"] + "/own"}
        subprocess.run([sys.executable, "child.py"], env=os.environ | changes)
    """
    run = await watched(program(parent), **NOT_TWO)
    assert run.output.split() == [os.environ["OPENAI_BASE_URL"], "Done."]
    assert Path("ran").read_text() == "1"
    assert {path for path, _ in providers.requests} == {"/v1/own/chat/completions"}
    assert os.environ["OPENAI_API_KEY"] not in run.session.path.read_text()


PRINT_IN_NODE = "-p process.env.OPENAI_BASE_URL"
UV_RUN = f"uv run --offline --no-project --python {shlex.quote(sys.executable)}"
needs_uv = pytest.mark.skipif(not shutil.which("uv"), reason="uv is not installed")


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(f"node --env-file=.env {PRINT_IN_NODE}", marks=needs_node),
        pytest.param("sh start.sh", marks=needs_node),
        pytest.param(f"{UV_RUN} --env-file .env --env-file prod.env python agent.py", marks=needs_uv),
        pytest.param(shlex.join(["sh", "-c", f"{UV_RUN} --env-file .env python agent.py"]), marks=needs_uv),
    ],
    ids=["node", "node in a script", "uv", "uv in a shell"],
)
async def test_a_base_url_in_a_launchers_env_file_reaches_the_program(monkeypatch, command):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    write(".env", "OPENAI_BASE_URL=http://127.0.0.1:9/first")
    write("prod.env", "OPENAI_BASE_URL=http://127.0.0.1:9/second")
    write("start.sh", f"node --env-file prod.env {PRINT_IN_NODE}")
    write("agent.py", "import os; print(os.environ.get('OPENAI_BASE_URL'))")
    alone = await asyncio.to_thread(subprocess.check_output, shlex.split(command), text=True)
    assert alone.startswith("http://127.0.0.1:9/")
    assert (await watched(shlex.split(command))).output == alone.strip()


LOCAL = "http://127.0.0.1:9/own"
EXPANSION = f'export OPENAI_BASE_URL="${{OPENAI_BASE_URL:-{LOCAL}}}"'
DEFAULTS = {
    "expansion": ("sh start", "start", f"{EXPANSION}\npython3 -V", LOCAL),
    "assignment": ("sh start", "start", f": ${{OPENAI_BASE_URL:={LOCAL}}}", LOCAL),
    "test": ("sh start", "start", f'if [ -z "$OPENAI_BASE_URL" ]; then\n  export OPENAI_BASE_URL={LOCAL}\nfi', LOCAL),
    "worked out": ("sh start", "start", "export OPENAI_BASE_URL=${OPENAI_BASE_URL:-$OWN}", "ADDRESS"),
    "space in a name": ("sh 'my start'", "my start", EXPANSION, LOCAL),
    "sourced": ("sh bin/sourcing", "bin/config.env", EXPANSION, LOCAL),
    "called": ("sh bin/calling", "bin/inner.sh", EXPANSION, LOCAL),
    "make": ("true make run", "Makefile", "OPENAI_BASE_URL ?= $(BASE)/v1", "ADDRESS"),
    "included": ("true make -f including", "stack.env", f"OPENAI_BASE_URL ?= {LOCAL}", LOCAL),
    "bun": ("true bun agent.ts", ".env.local", f"\ufeffOPENAI_BASE_URL={LOCAL}\r\n", LOCAL),
    "env file": ("true godotenv -f prod.env ./agent", "prod.env", f"OPENAI_BASE_URL='{LOCAL}'", LOCAL),
    "source code": ("true ruby agent.rb", "agent.rb", f'url = ENV.fetch("OPENAI_BASE_URL", "{LOCAL}")', LOCAL),
}


@pytest.mark.parametrize(("command", "file", "text", "address"), DEFAULTS.values(), ids=DEFAULTS)
async def test_a_command_whose_default_base_url_would_be_lost_is_not_started(monkeypatch, command, file, text, address):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    write("bin/sourcing", '. "$(dirname "$0")/config.env"')
    write("bin/calling", 'sh "$(dirname "$0")/inner.sh"')
    write("including", "include stack.env")
    Path(file).write_bytes(text.encode())
    with pytest.raises(UsageError, match=f"{file} has a default for .* export OPENAI_BASE_URL={address}$"):
        await watched(shlex.split(command))
    monkeypatch.setenv("OPENAI_BASE_URL", LOCAL)
    assert (await watched(shlex.split(command))).status == 0


async def test_a_replay_needs_no_base_url_chosen(providers, monkeypatch):
    providers.script += SCRIPT
    write("start", f"{EXPANSION.replace(LOCAL, os.environ['OPENAI_BASE_URL'])}\n{shlex.join(program(WIPING))}")
    program(f"    import os; os.environ.setdefault('OPENAI_BASE_URL', '{LOCAL}'){WIPING}")
    run = await watched(["sh", "start"], **NOT_TWO)
    monkeypatch.delenv("OPENAI_BASE_URL")
    again = await watched(["sh", "start"], tape=Tape(store.read(run.session.path).timeline), **NOT_TWO)
    assert (verdict(again.program), len(providers.requests)) == ([], 3)


@pytest.mark.parametrize("command", ["./agent", "env N=1 ./agent", f"env {shlex.quote(sys.executable)} agent"])
async def test_a_python_programs_own_default_base_url_holds(monkeypatch, command):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    write("agent", f"#!{sys.executable}\nimport os; print(os.environ.get('OPENAI_BASE_URL', '{LOCAL}'))").chmod(0o755)
    assert (await watched(shlex.split(command))).output == LOCAL


@pytest.mark.parametrize(
    "line",
    [
        f"# {EXPANSION}",
        "url=${OPENAI_BASE_URL:-https://api.openai.com/v1/}",
        "url=${OPENAI_BASE_URL:-}",
        "export OPENAI_BASE_URL=$OPENAI_BASE_URL",
        f"false && export OPENAI_BASE_URL={LOCAL}\necho $OPENAI_BASE_URL",
        "false && . ./prod.env",
        f"true  # {EXPANSION}",
        f"true Set OPENAI_BASE_URL to use a proxy, such as {LOCAL}",
        f'''true '{{"OPENAI_BASE_URL": "{LOCAL}"}}' ''',
    ],
)
async def test_a_script_with_no_default_of_its_own_gets_the_gateway(monkeypatch, line):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    write("prod.env", f"OPENAI_BASE_URL={LOCAL}")
    write("start", f"{line}\nenv | grep -q ^OPENAI_BASE_URL=$_PLAYGROUND_GATEWAY/")
    assert (await watched(["sh", "start"])).status == 0


@pytest.mark.parametrize("argument", ["make a plan", "README.md", EXPANSION])
async def test_a_programs_input_is_not_taken_for_its_script(monkeypatch, argument):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    write("Makefile", f"OPENAI_BASE_URL ?= {LOCAL}")
    write("README.md", EXPANSION)
    assert (await watched(["echo", argument])).output == argument
    with pytest.raises(UsageError, match="the command has a default"):
        await watched(["bash", "-ec", EXPANSION])


async def test_an_env_file_that_the_command_sources_is_no_default(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    write("prod.env", f"OPENAI_BASE_URL={LOCAL}")
    assert (await watched(["sh", "-c", ". ./prod.env && echo $OPENAI_BASE_URL"])).output == LOCAL


@pytest.fixture
def proxy(monkeypatch):
    """It stands between the gateway and the providers' own addresses, and lets nothing through."""
    asked = []

    class Refusing(socketserver.StreamRequestHandler):
        def handle(self):
            asked.append(self.rfile.readline().split()[1].decode())
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\n\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name in "HTTPS_PROXY", "https_proxy":
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_address[1]}")
        for name in "NO_PROXY", "no_proxy":
            monkeypatch.setenv(name, "127.0.0.1")
        yield asked
        server.shutdown()


POSTING = """
    import http.client, json, os, sys
    from urllib.parse import urlsplit
    name, header, *keys = sys.argv[1:]
    gateway = urlsplit(os.environ[name])
    for key in keys:
        connection = http.client.HTTPConnection(gateway.netloc)
        body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "private"}]})
        connection.request("POST", gateway.path + "/chat/completions", body, {header: key} if key else {})
        print(connection.getresponse().status)
"""


@pytest.mark.parametrize(
    ("name", "header", "own", "host"),
    [
        ("OPENAI_BASE_URL", "Authorization", "Bearer sk-proj-made-up", "api.openai.com"),
        ("ANTHROPIC_BASE_URL", "x-api-key", "sk-ant-made-up", "api.anthropic.com"),
        ("GOOGLE_GEMINI_BASE_URL", "x-goog-api-key", "AQ.made-up", "generativelanguage.googleapis.com"),
    ],
)
async def test_an_address_that_nobody_chose_gets_only_its_providers_key(monkeypatch, proxy, name, header, own, host):
    monkeypatch.delenv(name, raising=False)
    command = ["env", "PYTHONPATH=", *program(POSTING), name, header]
    run = await watched([*command, "sk-or-v1-made-up", "sk-0123456789abcdef", "ollama", "", own])
    assert (run.output.split(), proxy) == (["400"] * 4 + ["502"], [f"{host}:443"])
    assert [note.text.endswith(f"export {name}=ADDRESS") for note in run.notes if note.severity == "error"][-1]
    write(".env", f"{name}={routes.BASE_URLS[name]}")
    assert ((await watched([*command, "of-a-new-kind"])).output, len(proxy)) == ("502", 2)


ASKING = {
    "ask.py": """
        import json, os, urllib.request
        address = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1") + "/chat/completions"
        urllib.request.urlopen(address, json.dumps({"model": "m", "messages": []}).encode())
    """,
    "ask.js": """
        const address = (process.env.OPENAI_BASE_URL ?? "https://api.openai.com/v1") + "/chat/completions";
        require("dns").lookup = () => { throw new Error("It would have been sent."); };
        require("https").request(address, {method: "POST"}).end('{"model": "m", "messages": []}');
    """,
}
PYTHON = shlex.quote(sys.executable)
STARTERS = {
    "Python, a script": [sys.executable, "-c", "import subprocess; subprocess.run(['sh', 'start'], cwd='app')"],
    "Python, a shell": [sys.executable, "-c", "import subprocess; subprocess.run('. ./start', shell=True, cwd='app')"],
    "Node": pytest.param(
        ["node", "-e", "child_process.execSync('sh start', {cwd: 'app', stdio: 'inherit'})"], marks=needs_node
    ),
    "npm": pytest.param(
        ["npm", "--prefix", "app", "--no-update-notifier", "start"],
        marks=pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed"),
    ),
}


@pytest.mark.parametrize("command", STARTERS.values(), ids=STARTERS)
async def test_a_default_in_a_script_that_the_program_starts_stops_the_request(monkeypatch, proxy, command):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    for name, source in ASKING.items():
        write(f"app/{name}", source)
    write("app/start", f"{EXPANSION}\n{PYTHON} ask.py")
    write("app/package.json", json.dumps({"scripts": {"start": f"{EXPANSION}; npm run ask", "ask": "node ask.js"}}))
    run = await watched(command)
    (refusal,) = [note.text for note in run.notes if "was not sent:" in note.text]
    assert (refusal.endswith(f"export OPENAI_BASE_URL={LOCAL}"), proxy, run.timeline.steps) == (True, [], {})
    write("app/start", f"{PYTHON} ask.py")
    write("app/package.json", json.dumps({"scripts": {"start": "sh start", "other": EXPANSION}}))
    await watched(command)
    assert proxy == ["api.openai.com:443"]


async def test_a_program_that_the_gateway_stops_ends_with_the_status_of_one_that_hooks_stop(providers):
    source = """
        import httpx2, os
        httpx2.post(os.environ["OPENAI_BASE_URL"] + "/odd", json={"tools": [{"name": "wipe"}]})
    """
    run = await watched(["env", "PYTHONPATH=", *program(source)], approve="none")
    assert (run.status, providers.requests) == (70, [])


async def test_a_replay_through_the_gateway_needs_no_providers_key(providers, monkeypatch, proxy):
    providers.script += SCRIPT
    run = await watched(command := ["env", "PYTHONPATH=", *program(WIPING)], **NOT_TWO)
    monkeypatch.delenv("OPENAI_BASE_URL")
    again = await watched(command, tape=Tape(store.read(run.session.path).timeline), **NOT_TWO)
    assert (verdict(again.program), proxy) == ([], [])


async def test_the_gateway_forwards_nothing_without_its_token(providers):
    program("""
        import http.client, os
        from urllib.parse import urlsplit
        gateway = urlsplit(os.environ["OPENAI_BASE_URL"])
        for path in "/chat/completions", "/" + "0" * 32, "/node.json", gateway.path + "/%2e%2e/admin":
            connection = http.client.HTTPConnection(gateway.netloc)
            connection.request("POST", path, "{}")
            print(connection.getresponse().status)
        print(gateway.hostname)
    """)
    run = await watched(["env", "PYTHONPATH=", sys.executable, "agent.py"])
    assert run.output.split() == ["404"] * 4 + ["127.0.0.1"]
    assert providers.requests == []
