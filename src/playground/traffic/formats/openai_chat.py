"""OpenAI's Chat Completions, which Azure, Mistral and most other servers speak too."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator
from typing import Any

from playground.ipc.definition import ToolSpec
from playground.traffic.formats.base import Format, has_messages
from playground.traffic.fragments import add_call_fragment, at, grow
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

_TEXTS = ("content", "refusal", "reasoning", "reasoning_content", "thinking", "tool_plan")
_ONLY_IN_REPLIES = ("annotations", "index")


class OpenAIChat(Format):
    """Its parts are the message of each choice. A program that asks for several choices may act on any of them."""

    provider = "openai"

    def is_request(self, url: str, body: Json) -> bool:
        is_for_a_model = bool(body.keys() & {"model", "tools", "functions"}) or url.endswith("/completions")
        return has_messages(body) and is_for_a_model

    def is_reply(self, data: Json) -> bool:
        return isinstance(data.get("choices"), list)

    def is_item(self, item: Json) -> bool:
        return "role" in item

    def tools(self, body: Json) -> list[ToolSpec]:
        given = [each.get("function") or each.get("custom") for each in as_list(body.get("tools"))]
        given += as_list(body.get("functions"))
        return [spec(each["name"], each, each.get("parameters")) for each in given if each]

    def turns(self, item: Any) -> Iterator[Turn]:
        role, content = item.get("role"), item.get("content")
        if role == "assistant":
            yield self.read_part(item)
        elif role in ("tool", "function"):
            name = item.get("name") or item.get("tool_name") or ""
            yield Result(item.get("tool_call_id") or "", name, text_of(content), content=content, part=item)
        else:
            yield Said("user" if role == "user" else "system", text_of(content))

    def parts(self, whole: Json) -> list[Json]:
        return [each["message"] for each in as_list(whole.get("choices")) if each.get("message")]

    def read_part(self, part: Json) -> Reply:
        calls = []
        for call in as_list(part.get("tool_calls") or part.get("function_call") or None):
            body = _function(call)
            arguments = {"input": body["input"]} if "input" in body else body.get("arguments")
            calls.append(ModelCall(call.get("id") or "", body.get("name") or "", arguments_text(arguments), call))
        reasoning = next(filter(None, map(part.get, _TEXTS[2:])), None)
        return Reply(text_of(part.get("content") or part.get("refusal")), text_of(reasoning), calls)

    def reply(self, whole: Json) -> Reply:
        read, *others = map(self.read_part, self.parts(whole) or [{}])
        read.calls += [call for each in others for call in each.calls]
        read.id = whole.get("id")
        read.finish_reason = (whole.get("choices") or [{}])[0].get("finish_reason")
        if (usage := whole.get("usage")) and "prompt_tokens" in usage:
            read.tokens = Tokens(
                usage["prompt_tokens"] or 0,
                usage.get("completion_tokens") or 0,
                (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
                (usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0,
                # As OpenRouter and LiteLLM's proxy name them.
                (usage.get("prompt_tokens_details") or {}).get("cache_write_tokens")
                or usage.get("cache_creation_input_tokens")
                or 0,
            )
        return read

    def merge(self, whole: Json, event: Json, tool_names: Collection[str]) -> None:
        whole.update({name: value for name, value in event.items() if value and name != "choices"})
        whole["object"] = "chat.completion"
        choices = whole.setdefault("choices", [])
        for piece in as_list(event.get("choices")):
            choice = at(choices, index := piece.get("index") or 0)
            choice.update(index=index, finish_reason=piece.get("finish_reason") or choice.get("finish_reason"))
            message = choice.setdefault("message", {"role": "assistant", "content": None})
            delta = dict(piece.get("delta") or {})
            for fragment in as_list(delta.pop("tool_calls", None)):
                add_call_fragment(message.setdefault("tool_calls", []), fragment, tool_names)
            grow(message, delta, (*_TEXTS, "arguments"))

    def stream(self, whole: Json, sent: Json | None = None) -> Iterator[Json | str]:
        head = {name: value for name, value in whole.items() if name != "usage"} | {"object": "chat.completion.chunk"}
        for choice in filter(None, whole.get("choices", [])):
            delta = dict(choice["message"])
            calls = [
                {"tool_calls": [call | {"index": n}]} for n, call in enumerate(delta.pop("tool_calls", None) or [])
            ]
            if sent and self.parts(sent):
                del delta["role"]  # some clients would join it to the first one
                if self.reply(sent).text and isinstance(delta.get("content"), str) and delta["content"]:
                    delta["content"] = "\n\n" + delta["content"]
            for each in delta, *calls:
                yield head | {"choices": [{"index": choice["index"], "delta": each, "finish_reason": None}]}
            yield head | {
                "choices": [{"index": choice["index"], "delta": {}, "finish_reason": choice.get("finish_reason")}]
            }
        if "usage" in whole:
            yield head | {"choices": [], "usage": whole["usage"]}
        yield "[DONE]"

    def unsent(self, whole: Json, sent: Json) -> Json:
        rest = copy.deepcopy(whole)
        for message, start in zip(self.parts(rest), self.parts(sent), strict=False):
            for name, value in start.items():
                if value and (name in _TEXTS or isinstance(value, list)):
                    message[name] = message[name][len(value) :] or None
        return rest

    def set_arguments(self, part: Json, arguments: Json) -> None:
        body = _function(part)
        if "input" in body:
            body["input"] = arguments.get("input", "")
        else:
            body["arguments"] = arguments if isinstance(body.get("arguments"), dict) else arguments_text(arguments)

    def end_without_calls(self, whole: Json, text: str) -> None:
        for message in self.parts(whole):
            message.pop("tool_calls", None)
            message["content"] = text_of(message.get("content")) + text
        for choice in as_list(whole.get("choices")):
            choice["finish_reason"] = "stop"

    def as_history(self, whole: Json, body: Json) -> list[Any]:
        message = _for_request(next(each for each in self.parts(whole) if each))
        if "tool_calls" in message:
            message["tool_calls"] = [_for_request(call.part) for call in self.calls(whole)]
        return [{"role": "assistant", "content": None} | message]

    def result_part(self, call: ModelCall, text: str, is_error: bool) -> Json:
        if call.part is _function(call.part):
            return {"role": "function", "name": call.name, "content": text}
        return {"role": "tool", "tool_call_id": call.id, "content": text}


def _function(call: Json) -> Json:
    """The older `function_call` is its own function."""
    found: Json = call.get("function") or call.get("custom") or call
    return found


def _for_request(data: Json) -> Json:
    return {name: value for name, value in data.items() if value not in (None, []) and name not in _ONLY_IN_REPLIES}
