"""The app's end of a connection from `playground serve`."""

from __future__ import annotations

import socket
from collections.abc import Awaitable, Callable

from playground.engine.call_run import CallRun
from playground.engine.runner import CallRunner
from playground.ipc import serve_messages as sm
from playground.ipc.connection import Connection
from playground.serve import recording
from playground.serve.remote_tools import RemoteTools
from playground.sessions import events as ev
from playground.sessions import known_keys


class Guest:
    """Puts the clients' calls to the app's runner. `start` runs work in the background."""

    def __init__(self, link: socket.socket, runner: CallRunner, start: Callable[[Awaitable[object]], None]) -> None:
        self._runner, self._start = runner, start
        self._connection = Connection[sm.AppRequest, sm.ServeEvent](link)
        self._tools = RemoteTools(self._connection)
        self._tools.listeners.append(lambda change: runner.reconsider())
        self._withdrawn: dict[str, str] = {}
        """What the client was told in place of the call's own answer."""
        self._told_of_tools = False
        self._connection.listen(self._receive, self._left)

    @property
    def _has_our_tools(self) -> bool:
        return self._tools.located.location == self._runner.location

    def _receive(self, event: sm.ServeEvent) -> None:
        if event["event"] == "called":
            self._propose(event)
        elif event["event"] == "withdrawn":
            self._withdraw(event["id"], event["why"], event["sent"])
        elif event["event"] == "warned":
            self._runner.session.note(event["text"], event["detail"], "warning")
        else:
            if event["event"] == "offered":
                known_keys.known.add(event["keys"])
            self._tools.receive(event)

    def _propose(self, event: sm.Called) -> None:
        runner, tools = self._runner, self._tools
        session = runner.session
        # Their masks must be known even to a call that misspells them.
        session.masker.know_tools(
            spec for name, spec in tools.catalog.tools.items() if name not in runner.source.catalog.tools
        )
        if not self._told_of_tools and not self._has_our_tools:
            session.note(f"{event['client']} is served other tools than those listed here, and its calls run on those.")
        self._told_of_tools = True
        runner.homes[event["id"]] = tools
        run = recording.propose(runner, tools, event["id"], event["client"], event["tool"], event["arguments"])
        self._start(self._complete(run))

    async def _complete(self, run: CallRun) -> None:
        try:
            await recording.complete(run)
        finally:
            if run.call.finished:
                self._connection.send({"op": "settled", "id": run.call.id, "reply": recording.reply_to(run.call)})
                if (sent := self._withdrawn.pop(run.call.id, None)) is not None:
                    run.session.append(ev.CallSent(id=run.call.id, sent=sent))

    def _withdraw(self, id: str, why: str, sent: str) -> None:
        if (run := self._runner.running.get(id)) and id not in self._withdrawn:
            self._withdrawn[id] = sent
            run.session.note(f"{run.call.tool} was withdrawn: {why}", severity="warning")
            run.stop()

    def _left(self) -> None:
        runner = self._runner
        self.close()
        for run in [each for each in runner.running.values() if each.source is self._tools]:
            self._withdraw(run.call.id, "`playground serve` has ended.", "")
        # Reruns go on with the app's own tools, but never with another that only has the same name.
        if self._told_of_tools and self._has_our_tools:
            runner.homes = {id: home for id, home in runner.homes.items() if home is not self._tools}

    def close(self) -> None:
        self._tools.close()
