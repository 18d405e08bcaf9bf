"""httpx and httpx2, which most providers' SDKs use."""

from __future__ import annotations

import datetime
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

from playground.worker.hooks.relay import Relay, blocking, size_of
from playground.worker.patching import around


class _Upstream:
    def __init__(self, response: Any, is_async: bool) -> None:
        self.response, self._is_async = response, is_async
        self.status, self.content_type = response.status_code, response.headers.get("content-type", "")
        self.size = size_of(response.headers.get("content-length"))
        self._pieces: Any = None

    async def read(self) -> bytes:
        if self._pieces is None:
            self._pieces = self.response.aiter_bytes() if self._is_async else self.response.iter_bytes()
        piece: bytes = await anext(self._pieces, b"") if self._is_async else next(self._pieces, b"")
        return piece

    async def close(self) -> None:
        if self._is_async:
            await self.response.aclose()
        else:
            self.response.close()


def patch(httpx: Any) -> None:
    class Stream(httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        """It sets the response's `elapsed` when it is closed, as the library's own does."""

        def __init__(self, relay: Relay, began: float) -> None:
            self._relay, self._began, self._whole = relay, began, relay.body
            self.response: Any = None

        def __iter__(self) -> Iterator[bytes]:
            yield from [self._whole] if self._whole is not None else iter(lambda: blocking(self._relay.read()), b"")

        async def __aiter__(self) -> AsyncIterator[bytes]:
            if self._whole is not None:
                yield self._whole
            while piece := await self._relay.read():
                yield piece

        def close(self) -> None:
            blocking(self.aclose())

        async def aclose(self) -> None:
            self.response.elapsed = datetime.timedelta(seconds=time.perf_counter() - self._began)
            self.response = None  # or the two would keep each other alive
            await self._relay.close()

    async def relayed(relay: Relay, send: Any, client: Any, request: Any, options: dict[str, Any]) -> Any:
        is_async, reads_whole = isinstance(client, httpx.AsyncClient), not options.get("stream")

        async def fetch(method: str, url: str, headers: dict[str, str] | None, body: bytes | None) -> _Upstream:
            changed = headers and httpx.Request(
                method, url, headers=headers, content=body, extensions=request.extensions
            )
            response = send(client, changed or request, **options)
            return _Upstream(await response if is_async else response, is_async)

        began = time.perf_counter()
        await relay.open(fetch, reads_whole)
        received = relay.upstream and relay.upstream.response
        if relay.is_untouched or (reads_whole and not relay.is_changed):
            return received
        stream = Stream(relay, began)
        stream.response = response = httpx.Response(
            relay.status,
            headers=relay.headers_for(received.headers.multi_items() if received else []),
            stream=stream,
            request=request,
            extensions=received.extensions if received else None,
            history=received.history if received else None,
        )
        if reads_whole:
            await response.aread() if is_async else response.read()
        return response

    def is_in_memory(request: Any) -> bool:
        return isinstance(request.stream, httpx.ByteStream) or "json" in request.headers.get("content-type", "")

    @around(httpx.Client, "send")
    def _(send: Any, client: Any, request: Any, **options: Any) -> Any:
        relay = Relay(
            request.method, str(request.url), request.headers, request.read() if is_in_memory(request) else None
        )
        if not relay.is_wanted:
            return send(client, request, **options)
        return blocking(relayed(relay, send, client, request, options))

    @around(httpx.AsyncClient, "send")
    async def _(send: Any, client: Any, request: Any, **options: Any) -> Any:
        body = await request.aread() if is_in_memory(request) else None
        relay = Relay(request.method, str(request.url), request.headers, body, is_async=True)
        if not relay.is_wanted:
            return await send(client, request, **options)
        return await relayed(relay, send, client, request, options)
