"""aiohttp. A relayed response reaches the program over a socket pair, so that it is a real `ClientResponse`."""

from __future__ import annotations

import asyncio
import contextlib
import socket
from typing import Any

from playground.worker.hooks.clients.raw_response import chunk, head
from playground.worker.hooks.relay import Relay, as_bytes
from playground.worker.patching import around

_feeding: set[asyncio.Task[None]] = set()


class _Upstream:
    def __init__(self, response: Any) -> None:
        self.response, self.status, self.size = response, response.status, response.content_length
        self.content_type = response.headers.get("content-type", "")

    async def read(self) -> bytes:
        data: bytes = await self.response.content.readany()
        return data

    async def close(self) -> None:
        self.response.release()


def patch(module: Any) -> None:
    class PairConnector(module.BaseConnector):  # type: ignore[misc]
        def __init__(self, end: socket.socket) -> None:
            super().__init__(force_close=True)
            self._end, self.protocol = end, None

        async def _create_connection(self, *args: Any, **options: Any) -> Any:
            _, self.protocol = await self._loop.create_connection(self._factory, sock=self._end)
            return self.protocol

    @around(module.ClientSession, "_request")
    async def _(send: Any, session: Any, method: str, str_or_url: Any, **options: Any) -> Any:
        url = session._build_url(str_or_url)
        url = url.update_query(options["params"]) if options.get("params") else url
        has_json = options.get("json") is not None
        body = as_bytes(session.json_serialize(options["json"]) if has_json else options.get("data"))
        headers = module.CIMultiDict(session.headers)
        headers.update(options.get("headers") or {})
        relay = Relay(method, str(url), headers, body, is_async=True)
        if not relay.is_wanted or "Upgrade" in headers:
            return await send(session, method, str_or_url, **options)
        check = session.raise_for_status if options.get("raise_for_status") is None else options["raise_for_status"]
        unchecked = options | {"raise_for_status": False}

        async def fetch(verb: str, address: str, changed: dict[str, str] | None, data: bytes | None) -> _Upstream:
            if changed is None:
                return _Upstream(await send(session, method, str_or_url, **unchecked))
            replaced = {"json": None, "params": None, "data": data, "headers": changed}
            return _Upstream(await send(session, verb, address, **unchecked | replaced))

        await relay.open(fetch)
        response = relay.upstream.response if relay.is_untouched else await rebuilt(send, relay, method, url)
        if callable(check):
            await check(response)
        elif check:
            response.raise_for_status()
        return response

    async def rebuilt(send: Any, relay: Relay, method: str, url: Any) -> Any:
        ours, theirs = socket.socketpair()
        connector = PairConnector(theirs)
        _feeding.add(task := asyncio.create_task(_feed(relay, ours, connector)))
        task.add_done_callback(_feeding.discard)
        session = module.ClientSession(connector=connector, timeout=module.ClientTimeout())
        try:
            return await send(session, method, url, allow_redirects=False)
        finally:
            session.detach()


async def _feed(relay: Relay, end: socket.socket, connector: Any) -> None:
    loop = asyncio.get_running_loop()
    end.setblocking(False)
    received = list(relay.upstream.response.headers.items()) if relay.upstream else []
    is_streamed = relay.body is None
    try:
        await loop.sock_recv(end, 65536)
        await loop.sock_sendall(end, head(relay, received) + (relay.body or b""))
        while is_streamed:
            data = await _next_piece(relay, connector)
            await loop.sock_sendall(end, chunk(data))
            is_streamed = bool(data)
    except Exception:  # the program has closed its response, or has been given the error
        pass
    finally:
        end.close()
        await relay.close()


async def _next_piece(relay: Relay, connector: Any) -> bytes:
    try:
        return await relay.read()
    except Exception as error:
        with contextlib.suppress(AttributeError):  # without this private name, the program sees a cut stream
            connector.protocol._payload.set_exception(error)
        raise
