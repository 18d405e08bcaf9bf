"""PydanticAI's messages, as `all_messages_json` writes them."""

from __future__ import annotations

from collections.abc import Iterator

from playground.importers import values
from playground.importers.found import TracedReply, Turn
from playground.importers.results import returned
from playground.importers.values import label
from playground.sessions.events import Status
from playground.traffic.turns import Json, ModelCall, Said, arguments_text, text_of

_OUTCOMES: dict[str, Status] = {"success": "ok", "failed": "error", "retried": "error", "denied": "denied"}


def recognises(item: Json) -> bool:
    return item.get("kind") in ("request", "response") and "parts" in item


def turns(item: Json) -> Iterator[Turn]:
    if item["kind"] == "response":
        yield _answer(item)
        return
    if item.get("instructions"):
        yield Said("system", label(item["instructions"]))
    for part in item["parts"]:
        kind, content, name = part.get("part_kind"), part.get("content"), part.get("tool_name")
        if kind == "tool-return":
            yield returned(part.get("tool_call_id"), name, content, _OUTCOMES.get(part.get("outcome")))
        elif kind == "retry-prompt" and name:  # a list holds the faults that validation found
            yield returned(part.get("tool_call_id"), name, content, "invalid" if isinstance(content, list) else "error")
        elif kind in ("system-prompt", "user-prompt", "retry-prompt"):
            yield Said("system" if kind == "system-prompt" else "user", text_of(content))


def _answer(item: Json) -> TracedReply:
    def joined(kind: str) -> str:
        return "".join(label(part.get("content")) for part in item["parts"] if part.get("part_kind") == kind)

    calls = [
        ModelCall(label(part.get("tool_call_id")), label(part["tool_name"]), arguments_text(part.get("args")))
        for part in item["parts"]
        if part.get("part_kind") == "tool-call"
    ]
    return TracedReply(
        joined("text"),
        joined("thinking"),
        calls,
        item.get("finish_reason"),
        item.get("provider_response_id"),
        values.usage(item.get("usage")),
        model=values.model_name(item.get("model_name"), item.get("provider_name")),
        start=values.moment(item.get("request_timestamp")),
        end=values.moment(item.get("timestamp")),
        cost=values.number(values.mapping(item.get("usage")).get("cost")),
    )
