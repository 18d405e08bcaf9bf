"""`serve`'s end of its connection to an app, whose runner decides what these tools do."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Callable
from typing import Literal

from playground.engine import locations
from playground.ipc import serve_messages as sm
from playground.ipc.connection import Connection
from playground.ipc.outcome import Outcome
from playground.serve.client_call import ClientCall, ServedHandle, ServedTools
from playground.serve.remote_tools import validated_from
from playground.sessions import events as ev
from playground.sessions import known_keys
from playground.toolbox.source import CodeChanged, News, Refused


class AppLink:
    """`on_orphan` is given each call that the app left unanswered, once nothing of it runs any more."""

    def __init__(self, link: socket.socket, tools: ServedTools, on_orphan: Callable[[ClientCall], None]) -> None:
        self._connection = Connection[sm.ServeEvent, sm.AppRequest](link)
        self._tools, self._on_orphan = tools, on_orphan
        self._calls: dict[str, ClientCall] = {}
        self._handles: dict[int, ServedHandle] = {}
        self._work: set[asyncio.Task[None]] = set()
        self._ending: asyncio.Task[None] | None = None
        self._connection.listen(self._receive, self._lost)
        self.offer()

    @property
    def is_open(self) -> bool:
        return self._connection.is_open

    def offer(self) -> None:
        settings = self._tools.toolbox.settings
        located = ev.Located(location=locations.of(settings), user=settings.user, state=dict(settings.state))
        locations.trust(located.location)
        tools = [vars(each) for each in self._tools.catalog.tools.values()]
        self._connection.send(
            sm.Offered(event="offered", tools=tools, located=located.as_data(), keys=known_keys.known.own_values)
        )

    def warn(self, warning: sm.Warned) -> None:
        self._connection.send(warning)

    def hand_over(self, call: ClientCall) -> None:
        send = self._connection.send
        self._calls[call.id] = call
        call.on_withdrawal = lambda why, sent: send(
            sm.ClientWithdrew(event="withdrawn", id=call.id, why=why, sent=sent)
        )
        send(sm.Called(event="called", id=call.id, client=call.client, tool=call.tool, arguments=call.arguments))

    def _receive(self, request: sm.AppRequest) -> None:
        if request["op"] == "settled":
            del self._tools.calls[request["id"]]
            self._calls.pop(request["id"]).settle(request["reply"])
            if not self._calls and not self._work:
                self._handles.clear()
            return
        if (handle := self._handles.get(request["handle"])) is None:
            handle = self._handles[request["handle"]] = self._tools.handle()
        if request["op"] == "validate" or request["op"] == "run":
            self._work.add(task := asyncio.create_task(self._perform(handle, request)))
            task.add_done_callback(self._work.discard)
        elif request["op"] == "answer":
            handle.answer(request["value"])
        elif request["op"] == "hold_code":
            handle.hold_code()
        else:
            handle.stop()

    async def _perform(self, handle: ServedHandle, request: sm.Validate | sm.RunServedCall) -> None:
        number, send = request["handle"], self._connection.send

        def watch(news: News) -> None:
            fields = dict(news) | ({"data": news["data"].decode("latin-1")} if news["event"] == "printed" else {})
            send(sm.ServedCallNews(event="heard", handle=number, news=fields))

        how: Literal["valid", "refused", "ran", "code_changed"]
        try:
            if request["op"] == "validate":
                validated = await handle.validate(request["tool"], request["arguments"], request["context"])
                how, value = "valid", vars(validated)
            else:
                call = validated_from(request["call"])
                outcome = await handle.run(call, watch, request["debug"], request["skip_cache"])
                outcome.secrets += known_keys.known.own_values  # the call may have come across more
                how, value = "ran", vars(outcome)
        except Refused as refusal:
            how, value = "refused", vars(refusal.outcome)
        except CodeChanged:
            how, value = "code_changed", {}
        except Exception as error:  # the call must get its answer even so
            how = "refused" if request["op"] == "validate" else "ran"
            value = vars(Outcome.failed("unknown", "PlaygroundFault", repr(error)))
        send(sm.ServedCallEnded(event="returned", handle=number, how=how, value=value))

    def _lost(self) -> None:
        self._connection.close()
        for handle in self._handles.values():  # one may be in a debugger that nobody can leave now
            handle.stop()
        self._ending = asyncio.create_task(self._orphan())

    async def _orphan(self) -> None:
        await asyncio.gather(*self._work)
        while self._calls:
            self._on_orphan(self._calls.popitem()[1])

    def close(self) -> None:
        self._connection.close()
