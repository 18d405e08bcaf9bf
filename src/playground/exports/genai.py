"""A timeline as spans under OpenTelemetry's GenAI conventions: a trace for each turn and each call by hand."""

from __future__ import annotations

import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from playground.analysis.effect_rows import EffectRow
from playground.analysis.waterfall import PHASE_NAMES, Bar, Waterfall, breakdown, rows
from playground.exports.details import cut
from playground.sessions import events as ev
from playground.sessions import history
from playground.sessions.entries import Branch, Call, Prompt, Step
from playground.sessions.timeline import Timeline, Totals
from playground.text import as_text, encodable, strict_json

AGENT = "playground"

_MAX_VALUE = 100_000
# Every request holds the whole conversation. Repeating all of it in each span would grow with its square.
_EARLIER_MESSAGES, _EARLIER_CHARS = 20, 20_000
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "ollama_chat": "ollama",
    "vertex_ai": "gcp.vertex_ai",
    "xai": "x_ai",
}

Attributes = dict[str, Any]


@dataclass
class ExportedSpan:
    """Ids are hex, and the same on every export, so a session that is sent again names the same spans."""

    trace_id: str
    id: str
    parent_id: str | None
    name: str
    start_ns: int
    end_ns: int
    attributes: Attributes
    error: str | None
    is_client: bool


def spans(timeline: Timeline) -> Iterator[ExportedSpan]:
    waterfall = Waterfall(timeline)
    conversation_in = functools.cache(functools.partial(_Conversation, timeline))
    for branch, entries in timeline.tree.sections():
        for group in waterfall.groups(branch, entries):
            for root in group.children if group.kind == "by_hand" else [group]:
                yield from _Trace(conversation_in, branch, root).spans()


class _Conversation:
    """A branch's messages, each encoded once, and how many of them came before each request."""

    def __init__(self, timeline: Timeline, branch: Branch) -> None:
        self.timeline, self.branch = timeline, branch
        self._messages: list[str] = []
        self._ranges: dict[Step, tuple[int, int]] = {}
        previous = 0
        for entry in branch.entries:
            if isinstance(entry, Step):
                self._ranges[entry] = previous, len(self._messages)
                if entry.reply and not entry.reply.error:
                    previous = len(self._messages)
            self._messages += (as_text(_message(each)) for each in history.messages_of(timeline, branch, entry))

    def input_of(self, step: Step) -> Attributes:
        """All that is new since the last reply was asked for, and as many earlier messages as fit."""
        new, end = self._ranges[step]
        first, room = new, _EARLIER_CHARS
        while first > max(0, new - _EARLIER_MESSAGES) and (room := room - len(self._messages[first - 1])) >= 0:
            first -= 1
        return {
            "gen_ai.input.messages": f"[{', '.join(self._messages[first:end])}]",
            "playground.input.messages_omitted": first or None,
        }


class _Trace:
    def __init__(self, conversation_in: Callable[[Branch], _Conversation], branch: Branch, root: Bar) -> None:
        self._conversation_in, self._branch, self._root = conversation_in, branch, root
        self._conversation = conversation_in(branch)
        """That of the span which is being made."""
        self._timeline = self._conversation.timeline
        self._offer: tuple[int, tuple[str, ...]] | None = None

    def spans(self) -> Iterator[ExportedSpan]:
        path: list[str | None] = [None]
        for depth, bar in rows([self._root]):
            path[depth + 1 :] = [bar.id]
            parent, entry = path[depth], bar.entry
            self._conversation = self._conversation_in(
                self._timeline.tree.branch_of[entry] if entry.parent else self._branch
            )
            if bar.span:
                given = _inner(bar.span) | (_effect(bar.effects) if bar.effects else {})
                yield self._span(bar.id, parent, bar.label, bar.start, bar.end, given, bar.span.error)
            elif bar.kind == "turn":
                yield self._turn(bar, parent)
            elif bar.kind == "inbound":
                yield self._span(bar.id, parent, bar.label, bar.start, bar.end, {}, None)
            elif isinstance(entry, Step):
                yield self._chat(bar, entry, parent)
            elif isinstance(entry, Call):
                yield from self._tool(bar, entry, parent)

    def _hex(self, key: str, digits: int) -> str:
        return hashlib.sha256(ascii((self._timeline.id, key)).encode()).hexdigest()[:digits]

    def _span(
        self, key: str, parent: str | None, name: str, start: float, end: float, given: Attributes, error: str | None
    ) -> ExportedSpan:
        shared = {"gen_ai.conversation.id": self._timeline.id, "playground.branch": self._conversation.branch.id}
        return ExportedSpan(
            self._hex(self._root.id, 32),
            self._hex(key, 16),
            parent and self._hex(parent, 16),
            _utf8(name),
            round(start * 1e6) * 1000,
            round(end * 1e6) * 1000,
            {_utf8(name): _utf8(value) for name, value in (given | shared).items() if value is not None},
            error and _utf8(cut(error, _MAX_VALUE)),
            given.get("gen_ai.operation.name") == "chat",
        )

    def _turn(self, bar: Bar, parent: str | None) -> ExportedSpan:
        steps = [child.entry for child in bar.children if isinstance(child.entry, Step)]
        totals, last = Totals.of(steps), steps[-1].reply if steps else None
        prompt = [{"role": "user", "content": bar.entry.text}] if isinstance(bar.entry, Prompt) else []
        agent = (steps[0].agent if steps else "") or AGENT
        attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": agent,
            "gen_ai.usage.input_tokens": totals.input_tokens,
            "gen_ai.usage.output_tokens": totals.output_tokens,
            "gen_ai.input.messages": as_text([_message(each) for each in prompt]),
            "gen_ai.output.messages": last and _output(last),
            "playground.duration_unknown": bar.own_ms is None or None,
            "error.type": last and last.error and last.error.type,
        }
        error = last.error.message if last and last.error else None
        return self._span(bar.id, parent, f"invoke_agent {agent}", bar.start, bar.end, attributes, error)

    def _chat(self, bar: Bar, step: Step, parent: str | None) -> ExportedSpan:
        config, reply = step.config, step.reply
        provider, slash, model = (config.model or "").partition("/")
        provider, model = (provider, model) if slash else (provider if provider == "local" else "litellm", provider)
        system = history.system_prompt(config, step.tools)
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
            "gen_ai.request.model": model,
            "gen_ai.request.stream": True,
            "gen_ai.request.temperature": config.temperature,
            "gen_ai.request.max_tokens": config.max_tokens,
            "gen_ai.system_instructions": as_text([_text_part(system)]) if system else None,
            "playground.status": bar.status,
            "playground.duration_unknown": bar.own_ms is None or None,
            **self._conversation.input_of(step),
            **_server(config.api_base),
            **(_response(reply) if reply else {}),
        }
        if (offer := (id(step.tools), config.withheld)) != self._offer:  # once a trace, and again when they change
            self._offer, offered = offer, history.offered(config, step.tools)
            definitions = [{"type": "function", **spec.as_openai()["function"]} for spec in offered]
            attributes["gen_ai.tool.definitions"] = as_text(definitions) if offered else None
        error = reply.error.message if reply and reply.error else None
        return self._span(bar.id, parent, f"chat {model}", bar.start, bar.end, attributes, error)

    def _tool(self, bar: Bar, call: Call, parent: str | None) -> Iterator[ExportedSpan]:
        """The span covers the run alone, so that a backend's latency figures are the tool's and not a person's."""
        for phase in bar.phases:
            if phase.kind == "approval" and parent:
                name = f"{PHASE_NAMES['approval']}: {call.tool}"
                yield self._span(f"{bar.id}/approval", parent, name, phase.start, phase.end, {}, None)
        ran = [phase for phase in bar.phases if phase.kind in ("delay", "run", "debugger")]
        start, end = (ran[0].start, ran[-1].end) if ran else (bar.end, bar.end)
        error = None if call.status == "paused" else call.error
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.agent.name": AGENT if parent else None,
            "gen_ai.tool.name": call.tool,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.description": (call.spec and call.spec.description) or None,
            "gen_ai.tool.call.id": call.id if call.in_conversation else None,
            "gen_ai.tool.call.arguments": None if call.arguments is None else cut(call.arguments, _MAX_VALUE, None),
            "gen_ai.tool.call.result": cut(call.result, _MAX_VALUE, None) if call.status == "ok" else None,
            "error.type": error and (error.type or "_OTHER"),
            "playground.status": call.status,
            "playground.duration_ms": None if call.duration_ms is None else float(call.duration_ms),
            "playground.duration_unknown": call.duration_ms is None or None,
            "playground.result_is_text": isinstance(call.result, str) if call.status == "ok" else None,
            "playground.stand_in": call.stand_in,
            "playground.marks": call.marks or None,
            "playground.decided_by": call.decided and call.decided.by,
            "playground.rerun_of": call.proposed.rerun_of,
            **{f"playground.time.{kind}_ms": ms for kind, ms in breakdown(bar.phases).items()},
        }
        message = error.message if error else None
        yield self._span(bar.id, parent, f"execute_tool {call.tool}", start, end, attributes, message)


def _utf8(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_utf8, value))
    return encodable(value) if isinstance(value, str) else value


def _server(api_base: str | None) -> Attributes:
    with contextlib.suppress(ValueError):  # a mistyped address, which failed its request
        address = urlsplit((api_base or "").replace("[masked]", "masked"))  # brackets would be taken for IPv6
        return {"server.address": address.hostname, "server.port": address.port}
    return {}


def _response(reply: ev.Replied) -> Attributes:
    attributes: Attributes = {
        "gen_ai.response.id": reply.response_id,
        "gen_ai.response.finish_reasons": [reply.finish_reason] if reply.finish_reason else None,
        "gen_ai.response.time_to_first_chunk": None if reply.first_token_ms is None else reply.first_token_ms / 1000,
        "gen_ai.output.messages": _output(reply),
        "error.type": reply.error and reply.error.type,
        "playground.time.startup_ms": float(reply.startup_ms),
    }
    if usage := reply.usage:
        attributes |= {
            "gen_ai.usage.input_tokens": usage.input_tokens,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens or None,
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens or None,
            "gen_ai.usage.reasoning.output_tokens": usage.reasoning_tokens or None,
            "playground.errors.estimated": usage.estimated or None,
            "playground.errors.cost_usd": usage.cost,
        }
    return attributes


def _output(reply: ev.Replied) -> str:
    parts = [{"type": "reasoning", "content": cut(reply.reasoning, _MAX_VALUE)}] if reply.reasoning else []
    parts += [_text_part(reply.text)] if reply.text else []
    parts += [_call_part(call.id, call.name, call.arguments) for call in reply.tool_calls]
    reason = "error" if reply.error else {"tool_calls": "tool_call"}.get(reply.finish_reason or "", reply.finish_reason)
    return as_text([{"role": "assistant", "parts": parts, "finish_reason": reason or "stop"}])


def _message(message: history.ChatMessage) -> dict[str, Any]:
    content = message.get("content")
    if message["role"] == "tool":
        parts = [{"type": "tool_call_response", "id": message["tool_call_id"], "response": cut(content, _MAX_VALUE)}]
    else:
        parts = [_text_part(content)] if content else []
        for call in message.get("tool_calls", []):
            parts.append(_call_part(call["id"], call["function"]["name"], call["function"]["arguments"]))
    return {"role": message["role"], "parts": parts}


def _text_part(text: str) -> dict[str, Any]:
    return {"type": "text", "content": cut(text, _MAX_VALUE)}


def _call_part(call_id: str, name: str, text: str) -> dict[str, Any]:
    arguments: Any = cut(text, _MAX_VALUE)
    with contextlib.suppress(ValueError):
        arguments = strict_json(arguments)
    return {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}


def _inner(span: ev.Span) -> Attributes:
    given, output = (None if each is None else cut(each, _MAX_VALUE, None) for each in (span.input, span.output))
    attributes: Attributes = {"playground.span.kind": span.kind, "error.type": "_OTHER" if span.error else None}
    if span.kind == "tool":
        return attributes | {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": span.name,
            "gen_ai.tool.call.arguments": given,
            "gen_ai.tool.call.result": output,
        }
    # The GenAI conventions have no names for these. Phoenix and Langfuse both read OpenInference's.
    attributes |= {"input.value": given, "output.value": output}
    own = span.input if isinstance(span.input, dict) else {}
    return {name: value for name, value in own.items() if _is_attribute(value) and name != "input"} | attributes


def _effect(row: EffectRow) -> Attributes:
    attributes: Attributes = {"playground.effect.count": row.count, "playground.duration_ms": row.ms}
    if row.kind == "http":
        method, _, url = row.summary.partition(" ")
        status = int(row.outcome) if row.outcome.isdigit() else None
        return attributes | {"http.request.method": method, "url.full": url, "http.response.status_code": status}
    name = {"sql": "db.query.text", "process": "process.command_line", "file": "file.path"}[row.kind]
    return attributes | {name: row.summary}


def _is_attribute(value: Any) -> bool:
    return isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**63)
