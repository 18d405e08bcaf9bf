"""A conversation saved as its messages: a bare list, a request's body, or a line of our `messages` export."""

from __future__ import annotations

import copy
from typing import Any

import msgspec

from playground.importers import messages
from playground.importers.found import TracedRequest, TracedResult
from playground.importers.values import first, label, mapping
from playground.sessions import events as ev


def recognises(record: Any) -> bool:
    if isinstance(record, dict):
        body = mapping(first(record, "request", "body")) or record
        record = first(body, *messages.HISTORIES)
        if isinstance(record, str):
            return "model" in body
    return isinstance(record, list) and any(map(messages.is_message, record))


def read(record: Any) -> TracedRequest:
    if isinstance(record, list):
        return messages.request_of(record)
    request = messages.request_of(mapping(first(record, "request", "body")) or record)
    if isinstance(record.get("response"), dict):
        request.answer = messages.answer_of(record["response"])
    request.conversation = label(first(record, "conversation_id", "session_id", "thread_id")) or request.conversation
    request.history = list(map(copy.copy, request.history))
    results = {each.id: each for each in request.history if isinstance(each, TracedResult)}
    for each in record.get("outcomes") or []:
        if result := results.get(each["tool_call_id"]):
            result.status = msgspec.convert(each["status"], ev.Status)
            if "arguments" in each:
                result.edited = mapping(each["arguments"])
                result.body = result.text.partition("\n")[2]  # after the notice of the edit
    for each in record.get("stand_ins") or []:
        if result := results.get(each["tool_call_id"]):
            result.stand_in = msgspec.convert(each["kind"], ev.StandInKind)
    return request
