"""urllib3, which is beneath requests and botocore."""

from __future__ import annotations

from typing import Any
from urllib.parse import urlsplit

from playground.worker.hooks.relay import Relay, as_bytes, blocking, size_of
from playground.worker.patching import around


class _Upstream:
    def __init__(self, response: Any) -> None:
        self.response, self.status = response, response.status
        self.content_type = response.headers.get("content-type", "")
        self.size = size_of(response.headers.get("content-length"))
        self._read = getattr(response, "read1", response.read)  # version 1 can only wait for a whole block

    async def read(self) -> bytes:
        while True:
            data: bytes = self._read(8192, decode_content=True)
            if data or self.response.isclosed():
                return data or b""

    async def close(self) -> None:
        if not self.response.isclosed():
            self.response.close()
        self.response.release_conn()


def patch(module: Any) -> None:
    @around(module.HTTPConnectionPool, "urlopen")
    def _(
        send: Any, pool: Any, method: str, url: str, body: Any = None, headers: Any = None, *args: Any, **options: Any
    ) -> Any:
        host = f"[{pool.host}]" if ":" in pool.host else pool.host
        origin = "" if "://" in url else f"{pool.scheme}://{host}" + (f":{pool.port}" if pool.port else "")
        relay = Relay(method, origin + url, pool.headers if headers is None else headers, as_bytes(body))
        if not relay.is_wanted:
            return send(pool, method, url, body, headers, *args, **options)
        preloads, decodes = options.get("preload_content", True), options.get("decode_content", True)
        unread = options | {"preload_content": False, "release_conn": False}

        async def fetch(verb: str, address: str, changed: dict[str, str] | None, data: bytes | None) -> _Upstream:
            if changed is None:
                return _Upstream(send(pool, method, url, body, headers, *args, **unread))
            target = urlsplit(address)._replace(scheme="", netloc="").geturl() if origin else address
            return _Upstream(send(pool, verb, target, data, changed, *args, **unread | {"chunked": False}))

        blocking(relay.open(fetch, preloads))
        received = relay.upstream and relay.upstream.response
        if relay.is_untouched:
            if preloads:
                received.read(decode_content=decodes, cache_content=True)
            return received
        from urllib3 import HTTPResponse

        from playground.worker.hooks.clients.raw_response import http_response

        raw = http_response(relay, method, list(received.headers.iteritems()) if received else [])
        return HTTPResponse(
            raw,
            raw.getheaders(),
            raw.status,
            version=raw.version,
            reason=raw.reason,
            preload_content=preloads,
            decode_content=decodes,
            original_response=raw,
            retries=received.retries if received else None,
            request_method=method,
            request_url=url,
        )
