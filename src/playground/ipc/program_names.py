"""What the host and the hooks agree on before any message. It imports little, so that a start stays quick."""

import os
from typing import Literal

SOCKET = "_PLAYGROUND_SOCKET"
"""The variable that tells the hooks where the host is."""
INPUT = "_PLAYGROUND_INPUT"
"""The `file_identity` of the user's own standard input. Empty where the host writes it, and so knows it already."""
GATEWAY = "_PLAYGROUND_GATEWAY"
"""The address of the gateway, which `routes.py` explains."""
STARTED_BY = "_PLAYGROUND_STARTED_BY"
"""The latest commands that led to a process, which `routes.py` explains."""
HALTED = 70
"""The exit status of a program that the hooks have ended."""

TerminalMode = Literal["", "line", "hidden", "raw"]
"""How input is read: from no terminal, a line at a time with or without echo, or key by key."""


def terminal_mode(descriptor: int) -> TerminalMode:
    import termios

    try:
        flags = termios.tcgetattr(descriptor)[3]
    except termios.error:
        return ""
    return "raw" if not flags & termios.ICANON else "line" if flags & termios.ECHO else "hidden"


def file_identity(descriptor: int) -> str:
    try:
        status = os.fstat(descriptor)
    except OSError:
        return "closed"
    return f"{status.st_dev}:{status.st_ino}"
