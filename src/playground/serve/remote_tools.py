"""The tools of one `playground serve`, as the app's runner reaches them."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Callable
from typing import Any, cast

from playground.ipc import messages
from playground.ipc import serve_messages as sm
from playground.ipc.connection import Connection
from playground.ipc.definition import ToolSpec
from playground.ipc.outcome import Outcome
from playground.sessions import events as ev
from playground.toolbox.catalog import Catalog, Change
from playground.toolbox.source import CodeChanged, News, Refused, Validated, Watch

_GONE = "The `playground serve` that has this tool has ended"
_numbers = itertools.count()


def validated_from(fields: dict[str, Any]) -> Validated:
    """As it comes out of JSON."""
    return Validated(ToolSpec(**fields.pop("spec")), **fields)


class RemoteTools:
    """A `ToolSource`. `located` says where they are and what they are given."""

    located: ev.Located

    def __init__(self, connection: Connection[sm.AppRequest, sm.ServeEvent]) -> None:
        self.catalog = Catalog()
        self.listeners: list[Callable[[Change], None]] = []
        self.connection = connection
        self.waiting: dict[int, tuple[asyncio.Future[sm.ServedCallEnded | None], Watch]] = {}

    def handle(self) -> RemoteHandle:
        return RemoteHandle(self)

    def receive(self, event: sm.Offered | sm.ServedCallNews | sm.ServedCallEnded) -> None:
        if event["event"] == "offered":
            before, self.catalog = self.catalog, Catalog({each["name"]: ToolSpec(**each) for each in event["tools"]})
            self.located = ev.Located.read(event["located"])
            for listener in self.listeners:
                listener(Change(before, self.catalog))
        elif event["handle"] not in self.waiting:
            return
        elif event["event"] == "heard":
            news = event["news"]
            if news["event"] == "printed":
                news["data"] = news["data"].encode("latin-1")
            self.waiting[event["handle"]][1](cast(News, news))
        else:
            self._end(event["handle"], event)

    def _end(self, handle: int, returned: sm.ServedCallEnded | None) -> None:
        if not (future := self.waiting.pop(handle)[0]).done():
            future.set_result(returned)

    def close(self) -> None:
        self.connection.close()
        for handle in list(self.waiting):
            self._end(handle, None)


class RemoteHandle:
    def __init__(self, tools: RemoteTools) -> None:
        self._tools, self._number = tools, next(_numbers)
        self._send = tools.connection.send

    async def _ask(
        self, request: sm.Validate | sm.RunServedCall, watch: Watch = lambda news: None
    ) -> sm.ServedCallEnded | None:
        if not self._tools.connection.is_open:
            return None
        returned: asyncio.Future[sm.ServedCallEnded | None] = asyncio.get_running_loop().create_future()
        self._tools.waiting[self._number] = returned, watch
        self._send(request)
        return await returned

    async def validate(self, tool: str, arguments: dict[str, Any], context: messages.CallContext) -> Validated:
        context = context.copy()
        context["user"], context["state"] = self._tools.located.user, self._tools.located.state
        request = sm.Validate(op="validate", handle=self._number, tool=tool, arguments=arguments, context=context)
        if (returned := await self._ask(request)) is None:
            raise Refused.invalid("ServeEnded", f"{_GONE}. Open the app with the same --tools and --mcp to call it.")
        value = returned["value"]
        if returned["how"] == "refused":
            raise Refused(Outcome(**value))
        return validated_from(value)

    async def run(self, call: Validated, watch: Watch, debug: messages.Debug | None, skip_cache: bool) -> Outcome:
        request = sm.RunServedCall(op="run", handle=self._number, call=vars(call), debug=debug, skip_cache=skip_cache)
        if (returned := await self._ask(request, watch)) is None:
            return Outcome.failed("unknown", "ServeEnded", f"{_GONE}, so the call's outcome is unknown.")
        if returned["how"] == "code_changed":
            raise CodeChanged
        return Outcome(**returned["value"])

    def hold_code(self) -> None:
        self._send({"op": "hold_code", "handle": self._number})

    def answer(self, value: Any) -> None:
        self._send({"op": "answer", "handle": self._number, "value": value})

    def stop(self) -> None:
        self._send({"op": "stop", "handle": self._number})
