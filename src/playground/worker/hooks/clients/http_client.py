"""The standard library's `http.client`, which is beneath `urllib.request`."""

from __future__ import annotations

from typing import Any

from playground.worker.patching import around


class _Upstream:
    def __init__(self, response: Any) -> None:
        import zlib

        from playground.worker.hooks.relay import size_of

        self.response, self.status = response, response.status
        self.content_type = response.getheader("content-type", "")
        self.size = size_of(response.getheader("content-length"))
        is_packed = response.getheader("content-encoding") in ("gzip", "deflate")
        self._unpack = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress if is_packed else bytes

    async def read(self) -> bytes:
        while packed := self.response.read1(65536):
            if data := self._unpack(packed):
                return data
        return b""

    async def close(self) -> None:
        self.response.close()


def patch(module: Any) -> None:
    receive = module.HTTPConnection.getresponse

    @around(module.HTTPConnection, "request")
    def _(
        send: Any, connection: Any, method: str, url: str, body: Any = None, headers: Any = None, **options: Any
    ) -> None:
        """The whole exchange happens here, and `getresponse` hands over its outcome."""
        from playground.worker.hooks.relay import Relay, as_bytes, blocking

        headers = headers or {}
        scheme = "https" if connection.default_port == 443 else "http"
        host, port = connection._tunnel_host or connection.host, connection._tunnel_port or connection.port
        origin = "" if "://" in url else f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"
        relay = Relay(method, origin + url, headers, as_bytes(body))
        if not relay.is_wanted:
            send(connection, method, url, body, headers, **options)
            return
        is_sent = False

        async def fetch(verb: str, address: str, changed: dict[str, str] | None, data: bytes | None) -> _Upstream:
            nonlocal is_sent
            if changed is None:
                send(connection, method, url, body, headers, **options)
            else:
                send(connection, verb, "/" + address.split("/", 3)[3] if origin else address, data, changed)
            is_sent = True
            return _Upstream(receive(connection))

        try:
            blocking(relay.open(fetch))
        except Exception as error:
            if not is_sent:
                raise
            vars(connection)["_playground_outcome"] = error
            return
        from playground.worker.hooks.clients.raw_response import http_response

        received = relay.upstream and relay.upstream.response
        response = (
            received if relay.is_untouched else http_response(relay, method, received.getheaders() if received else [])
        )
        vars(connection)["_playground_outcome"] = response

    @around(module.HTTPConnection, "getresponse")
    def _(receive: Any, connection: Any) -> Any:
        outcome = vars(connection).pop("_playground_outcome", None)
        if isinstance(outcome, Exception):
            raise outcome
        return receive(connection) if outcome is None else outcome
