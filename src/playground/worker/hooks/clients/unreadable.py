"""Websockets and gRPC. Their calls cannot be decided, so the user is asked before a model is reached through one."""

from __future__ import annotations

import re
from typing import Any

from playground.ipc.signs import SIGN_OF_A_CALL, SIGN_OF_TOOLS
from playground.worker.hooks import link
from playground.worker.patching import around

_MODELS_OVER_GRPC = re.compile(r"generativelanguage|aiplatform|api\.x\.ai")


def _ask(address: str) -> None:
    """If the answer is no, the host ends the program."""
    key = link.new_id()
    link.ask(
        key,
        {
            "event": "suspect",
            "id": key,
            "url": address,
            "content_type": "",
            "data": "",
            "is_whole": False,
            "is_providers": True,
        },
    )


def _check(message: Any, is_sent: bool, address: str = "a websocket") -> None:
    data = message.encode("utf-8", "replace") if isinstance(message, str) else message
    if isinstance(data, bytes | bytearray) and (SIGN_OF_TOOLS if is_sent else SIGN_OF_A_CALL).search(data):
        _ask(address)


def patch_websockets(module: Any) -> None:
    def check(protocol: Any, frame: Any, is_sent: bool) -> None:
        if uri := getattr(protocol, "uri", None) or getattr(protocol, "wsuri", None):  # a server has none
            _check(frame.data, is_sent, f"ws{'s' * uri.secure}://{uri.host}{uri.path}")

    @around(module.Protocol, "send_frame")
    def _(send: Any, protocol: Any, frame: Any) -> None:
        check(protocol, frame, is_sent=True)
        send(protocol, frame)

    @around(module.Protocol, "recv_frame")
    def _(receive: Any, protocol: Any, frame: Any) -> None:
        check(protocol, frame, is_sent=False)
        receive(protocol, frame)


def patch_legacy_websockets(module: Any) -> None:
    _patch_async(module.WebSocketClientProtocol, "send", "recv")


def patch_aiohttp(module: Any) -> None:
    _patch_async(module.ClientWebSocketResponse, "send_str", "receive")


def _patch_async(kind: Any, sending: str, receiving: str) -> None:
    @around(kind, sending)
    async def _(send: Any, connection: Any, *args: Any, **options: Any) -> Any:
        _check(args[0] if args else None, is_sent=True)
        return await send(connection, *args, **options)

    @around(kind, receiving)
    async def _(receive: Any, connection: Any, *args: Any, **options: Any) -> Any:
        message = await receive(connection, *args, **options)
        _check(getattr(message, "data", message), is_sent=False)
        return message


def patch_websocket_client(module: Any) -> None:
    @around(module.WebSocket, "send_frame")
    def _(send: Any, connection: Any, frame: Any) -> Any:
        _check(frame.data, is_sent=True)
        return send(connection, frame)

    @around(module.WebSocket, "recv_frame")
    def _(receive: Any, connection: Any) -> Any:
        _check((frame := receive(connection)).data, is_sent=False)
        return frame


def patch_grpc(module: Any) -> None:
    @around(module, "secure_channel")
    def _(connect: Any, target: str, *args: Any, **options: Any) -> Any:
        if _MODELS_OVER_GRPC.search(target):
            _ask(f"grpc://{target}")
        return connect(target, *args, **options)
