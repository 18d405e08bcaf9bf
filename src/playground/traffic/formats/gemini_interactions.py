"""Gemini's Interactions API, whose conversation is a list of steps."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from playground.ipc.definition import ToolSpec
from playground.traffic.formats.base import Format, blocks_of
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

_CONTENT = ("text", "image", "audio", "video", "document")


class GeminiInteractions(Format):
    provider = "gemini"
    system_member = "system_instruction"
    history = "input"
    result_member = "result"
    previous_member = "previous_interaction_id"

    def is_request(self, url: str, body: Json) -> bool:
        is_at_home = url.endswith("/interactions") and bool(body.keys() & {"model", "agent"})
        return "input" in body and (is_at_home or self.previous_member in body)

    def is_reply(self, data: Json) -> bool:
        return data.get("event_type") == "interaction.created" or (
            isinstance(data.get("steps"), list) and "status" in data
        )

    def is_item(self, item: Json) -> bool:
        return item.get("type") in ("user_input", "model_output", "function_result", "thought")

    def tools(self, body: Json) -> list[ToolSpec]:
        given = [each for each in as_list(body.get("tools")) if each.get("type") == "function"]
        return [spec(each["name"], each, each.get("parameters")) for each in given]

    def items(self, body: Json) -> list[Any]:
        """Bare text or content stands for one step of user input."""
        given = [self.text_part(each) if isinstance(each, str) else each for each in super().items(body)]
        is_content = given and all(each.get("type") in _CONTENT for each in given)
        return [{"type": "user_input", "content": given}] if is_content else given

    def turns(self, item: Any) -> Iterator[Turn]:
        kind = item.get("type")
        if kind == "function_result":
            given, failed = item.get("result"), bool(item.get("is_error"))
            yield Result(item.get("call_id") or "", item.get("name") or "", text_of(given), failed, given, item)
        elif kind in ("user_input", "system_input", *_CONTENT):
            yield Said("system" if kind == "system_input" else "user", text_of(item.get("content") or [item]))
        else:
            yield self.read_part(item)

    def parts(self, whole: Json) -> list[Json]:
        return as_list(whole.get("steps"))

    def read_part(self, part: Json) -> Reply:
        kind = part.get("type") or ""
        read = Reply(text_of(part.get("content")) if kind == "model_output" else "", text_of(part.get("summary")))
        if kind.endswith("_call"):
            arguments = part.get("partial_json") or arguments_text(part.get("arguments"))
            call = ModelCall(part.get("id") or "", part.get("name") or kind.removesuffix("_call"), arguments, part)
            (read.calls if kind == "function_call" else read.hosted).append(call)
        return read

    def calls(self, whole: Json) -> list[ModelCall]:
        """An interaction that is fetched again also lists its input, with the calls that were answered there."""
        answered = {each.get("call_id") for each in self.parts(whole) if each.get("type") == "function_result"}
        return [call for call in super().calls(whole) if call.id not in answered]

    def reply(self, whole: Json) -> Reply:
        read = super().reply(whole)
        read.calls = self.calls(whole)
        read.finish_reason = "tool_calls" if read.calls else "stop"
        if usage := whole.get("usage"):
            kinds = "input", "output", "cached", "thought"
            sent, written, cached, thought = (usage.get(f"total_{kind}_tokens") or 0 for kind in kinds)
            read.tokens = Tokens(sent, written + thought, cached, thought)
        return read

    def is_pending(self, whole: Json) -> bool:
        return whole.get("status") in ("queued", "in_progress")

    def merge(self, whole: Json, event: Json, tool_names: Collection[str]) -> None:
        kind, steps = event.get("event_type"), whole.setdefault("steps", [])
        if "interaction" in event:
            whole.update(event["interaction"], steps=event["interaction"].get("steps") or steps)
        elif kind == "step.start":
            at(steps, event["index"]).update(event["step"])
        elif kind == "step.delta":
            _add_delta(at(steps, event["index"]), event["delta"])
        elif kind == "step.stop":
            finish_json(at(steps, event["index"]), "arguments")
        else:
            whole.update({name: event[name] for name in ("status", "error") if name in event})

    def stream(self, whole: Json, sent: Json | None = None) -> Iterator[Json | str]:
        head = {name: value for name, value in whole.items() if name != "steps"}
        if sent is None:
            yield {"event_type": "interaction.created", "interaction": head | {"status": "in_progress"}}
        for index, step in enumerate(self.parts(whole), len(self.parts(sent or {}))):
            start, deltas = step, []
            if step.get("type") == "model_output":
                start, deltas = {"type": "model_output"}, blocks_of(step)
            elif step.get("type") == "function_call":
                start = {name: value for name, value in step.items() if name != "partial_json"} | {"arguments": {}}
                deltas = [{"type": "arguments_delta", "arguments": self.read_part(step).calls[0].arguments}]
            yield {"event_type": "step.start", "index": index, "step": start}
            yield from ({"event_type": "step.delta", "index": index, "delta": each} for each in deltas)
            yield {"event_type": "step.stop", "index": index}
        yield {"event_type": "interaction.completed", "interaction": head}
        yield "[DONE]"

    def set_arguments(self, part: Json, arguments: Json) -> None:
        part.pop("partial_json", None)
        part["arguments"] = arguments

    def end_without_calls(self, whole: Json, text: str) -> None:
        whole["status"] = "completed" if whole.get("status") == "requires_action" else whole.get("status")
        whole["steps"] += [{"type": "model_output", "content": [self.text_part(text)]}] if text else []

    def result_part(self, call: ModelCall, text: str, is_error: bool) -> Json:
        return {"type": "function_result", "call_id": call.id, "name": call.name, "result": text, "is_error": is_error}


def _add_delta(step: Json, delta: Json) -> None:
    kind = delta.get("type")
    if kind == "arguments_delta":
        grow(step, {"partial_json": delta.get("arguments") or ""}, ("partial_json",))
    elif kind == "thought_summary":
        grow(step, {"summary": as_list(delta.get("content"))})
    elif kind == "text" and (blocks := blocks_of(step)) and blocks[-1].get("type") == "text":
        grow(blocks[-1], delta, ("text",))
    elif kind in _CONTENT:
        grow(step, {"content": [delta]})
    else:
        grow(step, {name: value for name, value in delta.items() if name != "type"})
