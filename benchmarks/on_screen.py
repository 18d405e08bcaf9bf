"""The real app on a pseudo-terminal: launch, typing and stalls."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator

from figures import Figure, medians
from fixtures import PLAYGROUND, write_tools
from support import REPOSITORY, write
from support.scripted import ScriptedModel, says
from support.terminal import Terminal, at_terminal
from watching import F3, key_to_paint, longest_stall, watched_app

BARE_APP = """
    from textual.app import App
    from textual.widgets import Static

    class Bare(App):
        def compose(self):
            yield Static("query_shop")

    Bare().run()
"""


def launch() -> Iterator[Figure]:
    shutil.copytree(REPOSITORY / "tools", "tools")

    def until_shown(command: list[str], text: str = "query_shop") -> float:
        start = time.perf_counter()
        with at_terminal(command=command) as terminal:
            terminal.expect(text)
            elapsed = (time.perf_counter() - start) * 1000
        time.sleep(0.3)
        return elapsed

    bare = [sys.executable, str(write("bare.py", BARE_APP))]
    listed, whole, theirs = medians(
        15, lambda: until_shown([PLAYGROUND]), lambda: until_shown([PLAYGROUND], "Notebook"), lambda: until_shown(bare)
    )
    yield Figure("Launch to the example tools on screen", listed, "ms", 1.6, theirs, "a bare Textual app")
    yield Figure("Launch to all three panes", whole, "ms", 2, theirs, "a bare Textual app")


class Pause(threading.Event):
    """Between two tokens: a hundred a second."""

    def wait(self, timeout: float | None = None) -> bool:
        time.sleep(0.01)
        return True


def typing() -> Iterator[Figure]:
    write_tools(10)
    with watched_app() as terminal:
        empty = key_to_paint(terminal)

    def figures(when: str, terminal: Terminal, going_on: Callable[[int], bool]) -> Iterator[Figure]:
        start = time.time()
        yield Figure(f"Key to paint, p95, {when}", key_to_paint(terminal, going_on), "ms", 2, empty, "the empty app")
        yield Figure(f"Longest stall, {when}", longest_stall(start), "ms", 100)

    model = ScriptedModel()
    words = ["```python\n", *(["value", " =", " compute", "(", "item", ",", " 42", ")", "  # why", "\n"] * 200), "```"]
    model.script(says("Ready."), says(*(each for word in words for each in (word, Pause()))))
    with watched_app("--model", "openai/scripted", "--api-base", model.url, settle=0) as terminal:
        terminal.send("go\r")
        yield from figures("while LiteLLM loads", terminal, lambda number: not model.requests)
        terminal.idle(2)
        terminal.send("\x15code\r")
        end = time.time() + 22
        yield from figures("while a 2,000-token code block streams", terminal, lambda number: time.time() < end)
        assert len(model.requests) == 2
    model.close()


def large_result() -> Iterator[Figure]:
    write_tools(1)
    tools = """
        def text(): return "".join(f"row {n:07} of a long and rather dull report\\n" for n in range(230_000))
        def records():
            return [{"id": n, "name": f"row {n:07}", "tags": ["a", "b"], "price": 1.5} for n in range(140_000)]
    """
    write("tools/large.py", tools)
    for tool in "text", "records":
        with watched_app() as terminal:
            start = time.time()
            terminal.send(f"/call {tool} \r")
            terminal.expect("Result")
            terminal.idle(2)
            yield Figure(f"Longest stall, receiving and saving 10 MB of {tool}", longest_stall(start), "ms", 100)
            terminal.send(F3)
            terminal.idle(0.5)
            start = time.time()
            terminal.send("v")
            terminal.expect("search")
            terminal.idle(3)
            yield Figure(f"Longest stall, opening 10 MB of {tool}", longest_stall(start), "ms", 100)


ALL = [launch, typing, large_result]
