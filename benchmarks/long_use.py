"""The app after long use: a very large session, and many reloads and dialogs."""

import time
from collections.abc import Iterator

from figures import Figure
from fixtures import TOOL, saved_session, write_tools
from support import write
from support.terminal import Terminal
from watching import (
    DOWN,
    END,
    ESCAPE,
    F1,
    F2,
    F3,
    F4,
    HOME,
    PAGE_DOWN,
    PAGE_UP,
    RIGHT,
    UP,
    key_to_paint,
    longest_stall,
    megabytes,
    watched_app,
)

Steps = list[str | tuple[str, str] | int]
"""Each is some keys, some keys and the text that they must bring, or seconds for work in the background."""

MOVES: Steps = [UP, UP, PAGE_UP, PAGE_UP, HOME, DOWN, DOWN, PAGE_DOWN, END, UP, UP]

VIEWS: dict[str, Steps] = {
    "notebook": [("/call look_up_1 city=Bergen\r", "Result"), F3, *MOVES, " ", " "],
    "inspector": [F4, (RIGHT, "LiteLLM is given"), RIGHT, (RIGHT, "Request, as"), F3, *MOVES, F4, RIGHT],
    "trace": [RIGHT, (RIGHT, "Turn 10000"), *MOVES, ("s", "Session"), *MOVES, ("f", " fold"), 5, "f", 5, *MOVES],
    "wide trace": [("w", "Session"), *MOVES, ("s", "Turn 10000"), *MOVES, ("s", "Session"), ESCAPE],
    "session browser": [("\x0f", "50,001 calls"), *"clear", ESCAPE],
    "statistics": [("\x14", "estimated tokens"), ("s", "Reading"), ("", "estimated tokens"), ESCAPE],
}

DIALOGS = [(F1, "Keys"), ("\x10", "Search"), ("\x0f", "Saved in"), ("\x13", "Export as"), ("c", "days"), ("w", "Trace")]


def _take(terminal: Terminal, steps: Steps) -> None:
    for step in steps:
        if isinstance(step, int):
            terminal.idle(step)
            continue
        keys, text = (step, "") if isinstance(step, str) else step
        terminal.send(keys)
        if text:
            terminal.expect(text)
        if text != "Reading":
            terminal.idle(0.15)
    terminal.idle(0.5)


def large_session() -> Iterator[Figure]:
    write_tools(10)
    session = saved_session(50_000)
    with watched_app() as terminal:
        empty = key_to_paint(terminal)
    with watched_app("--resume", str(session)) as terminal:
        start = time.time()
        yield Figure("Key to paint, p95, with 50,000 calls", key_to_paint(terminal), "ms", 2, empty, "the empty app")
        for view, steps in VIEWS.items():
            _take(terminal, steps)
            yield Figure(f"Longest stall with 50,000 calls: {view}", longest_stall(start), "ms", 100)
            start = time.time()


def endurance() -> Iterator[Figure]:
    def use(terminal: Terminal, rounds: range) -> float:
        """A dialog opens and closes while each reload is under way."""
        for number in rounds:
            # In one step: a reload of the file while it is empty would take the selection off its tool.
            write("draft", TOOL.format(n=0) + f"def edit_{number:04}(): pass").replace("tools/kit_0.py")
            key, text = DIALOGS[number % len(DIALOGS)]
            terminal.send(key)
            terminal.expect(text)
            terminal.send(ESCAPE)
            if f"edit_{number:04}" not in terminal.expect("mock"):  # the reload may have ended first
                terminal.expect(f"edit_{number:04}")
        terminal.idle(1)
        return megabytes(terminal)

    write_tools(1)
    with watched_app() as terminal:
        terminal.send(F2)
        before = use(terminal, range(len(DIALOGS)))  # each dialog's code is imported once
        after = use(terminal, range(len(DIALOGS), len(DIALOGS) + 1000))
    yield Figure("Host memory after 1,000 reloads and 1,000 dialogs", after, "MB", 1.2, before, "before")


ALL = [large_session, endurance]
