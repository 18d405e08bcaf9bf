"""A program's other requests to a provider, such as for embeddings: recording and replaying them."""

from __future__ import annotations

import base64
import json
from typing import Any
from urllib.parse import urlsplit

from playground.ipc.program_messages import GoOn, SideEnded, SideReply, SideRequesting
from playground.program.run_state import RunState, Send
from playground.program.tape import Tape
from playground.replay.comparison import Difference
from playground.sessions import events as ev
from playground.text import strict_json

_TELEMETRY = "/traces/ingest"
"""The OpenAI Agents SDK sends this in batches whose timing is left to chance."""
_COMPARED = 50


class SideRequests:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._fetched: dict[str, ev.SideRequest] = {}
        """The latest reply to each GET, for a program that polls more often than it did."""

    def begin(self, event: SideRequesting, send: Send) -> None:
        state, tape, path = self._state, self._state.tape, urlsplit(event["url"]).path
        if not (tape and state.is_replay) or tape.has_gone_live:
            send(GoOn(op="go_on", id=event["id"]))
            return
        if path.endswith(_TELEMETRY):
            send(SideReply(op="side_reply", id=event["id"], status=204, content_type="", data=""))
            return
        line = f"{event['method']} {path}"
        old, found = self._nearest(tape, event["method"], path, _as_data(event["body"]))
        if old and not found and old.is_whole:
            reply = tape.values.applied(old.reply)
            text = reply if isinstance(reply, str) else "" if reply is None else json.dumps(reply)
            data = (base64.b64decode(old.data) or text.encode("utf-8", "replace")).decode("latin-1")
            send(
                SideReply(op="side_reply", id=event["id"], status=old.status, content_type=old.content_type, data=data)
            )
            return
        problem = "is not in the recording" if old is None else "differs"
        problem = "had a reply too large to keep (the max_result_bytes setting)" if old and not found else problem
        state.differ(send, f"{line} to the provider {problem}.", found)
        if not state.is_test:
            tape.go_live()
            send(GoOn(op="go_on", id=event["id"]))

    def _nearest(self, tape: Tape, method: str, path: str, body: Any) -> tuple[ev.SideRequest | None, list[Difference]]:
        unplayed = tape.side_requests
        alike = [each for each in unplayed if each.method == method and tape.is_same(urlsplit(each.url).path, path)]
        nearest: tuple[ev.SideRequest | None, list[Difference]] = self._fetched.get(f"{method} {path}"), []
        for number, old in enumerate([each for each in alike if each.body == body][:1] or alike[:_COMPARED]):
            if not (found := tape.compare(old.body, body, "request")):
                unplayed.remove(old)
                self._fetched |= {f"GET {path}": old} if method == "GET" else {}
                return old, []
            nearest = nearest if number else (old, found)
        return nearest

    def ended(self, event: SideEnded) -> None:
        if event["url"].endswith(_TELEMETRY):
            return
        data, reply, packed = (event["data"] or "").encode("latin-1"), None, ""
        is_whole = event["data"] is not None and len(data) <= self._state.runner.settings.max_result_bytes
        try:
            reply = _as_data(data.decode()) if is_whole else None
        except UnicodeDecodeError:
            packed = base64.b64encode(data).decode()
        self._state.runner.session.append(
            ev.SideRequest(
                method=event["method"],
                url=event["url"],
                body=_as_data(event["body"]),
                status=event["status"],
                content_type=event["content_type"],
                reply=reply,
                data=packed,
                is_whole=is_whole,
                replayed=event["replayed"],
            )
        )


def _as_data(text: str) -> Any:
    try:
        return strict_json(text) if text.lstrip().startswith(("{", "[")) else text or None
    except (ValueError, RecursionError):
        return text
