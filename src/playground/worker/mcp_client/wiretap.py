"""The JSON-RPC messages between the SDK's client and its transport, each noted on the call that it belongs to."""

from __future__ import annotations

import contextlib
import contextvars
import json
import logging
import re
from collections.abc import AsyncIterator, Callable
from typing import Any, Literal

import anyio.abc
from mcp import types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from playground.text import one_line
from playground.worker.adapters import mcp_questions
from playground.worker.adapters.mcp_questions import AskingCall

_MOST_MESSAGES = 200
_MOST_CHARACTERS = 100_000
_LONG_TEXT = 10_000
_DECLINED = {"sampling/createMessage": "sampling (a reply from your model)", "roots/list": "roots (your folders)"}
_ANSWER_ID = re.compile(
    r'\{\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*"id"\s*:\s*(\d+)|"(?:result|error)".*"id"\s*:\s*(\d+)\s*\}\s*$)'
)

# The SDK logs a traceback of its own for each stray line.
logging.getLogger("mcp.client.stdio").addFilter(lambda record: "Failed to parse" not in str(record.msg))


class Wiretap:
    """`changed` hears of new tools before the client hears of anything that follows the notice."""

    def __init__(self, changed: Callable[[], object], is_stdio: bool) -> None:
        self._changed = changed
        self._is_stdio = is_stdio
        self._requests: dict[tuple[str, Any], list[AskingCall]] = {}
        self.stray = ""
        """What to say of the first line on the server's standard output that was no message."""

    @contextlib.asynccontextmanager
    async def around(self, transport: Any) -> AsyncIterator[tuple[Any, Any]]:
        async with transport as (incoming, outgoing):
            yield _Incoming(incoming, self), _Outgoing(outgoing, self)

    def forget(self, call: AskingCall) -> None:
        self._requests = {key: calls for key, calls in self._requests.items() if calls != [call]}

    def sent(self, item: SessionMessage) -> None:
        if "method" in type(item.message).model_fields:
            calls = [call] if (call := mcp_questions.current.get()) else []
            if calls and isinstance(item.message, types.JSONRPCRequest):
                self._requests["sent", item.message.id] = calls
        else:
            calls = self._requests.pop(("received", getattr(item.message, "id", None)), [])
        _record(calls, "sent", item)

    def received(self, item: SessionMessage | Exception) -> SessionMessage | Exception:
        if isinstance(item, Exception):
            return self._unreadable(item)
        message = item.message
        if isinstance(message, types.JSONRPCNotification):
            if message.method == "notifications/tools/list_changed":
                self._changed()
            token = (message.params or {}).get("progressToken")
            calls = self._requests.get(("sent", token), []) if isinstance(token, int) else mcp_questions.concerned()
        elif isinstance(message, types.JSONRPCRequest):
            calls = self._requests["received", message.id] = mcp_questions.concerned()
        else:
            calls = self._requests.pop(("sent", message.id), [])
        _record(calls, "received", item)
        return item

    def _unreadable(self, error: Exception) -> SessionMessage | Exception:
        if not (self._is_stdio and isinstance(error, ValidationError)):
            return error
        found = error.errors()[0]["input"]
        if not (line := found if isinstance(found, str) else json.dumps(found)).strip():
            return error
        spoilt = _ANSWER_ID.search(line)
        printed = line[: spoilt.start()] if spoilt and spoilt.start() else line
        print(printed)
        said = (
            "The server printed to standard output, which is for the protocol alone. Other clients may drop the "
            "connection. Print to standard error."
        )
        self.stray = self.stray or f"{said} The first line: {one_line(printed, 4000)}"
        for call in mcp_questions.open_calls:
            call.note(said)
        if not (spoilt and spoilt.start()):
            return error
        # No client could read that answer, so its request would wait for ever.
        failure = types.ErrorData(code=types.PARSE_ERROR, message=f"{said} With no newline, it spoilt the answer.")
        return SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=int(spoilt[1] or spoilt[2]), error=failure))


def _record(calls: list[AskingCall], direction: Literal["sent", "received"], item: SessionMessage) -> None:
    if not calls:
        return
    message = _shortened(item.message.model_dump(mode="json", by_alias=True, exclude_unset=True))
    asked = (message.get("result") or {}).get("inputRequests")
    wanted = [each.get("method") for each in [message, *(asked.values() if isinstance(asked, dict) else ())]]
    data = (message.get("error") or {}).get("data")
    needed = data.get("requiredCapabilities") or () if isinstance(data, dict) else ()
    if len(json.dumps(message)) > _MOST_CHARACTERS:
        message |= {part: "[too long to keep here]" for part in ("params", "result", "error") if part in message}
    for call in calls:
        for method, what in _DECLINED.items():
            if method in wanted or method.partition("/")[0] in needed:
                call.note(f"The server asked for {what}, which the playground declines.")
        kept = call.prepared.exchanged
        if len(kept) >= _MOST_MESSAGES:
            del kept[_MOST_MESSAGES // 2]
            call.note(f"Only the first and the last {_MOST_MESSAGES // 2} JSON-RPC messages were kept.")
        kept.append({"direction": direction, "message": message})


def _shortened(value: Any) -> Any:
    """Long text goes whole, as masking would not know half a secret. The call's own result has it."""
    if isinstance(value, dict):
        media = "blob" if "uri" in value else "data" if value.get("type") in ("image", "audio") else None
        return {key: _size(each) if key == media else _shortened(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_shortened, value))
    return _size(value) if isinstance(value, str) and len(value) > _LONG_TEXT else value


def _size(text: Any) -> str:
    return f"[{len(str(text)):,} characters]"


class _Incoming(anyio.abc.ObjectReceiveStream[Any]):
    def __init__(self, stream: Any, tap: Wiretap) -> None:
        self._stream, self._tap = stream, tap
        self.last_context: contextvars.Context | None = None
        """Over HTTP, that of the request whose response holds the message. The SDK runs its handlers in it."""

    async def receive(self) -> Any:
        item = await self._stream.receive()
        self.last_context = getattr(self._stream, "last_context", None)
        return (self.last_context or contextvars.Context()).copy().run(self._tap.received, item)

    async def aclose(self) -> None:
        await self._stream.aclose()


class _Outgoing(anyio.abc.ObjectSendStream[Any]):
    def __init__(self, stream: Any, tap: Wiretap) -> None:
        self._stream, self._tap = stream, tap

    async def send(self, item: Any) -> None:
        self._tap.sent(item)
        await self._stream.send(item)

    async def aclose(self) -> None:
        await self._stream.aclose()
