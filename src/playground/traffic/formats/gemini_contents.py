"""Gemini's generateContent, at Google AI and at Vertex. It takes names in camel case or with underscores."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator
from typing import Any

from playground.authoring.schemas import subschemas
from playground.ipc.definition import ToolSpec
from playground.text import as_text
from playground.traffic.formats.base import Format
from playground.traffic.fragments import at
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

_ENDINGS = {"STOP": "stop", "MAX_TOKENS": "length", "SAFETY": "content_filter"}


class GeminiContents(Format):
    provider = "gemini"
    system_member = "systemInstruction"
    history = "contents"
    results_in = "parts"

    def is_request(self, url: str, body: Json) -> bool:
        return any(isinstance(each, dict) and "parts" in each for each in as_list(body.get("contents"))[:1])

    def is_reply(self, data: Json) -> bool:
        return isinstance(data.get("candidates"), list)

    def is_item(self, item: Json) -> bool:
        return "parts" in item

    def system(self, body: Json) -> str:
        given = _get(body, "systemInstruction") or {}
        return text_of(as_list(given.get("parts")) if isinstance(given, dict) else given)

    def set_system(self, body: Json, items: list[Any], text: str) -> None:
        body.pop("system_instruction", None)
        super().set_system(body, items, text)

    def system_value(self, text: str) -> Any:
        return {"parts": [{"text": text}]}

    def tools(self, body: Json) -> list[ToolSpec]:
        given = [each for tool in as_list(body.get("tools")) for each in as_list(_get(tool, "functionDeclarations"))]
        return [spec(each["name"], each, _get(each, "parametersJsonSchema") or _as_json_schema(each)) for each in given]

    def turns(self, item: Any) -> Iterator[Turn]:
        parts = as_list(item.get("parts"))
        if item.get("role") == "model":
            yield Reply.joined([self.read_part(each) for each in parts])
            return
        for answer in filter(None, (_get(part, "functionResponse") for part in parts)):
            response = answer.get("response") or {}
            is_bare = len(response) == 1 and response.keys() & {"result", "output", "content", "error"}
            text = as_text(next(iter(response.values())) if is_bare else response)
            yield Result(answer.get("id") or "", answer.get("name") or "", text, "error" in response, text, answer)
        if said := [part for part in parts if not _get(part, "functionResponse")]:
            yield Said("user", text_of(said))

    def parts(self, whole: Json) -> list[Json]:
        """Of the first candidate."""
        return _parts((whole.get("candidates") or [{}])[0])

    def read_part(self, part: Json) -> Reply:
        read = Reply(reasoning=part.get("text") or "") if part.get("thought") else Reply(part.get("text") or "")
        if call := _get(part, "functionCall"):
            if _get(call, "willContinue") or _get(call, "partialArgs"):
                raise ValueError("Vertex's streamed arguments are not read.")
            read.calls = [
                ModelCall(call.get("id") or "", call.get("name") or "", arguments_text(call.get("args")), part)
            ]
        elif code := _get(part, "executableCode"):
            read.hosted = [ModelCall("", "code_execution", arguments_text(code), part)]
        return read

    def calls(self, whole: Json) -> list[ModelCall]:
        """A program that asks for several candidates may act on any of them."""
        parts = [part for each in as_list(whole.get("candidates")) for part in _parts(each)]
        return [call for part in parts for call in self.read_part(part).calls]

    def reply(self, whole: Json) -> Reply:
        read, ending = super().reply(whole), (whole.get("candidates") or [{}])[0].get("finishReason")
        read.calls, read.id = self.calls(whole), whole.get("responseId")
        read.finish_reason = _ENDINGS.get(ending or "", ending)
        if usage := whole.get("usageMetadata"):
            kinds = "prompt", "candidates", "cachedContent", "thoughts"
            sent, written, cached, thought = (usage.get(f"{kind}TokenCount") or 0 for kind in kinds)
            read.tokens = Tokens(sent, written + thought, cached, thought)
        return read

    def merge(self, whole: Json, event: Json, tool_names: Collection[str]) -> None:
        whole.update({name: value for name, value in event.items() if name != "candidates"})
        for piece in as_list(event.get("candidates")):
            candidate = at(whole.setdefault("candidates", []), piece.get("index") or 0)
            candidate.update({name: value for name, value in piece.items() if name != "content"})
            join_parts(candidate.setdefault("content", {"role": "model", "parts": []})["parts"], _parts(piece))

    def stream(self, whole: Json, sent: Json | None = None) -> Iterator[Json | str]:
        yield whole

    def unsent(self, whole: Json, sent: Json) -> Json:
        """The last part that was sent may have grown since."""
        rest, start = super().unsent(whole, sent), self.parts(sent)
        last = self.parts(whole)[len(start) - 1] if start else {}
        if more := last.get("text", "")[len(start[-1].get("text", "")) if start else 0 :]:
            self.parts(rest).insert(0, last | {"text": more})
        return rest

    def set_arguments(self, part: Json, arguments: Json) -> None:
        _get(part, "functionCall")["args"] = arguments

    def end_without_calls(self, whole: Json, text: str) -> None:
        self.parts(whole).append(self.text_part(text))

    def as_history(self, whole: Json, body: Json) -> list[Any]:
        others = [call.part for call in self.calls({"candidates": whole["candidates"][1:]})]
        return [{"role": "model", "parts": self.parts(whole) + others}]

    def result_part(self, call: ModelCall, text: str, is_error: bool) -> Json:
        answer = {"name": call.name, "response": {"error" if is_error else "result": text}}
        return {"functionResponse": answer | ({"id": call.id} if call.id else {})}

    def text_part(self, text: str) -> Json:
        return {"text": text}

    def preface(self, part: Json, text: str, member: str = "") -> None:
        if member:
            part["parts"] = [self.text_part(text), *as_list(part.get("parts"))]
        else:
            part["response"] = {"note": text.strip()} | (part.get("response") or {})


def join_parts(parts: list[Json], more: list[Json]) -> None:
    for part in more:
        if parts and "text" in part and "text" in parts[-1] and part.get("thought") == parts[-1].get("thought"):
            parts[-1] = parts[-1] | part | {"text": parts[-1]["text"] + part["text"]}
        else:
            parts.append(part)


def _parts(candidate: Json) -> list[Json]:
    return as_list((candidate.get("content") or {}).get("parts"))


def _get(holder: Json, name: str) -> Any:
    return holder.get(name) or holder.get("".join(f"_{each.lower()}" if each.isupper() else each for each in name))


def _as_json_schema(declaration: Json) -> Any:
    schema = copy.deepcopy(declaration.get("parameters"))
    for each in subschemas(schema):
        if isinstance(kind := each.get("type"), str):
            each["type"] = [kind.lower(), "null"] if each.pop("nullable", False) else kind.lower()
    return schema
