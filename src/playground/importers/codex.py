"""Codex's rollouts: the Responses API's items, among its own events. A line of an unknown type is no fault."""

from __future__ import annotations

import re
from typing import Any

from playground.importers import mcp_names, messages, values
from playground.importers.found import TracedReply, TracedRequest, TracedResult, TracedRun, TracedSpan, Turn
from playground.importers.results import returned
from playground.importers.values import first, label, mapping
from playground.ipc.definition import ToolSpec
from playground.traffic.formats import RESPONSES
from playground.traffic.turns import Json, Said

_CONTEXT = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>", "<skill>")
_MCP_HEADER = re.compile(r"Wall time: [\d.]+ seconds\nOutput:\n?")


def recognises(record: Any) -> bool:
    return isinstance(record, dict) and record.keys() >= {"timestamp", "type", "payload"}


class Rollout:
    def __init__(self) -> None:
        self._requests: list[TracedRequest] = []
        self._current = TracedRequest([])
        self._model: str | None = None
        self._provider: Any = None
        self._reply: TracedReply | None = None
        self._asked_at: float | None = None
        self._tools: list[ToolSpec] = []
        self._results: dict[str, TracedResult] = {}
        self._endings: dict[str, Json] = {}
        """By call, the event that says how it ended."""
        self._scripted: list[TracedSpan] = []

    def add(self, line: Json) -> None:
        kind, payload, at = line["type"], mapping(line["payload"]), values.moment(line["timestamp"])
        if kind == "session_meta":
            self._begin([], label(payload.get("id")))
            given = first(payload, "base_instructions", "instructions")
            self._current.system = label(given.get("text") if isinstance(given, dict) else given)
            self._provider = payload.get("model_provider")
        elif kind == "turn_context":
            self._model = values.model_name(payload.get("model"), self._provider)
        elif kind == "response_item":
            self._add_item(payload, at)
        elif kind == "token_usage_record":
            self._count(payload.get("usage"))
        elif kind == "event_msg":
            self._add_event(payload, at)

    def _begin(self, history: list[Turn], name: str) -> None:
        self._requests.append(self._current)
        self._current = TracedRequest(history, system=self._current.system, conversation=name)

    def _add_item(self, item: Json, at: float | None) -> None:
        history = self._current.history
        if found := RESPONSES.tools({"input": [item]}):
            self._tools = list({spec.name: spec for spec in self._tools + found}.values())
        for turn in map(messages.traced, RESPONSES.turns(item)):
            if not isinstance(turn, TracedReply):
                self._asked_at = at
                if isinstance(turn, TracedResult):
                    self._results[turn.id] = turn
                elif turn.text.startswith(_CONTEXT):  # Codex wrote it, in the user's name
                    turn.role = "system"
                history.append(turn)
            elif history and history[-1] is self._reply and not self._reply.tokens:
                messages.join(self._reply, turn)
                self._reply.end = at
            elif turn.text or turn.reasoning or turn.calls or turn.hosted:
                turn.model, turn.tools, turn.start, turn.end = self._model, self._tools, self._asked_at, at
                history.append(turn)
                self._reply = turn

    def _add_event(self, event: Json, at: float | None) -> None:
        kind = label(event.get("type"))
        if kind == "token_count":
            self._count(mapping(event.get("info")).get("last_token_usage"))
        elif kind == "item_completed":
            self._add_end(label(event["item"].get("id")), event["item"], at)
        elif kind.endswith("_end") and "call_id" in event:
            self._add_end(label(event["call_id"]), event, at)
        elif kind == "thread_rolled_back":
            history = self._current.history
            prompts = [n for n, each in enumerate(history) if isinstance(each, Said) and each.role == "user"]
            if prompts and (back := event["num_turns"]):
                self._begin(history[: prompts[-back:][0]], self._current.conversation)

    def _add_end(self, call_id: str, ending: Json, at: float | None) -> None:
        """In code mode the model writes a script, and a call that the script makes has only this event."""
        self._endings[call_id] = ending
        asked = [each.id for each in self._reply.calls] if self._reply else []
        if call_id in asked or not (made := _call_in(ending)):
            return
        told = mapping(ending.get("result"))
        content = mapping(told.get("Ok")).get("content") or first(told, "content", "Err")
        content = content or first(ending, "aggregated_output", "stdout") or mapping(ending.get("error")).get("message")
        result = returned(call_id, made[0], content or "")
        _add_ending(result, ending)
        run = TracedRun(result.name, call_id, made[1], result=result, by_hand=True)
        run.duration_ms, run.caller = result.duration_ms, next((n for n in asked if n not in self._results), "")
        start = at and at - (run.duration_ms or 0) / 1000
        self._scripted.append(TracedSpan("", call_id, "", start, at, run, None, self._current.conversation, False))

    def _count(self, usage: Any) -> None:
        if self._reply and not self._reply.tokens:
            self._reply.tokens = values.usage(usage)

    def pieces(self) -> list[TracedRequest | TracedSpan]:
        for name, result in self._results.items():
            _add_ending(result, self._endings.get(name, {}))
        requests = [each for each in [*self._requests, self._current] if each.history]
        mcp_names.shorten(requests)
        return [*requests, *(each for each in self._scripted if each.id not in self._results)]


def _call_in(ending: Json) -> tuple[str, Json] | None:
    """The tool and the arguments that an event names."""
    made = mapping(ending.get("invocation")) or ending
    if "tool" in made and "arguments" in made:
        return label(made["tool"]), mapping(made["arguments"])
    for tool, field in ("exec_command", "command"), ("apply_patch", "changes"):
        if field in ending:
            return tool, {field: ending[field]}
    return None


def _add_ending(result: TracedResult, ending: Json) -> None:
    if header := _MCP_HEADER.match(result.text):
        result.body = result.text[header.end() :]
    time, told = mapping(ending.get("duration")), mapping(ending.get("result"))
    if (seconds := values.number(time.get("secs"))) is not None:
        result.duration_ms = seconds * 1000 + (values.number(time.get("nanos")) or 0) / 1e6
    has_failed = "Err" in told or mapping(told.get("Ok")).get("isError") or ending.get("success") is False
    if ending.get("status") == "declined":
        result.status = "denied"
    elif has_failed or ending.get("status") == "failed" or ending.get("exit_code"):
        result.status = "error"
    elif ending:
        result.status = "ok"
