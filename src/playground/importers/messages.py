"""Messages of any known format, bare or inside the body of a request or a reply."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from playground.analysis.recorded_text import as_value
from playground.importers import genai_messages, langchain, pydantic_ai, values
from playground.importers.found import TracedReply, TracedRequest, TracedResult, Turn
from playground.importers.results import returned
from playground.importers.values import first, label, mapping
from playground.ipc.definition import ToolSpec
from playground.wires import anthropic_messages, gemini_contents, openai_chat, openai_responses
from playground.wires import turns as wire
from playground.wires.turns import Json, Reply, Result, Said, text_of

HISTORIES = ("messages", "input", "contents")
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "server_tool_use")
_ROLES = ("user", "assistant", "system", "developer", "tool", "function", "model")


def is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if item.get("role") in _ROLES and item.keys() & {"content", "parts", "tool_calls", "function_call"}:
        return True
    return pydantic_ai.recognises(item) or _is_responses_item(item) or langchain.fields(item) is not None


def _is_responses_item(item: Json) -> bool:
    kind = label(item.get("type"))
    return "role" not in item and (kind == "reasoning" or kind.endswith(("_call", "_call_output")))


def turns_of(items: Iterable[Any]) -> list[Turn]:
    """The Responses API gives each call an item of its own. Those of one reply are joined."""
    turns: list[Turn] = []
    for item in items:
        for turn in _turns(item):
            last = turns[-1] if turns else None
            if isinstance(turn, TracedReply) and isinstance(last, TracedReply) and not last.tokens:
                join(last, turn)
            else:
                turns.append(turn)
    return turns


def join(answer: TracedReply, more: TracedReply) -> None:
    answer.text = "\n".join(filter(None, [answer.text, more.text]))
    answer.reasoning += more.reasoning
    answer.calls += more.calls
    answer.tokens = more.tokens or answer.tokens
    answer.finish_reason = more.finish_reason or answer.finish_reason


def _turns(item: Any) -> Iterator[Turn]:
    if isinstance(item, str):
        yield Said("user", item)
    elif isinstance(item, list):  # LangChain's (role, text)
        yield from _turns({"type": item[0], "role": item[0], "content": item[1]})
    elif pydantic_ai.recognises(item):
        yield from pydantic_ai.turns(item)
    elif message := langchain.fields(item):
        yield from langchain.turns(message)
    elif genai_messages.recognises(item):
        yield from genai_messages.turns(item)
    elif "parts" in item:
        yield from map(_own, gemini_contents.turns(item))
    elif label(item.get("type")).endswith("_call_output"):
        yield returned(item.get("call_id"), "", item.get("output"))
    elif _is_responses_item(item):
        yield from map(_own, openai_responses.turns(item))
    elif item.get("role") in ("tool", "function"):
        yield returned(item.get("tool_call_id"), first(item, "name", "tool_name"), item.get("content"))
    elif not item.get("tool_calls") and any(each.get("type") in _ANTHROPIC_BLOCKS for each in _blocks(item)):
        for block in _blocks(item):
            if block.get("type") == "tool_result":
                content = block.get("content", "")
                yield returned(block.get("tool_use_id"), "", content, "error" if block.get("is_error") else None)
        yield from (_own(each) for each in anthropic_messages.turns(item) if not isinstance(each, Result))
    elif "role" in item:
        yield from map(_own, openai_chat.turns(item))


def _blocks(item: Json) -> list[Json]:
    content = item.get("content")
    return [each for each in content if isinstance(each, dict)] if isinstance(content, list) else []


def _own(turn: wire.Turn) -> Turn:
    if isinstance(turn, Result):
        return TracedResult(turn.id, turn.name, turn.text, status="error" if turn.is_error else None)
    return TracedReply(**vars(turn)) if isinstance(turn, Reply) else turn


def definitions(given: Any) -> list[ToolSpec]:
    """In any provider's form. Tools that a provider hosts have no schema, and are left out."""
    specs = []
    for each in map(mapping, as_value(given) or []):
        body = mapping(each.get("function")) or each
        schema = as_value(first(body, "parameters", "input_schema", "parameters_json_schema", "inputSchema"))
        if body.get("name") and (schema is not None or each.get("type") in (None, "function", "custom")):
            specs.append(wire.spec(label(body["name"]), {"description": label(body.get("description"))}, schema))
        elif "name" not in body:
            specs += gemini_contents.tools({"tools": [each]})
    return specs


def request_of(given: Any) -> TracedRequest:
    """From a request's body, or from its messages alone."""
    given = as_value(given)
    body = given if isinstance(given, dict) and not is_message(given) else {"messages": given}
    items = as_value(first(body, *HISTORIES, "prompt")) or []
    items = items if isinstance(items, list) else [items]
    if len(items) == 1 and isinstance(items[0], list) and not any(isinstance(each, str) for each in items[0]):
        items = items[0]  # LangChain's batch of one
    body = mapping(body.get("config")) | body  # Google's SDK
    # With LangChain, Langfuse lists the definitions as messages.
    listed = [each["content"] for each in items if _is_definition(each)]
    request = TracedRequest(turns_of(each for each in items if not _is_definition(each)))
    request.tools = definitions(first(body, "tools", "functions")) + definitions(listed)
    request.system = text_of(first(body, "system", "instructions")) or gemini_contents.system(body)
    request.model = values.model_name(body.get("model"))
    request.follows = label(body.get("previous_response_id"))
    return request


def _is_definition(item: Any) -> bool:
    if not isinstance(item, dict) or item.get("role") != "tool" or "tool_call_id" in item:
        return False
    content = item.get("content")
    return isinstance(content, dict) and bool(content.keys() & {"function", "input_schema", "parameters"})


def answer_of(given: Any) -> TracedReply | None:
    """From a reply's body, its message or messages, or its text."""
    given = as_value(given)
    if not given:
        return None
    if isinstance(given, dict):
        if "generations" in given:
            batch = given["generations"][0]
            choice = batch[0] if isinstance(batch, list) else batch
            return answer_of(choice.get("message") or choice.get("text"))
        if "choices" in given:
            return TracedReply(**vars(openai_chat.reply(given)))
        if "candidates" in given:
            return TracedReply(**vars(gemini_contents.reply(given)))
        if "parts" in mapping(given.get("content")):  # ADK's
            return answer_of({"candidates": [given]})
        if given.get("type") == "message" and "stop_reason" in given:
            return TracedReply(**vars(anthropic_messages.reply(given)))
        if given.get("object") == "response":
            return TracedReply(**vars(openai_responses.reply(given)))
        if len(given) == 1 and (inner := first(given, "output", "messages", "message")):
            return answer_of(inner)
    items = given if isinstance(given, list) else [given]
    if all(isinstance(each, dict) and each.get("type") in ("text", *_ANTHROPIC_BLOCKS) for each in items):
        items = [{"role": "assistant", "content": items}]
    if not any(map(is_message, items)):
        return TracedReply(label(given))
    return next((each for each in reversed(turns_of(items)) if isinstance(each, TracedReply)), None)
