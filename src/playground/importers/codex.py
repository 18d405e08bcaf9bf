"""Codex's rollouts: the Responses API's items, among its own events. A line of an unknown type is no fault."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from playground.importers import mcp_names, messages, values
from playground.importers.found import TracedReply, TracedRequest, TracedResult, TracedRun, TracedSpan, Turn
from playground.importers.results import returned
from playground.importers.values import first, label, mapping
from playground.ipc.definition import ToolSpec
from playground.traffic.formats import RESPONSES
from playground.traffic.turns import Json, Said, text_of

_CONTEXT = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>", "<skill>")
_MCP_HEADER = re.compile(r"Wall time: [\d.]+ seconds\nOutput:\n?")


def recognises(record: Any) -> bool:
    return isinstance(record, dict) and record.keys() >= {"timestamp", "type", "payload"}


def parent_of(meta: Json) -> str:
    """The id of the thread that started this one, if it is a sub-agent's."""
    started = mapping(mapping(mapping(meta.get("source")).get("subagent")).get("thread_spawn"))
    return label(started.get("parent_thread_id"))


class Rollout:
    """The lines of a rollout, and then those of its sub-agents' rollouts."""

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
        self._threads: set[str] = set()
        self._callers: dict[str, str] = {}
        """By sub-agent, the id of the call that started it."""
        self._inherited = 0
        """How many of a sub-agent's first lines repeat its parent's."""

    def add(self, line: Json) -> None:
        kind, payload, at = line["type"], mapping(line["payload"]), values.moment(line["timestamp"])
        if kind == "session_meta":
            self._add_meta(payload)
        elif self._inherited and line.get("ordinal", self._inherited) < self._inherited:
            return
        elif kind == "turn_context":
            self._model = values.model_name(payload.get("model"), self._provider)
        elif kind == "response_item":
            self._add_item(payload, at)
        elif kind == "token_usage_record":
            self._count(payload.get("usage"))
        elif kind == "event_msg":
            self._add_event(payload, at)

    def _add_meta(self, meta: Json) -> None:
        name, is_inside = label(meta.get("id")), parent_of(meta) in self._threads - {""}
        if self._current.within and name in self._threads:
            return  # a sub-agent that was given its parent's history repeats this line too
        self._threads.add(name)
        self._begin([], self._current.conversation if is_inside else name)
        self._current.within = TracedRun("", self._callers.get(name, "")) if is_inside else None
        self._inherited = int(meta.get("subagent_history_start_ordinal") or 0) * is_inside
        self._tools = [] if is_inside else self._tools
        given = first(meta, "base_instructions", "instructions")
        self._current.system = label(given.get("text") if isinstance(given, dict) else given)
        self._provider = meta.get("model_provider")

    def _begin(self, history: list[Turn], name: str) -> None:
        self._requests.append(self._current)
        self._current = replace(self._current, history=history, conversation=name)

    def _add_item(self, item: Json, at: float | None) -> None:
        history = self._current.history
        if found := RESPONSES.tools({"input": [item]}):
            self._tools = list({spec.name: spec for spec in self._tools + found}.values())
        is_from_an_agent = item.get("type") == "agent_message"
        said = [Said("user", text_of(item.get("content")))] if is_from_an_agent else RESPONSES.turns(item)
        for turn in map(messages.traced, said):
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
        script = next((each for each in asked if each not in self._results), "")
        for agent in ending.get("receiver_thread_ids") or [first(ending, "agent_thread_id", "new_thread_id")]:
            self._callers.setdefault(label(agent), call_id if call_id in asked else script)
        if call_id in asked or not (made := _call_in(ending)):
            return
        told = mapping(ending.get("result"))
        content = mapping(told.get("Ok")).get("content") or first(told, "content", "Err")
        content = content or first(ending, "aggregated_output", "stdout") or mapping(ending.get("error")).get("message")
        result = returned(call_id, made[0], content or "")
        _add_ending(result, ending)
        run = TracedRun(result.name, call_id, made[1], result=result, by_hand=True)
        run.duration_ms, run.caller = result.duration_ms, script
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
