"""The Vercel AI SDK's model messages and UI messages. Programs save them, and no provider is sent them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from playground.text import as_text
from playground.traffic.formats.base import blocks_of
from playground.traffic.turns import Json, ModelCall, Reply, Result, Said, Turn, arguments_text, as_list, text_of

_DENIALS = ("execution-denied", "output-denied")
_OUTPUTS = ("text", "json", "content", "error-text", "error-json", "execution-denied")
_NOT_SENT = ("step-start", "source", "data-", "tool-approval-")


def is_item(item: Json) -> bool:
    if "role" not in item:
        return False
    if item.get("toolInvocations"):
        return True
    return any(
        "toolCallId" in part or "toolInvocation" in part or part.get("type") == "step-start" or _is_thought(part)
        for part in _parts(item)
    )


def is_denial(result: Result) -> bool:
    """Whether the program's user refused the call."""
    output = result.part.get("output")
    kind = result.part.get("state") or (output.get("type") if isinstance(output, dict) else None)
    return kind in _DENIALS


def turns(item: Json) -> Iterator[Turn]:
    """One UI message holds all the steps of a turn, and each call's part also holds its result."""
    steps: list[list[Json]] = [[]]
    for part in _parts(item):
        if part.get("type") == "step-start":
            steps.append([])
        elif not str(part.get("type")).startswith(_NOT_SENT):
            steps[-1].append(part.get("toolInvocation") or part)
    for parts in filter(None, steps):
        calls = [part for part in parts if "toolCallId" in part]
        text = text_of([part for part in parts if "toolCallId" not in part and not _is_thought(part)])
        if item["role"] == "assistant":
            reply = Reply(text, "".join(each.get("text") or each["reasoning"] for each in filter(_is_thought, parts)))
            for part in (each for each in calls if each.get("type") != "tool-result"):
                given = next((part[name] for name in ("input", "args", "rawInput") if part.get(name)), None)
                call = ModelCall(part["toolCallId"], _name(part), arguments_text(given))
                (reply.hosted if part.get("providerExecuted") else reply.calls).append(call)
            yield reply
            calls = [each for each in calls if each.get("type") != "tool-result" and not each.get("providerExecuted")]
        elif text:
            yield Said("user" if item["role"] == "user" else "system", text)
        yield from filter(None, map(_result, calls))


def _parts(item: Json) -> list[Json]:
    """Before version 4.2, a UI message had its calls beside its text."""
    if isinstance(item.get("parts"), list):
        return [each for each in item["parts"] if isinstance(each, dict)]
    if calls := as_list(item.get("toolInvocations")):
        return calls + [{"text": item.get("content")}] * bool(item.get("content"))
    return blocks_of(item)


def _is_thought(part: Json) -> bool:
    return part.get("type") == "reasoning" and bool(part.get("text") or ("details" in part and part.get("reasoning")))


def _name(part: Json) -> str:
    return str(part.get("toolName") or part["type"].removeprefix("tool-"))


def _result(part: Json) -> Result | None:
    state, is_error = part.get("state"), bool(part.get("isError"))
    content: Any = part.get("output", part.get("result"))
    if state == "output-error":
        content, is_error = part.get("errorText") or "", True
    elif state == "output-denied":
        content = (part.get("approval") or {}).get("reason") or ""
    elif part.get("type") != "tool-result":
        if state not in ("output-available", "result"):
            return None
    elif "output" in part and isinstance(content, dict) and content.get("type") in _OUTPUTS:
        content, is_error = content.get("value", content.get("reason") or ""), content["type"].startswith("error")
    return Result(part["toolCallId"], _name(part), as_text(content), is_error, content, part)
