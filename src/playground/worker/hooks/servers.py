"""Noticing which inbound request a web server is answering, so that one which leads to a model can be sent again.

The server is patched, and not the app: a test client calls an app directly, and makes its requests again by itself.
"""

from __future__ import annotations

import contextlib
import io
import socket
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, cast
from urllib.parse import quote

from playground.worker.hooks import link
from playground.worker.patching import around

_LARGEST_BODY = 5_000_000

_serving: ContextVar[_Served | None] = ContextVar("serving", default=None)


class _Served:
    """The host is told of it only once it has led to a model."""

    def __init__(self, method: str, target: str, headers: dict[str, str], port: int) -> None:
        self.id, self._head = link.new_id(), (method, target, headers, port)
        self.body, self.response = bytearray(), bytearray()
        self.status, self.response_headers = 0, dict[str, str]()
        self._is_told = self._is_over = False

    def tell(self) -> None:
        if not self._is_told:
            self._is_told, (method, target, headers, port) = True, self._head
            body = self.body.decode("latin-1")
            link.tell(
                {
                    "event": "inbound",
                    "id": self.id,
                    "method": method,
                    "target": target,
                    "headers": headers,
                    "port": port,
                    "body": body,
                }
            )
            if self._is_over:  # it is a background task that asks the model
                self.end()

    def received(self, data: bytes) -> bytes:
        self.body += data[: max(_LARGEST_BODY - len(self.body), 0)]
        return data

    def sent(self, data: bytes) -> bytes:
        self.response += data[: max(_LARGEST_BODY - len(self.response), 0)]
        return data

    def end(self) -> None:
        self._is_over, body = True, bytes(self.response)
        if self._is_told and self.status:
            with contextlib.suppress(zlib.error):
                body = zlib.decompress(body, 47) if "content-encoding" in self.response_headers else body
            link.tell({"event": "inbound_ended", "id": self.id, "status": self.status, "body": body.decode("latin-1")})
            self.status = 0


def inbound_request() -> str | None:
    """The id of the one that this thread or task is serving, for a request to a model."""
    if served := _serving.get():
        served.tell()
    return served.id if served else None


def _lower_case(headers: Iterable[tuple[Any, Any]]) -> dict[str, str]:
    pairs = ([each.decode("latin-1") if isinstance(each, bytes) else str(each) for each in pair] for pair in headers)
    return {name.lower(): value for name, value in pairs}


async def _serve_asgi(app: Callable[..., Any], scope: Any, receive: Any, send: Any, *more: Any) -> Any:
    if scope.get("type") != "http":
        return await app(scope, receive, send, *more)
    path, query = scope.get("raw_path") or quote(scope["path"]).encode(), scope.get("query_string")
    target = (path + b"?" + query if query else path).decode("latin-1")
    served = _Served(scope["method"], target, _lower_case(scope["headers"]), (scope.get("server") or (0, 0))[1] or 0)

    async def receive_and_keep() -> Any:
        message = await receive()
        served.received(message.get("body", b""))
        return message

    async def keep_and_send(message: Any) -> None:
        if message["type"] == "http.response.start":
            served.status, served.response_headers = message["status"], _lower_case(message.get("headers", ()))
        elif message["type"] == "http.response.body":
            served.sent(message.get("body", b""))
            if not message.get("more_body"):
                served.end()
        await send(message)

    _serving.set(served)
    try:
        return await app(scope, receive_and_keep, keep_and_send, *more)
    finally:
        served.end()
        _serving.set(None)


class _KeptInput(io.RawIOBase):
    """A body that comes in chunks. Its size is not known, so it is kept as the app reads it."""

    def __init__(self, served: _Served, stream: Any) -> None:
        self._served, self._stream = served, stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._served.received(self._stream.read(len(buffer)))
        buffer[: len(data)] = data
        return len(data)


class _Wsgi:
    def __init__(self, app: Any) -> None:
        self._app = app

    def __getattr__(self, name: str) -> Any:
        return getattr(self._app, name)

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        size = int(length) if (length := environ.get("CONTENT_LENGTH") or "0").isdigit() else 0
        if size > _LARGEST_BODY:
            return cast(Iterable[bytes], self._app(environ, start_response))
        has_body = size or "HTTP_TRANSFER_ENCODING" in environ
        names = [name for name in environ if name.startswith("HTTP_") or (name == "CONTENT_TYPE" and has_body)]
        headers = _lower_case((name.removeprefix("HTTP_").replace("_", "-"), environ[name]) for name in names)
        path = quote((environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")).encode("latin-1"))
        target = f"{path}?{environ.get('QUERY_STRING', '')}".removesuffix("?")
        port = int(given) if (given := str(environ.get("SERVER_PORT"))).isdigit() else 0
        served = _Served(environ["REQUEST_METHOD"], target, headers, port)
        if size:
            served.body += environ["wsgi.input"].read(size)
            environ["wsgi.input"] = io.BytesIO(served.body)
        elif has_body and environ.get("wsgi.input_terminated"):
            environ["wsgi.input"] = io.BufferedReader(_KeptInput(served, environ["wsgi.input"]))

        def keep_and_start(status: str, given: Any, *more: Any) -> Any:
            served.status, served.response_headers = int(status[:3]), _lower_case(given)
            return start_response(status, given, *more)

        _serving.set(served)
        result: Iterable[bytes] = self._app(environ, keep_and_start)
        if type(result) in (list, tuple):  # a server works out the length of these
            served.sent(b"".join(result))
            served.end()
            return result
        return _kept(served, result)


def _kept(served: _Served, result: Any) -> Iterator[bytes]:
    try:
        yield from map(served.sent, result)
        served.end()
    finally:
        getattr(result, "close", lambda: None)()


def _report_ports() -> None:
    """A recorded request is only ever sent to a port that the program itself has opened."""
    if "bind" not in vars(socket.socket):

        @around(socket.socket, "bind")
        def _(bind: Any, listener: socket.socket, address: Any) -> None:
            bind(listener, address)
            if isinstance(address, tuple) and listener.type == socket.SOCK_STREAM:
                host, port = listener.getsockname()[:2]
                link.tell({"event": "listening", "host": host, "port": port})


def _wrap_after(owner: Any, method: str, attribute: str, wrap: Callable[[Any], Any]) -> None:
    _report_ports()

    @around(owner, method)
    def _(load: Any, holder: Any, *args: Any, **options: Any) -> None:
        load(holder, *args, **options)
        setattr(holder, attribute, wrap(getattr(holder, attribute)))


def patch_uvicorn(module: Any) -> None:
    _wrap_after(module.Config, "load", "loaded_app", lambda app: lambda *given: _serve_asgi(app, *given))


def patch_hypercorn(module: Any) -> None:
    _wrap_after(module.WSGIWrapper, "__init__", "app", _Wsgi)

    @around(module.ASGIWrapper, "__call__")
    async def _(call: Any, wrapper: Any, *given: Any) -> Any:
        return await _serve_asgi(lambda *passed: call(wrapper, *passed), *given)


def patch_werkzeug(module: Any) -> None:
    _wrap_after(module.BaseWSGIServer, "__init__", "app", _Wsgi)


def patch_gunicorn(module: Any) -> None:
    """Uvicorn's worker for Gunicorn loads its app in the same way, and is patched as Uvicorn."""
    _report_ports()

    @around(module.Worker, "load_wsgi")
    def _(load: Any, worker: Any) -> None:
        load(worker)
        if type(worker).__name__ in ("SyncWorker", "ThreadWorker", "GeventWorker"):
            worker.wsgi = _Wsgi(worker.wsgi)


def patch_waitress(module: Any) -> None:
    _wrap_after(module.BaseWSGIServer, "__init__", "application", _Wsgi)


def patch_wsgiref(module: Any) -> None:
    """Django's development server is built on it."""
    _report_ports()

    @around(module.BaseHandler, "run")
    def _(run: Any, handler: Any, application: Any) -> None:
        run(handler, _Wsgi(application))
