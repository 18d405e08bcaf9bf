"""Driving the real app on a pseudo-terminal, and reading its response, stalls and memory."""

import contextlib
import itertools
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from figures import timed
from support.terminal import Terminal, at_terminal

WATCHED = [sys.executable, str(Path(__file__).with_name("watched_app.py"))]

ESCAPE, F1, F2, F3, F4, HOME, END = "\x1b[27u", "\x1bOP", "\x1bOQ", "\x1bOR", "\x1bOS", "\x1b[H", "\x1b[F"
UP, DOWN, RIGHT, PAGE_UP, PAGE_DOWN = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[5~", "\x1b[6~"


@contextlib.contextmanager
def watched_app(*words: str, settle: float = 3) -> Iterator[Terminal]:
    with at_terminal(*words, command=WATCHED) as terminal:
        terminal.expect("Notebook")
        terminal.idle(settle)
        yield terminal


def key_to_paint(terminal: Terminal, going_on: Callable[[int], bool] = lambda number: number < 200) -> float:
    """The 95th percentile from a key to its letter on the screen, at about twenty keys a second."""
    times: list[float] = []
    for number in itertools.takewhile(going_on, itertools.count()):
        letter = chr(0x4E00 + number)  # each is new to the screen
        times.append(timed(lambda letter=letter: (terminal.send(letter), terminal.expect(letter))))
        terminal.idle(0.02 + number % 7 * 0.005)
        if number % 20 == 19:
            terminal.send("\x15")
            terminal.idle(0.05)
    return statistics.quantiles(times, n=20)[-1]


def longest_stall(since: float) -> float:
    stalls = [map(float, line.split()) for line in Path("stalls").read_text().splitlines()]
    return max((length for start, length in stalls if start >= since), default=0)


def megabytes(terminal: Terminal) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(terminal.process.pid)])) * 1024 / 1e6
