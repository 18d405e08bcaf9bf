"""The gateway: a process that makes the model requests of a program that has no hooks. It has the hooks itself.

The host starts it at the first connection, with the listening socket's descriptor as its argument.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
import socket
import sys

import httpx2
import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from playground.ipc import routes
from playground.worker.hooks import link, outgoing
from playground.worker.hooks.clients import httpx as httpx_hooks

_OF_THE_CONNECTION = (
    b"host",
    b"connection",
    b"keep-alive",
    b"upgrade",
    b"expect",
    b"transfer-encoding",
    b"content-length",
)
_KEEP_ALIVE_SECONDS = 5
_PROVIDERS_KEYS = {
    "OPENAI_BASE_URL": re.compile(r"sk-((proj|svcacct|admin)-|.*T3BlbkFJ)"),
    "ANTHROPIC_BASE_URL": re.compile(r"sk-ant-"),
    "GOOGLE_GEMINI_BASE_URL": re.compile(r"AIza|[AI]Q\.|ya29\."),
}
"""How the keys begin that each variable's default address takes."""


class _ForeignKey(Exception):
    """A request that may have been meant for another address."""


class Gateway:
    def __init__(self) -> None:
        self._client = httpx2.AsyncClient(
            timeout=None, limits=httpx2.Limits(max_connections=None), event_hooks={"request": [_require_providers_key]}
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        token, slash, rest = scope["raw_path"].decode("latin-1").removeprefix("/").partition("/")
        route = routes.read(os.environ, token)
        if route is None or ".." in scope["path"].split("/"):
            return await _refusal(404, "This is not an address of the playground's gateway.")(scope, receive, send)
        query = scope["query_string"].decode("latin-1")
        url = f"{route[0].rstrip('/')}{slash}{rest}?{query}".removesuffix("?")
        headers = [each for each in scope["headers"] if each[0] not in (*_OF_THE_CONNECTION, b"accept-encoding")]
        request = httpx2.Request(scope["method"], url, headers=headers, content=await Request(scope, receive).body())
        request.extensions["unset"] = [name for name in _PROVIDERS_KEYS if route == (routes.BASE_URLS[name], "")]
        outgoing.note_provider(url)
        # A client that hangs up withdraws its request, and the calls that wait in the reply.
        tasks = asyncio.create_task(self._forward(request, scope, receive, send)), asyncio.ensure_future(receive())
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        return None

    async def _forward(self, request: httpx2.Request, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._client.send(request, stream=True)
        except _ForeignKey as error:
            link.tell({"event": "not_sent", "message": str(error)})
            await _refusal(400, str(error))(scope, receive, send)
            return
        except (httpx2.HTTPError, OSError) as error:
            await _refusal(502, f"{request.url.host} could not be reached: {error!r}")(scope, receive, send)
            return
        async with contextlib.aclosing(response):
            stale = (*_OF_THE_CONNECTION, b"content-encoding")
            headers = [each for each in response.headers.raw if each[0].lower() not in stale]
            await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
            await _pass_on(response, send)
        await send({"type": "http.response.body"})


async def _require_providers_key(request: httpx2.Request) -> None:
    """Our variable may have hidden the program's own default, so only a provider's own key goes to its address."""
    for name in request.extensions.get("unset", ()):
        keys = outgoing.Outgoing(request.method, str(request.url), request.headers, None).keys
        if (keys or request.content) and not any(map(_PROVIDERS_KEYS[name].match, keys)):
            raise _ForeignKey(
                f"The playground did not send this request. {name} is not set, so it would go to {request.url.host}, "
                f"but it has no key that looks like theirs. "
                f"Give the address that the program uses alone: export {name}=ADDRESS"
            )


async def _pass_on(response: httpx2.Response, send: Send) -> None:
    """While a call waits for the user, comments keep a client from giving up on a stream of events."""
    latest, has_events = b"\n\n", "text/event-stream" in response.headers.get("content-type", "")
    has_events &= response.url.path.endswith(("/messages", "/responses", "/completions"))  # Gemini's clients take none

    async def keep_alive() -> None:
        while has_events:
            await asyncio.sleep(_KEEP_ALIVE_SECONDS)
            if latest.endswith((b"\n\n", b"\r\n\r\n")):
                await send({"type": "http.response.body", "body": b":\n\n", "more_body": True})

    keeping = asyncio.create_task(keep_alive())
    try:
        async for latest in response.aiter_bytes():
            await send({"type": "http.response.body", "body": latest, "more_body": True})
    finally:
        keeping.cancel()


def _refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": {"type": "playground_gateway", "message": message}}, status)


if __name__ == "__main__":
    httpx_hooks.patch(httpx2)
    link.tell({"event": "sees_no_functions"})
    config = uvicorn.Config(
        Gateway(), lifespan="off", ws="none", log_level="critical", server_header=False, date_header=False
    )
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
