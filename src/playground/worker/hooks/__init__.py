"""What `playground run` puts inside the user's program. A library is patched when the program imports it."""

from __future__ import annotations

from playground.worker import effects
from playground.worker.execution import environment_keys
from playground.worker.hooks import base_urls, generated, link, patches, tracebacks, typed_input

_LIBRARIES = {
    "httpx": "clients.httpx:patch",
    "httpx2": "clients.httpx:patch",
    "urllib3.connectionpool": "clients.urllib3:patch",
    "http.client": "clients.http_client:patch",
    "aiohttp.client": "clients.aiohttp:patch",
    "botocore.auth": "clients.aws_signing:patch",
    "botocore.crt.auth": "clients.aws_signing:patch",
    "websockets.protocol": "clients.unreadable:patch_websockets",
    "websockets.legacy.client": "clients.unreadable:patch_legacy_websockets",
    "websocket._core": "clients.unreadable:patch_websocket_client",
    "aiohttp.client_ws": "clients.unreadable:patch_aiohttp",
    "grpc": "clients.unreadable:patch_grpc",
    "grpc.aio": "clients.unreadable:patch_grpc",
    "asyncio.base_events": "deadlines:patch_asyncio",
    "concurrent.futures._base": "deadlines:patch_futures",
    "playground.authoring.tools": "declared:patch_tool",
    "uvicorn.config": "servers:patch_uvicorn",
    "hypercorn.app_wrappers": "servers:patch_hypercorn",
    "werkzeug.serving": "servers:patch_werkzeug",
    "gunicorn.workers.base": "servers:patch_gunicorn",
    "waitress.server": "servers:patch_waitress",
    "wsgiref.handlers": "servers:patch_wsgiref",
    "subprocess": "base_urls:patch_subprocess",
    "uuid": "generated:patch_uuid",
    "uuid6": "generated:patch_uuid",
    "uuid_utils": "generated:patch_uuid",
    "fastuuid": "generated:patch_uuid",
    "getpass": "typed_input:patch_getpass",
}


def install() -> None:
    link.say_hello()
    base_urls.restore()
    generated.install()
    effects.install()  # first, so that it sees only the requests that the relay really sends
    patches.on_import(_LIBRARIES)
    environment_keys.report_keys(lambda keys: link.tell({"event": "keys", "keys": keys}))
    tracebacks.hide_our_frames()
    typed_input.patch_input()
