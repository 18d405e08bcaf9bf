"""Cohere's /v2/chat. Its requests are laid out as OpenAI's are."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from playground.traffic.formats.base import blocks_of
from playground.traffic.formats.openai_chat import OpenAIChat
from playground.traffic.fragments import at, grow
from playground.traffic.turns import Json, Reply, Tokens, as_list

_ENDINGS = {"COMPLETE": "stop", "TOOL_CALL": "tool_calls", "MAX_TOKENS": "length"}


class CohereChat(OpenAIChat):
    provider = "cohere_chat"

    def is_request(self, url: str, body: Json) -> bool:
        return url.endswith("/v2/chat") and super().is_request(url, body)

    def is_reply(self, data: Json) -> bool:
        return data.get("type") == "message-start" or (
            "finish_reason" in data and isinstance(data.get("message"), dict)
        )

    def is_item(self, item: Json) -> bool:
        return False

    def parts(self, whole: Json) -> list[Json]:
        return as_list(whole.get("message"))

    def reply(self, whole: Json) -> Reply:
        read, blocks = super().reply(whole), blocks_of(whole.get("message") or {})
        if blocks:
            read.text = "".join(each.get("text") or "" for each in blocks)
            read.reasoning += "".join(each.get("thinking") or "" for each in blocks)
        read.finish_reason = _ENDINGS.get(whole.get("finish_reason", ""), whole.get("finish_reason"))
        if tokens := (whole.get("usage") or {}).get("tokens"):
            read.tokens = Tokens(int(tokens.get("input_tokens") or 0), int(tokens.get("output_tokens") or 0))
        return read

    def merge(self, whole: Json, event: Json, tool_names: Collection[str]) -> None:
        delta, message = dict(event.get("delta") or {}), whole.setdefault("message", {"role": "assistant"})
        for name, piece in (delta.pop("message", None) or {}).items():
            if isinstance(piece, dict):
                grow(
                    at(message.setdefault(name, []), event.get("index") or 0), piece, ("text", "thinking", "arguments")
                )
            elif piece:
                grow(message, {name: piece}, ("tool_plan",))
        grow(whole, delta | ({"id": event["id"]} if event.get("id") else {}))

    def stream(self, whole: Json, sent: Json | None = None) -> Iterator[Json | str]:
        message = whole.get("message") or {}
        if sent is None:
            yield {"type": "message-start", "id": whole.get("id"), "delta": {"message": {"role": "assistant"}}}
        if message.get("tool_plan"):
            yield {"type": "tool-plan-delta", "delta": {"message": {"tool_plan": message["tool_plan"]}}}
        for index, block in enumerate(blocks_of(message), len(blocks_of((sent or {}).get("message") or {}))):
            kind = block.get("type", "text")
            yield from _part("content", "content", index, {"type": kind, kind: ""}, {kind: block.get(kind, "")})
        for index, call in enumerate(as_list(message.get("tool_calls"))):
            start = call | {"function": call["function"] | {"arguments": ""}}
            more = {"function": {"arguments": call["function"].get("arguments", "")}}
            yield from _part("tool-call", "tool_calls", index, start, more)
        yield {
            "type": "message-end",
            "delta": {name: whole[name] for name in ("finish_reason", "usage") if name in whole},
        }
        yield "[DONE]"

    def end_without_calls(self, whole: Json, text: str) -> None:
        whole["finish_reason"], message = "COMPLETE", whole["message"]
        message.pop("tool_calls", None)
        message["content"] = [*blocks_of(message), self.text_part(text)]


def _part(event: str, member: str, index: int, start: Json, more: Json) -> Iterator[Json]:
    yield {"type": f"{event}-start", "index": index, "delta": {"message": {member: start}}}
    yield {"type": f"{event}-delta", "index": index, "delta": {"message": {member: more}}}
    yield {"type": f"{event}-end", "index": index}
