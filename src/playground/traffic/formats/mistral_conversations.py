"""Mistral's Conversations API. Its chat and agents endpoints speak Chat Completions instead."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import Any

from playground.ipc.definition import ToolSpec
from playground.traffic.formats.base import Format
from playground.traffic.fragments import at, grow
from playground.traffic.turns import (
    Json,
    ModelCall,
    Reply,
    Result,
    Said,
    Tokens,
    Turn,
    arguments_text,
    as_list,
    spec,
    text_of,
)

_ADDRESS = re.compile(r"(.*/conversations)(?:/([^/]+))?(/restart)?$")


class MistralConversations(Format):
    provider = "mistral"
    system_member = "instructions"
    history = "inputs"
    result_member = "result"

    def is_request(self, url: str, body: Json) -> bool:
        return "inputs" in body and bool(_ADDRESS.match(url))

    def is_reply(self, data: Json) -> bool:
        return "conversation_id" in data and ("outputs" in data or data.get("type") == "conversation.response.started")

    def is_item(self, item: Json) -> bool:
        return item.get("type") in ("function.call", "function.result", "tool.execution")

    def tools(self, body: Json) -> list[ToolSpec]:
        given = [each.get("function") for each in as_list(body.get("tools"))]
        return [spec(each["name"], each, each.get("parameters")) for each in given if each]

    def items(self, body: Json) -> list[Any]:
        return [{"role": "user", "content": each} if isinstance(each, str) else each for each in super().items(body)]

    def turns(self, item: Any) -> Iterator[Turn]:
        if "result" in item:
            yield Result(item.get("tool_call_id") or "", "", text_of(item["result"]), content=item["result"], part=item)
        elif item.get("role") == "user":
            yield Said("user", text_of(item.get("content")))
        else:
            yield self.read_part(item)

    def thread(self, url: str, data: Json) -> str | None:
        if "outputs" in data:
            return data.get("conversation_id")
        found = _ADDRESS.match(url)
        return found[2] if found else None

    def parts(self, whole: Json) -> list[Json]:
        return as_list(whole.get("outputs"))

    def read_part(self, part: Json) -> Reply:
        read = Reply(text_of(part.get("content")))
        if "name" in part:
            call = ModelCall(part.get("tool_call_id") or "", part["name"], arguments_text(part.get("arguments")), part)
            (read.calls if "tool_call_id" in part else read.hosted).append(call)
        return read

    def reply(self, whole: Json) -> Reply:
        read = super().reply(whole)
        read.finish_reason = "tool_calls" if read.calls else "stop"
        if usage := whole.get("usage"):
            read.tokens = Tokens(usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0)
        return read

    def merge(self, whole: Json, event: Json, tool_names: Collection[str]) -> None:
        kind, outputs = event["type"].rpartition(".")[0], whole.setdefault("outputs", [])
        if event["type"] == "conversation.response.error":
            whole["error"] = event
        elif kind == "conversation.response":
            whole.update({name: event[name] for name in ("conversation_id", "usage") if name in event})
        else:
            piece = {name: value for name, value in event.items() if not name.endswith("_index")} | {"type": kind}
            if isinstance(piece.get("content"), dict):  # a reference or a file, among text
                piece["content"] = piece["content"].get("text", "")
            grow(at(outputs, event.get("output_index") or 0), piece, ("content", "arguments"))

    def stream(self, whole: Json, sent: Json | None = None) -> Iterator[Json | str]:
        if sent is None:
            yield {"type": "conversation.response.started", "conversation_id": whole.get("conversation_id")}
        for index, entry in enumerate(self.parts(whole), len(self.parts(sent or {}))):
            stage = "delta" if entry["type"] in ("message.output", "function.call") else "done"
            yield entry | {"type": f"{entry['type']}.{stage}", "output_index": index}
        yield {"type": "conversation.response.done", "usage": whole.get("usage", {})}

    def set_arguments(self, part: Json, arguments: Json) -> None:
        part["arguments"] = arguments if isinstance(part.get("arguments"), dict) else arguments_text(arguments)

    def end_without_calls(self, whole: Json, text: str) -> None:
        whole["outputs"].append({"type": "message.output", "id": "playground", "role": "assistant", "content": text})

    def result_part(self, call: ModelCall, text: str, is_error: bool) -> Json:
        return {"type": "function.result", "tool_call_id": call.id, "result": text}

    def next_request(self, url: str, body: Json, whole: Json) -> tuple[str, Json]:
        """A conversation is started at one address and continued at another, which takes fewer members."""
        found = _ADDRESS.match(url)
        assert found
        kept: Json = {
            name: body[name] for name in ("stream", "store", "handoff_execution", "completion_args") if name in body
        }
        return f"{found[1]}/{whole['conversation_id']}", kept
