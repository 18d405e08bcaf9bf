"""Compare `schema --provider` with what the real Claude Code or Codex sends to its model.

unshare -rn .venv/bin/python scripts/clients.py claude-code|codex PROGRAM [OPTIONS OF serve]

The program gets the printed config, an empty home and a scripted model, in a network with nothing but loopback.
Without options, the tools are the odd definitions that the tests use. The exit status is 1 if a view differs.
"""

import json
import socket
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.odd_tools import ODD_TOOLS

CODEX_CONFIG = """
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.scripted = {{ name = "scripted", base_url = "{url}", wire_api = "responses" }}
"""


class Model(BaseHTTPRequestHandler):
    """It searches for the tools if Codex has not shown them yet, and otherwise ends the turn."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        if "input" in request:
            search = {"type": "tool_search_call", "call_id": "search", "execution": "client", "status": "completed"}
            search["arguments"] = {"query": "playground", "limit": 1000}
            events = [{"type": "response.output_item.done", "item": search}] * (len(self.server.requests) == 1)
            events.append({"type": "response.completed", "response": {"id": "reply"}})
        else:
            usage = {"input_tokens": 1, "output_tokens": 1}
            events = [
                {"type": "message_start", "message": {"id": "m", "role": "assistant", "content": [], "usage": usage}},
                {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Done."}},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
                {"type": "message_stop"},
            ]
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events).encode())

    def log_message(self, *given):
        pass


def playground(*words):
    command = [sys.executable, "-m", "playground", *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def sent_by(client, program, config, home):
    """Run the client once, and return the definitions that its model was sent."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    server.requests = []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    variables = {"PATH": "/usr/bin:/bin", "HOME": str(home), "DO_NOT_TRACK": "1"}
    if client == "codex":
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=url) + config)
        words = ["exec", "--skip-git-repo-check", "Go."]
    else:
        variables |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "made-up", "ENABLE_TOOL_SEARCH": "false"}
        variables["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        words = ["-p", "Go.", "--mcp-config", config]
    subprocess.run([program, *words], env=variables, cwd=home, input=b"", capture_output=True, check=True, timeout=120)
    if client == "codex":
        found = [each for each in server.requests[-1]["input"] if each["type"] == "tool_search_output"]
        return [tool for space in found[0]["tools"] if space["name"] == "mcp__playground" for tool in space["tools"]]
    return [tool for request in server.requests for tool in request.get("tools", []) if "mcp__" in tool["name"]]


def main(client, program, *options):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Run this under `unshare -rn`, so that the client can reach no other host.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        if not options:
            options = ("--tools", f"{folder}/odd.json")
            Path(options[1]).write_text(json.dumps([each.as_anthropic() for each in ODD_TOOLS.values()]))
        config = playground("serve", "--config", client, *options)
        real = {each["name"]: each for each in sent_by(client, program, config, Path(folder))}
        ours = {each["name"]: each for each in json.loads(playground("schema", "--provider", client, *options))}
    differing = [name for name in real | ours if real.get(name) != ours.get(name)]
    for name in differing:
        print(f"{name}\n  sent:  {json.dumps(real.get(name))[:2000]}\n  shown: {json.dumps(ours.get(name))[:2000]}")
    print(f"{len(real)} tools were sent. {len(differing)} differ from their view.")
    return bool(differing)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
