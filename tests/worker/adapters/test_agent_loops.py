"""Each agent is run twice against one script: by its own framework, and by `--agent`. The requests must agree."""

import asyncio
import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import REPOSITORY, environments
from support.wire import sse

pytestmark = pytest.mark.slow

SCRIPT = [("stock", {"sku": "a"}), ("greet", {"name": "Ada"}), ("order", {"number": 7}), ("stock", {"boxes": 2})]
WITHOUT_GREETING = [each for each in SCRIPT if each[0] != "greet"]
SCRIPTS = {
    "openai_agents": [*SCRIPT, ("transfer_to_back", {}), ("stock", {"name": "Bo"})],
    "pydantic_ai": SCRIPT,
    "langchain": SCRIPT,
    "adk": [*SCRIPT, ("transfer_to_agent", {"agent_name": "back"})],
    "strands": SCRIPT,
    "agno": SCRIPT,
    "llama_index": [*SCRIPT[:3], ("handoff", {"to_agent": "back", "reason": "a refund"})],
    "crewai": SCRIPT,
    "lauren_ai": SCRIPT[:3],
    "smolagents": [*WITHOUT_GREETING, ("final_answer", {"answer": "Done."})],
    "anthropic": WITHOUT_GREETING,
}


class _Model(BaseHTTPRequestHandler):
    """Makes the next call of the script, in OpenAI's or Anthropic's format, streamed or whole."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        assert "/lost" not in self.path
        number, script = len(self.server.requests), self.server.script
        self.server.requests.append(request)
        reply = _anthropic if "/messages" in self.path else _openai
        whole, stream = reply(f"call_{number}", *(script[number] if number < len(script) else (None, None)))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        self.wfile.write((stream if request.get("stream") else json.dumps(whole)).encode())

    def log_message(self, *arguments):
        pass


def _openai(id, name, arguments):
    call = {"index": 0, "id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    message = {"role": "assistant"} | ({"content": None, "tool_calls": [call]} if name else {"content": "Done."})
    end = {"index": 0, "finish_reason": "tool_calls" if name else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    head = {"id": id, "object": "chat.completion", "created": 1, "model": "scripted", "usage": usage}
    choices = [{"index": 0, "delta": message, "finish_reason": None}, end | {"delta": {}}]
    stream = "".join(sse(head | {"object": "chat.completion.chunk", "choices": [each]}) for each in choices)
    return head | {"choices": [end | {"message": message}]}, f"{stream}data: [DONE]\n\n"


def _anthropic(id, name, arguments):
    block = {"type": "tool_use", "id": id, "name": name, "input": arguments} if name else {"type": "text", "text": "."}
    usage, end = {"input_tokens": 1, "output_tokens": 1}, {"stop_reason": "tool_use" if name else "end_turn"}
    head = {"id": id, "type": "message", "role": "assistant", "model": "claude-haiku-4-5", "usage": usage}
    delta = (
        {"type": "input_json_delta", "partial_json": json.dumps(arguments)} if name else block | {"type": "text_delta"}
    )
    events = {
        "message_start": {"message": head | {"content": []}},
        "content_block_start": {"index": 0, "content_block": block | ({"input": {}} if name else {"text": ""})},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": end, "usage": usage},
        "message_stop": {},
    }
    return head | end | {"content": [block]}, "".join(sse({"type": kind} | each, kind) for kind, each in events.items())


@pytest.fixture
def server(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Model)
    server.requests = []
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("SCRIPTED_URL", f"http://127.0.0.1:{server.server_port}/v1")
    for name in "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL":  # an address that was lost must fail here, not go out
        monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}/lost")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-test-0123456789")
    yield server
    server.shutdown()
    server.server_close()


def _text(content):
    return content if isinstance(content, str) else "\n".join(each["text"] for each in content)


def _compared(request):
    messages = request["messages"]
    blocks = [block for each in messages if isinstance(each.get("content"), list) for block in each["content"]]
    answers = [each for each in (*messages, *blocks) if each.get("role") == "tool" or each.get("type") == "tool_result"]
    prompts = [each["content"] for each in messages if each["role"] in ("system", "developer")]
    tools = [each.get("function", each) for each in request.get("tools", [])]
    return {
        "system": "\n\n".join(map(_text, prompts or [request["system"]])),
        "tools": {
            each["name"]: [
                each.get("description"),
                each.get("parameters") or each["input_schema"],
                bool(each.get("strict")),
            ]
            for each in tools
        },
        "answers": [_text(each["content"]) for each in answers],
        "settings": [request.get(name) for name in ("model", "temperature", "top_p")],
    }


def _allow_known_differences(framework, theirs, ours, raw):
    """Those that docs/frameworks.md lists."""
    if framework == "smolagents":
        chat = "\n".join(_text(each["content"]) for each in raw["messages"])
        assert all(answer in chat for answer in ours["answers"])
        ours["answers"] = []
        for each in theirs, ours:  # `nullable` and the type `any` are mended
            each["tools"] = {name: [tool[0], list(tool[1]["properties"])] for name, tool in each["tools"].items()}
    if framework == "adk" and "You refund" in theirs["system"]:
        ours["answers"] = []


@pytest.mark.parametrize("case", [*SCRIPTS, "adk 1"])
async def test_the_model_gets_what_the_framework_would_send(case, server, load, share_imports):
    framework = case.split()[0]
    for name in "shop.py", f"with_{framework}.py":
        shutil.copy(REPOSITORY / "tests/cases/agents" / name, name)
    is_older = framework in ("openai_agents", "pydantic_ai", "smolagents", "lauren_ai")
    if case == "adk 1":
        python = environments.environment("google-adk==1.40.0", "litellm==1.114.2")
    else:
        python = environments.frameworks() if is_older else environments.more_frameworks()
    share_imports(python, f"with_{framework}.py")
    server.script = SCRIPTS[framework]
    own = await asyncio.create_subprocess_exec(python, "-c", f"import with_{framework} as agent; agent.main()")
    assert await own.wait() == 0
    theirs, server.requests = server.requests, []

    model = {"api_base": os.environ["SCRIPTED_URL"]} if framework == "lauren_ai" else {"model": None, "api_base": None}
    bench = await load(python=python, agent=f"with_{framework}:agent", **model)
    assert not bench.problems
    assert await bench.engine.ask("Sell.") == "answered", bench.engine.timeline.entries[-1]

    for number, each in enumerate(theirs):
        if number and "thread" in each:  # Anthropic's runner sends only what is new
            theirs[number] = theirs[number - 1] | {"messages": theirs[number - 1]["messages"] + each["messages"]}
    assert len(server.requests) == len(theirs) >= len(server.script)
    for raw, sent in zip(theirs, server.requests, strict=True):
        wanted, got = _compared(raw), _compared(sent)
        _allow_known_differences(framework, wanted, got, raw)
        assert got == wanted
    failed = next(call for call in bench.engine.timeline.calls.values() if call.tool == "order")
    assert (failed.status, failed.error.message) == ("error", "the database refused")
