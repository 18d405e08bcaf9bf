"""LangChain's messages: from `dumpd`, `messages_to_dict` or `model_dump`, or as Langfuse rewrites them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from playground.importers import values
from playground.importers.found import TracedReply, Turn
from playground.importers.results import returned
from playground.importers.values import label, mapping
from playground.sessions.events import Status
from playground.traffic.formats import CHAT
from playground.traffic.turns import Json, ModelCall, Said, arguments_text, text_of

_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "tool"}
_OWN_ROLES = (*_ROLES, *_ROLES.values(), "developer", "model")
_NOT_TEXT = ("tool_use", "tool_call", "function_call", "thinking", "redacted_thinking", "reasoning")


def fields(item: Any) -> Json | None:
    """A message's own fields, with a `role`. None if it is not LangChain's."""
    if not isinstance(item, dict):
        return None
    kind, body = item.get("type"), item
    if "lc" in item and isinstance(item.get("kwargs"), dict):
        kind, body = item["id"][-1], item["kwargs"]
    elif isinstance(item.get("data"), dict):
        body = item["data"]
    role = _ROLES.get(label(kind).removesuffix("Chunk").removesuffix("Message").lower())
    if not role and (body is not item or "additional_kwargs" in item or _has_own_calls(item)):
        role = body.get("role")
        if role and not kind and label(role) not in _OWN_ROLES:  # Langfuse's JavaScript SDK puts the tool's name there
            role, body = "tool", {"name": role} | body
    return body | {"role": role} if role and ("content" in body or "tool_calls" in body) else None


def _has_own_calls(item: Json) -> bool:
    return any("args" in call for call in item.get("tool_calls") or [])


def turns(message: Json) -> Iterator[Turn]:
    content = message.get("content")
    if message["role"] == "tool":
        status = message.get("status")
        flag: Status | None = "error" if status == "error" else "ok" if status else None
        yield returned(message.get("tool_call_id"), message.get("name"), content, flag)
    elif message["role"] == "assistant":
        yield _answer(message)
    else:
        yield Said("user" if message["role"] == "user" else "system", text_of(content))


def _answer(message: Json) -> TracedReply:
    content, about = message.get("content"), mapping(message.get("response_metadata"))
    raw = CHAT.read_part(mapping(message.get("additional_kwargs")))
    answer = TracedReply(reasoning=raw.reasoning, finish_reason=values.first(about, "finish_reason", "stop_reason"))
    if isinstance(content, list):
        blocks = [each for each in content if isinstance(each, dict)]
        answer.reasoning += "".join(label(values.first(each, "thinking", "reasoning")) for each in blocks)
        content = [each for each in content if not (isinstance(each, dict) and each.get("type") in _NOT_TEXT)]
    answer.text = text_of(content)
    for call in [*(message.get("tool_calls") or []), *(message.get("invalid_tool_calls") or [])]:
        if "function" in call:
            answer.calls += CHAT.read_part({"tool_calls": [call]}).calls
        else:
            answer.calls.append(ModelCall(label(call.get("id")), label(call["name"]), arguments_text(call.get("args"))))
    answer.calls = answer.calls or raw.calls
    answer.tokens = values.usage(message.get("usage_metadata") or about.get("token_usage"))
    answer.model = values.model_name(values.first(about, "model_name", "model"), about.get("model_provider"))
    return answer
