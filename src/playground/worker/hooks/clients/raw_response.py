"""A relayed response as HTTP/1.1 bytes, so that a library builds its own response object in its usual way."""

from __future__ import annotations

import io
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from playground.worker.hooks.relay import Relay, blocking


def head(relay: Relay, received: list[tuple[str, str]]) -> bytes:
    reason = next((each.phrase for each in HTTPStatus if each == relay.status), "")
    lines = [f"HTTP/1.1 {relay.status} {reason}", *(f"{name}: {value}" for name, value in relay.headers_for(received))]
    return "\r\n".join([*lines, "", ""]).encode("latin-1", "replace")


def chunk(data: bytes) -> bytes:
    """An empty one ends the body."""
    return b"%x\r\n%b\r\n" % (len(data), data)


class _Socket(io.RawIOBase):
    def __init__(self, relay: Relay, received: list[tuple[str, str]]) -> None:
        self._relay, self._ready = relay, memoryview(head(relay, received) + (relay.body or b""))
        self._chunks = self._read_chunks() if relay.body is None else iter(())

    def _read_chunks(self) -> Iterator[bytes]:
        yield from map(chunk, iter(lambda: blocking(self._relay.read()), b""))
        yield chunk(b"")

    def makefile(self, *_: Any) -> io.BufferedReader[Any]:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._ready = self._ready or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size

    def close(self) -> None:
        blocking(self._relay.close())
        super().close()


def http_response(relay: Relay, method: str, received: list[tuple[str, str]]) -> Any:
    """An `http.client.HTTPResponse`."""
    from http.client import HTTPResponse

    response = HTTPResponse(_Socket(relay, received), method=method)  # type: ignore[arg-type]
    response.begin()
    return response
