"""HTTP requests as effects. A request's time includes the reading of its response."""

from __future__ import annotations

import time
from typing import Any

from playground.worker.effects import summaries
from playground.worker.effects.recording import OpenEffect, begin, effect_of, own, watch


def _answered(effect: OpenEffect, status: int, body: object) -> None:
    effect.outcome, effect.failed = str(status), status >= 400
    own(effect, body)


def _begin(method: str, url: str, owner: object = None) -> OpenEffect | None:
    return begin("http", summaries.request(method, url), owner)


def _address(scheme: str, host: str, port: int | None, target: str) -> str:
    if not target.startswith("/"):  # a proxy is given the whole address
        return target
    return f"{scheme}://{f'[{host}]' if ':' in host else host}{f':{port}' if port else ''}{target}"


def watch_httpx(httpx: Any) -> None:
    def sending(client: Any, request: Any, **options: Any) -> OpenEffect | None:
        return _begin(request.method, str(request.url))

    def answered(effect: OpenEffect, response: Any, client: Any) -> None:
        _answered(effect, response.status_code, None if response.is_closed else response)

    def closing(response: Any) -> None:
        if not response.is_closed and (effect := effect_of(response)) and effect.count == 1:
            effect.seconds = max(effect.seconds, time.time() - effect.start)

    watch(httpx.Client, "send", sending, answered)
    watch(httpx.AsyncClient, "send", sending, answered)
    watch(httpx.Response, "close aclose", closing)


def watch_http_client(module: Any) -> None:
    """It is beneath `urllib.request`, and urllib3 reads its responses through it."""

    def starting(connection: Any, method: str, url: str, *rest: Any, **options: Any) -> OpenEffect | None:
        scheme = "https" if connection.default_port == 443 else "http"
        host, port = connection._tunnel_host or connection.host, connection._tunnel_port or connection.port
        return _begin(method, _address(scheme, host, port, url or "/"), connection)

    def answered(effect: OpenEffect, response: Any, connection: Any) -> None:
        _answered(effect, response.status, response.fp and response.fp.raw)

    watch(module.HTTPConnection, "putrequest", starting)
    watch(module.HTTPConnection, "send", effect_of)
    watch(module.HTTPConnection, "getresponse", effect_of, answered)
    watch(module.socket.SocketIO, "readinto", effect_of)


def watch_urllib3(module: Any) -> None:
    """It is beneath requests and botocore, and connects before `http.client` hears of the request."""

    def opening(pool: Any, method: str, url: str, *rest: Any, **options: Any) -> OpenEffect | None:
        return _begin(method, _address(pool.scheme, pool.host, pool.port, url))

    watch(module.HTTPConnectionPool, "urlopen", opening)


def watch_aiohttp(module: Any) -> None:
    def requesting(session: Any, method: str, str_or_url: Any, **options: Any) -> OpenEffect | None:
        is_relayed = type(session.connector).__module__.startswith(
            "_playground."
        )  # no request: `run` hands a reply over
        return None if is_relayed else _begin(method, str(session._build_url(str_or_url)))

    watch(module.ClientSession, "_request", requesting, lambda effect, got, _: _answered(effect, got.status, got))
    watch(module.ClientResponse, "read", effect_of)
