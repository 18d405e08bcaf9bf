"""Ollama's /api/chat. Its requests are laid out as OpenAI's are."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from playground.traffic.formats.openai_chat import OpenAIChat
from playground.traffic.fragments import grow
from playground.traffic.turns import Json, ModelCall, Reply, Tokens, as_list


class OllamaChat(OpenAIChat):
    provider = "ollama_chat"

    def is_request(self, url: str, body: Json) -> bool:
        return url.endswith("/api/chat") and super().is_request(url, body)

    def is_reply(self, data: Json) -> bool:
        return "done" in data and isinstance(data.get("message"), dict)

    def is_item(self, item: Json) -> bool:
        return False

    def parts(self, whole: Json) -> list[Json]:
        return as_list(whole.get("message"))

    def reply(self, whole: Json) -> Reply:
        read = super().reply(whole)
        read.finish_reason = whole.get("done_reason")
        if "eval_count" in whole:
            read.tokens = Tokens(whole.get("prompt_eval_count") or 0, whole["eval_count"] or 0)
        return read

    def merge(self, whole: Json, event: Json, tool_names: Collection[str]) -> None:
        grow(whole, event, ("content", "thinking"))

    def stream(self, whole: Json, sent: Json | None = None) -> Iterator[Json | str]:
        yield whole | {"message": (message := whole.get("message") or {}) | {"content": message.get("content") or ""}}

    def result_part(self, call: ModelCall, text: str, is_error: bool) -> Json:
        return {"role": "tool", "tool_name": call.name, "content": text} | (
            {"tool_call_id": call.id} if call.id else {}
        )
