"""Anthropic's Messages API, at Anthropic, Bedrock and Vertex."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from typing import Any

from playground.ipc.definition import ToolSpec
from playground.traffic.formats.base import Format, blocks_of, has_messages
from playground.traffic.fragments import at, finish_json, grow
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

BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "server_tool_use")
"""Kinds of content that only this format has."""
_HOSTED = ("web_", "code_execution", "tool_search", "mcp_", "advisor")
_ENDINGS = {"end_turn": "stop", "tool_use": "tool_calls", "max_tokens": "length", "refusal": "content_filter"}


class AnthropicMessages(Format):
    provider = "anthropic"
    system_member = "system"
    results_in = "content"

    def is_request(self, url: str, body: Json) -> bool:
        has_own_tools = any(isinstance(each, dict) and "input_schema" in each for each in as_list(body.get("tools")))
        is_at_home = url.endswith("/messages") and "model" in body
        return has_messages(body) and (is_at_home or has_own_tools or "anthropic_version" in body)

    def is_reply(self, data: Json) -> bool:
        return data.get("type") == "message_start" or (data.get("type") == "message" and "stop_reason" in data)

    def is_item(self, item: Json) -> bool:
        return not item.get("tool_calls") and any(each.get("type") in BLOCKS for each in blocks_of(item))

    def tools(self, body: Json) -> list[ToolSpec]:
        added = [
            block for item in self.items(body) for block in blocks_of(item) if block.get("type") == "tool_addition"
        ]
        given = as_list(body.get("tools")) + [each["tool"].get("definition") or {} for each in added]
        own = [each for each in given if "name" in each and not (each.get("type") or "").startswith(_HOSTED)]
        return [spec(each["name"], each, each.get("input_schema")) for each in own]

    def turns(self, item: Any) -> Iterator[Turn]:
        content = item.get("content") or []
        blocks = [self.text_part(content)] if isinstance(content, str) else as_list(content)
        if item.get("role") == "assistant":
            yield Reply.joined([self.read_part(each) for each in blocks])
            return
        for block in blocks:
            if block.get("type") == "tool_result":
                given = block.get("content", "")
                yield Result(
                    block.get("tool_use_id") or "", "", text_of(given), bool(block.get("is_error")), given, block
                )
        if said := [block for block in blocks if block.get("type") != "tool_result"]:
            yield Said("user" if item.get("role") == "user" else "system", text_of(said))

    def previous(self, body: Json) -> str | None:
        thread = body.get("thread")
        return thread.get("previous_message_id") if isinstance(thread, dict) else None

    def parts(self, whole: Json) -> list[Json]:
        return as_list(whole.get("content"))

    def read_part(self, part: Json) -> Reply:
        read, kind = Reply(part.get("text") or "", part.get("thinking") or ""), part.get("type") or ""
        if kind.endswith("tool_use"):
            arguments = part.get("partial_json") or arguments_text(part.get("input"))
            call = ModelCall(part.get("id") or "", part.get("name") or "", arguments, part)
            (read.hosted if kind in ("server_tool_use", "mcp_tool_use") else read.calls).append(call)
        return read

    def reply(self, whole: Json) -> Reply:
        read = super().reply(whole)
        read.finish_reason = _ENDINGS.get(whole.get("stop_reason") or "", whole.get("stop_reason"))
        if usage := whole.get("usage"):
            fresh, cached, written = (
                usage.get(f"{each}input_tokens") or 0 for each in ("", "cache_read_", "cache_creation_")
            )
            read.tokens = Tokens(
                fresh + cached + written, usage.get("output_tokens") or 0, cached, cache_writes=written
            )
            read.tokens.hour_writes = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
        return read

    def merge(self, whole: Json, event: Json, tool_names: Collection[str]) -> None:
        kind = event.get("type")
        if kind == "message_start":
            whole.update(event["message"])
        elif kind == "content_block_start":
            at(whole.setdefault("content", []), event["index"]).update(event["content_block"])
        elif kind == "content_block_delta":
            delta = {name: value for name, value in event["delta"].items() if name != "type"}
            if "citation" in delta:
                delta = {"citations": [delta["citation"]]}
            grow(whole["content"][event["index"]], delta, ("text", "thinking", "partial_json"))
        elif kind == "content_block_stop":
            finish_json(whole["content"][event["index"]], "input")
        elif kind == "message_delta":
            grow(whole, event["delta"] | {"usage": event.get("usage") or {}})
        elif kind == "error":
            whole["error"] = event.get("error")

    def stream(self, whole: Json, sent: Json | None = None) -> Iterator[Json | str]:
        if sent is None:
            yield {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}}
        for index, block in enumerate(self.parts(whole), len(self.parts(sent or {}))):
            start = {name: value for name, value in block.items() if name != "partial_json"}
            deltas = []
            for name in "thinking", "signature", "text":
                if name in block:
                    start[name] = ""
                    deltas.append({"type": f"{name}_delta", name: block[name]})
            if "input" in block:
                start["input"] = {}
                text = block.get("partial_json") or json.dumps(block["input"])
                deltas.append({"type": "input_json_delta", "partial_json": text})
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield from ({"type": "content_block_delta", "index": index, "delta": each} for each in deltas)
            yield {"type": "content_block_stop", "index": index}
        end = {name: whole.get(name) for name in ("stop_reason", "stop_sequence")}
        end |= {"container": whole["container"]} if whole.get("container") else {}
        yield {"type": "message_delta", "delta": end, "usage": whole.get("usage", {})}
        yield {"type": "message_stop"}

    def set_arguments(self, part: Json, arguments: Json) -> None:
        part.pop("partial_json", None)
        part["input"] = arguments

    def end_without_calls(self, whole: Json, text: str) -> None:
        whole["stop_reason"] = "end_turn"
        whole["content"] += [self.text_part(text)] if text else []

    def as_history(self, whole: Json, body: Json) -> list[Any]:
        blocks = [each for each in self.parts(whole) if each.get("text") != ""]  # empty text is refused
        blocks = [{name: value for name, value in each.items() if name != "partial_json"} for each in blocks]
        return [{"role": "assistant", "content": blocks}]

    def result_part(self, call: ModelCall, text: str, is_error: bool) -> Json:
        extras = {"is_error": is_error, "toolset_name": call.part.get("toolset_name")}
        part = {"type": "tool_result", "tool_use_id": call.id, "content": text}
        return part | {name: value for name, value in extras.items() if value}

    def is_final(self, result: Result) -> bool:
        return result.part.get("status") != "running"

    def continue_from(self, body: Json, reply_id: str) -> None:
        body["thread"] = body["thread"] | {"previous_message_id": reply_id}
