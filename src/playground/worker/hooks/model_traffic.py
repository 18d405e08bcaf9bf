"""The program's requests to models, seen where they leave httpx. The host reads them; here they are only bytes."""

from __future__ import annotations

import contextvars
import os
import re
from collections.abc import AsyncIterator, Iterator
from types import ModuleType
from typing import Any

from playground.ipc.program_messages import Ended, ProgramRequest, Requesting, Unwatched, Watch
from playground.masking.credentials import provider_keys
from playground.worker.hooks import link
from playground.worker.hooks.gate import current, latest_request
from playground.worker.hooks.patches import around

_WATCHED = re.compile(r"(/chat/completions|/responses|/messages|:(streamG|g)enerateContent|/api/chat)$")
_FOR_A_MODEL = re.compile(
    r"(/chat/completions|/v1/responses|/v1/messages|enerateContent|/api/chat|awPredict"
    r"|/model/[^/]+/(converse|invoke)[\w-]*)$"
)
_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")

_sending = contextvars.ContextVar("sending", default=False)
"""httpx is at work, perhaps through aiohttp."""
_keys: set[str] = set()
_unwatched: set[str] = set()


class _Exchange:
    def __init__(self, request: Any) -> None:
        self.id, self._request, self._over = link.new_id(), request, False
        self.is_held = False

    def question(self) -> Requesting:
        url, headers = self._request.url, self._request.headers
        given = [*(headers.get(name, "").rpartition(" ")[2] for name in _KEY_HEADERS), url.params.get("key", "")]
        if not _keys:  # a launcher, such as `uv run --env-file`, may have set variables that the host lacks
            given += provider_keys(os.environ)
        if keys := set(given) - _keys - {""}:
            _keys.update(keys)
            link.tell({"event": "keys", "keys": list(keys)})
        inside = current.get()
        return {
            "event": "requesting",
            "id": self.id,
            "url": f"{url.scheme}://{url.netloc.decode()}{url.path}",
            "body": self._request.content.decode("utf-8", "replace"),
            "inside": inside.id if inside else None,
        }

    def prepare(self, httpx: Any, watch: Watch) -> tuple[Any, Any]:
        """The request to send, and the response if the host has one."""
        from playground.worker.hooks import functions

        self._seams = {
            name: seam for name, seam in functions.catch(watch["tools"]).items() if name not in watch["distrusted"]
        }
        self.is_held = any(name not in self._seams for name in watch["tools"])
        latest_request.set(self.id)
        old = self._request
        headers = old.headers.copy()
        headers["Accept-Encoding"] = "identity"  # so that a stream can be read as it passes
        headers.pop("Content-Length", None)
        content = watch["body"].encode() if "body" in watch else old.content
        request = httpx.Request(old.method, old.url, headers=headers, content=content, extensions=old.extensions)
        if "canned" not in watch:
            return request, None
        status, kind, text = watch["canned"]["status"], watch["canned"]["content_type"], watch["canned"]["text"]
        headers = {"Content-Type": kind, "retry-after-ms": "1"}
        return request, httpx.Response(status, headers=headers, content=text.encode(), request=request)

    def begin(self, response: Any) -> bool:
        """Whether the reply can pass to the program as it comes."""
        kind = response.headers.get("content-type", "")
        link.tell(
            {
                "event": "responded",
                "id": self.id,
                "status": response.status_code,
                "content_type": kind,
                "seams": self._seams,
            }
        )
        return not (self.is_held or response.is_closed or response.headers.get("content-encoding"))

    def heard(self, data: bytes) -> bytes:
        link.tell({"event": "chunk", "id": self.id, "data": data.decode("latin-1")})
        return data

    def _ending(self, error: BaseException | None) -> Ended | None:
        was_over, self._over = self._over, True
        said = f"{type(error).__name__}: {error}".rstrip(": ") if error else None
        return None if was_over else {"event": "ended", "id": self.id, "error": said}

    def end(self) -> None:
        if ending := self._ending(None):
            link.ask(self.id, ending)

    async def end_async(self) -> None:
        if ending := self._ending(None):
            await link.ask_async(self.id, ending)

    def fail(self, error: BaseException) -> None:
        if not isinstance(error, GeneratorExit) and (ending := self._ending(error)):
            link.tell(ending)


def _watch_for(answer: ProgramRequest) -> Watch | None:
    return answer if answer["op"] == "watch" else None


def patch_httpx(httpx: Any) -> None:
    class Stream(httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, exchange: _Exchange, inner: Any) -> None:
            self._exchange, self._inner = exchange, inner

        def __iter__(self) -> Iterator[bytes]:
            try:
                yield from map(self._exchange.heard, self._inner)
            except BaseException as error:
                self._exchange.fail(error)
                raise

        async def __aiter__(self) -> AsyncIterator[bytes]:
            try:
                async for data in self._inner:
                    yield self._exchange.heard(data)
            except BaseException as error:
                self._exchange.fail(error)
                raise

        def close(self) -> None:
            self._inner.close()
            self._exchange.end()

        async def aclose(self) -> None:
            await self._inner.aclose()
            await self._exchange.end_async()

    def is_watched(request: Any) -> bool:
        return request.method == "POST" and bool(_WATCHED.search(request.url.path))

    @around(httpx.Client, "send")
    def _(send: Any, client: Any, request: Any, **options: Any) -> Any:
        if not is_watched(request):
            _ask_leave(request.method, str(request.url))
            return send(client, request, **options)
        request.read()
        with link.ours("reading a request"):
            exchange = _Exchange(request)
            if watch := _watch_for(link.ask(exchange.id, exchange.question())):
                request, response = exchange.prepare(httpx, watch)
        if not watch:
            return send(client, request, **options)
        try:
            response = send(client, request, **options) if response is None else response
            if exchange.begin(response):
                response.stream = Stream(exchange, response.stream)
                return response
            exchange.heard(response.read())
        except BaseException as error:
            exchange.fail(error)
            raise
        exchange.end()
        return response

    @around(httpx.AsyncClient, "send")
    async def _(send: Any, client: Any, request: Any, **options: Any) -> Any:
        async def sent() -> Any:
            token = _sending.set(True)
            try:
                return await send(client, request, **options)
            finally:
                _sending.reset(token)

        if not is_watched(request):
            _ask_leave(request.method, str(request.url))
            return await sent()
        await request.aread()
        with link.ours("reading a request"):
            exchange = _Exchange(request)
            if watch := _watch_for(await link.ask_async(exchange.id, exchange.question())):
                request, response = exchange.prepare(httpx, watch)
        if not watch:
            return await sent()
        try:
            response = await sent() if response is None else response
            if exchange.begin(response):
                response.stream = Stream(exchange, response.stream)
                return response
            exchange.heard(await response.aread())
        except BaseException as error:
            exchange.fail(error)
            raise
        await exchange.end_async()
        return response


def keep_gemini_on_httpx(module: ModuleType) -> None:
    """With aiohttp installed, its async client would use that. Should the name change, `notice_aiohttp` steps in."""
    vars(module)["has_aiohttp"] = False


def _ask_leave(method: str, url: str) -> None:
    """Once for each address of a model that is reached in a way that cannot be read."""
    url = re.sub(r"(?<=//)[^/]*@", "", url.partition("?")[0])
    if method.upper() == "POST" and url not in _unwatched and _FOR_A_MODEL.search(url) and not _sending.get():
        question = Unwatched(event="unwatched", id=link.new_id(), url=url)
        link.ask(question["id"], question)
        _unwatched.add(url)


def notice_http_client(module: ModuleType) -> None:
    """Beneath requests, urllib and Bedrock's boto3."""

    @around(module.HTTPConnection, "putrequest")
    def _(put: Any, connection: Any, method: str, url: str, *args: Any, **kwargs: Any) -> Any:
        _ask_leave(method, url if "://" in url else f"{connection.host}{url}")
        return put(connection, method, url, *args, **kwargs)


def notice_aiohttp(module: ModuleType) -> None:
    @around(module.ClientSession, "_request")
    async def _(send: Any, session: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        _ask_leave(method, str(args[0] if args else kwargs.get("str_or_url") or kwargs.get("url")))
        return await send(session, method, *args, **kwargs)
