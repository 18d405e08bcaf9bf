"""Messages of any known format, bare or inside the body of a request or a reply."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from playground.analysis.recorded_text import as_value
from playground.importers import genai_messages, langchain, pydantic_ai, values
from playground.importers.found import TracedReply, TracedRequest, Turn
from playground.importers.repeats import read_once
from playground.importers.results import returned
from playground.importers.values import first, label, mapping
from playground.ipc.definition import ToolSpec
from playground.traffic import formats
from playground.traffic import turns as traffic
from playground.traffic.formats import anthropic_messages, vercel_messages
from playground.traffic.turns import Json, Reply, Result, Said, text_of

HISTORIES = tuple(dict.fromkeys(each.history for each in reversed(formats.FORMATS)))
_BLOCKS = ("text", *anthropic_messages.BLOCKS)
_OF_CALLS = {"toolUse", "toolCallId"}
_ROLES = ("user", "assistant", "system", "developer", "tool", "function", "model", "reasoning")
_BODIES = frozenset(["content", "parts", "tool_calls", "function_call", "toolInvocations"])


def is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if label(item.get("role")).lower() in _ROLES and not _BODIES.isdisjoint(item):
        return True
    has_no_role = "role" not in item and "parts" not in item
    return (
        pydantic_ai.recognises(item)
        or bool(has_no_role and formats.of_item(item))
        or langchain.fields(item) is not None
    )


def turns_of(items: Iterable[Any]) -> list[Turn]:
    return extend([], chain.from_iterable(map(_turns, items)))


def extend(turns: list[Turn], more: Iterable[Turn]) -> list[Turn]:
    """The Responses API gives each call an item of its own. Those of one reply are joined."""
    for turn in more:
        if isinstance(turn, TracedReply) and turns and isinstance(last := turns[-1], TracedReply) and not last.tokens:
            turns[-1] = last = replace(last)
            join(last, turn)
        else:
            turns.append(turn)
    return turns


def join(answer: TracedReply, more: TracedReply) -> None:
    answer.text = "\n".join(filter(None, [answer.text, more.text]))
    answer.reasoning += more.reasoning
    answer.calls, answer.hosted = answer.calls + more.calls, answer.hosted + more.hosted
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
    elif vercel_messages.is_item(item):
        for turn in vercel_messages.turns(item):
            if isinstance(turn, Result) and vercel_messages.is_denial(turn):
                yield returned(turn.id, turn.name, turn.content, "denied")
            else:
                yield traced(turn)
    elif genai_messages.recognises(item):
        yield from genai_messages.turns(item)
    elif calls := _calls_as_content(item):
        yield traced(formats.CHAT.read_part({"tool_calls": calls}))
    elif format := formats.of_item(item):
        yield from map(traced, format.turns(item))


def _calls_as_content(item: Json) -> list[Json] | None:
    """For Langfuse, Koog writes a reply's calls in the place of its text."""
    if item.get("role") not in ("assistant", "tool") or item.get("tool_calls") or item.get("tool_call_id"):
        return None
    if not isinstance(calls := as_value(item.get("content")), list):
        return None
    is_call = (isinstance(each, dict) and each.keys() == {"function", "id", "type"} for each in calls)
    return calls if all(is_call) else None


def traced(turn: traffic.Turn) -> Turn:
    if isinstance(turn, Result):
        return returned(turn.id, turn.name, turn.content, "error" if turn.is_error else None)
    return _traced_reply(turn) if isinstance(turn, Reply) else turn


def _traced_reply(reply: Reply) -> TracedReply:
    reply.calls = [traffic.ModelCall(label(each.id), label(each.name), each.arguments) for each in reply.calls]
    return TracedReply(**vars(reply))


@read_once
def definitions(given: Any) -> list[ToolSpec]:
    """In any provider's form. Tools that a provider hosts have no schema, and are left out."""
    specs = []
    for each in map(mapping, as_value(given) or []):
        body = mapping(each.get("function")) or each
        schema = as_value(first(body, "parameters", "input_schema", "parameters_json_schema", "inputSchema"))
        if body.get("name") and (schema is not None or each.get("type") in (None, "function", "custom")):
            specs.append(traffic.spec(label(body["name"]), {"description": label(body.get("description"))}, schema))
        elif "name" not in body:
            specs += formats.GEMINI.tools({"tools": [each]})
    return specs


def request_of(given: Any) -> TracedRequest:
    """From a request's body, or from its messages alone. Other requests may share its turns and its tools."""
    given = values.parsed(given) if isinstance(given, str) else given
    body = given if isinstance(given, dict) and ("messages" in given or not is_message(given)) else {"messages": given}
    items = as_value(first(body, *HISTORIES, "prompt")) or []
    items = items if isinstance(items, list) else [items]
    if len(items) == 1 and isinstance(items[0], list) and not any(isinstance(each, str) for each in items[0]):
        items = items[0]  # LangChain's batch of one
    read = list(map(_repeated_turns, items))
    options = _options({name: value for name, value in body.items() if value is not items})
    request = TracedRequest(**vars(options))
    request.history = extend([], chain.from_iterable(read))
    # With LangChain, Langfuse lists the definitions as messages.
    if not all(read) and (listed := [each["content"] for each in items if _is_definition(each)]):
        request.tools = request.tools + definitions(listed)
    return request


@read_once
def _repeated_turns(item: Any) -> list[Turn]:
    return [] if _is_definition(item) else list(_turns(item))


@read_once
def _options(body: Json) -> TracedRequest:
    body = mapping(body.get("config")) | body  # Google's SDK
    request = TracedRequest([], tools=definitions(first(body, "tools", "functions")) + formats.BEDROCK.tools(body))
    request.system = text_of(first(body, "system", "instructions")) or formats.GEMINI.system(body)
    request.model = values.model_name(body.get("model"))
    request.follows = label(first(body, "previous_response_id", "previous_interaction_id"))
    request.follows = request.follows or label(formats.ANTHROPIC.previous(body))
    if isinstance(kept := formats.RESPONSES.thread("", body), str) and kept:
        request.conversation, request.is_kept = kept, True
    return request


def _is_definition(item: Any) -> bool:
    if not isinstance(item, dict) or item.get("role") != "tool" or "tool_call_id" in item:
        return False
    content = item.get("content")
    return isinstance(content, dict) and bool(content.keys() & {"function", "input_schema", "parameters"})


def answer_of(given: Any) -> TracedReply | None:
    """From a reply's body, its message or messages, or its text."""
    given = values.parsed(given) if isinstance(given, str) else given
    if not given:
        return None
    if isinstance(given, dict):
        if "generations" in given:
            batch = given["generations"][0]
            choice = batch[0] if isinstance(batch, list) else batch
            return answer_of(choice.get("message") or choice.get("text"))
        if format := formats.of_reply(given):
            return _traced_reply(format.reply(given))
        if "parts" in mapping(given.get("content")):  # ADK's
            return answer_of({"candidates": [given]})
        if len(given) == 1 and (inner := first(given, "output", "messages", "message")):
            return answer_of(inner)
    items = given if isinstance(given, list) else [given]
    if all(isinstance(each, dict) and (each.get("type") in _BLOCKS or each.keys() & _OF_CALLS) for each in items):
        items = [{"role": "assistant", "content": items}]
    if not any(map(is_message, items)):
        return TracedReply(label(given))
    return next((each for each in reversed(turns_of(items)) if isinstance(each, TracedReply)), None)
