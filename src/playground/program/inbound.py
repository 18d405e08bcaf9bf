"""The requests that a web server was sent and that led to a model: recording them, and sending them again."""

from __future__ import annotations

import asyncio
import contextlib
import http.client
import json
from collections.abc import Callable
from urllib.parse import parse_qsl, quote, urlencode

from playground.ipc.program_messages import InboundBegan, InboundEnded
from playground.masking.credentials import keys_in
from playground.masking.secret_likeness import Hidden
from playground.masking.secret_names import may_name_secret
from playground.masking.secrets import MASK
from playground.program.run_state import RunState
from playground.replay.masked_arguments import Supplies, variable
from playground.sessions import events as ev
from playground.sessions import known_keys
from playground.sessions.session import new_id
from playground.settings import read_environment
from playground.text import one_line
from playground.traffic.response_bodies import body_as_data

_OF_THE_CONNECTION = ("host", "content-length", "transfer-encoding", "connection", "accept-encoding", "expect")
_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_PORT_SECONDS = 3.0
"""How long the recorded port is waited for, once the program has opened another."""


class InboundRequests:
    """`waits_for` says what it is waiting for, while it sends requests again."""

    def __init__(self, state: RunState) -> None:
        self._state, self._session = state, state.runner.session
        self.waits_for = ""
        self.ports: dict[int, str] = {}
        self._notes: dict[str, str] = {}

    def id_of(self, key: str | None) -> str | None:
        return self._notes.get(key or "")

    def began(self, event: InboundBegan) -> None:
        headers = {name: value for name, value in event["headers"].items() if name not in _OF_THE_CONNECTION}
        body = event["body"].encode("latin-1").decode("utf-8", "surrogateescape")
        whole = ev.HttpRequest(
            method=event["method"], target=event["target"], headers=headers, body=body, port=event["port"]
        )
        stored = _without_credentials(whole)
        text = f"{stored.method} {stored.target} {one_line(stored.body, 300)}".strip()
        self._notes[event["id"]] = name = new_id("note")
        self._session.append(ev.Noted(id=name, text=text, kind="inbound", request=stored))
        if self._state.memory:
            self._state.memory.inbound[name] = whole

    def ended(self, event: InboundEnded) -> None:
        body = event["body"].encode("latin-1").decode("utf-8", "replace")
        known_keys.known.add(keys_in(body_as_data(body)))
        self._session.append(
            ev.Noted(
                id=new_id("note"), text=f"{event['status']}\n{body}", kind="response", parent=self.id_of(event["id"])
            )
        )

    async def send_again(self, is_idle: Callable[[], bool]) -> None:
        """One after another. In a test each response is compared."""
        state, tape = self._state, self._state.tape
        assert tape
        for note, recorded in tape.inbound:
            assert note.request
            request, missing = self._completed(note.id, note.request)
            line = f"{request.method} {note.request.target}"
            host, port = await self._address(request.port)
            self.waits_for = f"the response to {line}"
            try:
                status, body = await self._send(host, port, request)
            except (OSError, http.client.HTTPException) as error:
                self._fail(f"{line} got no response: {error!r}")
                break
            old_status, _, old_body = (recorded or "").partition("\n")
            if missing and recorded and str(status) != old_status:
                self._fail(f"{line} got status {status}, as its credentials were not kept. Set {', '.join(missing)}.")
            elif recorded:
                found = tape.compare_response((int(old_status), body_as_data(old_body)), (status, body_as_data(body)))
                if found and state.is_replay:
                    state.differ(None, f"The response to {line} differs.", found)
            if state.failure:
                break
        self.waits_for, limit = "", asyncio.get_running_loop().time() + state.runner.settings.timeout
        while (
            state.is_replay
            and not state.failure
            and (tape.left or not is_idle())
            and asyncio.get_running_loop().time() < limit
        ):
            await asyncio.sleep(0.05)  # a background task may go on after the response

    def _fail(self, problem: str) -> None:
        self._session.note(problem, severity="error")
        if self._state.is_replay:
            self._state.fail(None, problem)

    def _completed(self, name: str, request: ev.HttpRequest) -> tuple[ev.HttpRequest, list[str]]:
        """With its credentials from memory or the environment. Also names the variables that were not set."""
        assert self._state.tape
        request = self._state.memory.inbound.get(name, request) if self._state.memory else request
        supplies, updated = Supplies(read_environment(), {}), self._state.tape.with_new_values
        headers = {name: value for name, value in supplies.fill(request.headers).items() if MASK not in value}
        path, _, query = request.target.partition("?")
        if MASK in query:
            query = urlencode([(name, supplies.fill(value, name)) for name, value in parse_qsl(query, True)])
        body = (
            json.dumps(supplies.fill(body_as_data(request.body)))
            if MASK in request.body and request.body[:1] == "{"
            else request.body
        )
        changes = {"headers": headers, "target": updated(f"{path}?{query}".removesuffix("?")), "body": updated(body)}
        return request.replace(**changes), list(dict.fromkeys(map(variable, supplies.missing)))

    async def _address(self, recorded: int) -> tuple[str, int]:
        self.waits_for, waited = f"the server to listen on port {recorded}", 0.0
        while recorded not in self.ports and waited < _PORT_SECONDS:
            await asyncio.sleep(0.02)
            waited += 0.02 if self.ports else 0
        port = recorded if recorded in self.ports else list(self.ports)[-1]
        return _ANY_ADDRESS.get(self.ports[port], self.ports[port]), port

    @staticmethod
    async def _send(host: str, port: int, request: ev.HttpRequest) -> tuple[int, str]:
        def exchange() -> tuple[int, str]:
            with contextlib.closing(http.client.HTTPConnection(host, port)) as connection:
                body = request.body.encode("utf-8", "surrogateescape") or None
                connection.request(request.method, request.target, body, request.headers)
                response = connection.getresponse()
                return response.status, response.read().decode("utf-8", "replace")

        while True:
            with contextlib.suppress(ConnectionRefusedError):  # the port is bound, and not listening yet
                return await asyncio.to_thread(exchange)
            await asyncio.sleep(0.05)


def _without_credentials(request: ev.HttpRequest) -> ev.HttpRequest:
    path, _, query = request.target.partition("?")
    given = [*request.headers.items(), *parse_qsl(query, True)]
    secrets = {value for name, value in given if value and may_name_secret(name)}
    parts = [each for value in secrets for each in (value, value.rpartition(" ")[2])]
    known_keys.known.add(
        [*(each for each in parts if Hidden(each, "key").everywhere), *keys_in(body_as_data(request.body))]
    )
    headers = {
        name: MASK if value in secrets and may_name_secret(name) else value for name, value in request.headers.items()
    }
    if any(value in secrets for _, value in parse_qsl(query)):
        query = "&".join(
            f"{quote(name)}={MASK if value in secrets else quote(value)}" for name, value in parse_qsl(query, True)
        )
    return request.replace(headers=headers, target=f"{path}?{query}".removesuffix("?"))
