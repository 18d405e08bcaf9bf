"""Amazon Bedrock's Converse and ConverseStream."""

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

_ENDINGS = {"end_turn": "stop", "tool_use": "tool_calls", "max_tokens": "length", "content_filtered": "content_filter"}


class BedrockConverse(Format):
    provider = "bedrock"
    system_member = "system"
    results_in = "content"

    def is_request(self, url: str, body: Json) -> bool:
        is_at_home = url.endswith(("/converse", "/converse-stream"))
        return has_messages(body) and (is_at_home or bool(body.keys() & {"toolConfig", "inferenceConfig"}))

    def is_reply(self, data: Json) -> bool:
        return "messageStart" in data or (isinstance(data.get("output"), dict) and "stopReason" in data)

    def is_item(self, item: Json) -> bool:
        return any(each.keys() & {"toolUse", "toolResult", "reasoningContent"} for each in blocks_of(item))

    def system(self, body: Json) -> str:
        return text_of([each for each in as_list(body.get("system")) if "text" in each])

    def system_value(self, text: str) -> Any:
        return [{"text": text}]

    def tools(self, body: Json) -> list[ToolSpec]:
        given = [each.get("toolSpec") for each in as_list((body.get("toolConfig") or {}).get("tools"))]
        return [spec(each["name"], each, (each.get("inputSchema") or {}).get("json")) for each in given if each]

    def turns(self, item: Any) -> Iterator[Turn]:
        blocks = [each for each in blocks_of(item) if "cachePoint" not in each]
        if item.get("role") == "assistant":
            yield Reply.joined([self.read_part(each) for each in blocks])
            return
        for result in filter(None, (each.get("toolResult") for each in blocks)):
            values = [each.get("text", each.get("json", each)) for each in blocks_of(result)]
            content = values[0] if len(values) == 1 else values
            text = "\n".join(each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in values)
            yield Result(result.get("toolUseId") or "", "", text, result.get("status") == "error", content, result)
        if said := [each for each in blocks if "toolResult" not in each]:
            yield Said("user", text_of(said))

    def parts(self, whole: Json) -> list[Json]:
        return as_list(((whole.get("output") or {}).get("message") or {}).get("content"))

    def read_part(self, part: Json) -> Reply:
        thought = (part.get("reasoningContent") or {}).get("reasoningText") or {}
        read = Reply(part.get("text") or "", thought.get("text") or "")
        if use := part.get("toolUse"):
            arguments = use.get("partial_json") or arguments_text(use.get("input"))
            call = ModelCall(use.get("toolUseId") or "", use.get("name") or "", arguments, part)
            (read.hosted if use.get("type") == "server_tool_use" else read.calls).append(call)
        return read

    def reply(self, whole: Json) -> Reply:
        read = super().reply(whole)
        read.finish_reason = _ENDINGS.get(whole.get("stopReason", ""), whole.get("stopReason"))
        if usage := whole.get("usage"):
            fresh, cached, written = (
                usage.get(f"{each}Tokens") or 0 for each in ("input", "cacheReadInput", "cacheWriteInput")
            )
            read.tokens = Tokens(fresh + cached + written, usage.get("outputTokens") or 0, cached, cache_writes=written)
        return read

    def merge(self, whole: Json, event: Json, tool_names: Collection[str]) -> None:
        blocks = whole.setdefault("output", {"message": {"role": "assistant", "content": []}})["message"]["content"]
        ((kind, given),) = event.items()
        if kind == "contentBlockStart":
            grow(at(blocks, given["contentBlockIndex"]), given["start"])
        elif kind == "contentBlockDelta":
            delta = dict(given["delta"])
            if "toolUse" in delta:
                delta["toolUse"] = {"partial_json": delta["toolUse"]["input"]}
            elif delta.get("reasoningContent", {}).keys() & {"text", "signature"}:
                delta["reasoningContent"] = {"reasoningText": delta["reasoningContent"]}
            grow(at(blocks, given["contentBlockIndex"]), delta, ("text", "partial_json"))
        elif kind == "contentBlockStop" and (use := at(blocks, given["contentBlockIndex"]).get("toolUse")):
            use.setdefault("input", {})
            finish_json(use, "input")
        elif kind in ("messageStop", "metadata", "error"):
            whole.update(event if kind == "error" else {name: each for name, each in given.items() if name != "p"})

    def stream(self, whole: Json, sent: Json | None = None) -> Iterator[Json | str]:
        if sent is None:
            yield {"messageStart": {"role": "assistant"}}
        for index, block in enumerate(self.parts(whole), len(self.parts(sent or {}))):
            place, deltas = {"contentBlockIndex": index}, [block]
            if use := block.get("toolUse"):
                start = {name: value for name, value in use.items() if name not in ("input", "partial_json")}
                yield {"contentBlockStart": place | {"start": {"toolUse": start}}}
                deltas = [{"toolUse": {"input": use.get("partial_json") or json.dumps(use.get("input", {}))}}]
            elif thought := block.get("reasoningContent", {}).get("reasoningText"):
                deltas = [{"reasoningContent": {name: value}} for name, value in thought.items()]
            yield from ({"contentBlockDelta": place | {"delta": each}} for each in deltas if each)
            yield {"contentBlockStop": place}
        yield {"messageStop": {"stopReason": whole.get("stopReason")}}
        yield {"metadata": {name: whole[name] for name in ("usage", "metrics") if name in whole}}

    def set_arguments(self, part: Json, arguments: Json) -> None:
        part["toolUse"].pop("partial_json", None)
        part["toolUse"]["input"] = arguments

    def end_without_calls(self, whole: Json, text: str) -> None:
        whole["stopReason"] = "end_turn"
        self.parts(whole).extend([self.text_part(text)] if text else [])

    def as_history(self, whole: Json, body: Json) -> list[Any]:
        return [{"role": "assistant", "content": [each for each in self.parts(whole) if any(each.values())]}]

    def result_part(self, call: ModelCall, text: str, is_error: bool) -> Json:
        """With no `status`, which only some of Bedrock's models accept."""
        return {"toolResult": {"toolUseId": call.id, "content": [self.text_part(text)]}}

    def text_part(self, text: str) -> Json:
        return {"text": text}
