"""The pseudo-terminal that a program gets, and what its output looks like on a screen."""

from __future__ import annotations

import fcntl
import os
import re
import struct
import termios
from typing import TYPE_CHECKING

from playground.ipc.program_names import TerminalMode, terminal_mode

if TYPE_CHECKING:
    import pyte

_SEQUENCE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[()][0-9A-Z]|[=>78M])|\x07")
_MOVES_THE_CURSOR = re.compile(r"\x1b\[[\d;]*[A-HJKf]|\x08|\r[^\r\n]")
_QUERY = re.compile(rb"\x1b\[(6n|0?c)")
_KEPT_BYTES = 100_000
"""Of output that no screen has shown yet. Emulation is slow, and earlier output has scrolled away."""


class PseudoTerminal:
    """We keep the program's end open too, to read its settings."""

    def __init__(self) -> None:
        self.ours, self.theirs = os.openpty()
        self.size = 0, 0
        self._unshown = bytearray()
        self._emulator: tuple[pyte.Screen, pyte.ByteStream] | None = None
        self.resize(80, 24)

    def resize(self, columns: int, lines: int) -> None:
        if (columns, lines) != self.size and self.ours >= 0:
            self.size = columns, lines
            fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))

    @property
    def mode(self) -> TerminalMode:
        return terminal_mode(self.theirs)

    @property
    def has_unread_input(self) -> bool:
        return fcntl.ioctl(self.theirs, termios.FIONREAD, bytes(4)) != bytes(4)

    def printed(self, data: bytes) -> None:
        self._unshown += data
        del self._unshown[:-_KEPT_BYTES]
        if _QUERY.search(data):  # the program waits for the answer
            self.screen()

    def screen(self) -> pyte.Screen:
        import pyte

        if self._emulator is None:
            screen = pyte.Screen(*self.size)
            vars(screen)["write_process_input"] = self._answer
            self._emulator = screen, pyte.ByteStream(screen)
        screen, stream = self._emulator
        screen.resize(self.size[1], self.size[0])
        data, self._unshown = bytes(self._unshown), bytearray()
        stream.feed(data)
        return screen

    def _answer(self, text: str) -> None:
        if self.ours >= 0:
            os.write(self.ours, text.encode())

    def close(self) -> None:
        for descriptor in (self.ours, self.theirs) if self.ours >= 0 else ():
            os.close(descriptor)
        self.ours = -1


def take_control() -> None:
    """In a new session's first process: make its standard input the terminal that `/dev/tty` and Ctrl-C mean."""
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def without_sequences(text: str) -> str:
    return _SEQUENCE.sub("", text)


def as_plain_text(text: str, columns: int) -> str:
    """What is left on a screen. Colour codes go too, since masking would miss a secret that they split."""
    if len(text) > _KEPT_BYTES or not _MOVES_THE_CURSOR.search(text):
        return without_sequences(text).replace("\r\n", "\n")
    import pyte

    columns = max(columns, *map(len, without_sequences(text).replace("\r", "\n").split("\n"))) * 2  # nothing wraps
    screen = pyte.Screen(columns, text.count("\n") + 2)
    pyte.Stream(screen).feed(text)
    rows = (screen.buffer[row] for row in range(max(screen.buffer, default=-1) + 1))
    return "".join("".join(row[x].data for x in range(max(row, default=-1) + 1)).rstrip() + "\n" for row in rows)
