"""What a call printed and logged, keeping its head and its tail."""

from __future__ import annotations

from collections import defaultdict


class Output:
    def __init__(self, limit: int) -> None:
        self._half = max(limit // 2, 1)
        self._kept: dict[str, bytearray] = defaultdict(bytearray)
        self._dropped: dict[str, int] = defaultdict(int)

    def add(self, stream: str, data: bytes) -> None:
        kept = self._kept[stream]
        kept += data
        if len(kept) > 4 * self._half:  # trimmed in batches, as a tool may print for ever
            self._trim(stream)

    def _trim(self, stream: str) -> None:
        kept = self._kept[stream]
        if (excess := len(kept) - 2 * self._half) > 0:
            del kept[self._half : self._half + excess]
            self._dropped[stream] += excess

    def text(self, stream: str) -> str:
        if stream not in self._kept:
            return ""
        self._trim(stream)
        data = bytes(self._kept[stream])
        if dropped := self._dropped[stream]:
            gap = f"\n[{dropped:,} bytes left out: the max_output_bytes setting]\n".encode()
            data = data[: self._half] + gap + data[self._half :]
        return data.decode("utf-8", "backslashreplace")
