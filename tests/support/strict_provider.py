"""A provider that refuses any history but the true one: its own replies as it wrote them, each call with one result.

Each case is a conversation that begins with the prompt `case N`, and has a script of (text, calls) replies.
"""

import base64
import json

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support import formats
from support.providers import Server

AWS_KEYS = {
    "AWS_ACCESS_KEY_ID": "AKIDMADEUP",
    "AWS_SECRET_ACCESS_KEY": "made-up-secret",
    "AWS_DEFAULT_REGION": "us-east-1",
}
SIGNED = (formats.responses, formats.messages, formats.gemini, formats.converse, formats.interactions)


def facts(value, role=None):
    """Any format's history, flattened to ("user" | "text" | "signature" | "call" | "result", value) pairs."""
    if isinstance(value, list):
        return [fact for each in value for fact in facts(each, role)]
    if not isinstance(value, dict):
        return [("text" if role in ("assistant", "model", "model_output") else "user", value)] if value else []
    kind, role = value.get("type") or "", value.get("role") or role or value.get("type")
    if role == "tool" or kind.endswith(("result", "call_output")) or value.keys() & {"toolResult", "functionResponse"}:
        return [("result", json.dumps(value))]
    thought = value.get("reasoningContent", {}).get("reasoningText", value)
    found = [
        ("signature", thought[name])
        for name in ("signature", "encrypted_content", "thoughtSignature")
        if thought.get(name)
    ]
    call = value.get("function") or value.get("toolUse") or value.get("functionCall") or value
    if "name" in call:
        given = next(call[name] for name in ("arguments", "input", "args") if name in call)
        return [*found, ("call", [call["name"], json.loads(given) if isinstance(given, str) else given])]
    inner = [value.get(name) for name in ("text", "content", "parts", "tool_calls")]
    return found + facts(inner, role)


def joined(history):
    """A stream's text may come back in pieces."""
    whole = []
    for kind, value in history:
        if kind == "text" and whole and whole[-1][0] == "text":
            whole[-1] = kind, whole[-1][1] + value
        else:
            whole.append((kind, value))
    return whole


class StrictProvider(Server):
    """`told` holds the text of each result, by the `n` of its call. `faults` says what was refused."""

    def __init__(self, scripts):
        super().__init__(self._answer)
        self.scripts = scripts
        self.forget()

    def forget(self):
        self.told, self.faults, self.bodies = {}, [], []
        self._kept, self._queued = {}, {}

    def _answer(self, handler, body):
        self.bodies.append(handler.data)
        try:
            if handler.command == "GET":
                return 200, *formats.as_bytes(self._queued[handler.path.rpartition("/")[2]], "")
            return 200, *self._reply(handler, body)
        except (AssertionError, KeyError) as fault:
            self.faults.append(f"{fault!r} in {body}")
            return 400, "application/json", json.dumps({"error": {"message": repr(fault)}}).encode()

    def _reply(self, handler, body):
        path = handler.path.partition("?")[0]
        write = formats.for_path(path)
        if handler.headers.get("Authorization", "").startswith("AWS4"):
            _check_signature(handler)
        thread = (
            body.get("conversation") or (path.split("/")[3:] or [None])[0]
            if write in (formats.responses, formats.mistral)
            else None
        )
        before = body.get("previous_response_id") or body.get("previous_interaction_id")
        before = before or body.get("thread", {}).get("previous_message_id")
        history = self._kept[before] if before else self._kept.get(thread, [])
        history = history + joined(
            facts(next(body[name] for name in ("messages", "input", "contents", "inputs") if name in body))
        )
        case = int(history[0][1].split()[1])
        step = self._check(write, case, history)
        text, calls = self.scripts[case][step]
        thread = thread or f"conv_{case}"
        is_streamed = body.get("stream") or "stream" in path.lower()
        reply = write(
            body | {"stream": is_streamed, "conversation": thread},
            f"{case}x{step}",
            text,
            calls,
            _signature(case, step),
        )
        for key in thread, *(f"{prefix}_{case}x{step}" for prefix in ("resp", "msg", "int")):
            self._kept[key] = history + self._said(write, case, step)
        if body.get("background") and not is_streamed:
            self._queued[reply["id"]] = reply
            reply = reply | {"status": "queued", "output": [], "usage": None}
        return formats.as_bytes(reply, path)

    def _said(self, write, case, step):
        text, calls = self.scripts[case][step]
        signature = [("signature", _signature(case, step))] if write in SIGNED else []
        said, made = [("text", text)] * bool(text), [("call", each) for each in calls]
        return said + signature * bool(made) + made if write is formats.gemini else signature + said + made

    def _check(self, write, case, history):
        """Returns the number of the reply that is due."""
        rest, step = history[1:], 0
        while rest:
            said, calls = self._said(write, case, step), self.scripts[case][step][1]
            assert rest[: len(said)] == said, f"reply {step} came back as {rest[: len(said)]}, not {said}"
            after = rest[len(said) :]
            results, rest = after[: len(calls)], after[len(calls) or 1 :]
            assert [kind for kind, _ in after[: len(calls) or 1]] == (["result"] * len(calls) or ["user"]), after
            for number, ((_, given), (_, result)) in enumerate(zip(calls, results, strict=True)):
                assert write in (formats.gemini, formats.ollama) or f"_{case}x{step}_{number}" in result, result
                assert self.told.setdefault(given["n"], result) == result, "a result has changed"
            step += 1
        return step


def _signature(case, step):
    return base64.b64encode(f"signed {case:03} {step:04}".encode()).decode()


def _check_signature(handler):
    given = handler.headers["Authorization"]
    names = given.split("SignedHeaders=")[1].split(",")[0].split(";")
    url = f"http://{handler.headers['Host']}{handler.path}"
    request = AWSRequest(handler.command, url, {name: handler.headers[name] for name in names}, data=handler.data)
    request.context["timestamp"] = handler.headers["X-Amz-Date"]
    signer = SigV4Auth(Credentials(*list(AWS_KEYS.values())[:2]), given.split("/")[3], "us-east-1")
    signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert given.endswith(signature), "the AWS signature does not match"
