"""One HTTP request of the program's, carried out as the host directs. Each file in `clients/` fits a library to this.

It is written once, with `async`. A blocking client never suspends it, and `blocking` runs it without an event loop.
"""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Protocol, TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

from playground.ipc.signs import SIGN_OF_A_CALL, SIGN_OF_A_REQUEST, SIGN_OF_TOOLS
from playground.worker.hooks import link, seams, servers
from playground.worker.hooks.clients import aws_signing
from playground.worker.hooks.outgoing import Outgoing, address_of, note_provider
from playground.worker.hooks.tool_runs import current, latest_request, waiting

if TYPE_CHECKING:
    from playground.ipc.program_messages import Deliver, ProgramEvent, ProgramRequest, SendRequest

T = TypeVar("T")

_STREAM_TYPE = re.compile(r"event-?stream|ndjson|jsonl")
_LARGEST_WHOLE = 50_000_000
_OVERLAP = 100

_sending: ContextVar[str | None] = ContextVar("sending", default=None)
"""The address that a relay is sending to, as one library may be built on another."""


class Upstream(Protocol):
    """A server's response, in a library's own terms. `size` is None unless its Content-Length gives that."""

    status: int
    content_type: str
    size: int | None

    async def read(self) -> bytes:
        """The next bytes, decompressed. Empty at the end."""

    async def close(self) -> None: ...


Send = Callable[[str, str, "dict[str, str] | None", "bytes | None"], Awaitable[Upstream]]
"""Takes a method, an address, headers and a body. Without headers it sends the program's own request as it is."""


def blocking(work: Coroutine[Any, Any, T]) -> T:
    try:
        work.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    raise RuntimeError("A blocking client's request was suspended.")


class Relay:
    """After `open`, the program is given `upstream` itself if `is_untouched`, else `body` or else what `read` gives.

    Args:
        body: None if it is not bytes in memory.
        is_async: Other tasks go on while it waits for the host.
    """

    def __init__(
        self, method: str, url: str, headers: Mapping[Any, Any], body: bytes | None, is_async: bool = False
    ) -> None:
        self._request, self._is_async, self._id = Outgoing(method, url, headers, body), is_async, link.new_id()
        self.upstream: Any = None
        self.status, self.content_type = 0, ""
        self.body: bytes | None = None
        self.is_untouched = self.is_changed = self._is_open = self._is_watched = False
        self._recent = b""
        self._kept: bytearray | None = None
        """The reply so far, if it is to be recorded for a replay."""

    @property
    def is_wanted(self) -> bool:
        """Whether the request or its reply may be a model's. Any other is left wholly alone."""
        return _sending.get() != self._request.address and self._request.may_be_a_models

    async def open(self, send: Send, reads_whole: bool = False) -> None:
        """`reads_whole` says that the program does not stream the response."""
        self._send = send
        body = self._request.body if self._request.has_json and self._request.body else b""
        is_candidate = self._request.is_poll or SIGN_OF_A_REQUEST.search(body)
        has_tools = bool(is_candidate and SIGN_OF_TOOLS.search(body))
        if has_tools or (is_candidate and link.is_reachable()):
            answer = await self._ask(self._announcement(body, has_tools))
            if answer["op"] != "go_on":
                self._is_watched = True
                note_provider(self._request.address)
                latest_request.set(self._id)
                await self._follow(answer, reads_whole)
                return
        if self._request.is_for_a_provider and link.is_reachable() and await self._is_replayed():
            return
        await self._fetch(None, None)
        await self._inspect(reads_whole)

    def _announcement(self, body: bytes, has_tools: bool) -> ProgramEvent:
        with link.ours("reading a request"):
            if keys := self._request.new_keys():
                link.tell({"event": "keys", "keys": keys})
        inside = current.get()
        return {
            "event": "requesting",
            "id": self._id,
            "url": self._request.address,
            "body": body.decode("utf-8", "replace"),
            "wants_stream": self._request.query.get("stream") == "true",
            "agent": seams.take_agent(),
            "is_fixed": aws_signing.is_fixed(self._request.headers),
            "handling": seams.take_promise() if has_tools else {},
            "inside": inside.id if inside else None,
            "after": latest_request.get(),
            "inbound": servers.inbound_request(),
        }

    async def _ask(self, event: ProgramEvent) -> ProgramRequest:
        """Answers the host's questions about the tools on the way."""
        while True:
            with waiting(current.get()):
                answer = await link.ask_async(self._id, event) if self._is_async else link.ask(self._id, event)
            if answer["op"] != "describe":
                return answer
            with link.ours("reading what the tools declare"):
                from playground.worker.hooks import declared

                event = declared.describe(answer)

    async def _fetch(self, address: str | None, text: str | None) -> None:
        """The program's own request, or one like it with another address or body."""
        method, url, headers, body = self._request.method, self._request.url, None, self._request.body
        if address or text is not None:
            query, headers = parse_qsl(urlsplit(url).query), dict(self._request.headers)
            if text is not None:
                method, body = "POST", text.encode("utf-8", "backslashreplace")
                query = [
                    each for each in query if not (self._request.is_poll and each[0] in ("stream", "starting_after"))
                ]
                headers.setdefault("content-type", "application/json")
                for name in "transfer-encoding", "idempotency-key":
                    headers.pop(name, None)
                headers["content-length"] = str(len(body))
            if address:
                url = f"{address}?{urlencode(query)}".removesuffix("?")
            headers = aws_signing.signed_again(method, url, headers, body)
        token = _sending.set(address_of(url))
        try:
            self.upstream = await self._send(method, url, headers, body)
        finally:
            _sending.reset(token)
        self.status, self.content_type = self.upstream.status, self.upstream.content_type

    async def _read_rest(self) -> bytes:
        pieces = []
        try:
            while piece := await self.upstream.read():
                pieces.append(piece)
        finally:
            await self.upstream.close()
        return b"".join(pieces)

    # A request to a model

    async def _follow(self, answer: ProgramRequest, reads_whole: bool = True) -> None:
        data = b""
        while answer["op"] == "send":
            self.status, self.content_type = 0, ""
            try:
                await self._fetch(answer["url"], answer["body"])
                if self._is_streamed(answer) and not reads_whole:
                    link.tell(
                        {"event": "responded", "id": self._id, "status": self.status, "content_type": self.content_type}
                    )
                    self._is_open = True
                    return
                data = await self._read_rest()
            except BaseException as error:
                self._give_up(error)
                raise
            answer = await self._ask(self._ending(data))
        assert answer["op"] == "deliver"
        self._take(answer, data)

    def _is_streamed(self, order: SendRequest) -> bool:
        is_stream = order["expects_stream"] or bool(_STREAM_TYPE.search(self.content_type))
        return order["is_live"] and self.status < 300 and is_stream

    def _ending(self, data: bytes, is_whole: bool = True, error: str | None = None) -> ProgramEvent:
        return {
            "event": "ended",
            "id": self._id,
            "data": data.decode("latin-1"),
            "is_whole": is_whole,
            "error": error,
            "status": self.status,
            "content_type": self.content_type,
        }

    def _give_up(self, error: BaseException | None) -> None:
        said = f"{type(error).__name__}: {error}".rstrip(": ") if error else None
        link.tell(self._ending(b"", False, said))

    def _take(self, answer: Deliver, received: bytes) -> None:
        if "error" in answer:
            raise ConnectionError(answer["error"])
        self.status, self.content_type = answer["status"], answer["content_type"]
        self.is_changed = answer["data"] is not None
        self.body = received if answer["data"] is None else answer["data"].encode("latin-1")
        if answer["calls"]:
            with link.ours("watching for a tool's function", fatal=False):
                from playground.worker.hooks import functions

                functions.watch(answer["calls"])

    async def read(self) -> bytes:
        """The next bytes for the program. Empty at the end."""
        while self._is_open:
            try:
                data: bytes = await self.upstream.read()
            except BaseException as error:
                await self.close(error)
                raise
            if not self._is_watched:
                self._is_open = bool(data)
                return await self._checked(data)
            if not data:
                self._is_open = False
                await self.upstream.close()
                await self._follow(await self._ask(self._ending(b"")))
                return self.body or b""
            answer = await self._ask({"event": "chunk", "id": self._id, "data": data.decode("latin-1")})
            if answer["op"] == "pass" and answer["data"]:
                return answer["data"].encode("latin-1")
        return b""

    async def close(self, error: BaseException | None = None) -> None:
        was_open, self._is_open = self._is_open, False
        if was_open and self._is_watched:
            self._give_up(error)
        elif was_open and error is None:  # the program has read all that it wants
            self._keep(b"", is_last=True)
        if self.upstream:
            await self.upstream.close()

    # Any other request, whose reply may hold a call all the same

    async def _is_replayed(self) -> bool:
        """Otherwise the reply is kept for the host. A recorded one is checked for calls as a live one is."""
        answer = await self._ask(
            {
                "event": "side_request",
                "id": self._id,
                "method": self._request.method,
                "url": self._request.address,
                "body": self._request.json,
            }
        )
        self._kept = bytearray()
        if answer["op"] != "side_reply":
            return False
        self.status, self.content_type = answer["status"], answer["content_type"]
        self.body = answer["data"].encode("latin-1")
        self._keep(self.body, is_last=True)
        if self.status < 300 and SIGN_OF_A_CALL.search(self.body):
            await self._report(self.body, is_whole=True)
        self.is_changed = True
        return True

    def _keep(self, data: bytes, is_last: bool) -> None:
        if (kept := self._kept) is None:
            return
        if len(kept) <= _LARGEST_WHOLE:
            kept += data
        if is_last:
            self._kept = None
            link.tell(
                {
                    "event": "side_ended",
                    "method": self._request.method,
                    "url": self._request.address,
                    "body": self._request.json,
                    "status": self.status,
                    "content_type": self.content_type,
                    "data": kept.decode("latin-1") if len(kept) <= _LARGEST_WHOLE else None,
                    "replayed": self.upstream is None,
                }
            )

    async def _inspect(self, reads_whole: bool) -> None:
        is_json, size = self.content_type.startswith("application/json"), self.upstream.size
        is_batch = self._request.is_providers and self._request.address.endswith(("/results", "/content"))
        may_hold_calls = self.status < 300 and (is_json or is_batch or _STREAM_TYPE.search(self.content_type))
        is_short = self.status >= 300 or self.status == 204 or (is_json and size is not None and size < _LARGEST_WHOLE)
        if not may_hold_calls and self._kept is None:
            self.is_untouched = True
        elif reads_whole or is_short:
            self.body = await self._read_rest()
            self._keep(self.body, is_last=True)
            if may_hold_calls and SIGN_OF_A_CALL.search(self.body):
                await self._report(self.body, is_whole=True)
        else:
            self._is_open = True

    async def _checked(self, data: bytes) -> bytes:
        """A call cannot be acted on before its end, so it is enough to stop at the piece that shows its sign."""
        seen = self._recent + data
        is_first, self._recent = not self._recent, seen[-_OVERLAP:]
        self._keep(data, is_last=not data)
        if not data:
            await self.upstream.close()
        elif SIGN_OF_A_CALL.search(seen):
            self._recent = b" "
            if is_first and self.content_type.startswith("application/json"):
                self._is_open, self.body = False, data + await self._read_rest()
                self._keep(self.body[len(data) :], is_last=True)
                await self._report(self.body, is_whole=True)
                return self.body
            await self._report(seen, is_whole=False)
        return data

    async def _report(self, data: bytes, is_whole: bool) -> None:
        answer = await self._ask(
            {
                "event": "suspect",
                "id": self._id,
                "url": self._request.address,
                "content_type": self.content_type,
                "data": data.decode("latin-1"),
                "is_whole": is_whole,
                "is_providers": self._request.is_providers,
            }
        )
        if answer["op"] == "deliver":
            self._take(answer, data)

    def headers_for(self, received: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """The server's headers, made true of the bytes that the program gets."""
        stale = ("content-length", "content-encoding", "transfer-encoding", "content-type")
        headers = [(name, value) for name, value in received if name.lower() not in stale]
        headers += [("Content-Type", self.content_type)] if self.content_type else []
        headers += [("retry-after-ms", "1")] if self.upstream is None else []  # a recorded failure needs no pause
        return [
            *headers,
            ("Transfer-Encoding", "chunked") if self.body is None else ("Content-Length", str(len(self.body))),
        ]


def size_of(length: str | None) -> int | None:
    return int(length) if length and length.isdigit() else None


def as_bytes(body: Any) -> bytes | None:
    if isinstance(body, str):
        return body.encode("utf-8", "replace")
    return bytes(body) if isinstance(body, bytes | bytearray) else None
