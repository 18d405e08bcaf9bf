"""A scripted model on loopback that speaks each provider's format, streamed or not.

A script is a list of replies. A reply is text, or a list of [name, arguments] calls made in parallel.
The reply is chosen by how many model turns the request holds, so retries and reruns get the same one.
"""

import gzip
import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import formats
from support.environments import QUIET

KEY = "sk-scripted-0123456789"


def turns(items):
    mine = [
        i.get("role") in ("assistant", "model") or i.get("type") == "function_call"
        for i in items
        if isinstance(i, dict)
    ]
    return sum(key for key, _ in itertools.groupby(mine))


def variables(url):
    """What points every SDK at `url`, with stand-in keys and no telemetry."""
    addresses = {"OPENAI_BASE_URL": url + "/v1", "ANTHROPIC_BASE_URL": url, "GOOGLE_GEMINI_BASE_URL": url}
    keys = dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"], KEY)
    return addresses | keys | QUIET | {"OLLAMA_HOST": url, "HF_HUB_OFFLINE": "1", "PYDANTIC_AI_NO_BANNER": "1"}


class Server:
    """`answer` is given each request's handler and body, and returns a status, a content type and bytes."""

    def __init__(self, answer):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                self.data = self.rfile.read(int(self.headers.get("Content-Length") or 0))
                status, content_type, data = answer(self, json.loads(self.data or "{}"))
                self.send_response(status)
                self.send_header("Content-Type", content_type)
                if "gzip" in self.headers.get("Accept-Encoding", "") and content_type == "application/json":
                    self.send_header("Content-Encoding", "gzip")
                    data = gzip.compress(data)
                self.end_headers()
                self.wfile.writelines([data] if isinstance(data, bytes) else data)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class Providers(Server):
    """An item of `script` may also be a function, which answers as `Server` says."""

    def __init__(self):
        super().__init__(self._answer)
        self.requests, self.script = [], []

    def _answer(self, handler, body):
        self.requests.append((handler.path, body))
        path = handler.path.partition("?")[0]
        step = turns(body.get("messages") or body.get("input") or body.get("contents") or [])
        if before := body.get("previous_response_id") or body.get("thread", {}).get("previous_message_id"):
            step = int(before.split("_")[1]) + 1
        reply = self.script[min(step, len(self.script) - 1)]
        if callable(reply):
            return reply(handler, body)
        if not (write := formats.for_path(path)):
            return 404, "text/plain", b"Not found"
        if isinstance(reply, str) and '"name": "final_answer"' in json.dumps(body.get("tools")):  # smolagents
            reply = [["final_answer", {"answer": reply}]]
        streamed = {"stream": True} if ":stream" in path else {}
        text, calls = (reply, []) if isinstance(reply, str) else (None, reply)
        return 200, *formats.as_bytes(write(body | streamed, step, text, calls), path)


def in_turn(*replies):
    """A script that does not count the turns in a request, since a handoff starts another history."""
    left = list(replies)

    def answer(handler, body):
        path, reply = handler.path.partition("?")[0], left.pop(0)
        text, calls = (reply, []) if isinstance(reply, str) else (None, reply)
        return 200, *formats.as_bytes(formats.for_path(path)(body, len(left), text, calls), path)

    return [answer]
