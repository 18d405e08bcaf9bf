"""A SmolLM3 of one tiny layer, in the publisher's file formats, and a model hub on loopback to serve it."""

import hashlib
import json
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playground.models.local import starter

WIDTH = 64
ONE, TWO = b"\x80\x3f", b"\x00\x40"  # as bfloat16


def published_files():
    """The first token's weights are the largest, so at temperature 0 the model says `a` for ever."""
    printable = [byte for byte in range(256) if 32 < byte < 127 or (byte > 160 and byte != 173)]
    tokens = ["a", *(chr(byte) for byte in printable if chr(byte) != "a")]
    tokens += [*(chr(256 + number) for number in range(256 - len(printable))), "zz"]
    special = ["<|im_start|>", "<|im_end|>"]
    size = len(tokens) + len(special)
    tokenizer = {
        "model": {"vocab": {text: number for number, text in enumerate(tokens)}, "merges": [["z", "z"]]},
        "added_tokens": [{"id": len(tokens) + n, "content": text, "special": True} for n, text in enumerate(special)],
    }
    config = {"num_hidden_layers": 1, "hidden_size": WIDTH, "intermediate_size": WIDTH, "vocab_size": size}
    config |= {"num_attention_heads": 1, "num_key_value_heads": 1, "max_position_embeddings": 8192}
    config |= {"rope_theta": 1e4, "rms_norm_eps": 1e-6, "bos_token_id": size - 2, "eos_token_id": size - 1}
    square = [f"self_attn.{name}_proj" for name in "qkvo"] + [f"mlp.{name}_proj" for name in ("gate", "up", "down")]
    layer = {f"layers.0.{name}": [WIDTH, WIDTH] for name in square}
    layer |= {f"layers.0.{name}_layernorm": [WIDTH] for name in ("input", "post_attention")}
    shards = _safetensors(layer), _safetensors({"embed_tokens": [size, WIDTH], "norm": [WIDTH]})
    contents = [json.dumps(config).encode(), json.dumps(tokenizer).encode(), *shards]
    return {f"{starter.PUBLISHER}/{name}": data for name, data in zip(starter.PUBLISHED_FILES, contents, strict=True)}


def _safetensors(shapes):
    header, data = {}, b""
    for name, shape in shapes.items():
        tensor = TWO * WIDTH + ONE * (math.prod(shape) - WIDTH)
        offsets = [len(data), len(data) + len(tensor)]
        header[f"model.{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
        data += tensor
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


class Hub(ThreadingHTTPServer):
    """Like Hugging Face, it redirects to a store whose ETag is not the file's SHA-256."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.token = None
        self.starts = []
        """The offset at which each GET began."""
        self.missing_status, self.claimed_size = 403, None
        self.takes_ranges, self.damages, self.hangs_up = True, False, False
        self.second_half = threading.Event()
        self.second_half.set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, address):
        """A client that is killed in mid-file is part of the tests."""

    def close(self):
        self.second_half.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, name = self.server, self.path.removeprefix("/store").replace("/resolve/main", "")[1:]
        if hub.token and self.headers.get("Authorization") != f"Bearer {hub.token}":
            return self._begin(401, {})
        if name not in hub.files:
            return self._begin(hub.missing_status, {})
        data = hub.files[name]
        if not self.path.startswith("/store"):
            sha256 = hashlib.sha256(data).hexdigest()
            return self._begin(302, {"Location": f"/store{self.path}", "X-Linked-ETag": f'"{sha256}"'})
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.takes_ranges else 0
        size = hub.claimed_size or len(data) - start
        self._begin(206 if start else 200, {"Content-Length": size, "ETag": f'"{"0" * 64}"'})
        if self.command == "GET":
            hub.starts.append(start)
            data = (data[:-1] + b"?" if hub.damages else data)[start:]
            self.wfile.write(data[: len(data) // 2])
            hub.second_half.wait(60)
            if not hub.hangs_up:
                self.wfile.write(data[len(data) // 2 :])
        return None

    do_HEAD = do_GET

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *arguments):
        pass
