"""Claude Code's transcripts. The format is internal, so a line of an unknown type is no fault."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from playground.importers import messages, values
from playground.importers.found import TracedReply, TracedRequest, TracedResult, Turn
from playground.importers.values import label, mapping
from playground.traffic.turns import Json, Said

_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")
_MCP_PREFIX = re.compile(r"^mcp__.+?__(?=.)")


def recognises(record: Any) -> bool:
    if not isinstance(record, dict) or "type" not in record:
        return False
    return bool(record.keys() & {"sessionId", "parentUuid"}) or record["type"] in _BOOKKEEPING


@dataclass
class _Chain:
    turns: list[Turn] = field(default_factory=list)
    answers: dict[str, TracedReply] = field(default_factory=dict)
    lengths: dict[str, int] = field(default_factory=dict)
    """For each line's uuid, how many turns there were after it."""


class Transcripts:
    def __init__(self) -> None:
        self._chains: dict[tuple[str, str], _Chain] = {}
        self._left: list[TracedRequest] = []
        self._shapes: dict[str, TracedRequest] = {}
        """A system prompt and definitions, by their hash."""
        self._sent: dict[str, tuple[float | None, str]] = {}
        """By request, its time and the hash of its shape."""

    def add(self, line: Json) -> None:
        session, uuid = label(line.get("sessionId")), label(line.get("uuid"))
        agent = label(line.get("agentId") or "side") if line.get("isSidechain") else ""
        chain = self._chains.setdefault((session, agent), _Chain())
        if uuid in chain.lengths:
            return
        if line["type"] == "api-request-shape":
            self._shapes[line["shapeHash"]] = messages.request_of(line["shape"])
        elif line["type"] == "api-request":
            self._sent[line["id"]] = values.moment(line.get("timestamp")), label(line.get("shapeHash"))
        elif line["type"] == "assistant":
            answer = _add_answer(chain, line)
            answer.start, name = self._sent.get(label(line.get("requestRef")), (None, ""))
            if shape := self._shapes.get(name):
                answer.system, answer.tools = shape.system, shape.tools
        elif line["type"] == "user" and not line.get("isMeta"):
            turns = messages.turns_of([{"role": "user"} | line["message"]])
            kept = chain.lengths.get(label(line.get("parentUuid")), len(chain.turns) if line.get("parentUuid") else 0)
            is_prompt = all(isinstance(each, Said) for each in turns) and "parentUuid" in line
            if is_prompt and any(isinstance(each, Said) for each in chain.turns[kept:]):  # the user went back
                self._left.append(TracedRequest(chain.turns, conversation=session))
                chain.turns = chain.turns[:kept]
            # The time between a call and its result includes the wait for approval, so it is not the duration.
            if len(turns) == 1 and isinstance(turns[0], TracedResult):
                turns[0].duration_ms = values.number(mapping(line.get("toolUseResult")).get("durationMs"))
            chain.turns += turns
        if uuid:
            chain.lengths[uuid] = len(chain.turns)

    def requests(self) -> list[TracedRequest]:
        self._use_own_names()
        ends = [TracedRequest(chain.turns, conversation=session) for (session, _), chain in self._chains.items()]
        return [each for each in [*self._left, *ends] if each.history]

    def _use_own_names(self) -> None:
        """An MCP tool is called what its server calls it, so that it joins today's, unless two would then be one."""
        histories = [each.history for each in self._left] + [each.turns for each in self._chains.values()]
        answers = [turn for history in histories for turn in history if isinstance(turn, TracedReply)]
        names = {call.name for answer in answers for call in answer.calls}
        names |= {spec.name for shape in self._shapes.values() for spec in shape.tools}
        short = {name: _MCP_PREFIX.sub("", name) for name in names}
        uses = Counter(short.values())
        own = {name: short[name] for name in names if uses[short[name]] == 1}
        for answer in answers:
            answer.calls = [replace(call, name=own.get(call.name, call.name)) for call in answer.calls]
        for shape in self._shapes.values():
            shape.tools[:] = [replace(spec, name=own.get(spec.name, spec.name)) for spec in shape.tools]


def _add_answer(chain: _Chain, line: Json) -> TracedReply:
    """A reply takes a line for each block, and results can come between them."""
    message = line["message"]
    content = message.get("content")
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    answer = messages.answer_of({"stop_reason": None} | message | {"type": "message", "content": blocks})
    assert answer
    answer.end = values.moment(line.get("timestamp"))
    if earlier := chain.answers.get(answer.id or ""):
        answer.calls = [each for each in answer.calls if each not in earlier.calls]
        messages.join(earlier, answer)
        earlier.end = answer.end or earlier.end
        return earlier
    if line.get("isApiErrorMessage"):
        answer.error, answer.text = values.failure(answer.text), ""
    if message.get("model") != "<synthetic>":
        answer.model = values.model_name(message.get("model"), "anthropic")
    chain.turns.append(answer)
    if answer.id:
        chain.answers[answer.id] = answer
    return answer
