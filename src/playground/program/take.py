"""One recorded request of a program, and playing its reply again."""

from __future__ import annotations

import json
import secrets
from dataclasses import dataclass

from playground.errors import UsageError
from playground.masking.secrets import MASK
from playground.replay.generated import NewValues
from playground.replay.masked_arguments import Supplies, variable
from playground.sessions import events as ev
from playground.sessions.entries import Call, Step
from playground.sessions.masker import is_masked
from playground.settings import read_environment
from playground.traffic import formats, replies
from playground.traffic.formats.base import Format
from playground.traffic.request import Request
from playground.traffic.turns import Json, Reply


@dataclass(eq=False)
class Take:
    """A recorded request with its reply, and the call that came of each that the reply asked for."""

    number: int
    step: Step
    body: Json
    reply: ev.RecordedReply
    calls: list[Call | None]

    def played(self, request: Request, values: NewValues) -> tuple[int, str, bytes]:
        """The status, content type and bytes of the reply. Raises `UsageError` if a masked argument is not supplied."""
        body, content_type = values.applied(self.reply.body), self.reply.content_type
        format = formats.of_reply(body) or request.format
        if is_masked(body) and isinstance(body, dict):
            body = format.changed(body, self._supplied(format, body))
        if request.body.get("background") and not request.is_streamed:  # it was fetched later, perhaps as a stream
            content_type = "application/json"
        written_as = "" if self.reply.status >= 400 else content_type
        return self.reply.status, content_type, replies.encode(format, written_as, body)

    def renew_call_ids(self, request: Request) -> None:
        """A provider refuses a conversation that has the same id twice."""
        text = json.dumps(self.reply.body)
        for used in {call.id for turn in request.turns if isinstance(turn, Reply) for call in turn.calls if call.id}:
            text = text.replace(json.dumps(used), json.dumps(used[: max(len(used) - 6, 3)] + secrets.token_hex(3)))
        self.reply = self.reply.replace(body=json.loads(text))

    def _supplied(self, format: Format, body: Json) -> dict[int, Json | None]:
        """A tool must not run on `[masked]`."""
        filled: dict[int, Json | None] = {}
        for number, call in enumerate(format.calls(body)):
            if is_masked(call.arguments):
                spec = self.step.tools.get(call.name)
                supplies = Supplies(read_environment(), spec.input_schema if spec else {})
                filled[number] = supplies.fill(call.parsed() or MASK, "arguments")
                if missing := list(dict.fromkeys(supplies.missing)):
                    names = ", ".join(map(variable, missing))
                    raise UsageError(f"{call.name}'s {', '.join(missing)} was masked. Set {names}.")
        return filled
