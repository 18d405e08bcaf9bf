"""Claude Code's transcripts. The format is internal, so a line of an unknown type is no fault."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from playground.importers import mcp_names, messages, values
from playground.importers.found import TracedReply, TracedRequest, TracedResult, TracedRun, Turn
from playground.importers.values import label, mapping
from playground.traffic.turns import Json, Said

_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")


def recognises(record: Any) -> bool:
    if not isinstance(record, dict) or "type" not in record:
        return False
    return bool(record.keys() & {"sessionId", "parentUuid"}) or record["type"] in _BOOKKEEPING


def of_sub_agents(transcript: Path) -> list[Path]:
    """Their transcripts are in a folder named after the session's."""
    return sorted((transcript.with_suffix("") / "subagents").glob("**/agent-*.jsonl"))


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
        self._callers: dict[str, str] = {}
        """By sub-agent, the id of the call that started it."""

    def add(self, line: Json) -> None:
        session, uuid = label(line.get("sessionId")), label(line.get("uuid"))
        agent = label(line.get("agentId") or "side") if line.get("isSidechain") else ""
        chain = self._chains.setdefault((session, agent), _Chain())
        if uuid in chain.lengths:
            return
        if line["type"] == "api-request-shape":
            self._shapes[line["shapeHash"]] = shape = messages.request_of(line["shape"])
            shape.tools = list(shape.tools)  # their names will be shortened
        elif line["type"] == "api-request":
            self._sent[line["id"]] = values.moment(line.get("timestamp")), label(line.get("shapeHash"))
        elif line["type"] == "assistant":
            answer = _add_answer(chain, line)
            answer.start, name = self._sent.get(label(line.get("requestRef")), (None, ""))
            if sent := self._shapes.get(name):
                answer.system, answer.tools = sent.system, sent.tools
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
                if started := label(mapping(line.get("toolUseResult")).get("agentId")):
                    self._callers.setdefault(started, turns[0].id)
            chain.turns += turns
        if uuid:
            chain.lengths[uuid] = len(chain.turns)

    def requests(self) -> list[TracedRequest]:
        """A sub-agent's call is the one whose result names it, or else the one that holds its prompt."""
        answers = [answer for chain in self._chains.values() for answer in chain.answers.values()]
        asking = {label(mapping(call.arguments).get("prompt")): call.id for each in answers for call in each.calls}
        requests = list(self._left)
        for (session, agent), chain in self._chains.items():
            if chain.turns:
                caller = agent and (self._callers.get(agent) or asking.get(chain.turns[0].text or "\n"))
                within = TracedRun("", caller) if caller else None
                requests.append(TracedRequest(chain.turns, conversation=session, within=within))
        mcp_names.shorten(requests)
        return requests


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
