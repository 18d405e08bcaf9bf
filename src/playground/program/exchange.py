"""One request of the program's, from its start to its `replied` event."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass, field
from typing import Any

from playground.ipc.program_messages import Responded
from playground.program import prices
from playground.program.request import Request
from playground.program.tape import Take
from playground.sessions import events as ev
from playground.sessions.entries import Call, Step
from playground.sessions.session import Session, new_id
from playground.text import as_text, one_line, strict_json
from playground.wires.turns import Json, Reply, Wanted

_REDRAW = 0.03


@dataclass(eq=False)
class Expected:
    """A call that the model has asked the program for.

    Attributes:
        id: Its id in the session.
        old: The same call in the recording that this reply came from.
    """

    id: str
    wanted: Wanted
    step: Step
    request_id: str
    inside: str | None
    old: Call | None = None
    call: Call | None = None
    _read: tuple[Wanted, dict[str, Any] | None] | None = None

    @property
    def arguments(self) -> dict[str, Any] | None:
        """Read once for each `wanted`, which is replaced as a stream goes on."""
        if self._read is None or self._read[0] is not self.wanted:
            try:
                arguments = strict_json(self.wanted.arguments or "{}")
            except ValueError:
                arguments = None
            self._read = self.wanted, arguments if isinstance(arguments, dict) else None
        return self._read[1]


@dataclass(eq=False)
class Exchange:
    """`take` is the recording that answers it, if one does. `seams` says how its tools are caught."""

    id: str
    session: Session
    step: Step
    request: Request
    inside: str | None
    take: Take | None
    seams: dict[str, str] = field(default_factory=dict)
    _expected: list[Expected] = field(default_factory=list)
    _whole: Json = field(default_factory=dict)
    _unread: bytearray = field(default_factory=bytearray)
    _status: int = 0
    _kind: str = ""
    _first_token: float | None = None
    _drawn: float = 0.0

    def begin(self, event: Responded) -> None:
        self._status, self._kind, self.seams = event["status"], event["content_type"], event["seams"]

    @property
    def _is_stream(self) -> bool:
        return self._status < 400 and ("event-stream" in self._kind or "ndjson" in self._kind)

    def hear(self, data: bytes) -> None:
        self._unread += data
        if not self._is_stream:
            return
        *lines, self._unread = self._unread.split(b"\n")
        for line in lines:
            self._add(line)
        if self._first_token is None or time.monotonic() - self._drawn > _REDRAW:
            step, reply, self._drawn = self.step, self.request.wire.reply(self._whole), time.monotonic()
            step.live_text, step.live_reasoning = reply.text, reply.reasoning
            if reply.text or reply.reasoning or reply.calls:
                self._first_token = self._first_token or (time.time() - step.at) * 1000
                step.live_status = f"writing a call to {reply.calls[-1].name}" if reply.calls else "writing"
            self.session.changed(step)

    def _add(self, line: bytes | bytearray) -> None:
        if (line := line.removeprefix(b"data:").strip()).startswith(b"{"):
            self.request.wire.merge(self._whole, json.loads(line))

    def expected(self) -> list[Expected]:
        """The calls so far. A program may start on one before the stream has ended."""
        old = self.take.calls if self.take else []
        for number, wanted in enumerate(self.request.wire.reply(self._whole).calls):
            if number < len(self._expected):
                self._expected[number].wanted = wanted
                continue
            # Not the model's own id: a server may give the same one in conversations that run side by side.
            made = Expected(new_id("call"), wanted, self.step, self.id, self.inside)
            made.old = old[number] if number < len(old) else None
            self._expected.append(made)
        return self._expected

    def end(self, error: str | None) -> Reply:
        body = self._rest(cut=error is not None)
        reply = self.request.wire.reply(self._whole)
        failure = ev.Failure(type="ConnectionFailed", message=error) if error else None
        if self._status >= 400 or self._whole.get("error"):
            said = self._whole.get("error") or body
            said = said.get("message", said) if isinstance(said, dict) else said
            failure = ev.Failure(
                type="RequestRefused", message=f"Status {self._status}: {one_line(as_text(said), 500)}"
            )
        step, is_paid = self.step, reply.tokens and not self.take
        step.live, step.live_text, step.live_reasoning = False, "", ""
        calls = [
            ev.ToolCall(id=each.id, name=each.wanted.name, arguments=each.wanted.arguments) for each in self.expected()
        ]
        recorded = ev.RecordedReply(status=self._status, content_type=self._kind, body=body, replayed=bool(self.take))
        self.session.append(
            ev.Replied(
                id=step.id,
                text=reply.text,
                reasoning=reply.reasoning,
                tool_calls=calls,
                finish_reason=reply.finish_reason,
                response_id=reply.id,
                usage=prices.usage(step.config.model or "", reply.tokens) if is_paid and reply.tokens else None,
                first_token_ms=self._first_token,
                error=failure,
                recorded=None if error else recorded,
            )
        )
        return reply

    def _rest(self, cut: bool) -> Any:
        """Read what is left, and return the reply as it is kept: whole, as a secret may be split between events."""
        if self._is_stream or (cut and not self._unread):
            if not cut:
                self._add(self._unread)
            return self._whole
        try:
            body = json.loads(self._unread)
        except ValueError:
            if self._status >= 400 or cut:
                return self._unread.decode("utf-8", "replace")
            self._kind = "text/event-stream" if b"data:" in self._unread[:200] else "application/x-ndjson"
            self.hear(b"\n")  # a stream that its server did not call one
            if not self._whole:
                raise
            return self._whole
        if isinstance(body, dict):
            self._whole = body
        for event in body if isinstance(body, list) else ():  # Gemini's other way to stream
            self.request.wire.merge(self._whole, event)
        return body
