"""Messages in the form of OpenTelemetry's GenAI conventions: a role, and typed parts."""

from __future__ import annotations

from collections.abc import Iterator

from playground.importers.found import TracedReply, Turn
from playground.importers.results import returned
from playground.importers.values import label, mapping
from playground.traffic.turns import Json, ModelCall, Said, arguments_text


def recognises(item: Json) -> bool:
    return "role" in item and isinstance(item.get("parts"), list) and all("type" in part for part in item["parts"])


def turns(item: Json) -> Iterator[Turn]:
    """Koog writes roles with a capital, and has given calls and reasoning roles of their own."""
    role, texts, thoughts, calls = label(item["role"]).lower(), [], [], []
    for part in item["parts"]:
        kind = part["type"]
        if kind == "tool_call_response":
            content = part.get("response", part.get("result", ""))
            yield returned(part.get("id"), part.get("name"), content)
        elif kind == "tool_call":
            calls.append(
                ModelCall(label(part.get("id")), label(part.get("name")), arguments_text(part.get("arguments")))
            )
        elif kind in ("reasoning", "thinking") or role == "reasoning":
            thoughts.append(label(part.get("content")))
        elif not _repeats_call(part):
            texts.append(label(part.get("content", part.get("text"))) if kind in ("text", "refusal") else f"[{kind}]")
    if calls or role in ("assistant", "model", "reasoning"):
        ending = item.get("finish_reason")
        yield TracedReply("".join(texts), "".join(thoughts), calls, "tool_calls" if ending == "tool_call" else ending)
    elif texts:
        yield Said("system" if role in ("system", "developer") else "user", "\n".join(texts))


def _repeats_call(part: Json) -> bool:
    """With LangChain, OpenLLMetry also writes each call's own block as text."""
    block = mapping(part.get("content"))
    return block.get("type") in ("function_call", "tool_use") and "name" in block
