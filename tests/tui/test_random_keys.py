"""Seeded random keys, clicks, pastes and resizes on every screen. No fault may come of them.

RANDOM_SEEDS (a count, or a range such as 5-8) and RANDOM_KEYS (for each seed) make a longer run. A seed fixes the
choices, but not how they interleave with the worker and the model, so a failure lists the last inputs.
"""

import asyncio
import contextlib
import gzip
import itertools
import json
import os
import random
import shutil
import socket
from collections import Counter, deque
from pathlib import Path

import pytest
from support import PATIENCE, REPOSITORY, environments, mcp_servers, playground, until, write
from support.collector import collecting
from support.driving import driving, running
from support.programs import program
from support.scripted import Refusal, calls, says
from support.serving import connected
from textual import events
from textual.geometry import Size
from textual.keys import _character_to_key

from playground import exports
from playground.errors import UsageError
from playground.program.run_state import Restart
from playground.serve import sockets
from playground.sessions import store
from playground.tui.commands import COMMANDS

pytestmark = pytest.mark.slow

_first, _, _last = os.environ.get("RANDOM_SEEDS", "2").rpartition("-")
SEEDS = range(int(_first or 1), int(_last) + 1)
KEYS = int(os.environ.get("RANDOM_KEYS", 150))

TOOLS = '''
    import time
    from typing import Literal
    from pydantic import BaseModel
    from playground import span

    class Point(BaseModel):
        x: int
        tags: list[str] = []

    def echo(
        points: list[Point] = [], text: str = "日本語 👨‍👩‍👧", kind: Literal["a", "b"] = "a", at: Point | None = None
    ):
        """説明 🎉 [bold]x[/]."""
        with span("内側"):
            print(text, "\\x1b[2J")
        return {"text": text, "rows": [{"k": n, "v": "漢" * n} for n in range(30)], "empty": {}}

    def boom(a: int = 1):
        raise ValueError("壊れた [/x]")

    def slow():
        time.sleep(0.3)
'''
EVAL = "cases:\n  - {prompt: Say it, tool: echo}\n"
REPLIES = [
    calls(("echo", {"text": "全角🎉" * 20, "points": [{"x": 1}]}), ("boom", {}), ("nope", "{"), ("slow", {})),
    says("# 見出し\n\n| a | 🎉 |\n", "|-|-|\n| 1 | 2 |\n\n```py\nx = 1\n```"),
    calls(("echo", {"kind": "z"}), ("echo", {})),
    Refusal(400, "No [/] such model"),
]
MOVES = ["enter", "escape", "tab", "up", "down"] * 4 + ["left", "right", "shift+tab", "pageup", "pagedown", "home"]
MOVES += ["end", "backspace", "delete", "space", "ctrl+c", "ctrl+j", *'日🎉5x{"/']
PASTES = ["go on", "/call echo text=é", "/call boom", "/call slow", "/call echo at={", "[/] \x1b[2J\n\t界", "2", "{}"]
SIZES = [(1, 1), (8, 3), (20, 5), (40, 10), (80, 24), (80, 24), (107, 30), (108, 12), (120, 32), (220, 5), (20, 60)]
# Each scene, by name, is a command or a way into a state. The keys that follow it are random.
SCENES = [
    *("tool.call", "cell.edit", "tool.pin", "value.view", "trace.wide", "schema.providers", "check.findings", "help"),
    *("session.export", "session.send", "session.open", "session.title", "session.figures", "tools.context"),
    *("model.choose", "model.settings", "palette", "theme.choose", "eval.run", "cell.debug", "cell.post_mortem"),
    *("approval", "panes", "save"),
]
PLACES = {"MainScreen", "ArgumentsDialog", "ChoiceDialog", "Viewer", "WideTrace", "ProvidersDialog", "FindingsDialog"}
PLACES |= {"PageDialog", "LineDialog", "Browser", "StatisticsDialog", "TextDialog", "ModelPicker", "SettingsDialog"}
PLACES |= {"PaletteScreen", "ResultsDialog", "debugger", "approval"}


@pytest.fixture
def fenced(monkeypatch, model, litellm_process, project):
    """Random keys can spell any address, model or path. None of them gets past this test's servers and folder."""
    chat, resolve, export = litellm_process.chat, socket.getaddrinfo, exports.write

    def resolve_own(host, port, *rest, **named):
        if host not in ("127.0.0.1", b"127.0.0.1") or port not in (model.server_port, backend.server_port):
            raise socket.gaierror(socket.EAI_NONAME, "not one of the test's servers")
        return resolve(host, port, *rest, **named)

    def connect_own(self, address, connect=socket.socket.connect):
        resolve_own(*address[:2])
        return connect(self, address)

    def export_here(timeline, name, path, source):
        if not path.expanduser().resolve().is_relative_to(project.resolve()):
            raise UsageError("That is outside the test's folder.")
        export(timeline, name, path, source)

    def refuse_local(name):
        return "No local model runs in this test."

    scripted = {"model": "openai/scripted", "api_base": model.url}
    with collecting() as backend:
        monkeypatch.setattr(litellm_process, "chat", lambda request: chat(request | scripted))
        monkeypatch.setattr("playground.models.local.servers.obstacle", refuse_local)
        monkeypatch.setattr(socket, "getaddrinfo", resolve_own)
        monkeypatch.setattr(socket.socket, "connect", connect_own)
        monkeypatch.setattr(exports, "write", export_here)
        for name in "OLLAMA_API_BASE", "HF_ENDPOINT":
            monkeypatch.setenv(name, model.url)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", f"{backend.url}/v1/traces")
        monkeypatch.setenv("EDITOR", "true")
        yield


class Masher:
    def __init__(self, user, seed):
        self.user, self.app, self.main, self.engine = user, user.app, user.main, user.engine
        self.random = random.Random(seed)
        self.keys, self.told, self.places, self.log = 0, 0, Counter(), deque(maxlen=40)
        self.decided = []
        """Each call that a key decided, with the verdict."""
        gate, ask = self.engine.runner.gate, self.engine.runner.gate.approver

        async def counted(question):
            decision = await ask(question)
            self.decided.append((question.call, decision.verdict))
            return decision

        gate.approver = counted

    @property
    def ran(self):
        """The calls that a key approved, and whose tool then returned or raised."""
        return [call for call, verdict in self.decided if verdict == "run" and call.status in ("ok", "error")]

    def report(self):
        verdicts = dict(Counter(verdict for _, verdict in self.decided))
        print(f"{self.keys} keys, decided {verdicts}, {len(self.ran)} ran, in {dict(self.places)}")

    def ask_again(self):
        """Earlier keys may have settled every call to come."""
        self.engine.runner.policy.set_mode("ask")
        self.engine.runner.policy.rules.clear()
        self.engine.runner.gate.stand_ins.clear()

    async def until(self, condition):
        """Earlier keys may have made it impossible, as by withholding a tool."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(until(condition), 3 if self.ran else PATIENCE)

    async def decide(self):
        """As a person would, for the panel ignores keys that come at once, or for a call that is out of sight."""
        approvals = self.main.approvals
        if self.app.size.height < 12:
            self.resize((80, 24))
        await self.until(lambda: approvals.pending)
        await self.settle()
        while approvals.pending and self.app.screen is self.main:
            self.main.go_to(approvals.view)
            await self.until(lambda: approvals.ready)
            before, key = len(self.decided), self.random.choice("yyyYYnemasN") if self.ran else "Y"
            self.press(key)
            self.press("enter")
            if key in "as":
                await self.settle()
                self.press("y")
                self.press("enter")
            await self.until(lambda count=before: len(self.decided) > count or self.app.screen is not self.main)
            if self.app.screen is not self.main and self.random.random() < 0.6:
                await self.until(lambda: self.app.screen.focused)
                self.press("ctrl+s" if key == "e" else "enter")
                await self.until(lambda count=before: len(self.decided) > count)
            await self.until(lambda: self.ran)
            if len(self.decided) == before or self.random.random() < 0.4:
                return

    def press(self, key):
        """Without waiting, as keys come from a terminal."""
        character = key if len(key) == 1 else {"space": " ", "enter": "\r", "tab": "\t"}.get(key)
        self.app.post_message(events.Key(_character_to_key(key) if len(key) == 1 else key, character))
        self.keys += 1
        self.log.append(key)

    def click(self):
        x, y = (self.random.randrange(each) for each in self.app.size)
        for kind in [events.MouseMove, *[events.MouseDown, events.MouseUp] * self.random.randint(1, 2)]:
            self.app.post_message(kind(None, x, y, 0, 0, 1, False, False, False, x, y))
        self.log.append(f"click {x},{y}")

    def resize(self, size):
        self.app._driver._size = size
        self.app.post_message(events.Resize(Size(*size), Size(*size)))
        self.log.append(size)

    async def settle(self):
        """Until the app has taken its input. An app that no longer does so fails the test."""
        taken = asyncio.Event()
        self.app.call_later(taken.set)
        await asyncio.wait_for(taken.wait(), PATIENCE)
        if len(self.app.faults) > self.told:  # the run goes on, to find the others too
            self.told = len(self.app.faults)
            print(f"{list(self.app.faults)[-1]} after {list(self.log)}")
        self.places[type(self.app.screen).__name__] += 1
        self.places.update(["debugger"] * bool(self.main.debugger) + ["approval"] * bool(self.main.approvals.pending))

    async def mash(self, count):
        roll, end = self.random.random, self.keys + count
        while self.keys < end:
            bound = sorted(set(self.app.screen.active_bindings) - {"ctrl+q"})
            for _ in range(self.random.randint(1, 4)):
                key = self.random.choice(bound if bound and roll() < 0.55 else MOVES)
                for _ in range(2 if roll() < 0.25 else 1):
                    self.press(key)
                    for _ in range(self.random.choice([0, 0, 1, 3, 10])):  # the next lands in the midst of this one
                        await asyncio.sleep(0)
            if roll() < 0.12:
                self.resize(self.random.choice(SIZES))
            if roll() < 0.15:
                self.click()
            if roll() < 0.1:
                self.log.append(f"paste {(text := self.random.choice(PASTES))!r}")
                self.app.post_message(events.Paste(text))
            await self.settle()
            if roll() < 0.5:
                await asyncio.sleep(0.02)  # a frame is drawn

    async def clear(self):
        """Back to the main screen, with nothing running."""
        async with asyncio.timeout(PATIENCE):
            while True:
                for _ in range(6):  # a key goes down to a widget, and back up through each of its parents
                    await self.user.pilot._wait_for_screen()
                if self.app.screen is self.main and not self.engine.is_busy:
                    return
                self.engine.stop()
                if self.app.screen is not self.main:
                    self.press("escape")
                    self.keys -= 1
                await self.settle()
                await asyncio.sleep(0.005)

    async def enter(self, scene, patiently):
        """Patiently, the scene is on the screen before the first key. Otherwise the keys race it."""
        app, main, engine = self.app, self.main, self.engine
        await self.clear()
        self.log.append(f"<{scene}>")
        if scene == "approval":
            self.ask_again()
            app.ui.start(call := asyncio.create_task(engine.runner.call("echo", {"points": [{"x": 1}]}, "chat")))
            await until(lambda: main.approvals.pending or call.done())
            if patiently:
                await self.decide()
        elif scene == "panes":
            main.go_to(self.random.choice([main.notebook, main.tools.list, main.inspector.view]))
            app.ui.start(engine.ask("go"))
            if patiently:
                await self.decide()
        elif scene == "save":
            write("tools/other.py", self.random.choice(["def other(: pass", "def other(n: int): return n", ""]))
            main.go_to(main.tools.list)
        else:
            engine.runner.gate.stand_ins.pop("boom", None)
            tool = "boom" if scene == "cell.post_mortem" else "echo"
            made = [each for each in self.user.calls if each.tool == tool and each.proposed.step is None]
            made = [each for each in made if each in engine.timeline.entries and each.status in ("ok", "error")]
            call = made[0] if made else await self.call(tool)
            main.sync()
            main.select(engine.catalog.tools["echo"] if scene == "tool.call" else call)
            main.action_run(scene)
            if patiently:
                await self.settle()
                await until(lambda: app.screen is not main or main.debugger or not main._commands_running[scene])
        if patiently:
            await self.settle()
            if scene == "eval.run":
                self.press("enter")
                await until(lambda: type(app.screen).__name__ == "ResultsDialog" or not main._commands_running[scene])
                await self.settle()

    async def call(self, tool):
        return await asyncio.wait_for(self.engine.runner.call(tool, {}), PATIENCE)


class WayMasher(Masher):
    """For the other ways in, where `arrive` makes something come from outside: a prompt's reply or a client's call."""

    ON_A_CALL = ("cell.rerun", "cell.edit", "cell.debug", "branch", "test.save_call", "value.view", "trace.wide")

    async def enter(self, scene, patiently):
        main = self.main
        await self.clear()
        self.log.append(f"<{scene}>")
        if scene == "arrive":
            self.ask_again()
            await self.arrive()
            if patiently:
                await self.decide()
        else:
            main.sync()
            if made := [each for each in self.user.calls if each in self.engine.timeline.entries]:
                main.go_to(main.notebook)
                await self.settle()
                main.select(self.random.choice(made))
            main.action_run(scene)
            if patiently or scene == "session.import":
                await self.settle()
                await self.until(lambda: self.app.screen is not main or not main._commands_running[scene])
            if scene == "session.import" and self.app.screen is not main:
                await self.until(lambda: self.app.screen is main or self.app.screen.focused)
                assert self.app.screen is main or self.app.screen.focused  # an earlier Esc may have closed it
                await self.user.types("traces.jsonl")
                self.press("enter")
                await self.until(lambda: type(self.app.screen).__name__ == "ImportDialog")
        await self.settle()

    async def arrive(self):
        self.app.ui.start(self.main.enter("go"))


@contextlib.asynccontextmanager
async def an_agent(start, model, providers, monkeypatch):
    for name, value in (environments.QUIET | {"SCRIPTED_URL": model.url}).items():
        monkeypatch.setenv(name, value)
    for name in "shop.py", "with_openai_agents.py":
        shutil.copy(REPOSITORY / "tests/cases/agents" / name, name)
    replies = itertools.cycle(
        [calls(("stock", {"sku": "a"}), ("order", {"number": 1})), calls(("transfer_to_back", {}))]
    )
    at_the_back = calls(("stock", {"name": "a"}), ("order", {"number": 1}))
    model.otherwise = lambda request: at_the_back if "back desk" in str(request) else next(replies)
    engine = await start(tools=["with_openai_agents.py"], python=environments.frameworks(), import_timeout=120)
    async with driving(engine, (110, 30)) as user:
        yield user, WayMasher, ["agent.open", "arrive"], {"ChoiceDialog", "approval"}


@contextlib.asynccontextmanager
async def a_program(start, model, providers, monkeypatch):
    class Feeder(WayMasher):
        async def arrive(self):
            self.app.ui.start(self.feed(self.app.controls))

        async def feed(self, controls):
            if not controls.is_running:
                await controls.restart(None, Restart())
            await controls.enter("go")

    source = """
        import sys
        from agent_loop import loop
        def echo(n): print("日本語 \\x1b[2J [/]"); return {"rows": [{"k": k} for k in range(30)]}
        def boom(n): raise ValueError("壊れた [/x]")
        for line in sys.stdin:
            loop(lambda name, given: globals()[name](**given), "echo", "boom", prompt=line)
    """
    providers.script += [[["echo", {"n": 1}], ["echo", {"n": 2}]], [["boom", {"n": 1}]], "# 見出し"]
    async with running(program(source)) as user:
        yield user, Feeder, ["arrive", "program.restart", "program.end_input"], {"ChoiceDialog", "approval"}


@contextlib.asynccontextmanager
async def a_client(start, model, providers, monkeypatch):
    class Caller(WayMasher):
        async def arrive(self):
            for each in made[:-2]:
                each.cancel()
            made.extend(asyncio.create_task(client.call_tool(name, {})) for name in ("echo", "boom", "slow"))

    made = []
    async with driving(await _prepared(start, model), (110, 30)) as user, connected() as client:
        await until(sockets.of_apps)
        yield user, Caller, ["arrive", "session.new"], {"approval"}
        for each in made:
            each.cancel()
        ends = await asyncio.gather(*made, return_exceptions=True)
        assert not [each for each in ends if isinstance(each, Exception)]


@contextlib.asynccontextmanager
async def a_trace(start, model, providers, monkeypatch):
    class Rerunner(WayMasher):
        async def arrive(self):
            if imported := [
                each for each in self.engine.timeline.entries if getattr(each, "tool", "") == "soil_moisture"
            ]:
                self.main.select(imported[0])
                self.main.action_run("cell.rerun")
            else:
                await super().arrive()

    traces = (REPOSITORY / "tests/importers/traces" / f"{name}.json.gz" for name in ("otel_genai", "openai_chat"))
    write("traces.jsonl", "\n".join(json.dumps(json.loads(gzip.decompress(each.read_bytes()))) for each in traces))
    write("tools/garden.py", "def soil_moisture(bed: str): return {'bed': bed}")
    assert playground("import", "traces.jsonl", "--tool", "soil_moisture").returncode == 0
    _script(model)
    async with driving(await start(TOOLS, saved=store.read(min(Path("sessions").glob("*.jsonl")))), (110, 30)) as user:
        yield user, Rerunner, ["arrive", "session.import", "session.open"], {"ImportDialog", "Browser"}


@contextlib.asynccontextmanager
async def a_resumed_chat(start, model, providers, monkeypatch):
    (earlier := (await _prepared(start, model)).session).close()
    async with driving(await start(saved=store.read(earlier.path)), (110, 30)) as user:
        yield user, WayMasher, ["arrive", "notebook.find"], {"FindDialog"}


@contextlib.asynccontextmanager
async def a_server(start, model, providers, monkeypatch):
    class Reader(WayMasher):
        async def enter(self, scene, patiently):
            if scene not in steps:
                await super().enter(scene, patiently)
                return
            await self.clear()
            self.log.append(f"<{scene}>")
            if scene == "question":
                self.engine.runner.gate.stand_ins.clear()
                self.app.ui.start(self.engine.runner.call("borrow", {}))
            else:
                self.main.action_run("mcp.browse")
            for place, text, key in steps[scene][: None if patiently else self.random.randrange(3)]:
                await self.until(lambda at=place: type(self.app.screen).__name__ == at and self.app.screen.focused)
                await self.settle()
                if key:
                    await self.user.types(text)
                    self.press(key)
            await self.settle()

    steps = {
        "list": [("LibraryDialog", "", "")],
        "file": [("LibraryDialog", "cover", "enter"), ("ReadingDialog", "", "")],
        "prompt": [
            ("LibraryDialog", "review", "enter"),
            ("ArgumentsDialog", "本", "ctrl+s"),
            ("ReadingDialog", "", ""),
        ],
        "question": [("_Form", "", "")],
    }
    mcp_servers.use("mcp_library")
    model.otherwise = lambda request: calls(("borrow", {}), ("join", {"password": "[/]"}))
    async with driving(await start(mcp=[mcp_servers.STDIO]), (110, 30)) as user:
        yield user, Reader, [*steps, "arrive"], {"LibraryDialog", "ReadingDialog", "ArgumentsDialog", "_Form"}


def _script(model):
    replies = itertools.cycle(REPLIES)
    model.otherwise = lambda request: next(replies)


async def _prepared(start, model):
    _script(model)
    write("evals/one.yaml", EVAL)
    engine = await start(TOOLS)
    await engine.ask("go")
    return engine


@pytest.mark.parametrize("seed", SEEDS)
async def test_random_input_causes_no_fault(start, model, fenced, seed):
    async with driving(await _prepared(start, model), (110, 30)) as user:
        user.app.exit = lambda: None  # the palette has Quit
        masher = Masher(user, seed)
        try:
            await masher.enter("approval", patiently=True)
            assert masher.ran
            while masher.keys < KEYS:
                scenes = masher.random.sample([*SCENES, *["approval"] * 8], len(SCENES))
                for scene in itertools.takewhile(lambda _: masher.keys < KEYS, scenes):
                    await masher.enter(scene, patiently=masher.random.random() < 0.5)
                    await masher.mash(masher.random.randint(2, min(40, max(KEYS // 20, 2))))
            await masher.clear()
        except Exception as error:
            error.add_note(f"after {list(masher.log)}")
            raise
        masher.report()


@pytest.mark.parametrize("seed", SEEDS if "RANDOM_SEEDS" in os.environ else [1])
@pytest.mark.parametrize("way", [an_agent, a_program, a_client, a_trace, a_resumed_chat, a_server])
async def test_random_input_causes_no_fault_on_the_other_ways_in(
    start, model, providers, fenced, monkeypatch, way, seed
):
    async with way(start, model, providers, monkeypatch) as (user, kind, own, places):
        user.app.exit = lambda: None
        masher, scenes = kind(user, seed), [*own * 2, *kind.ON_A_CALL, *["arrive"] * 5, "palette"]
        try:
            for scene in own:
                await masher.enter(scene, patiently=True)
                for size in (1, 1), (20, 5), (110, 30):
                    masher.resize(size)
                    await masher.settle()
            assert places <= set(masher.places) and masher.ran
            while masher.keys < KEYS:
                await masher.enter(masher.random.choice(scenes), masher.random.random() < 0.6)
                await masher.mash(masher.random.randint(2, 25))
            await masher.clear()
        except Exception as error:
            error.add_note(f"after {list(masher.log)}")
            raise
        masher.report()


async def test_every_screen_is_reached_and_drawn_at_extreme_sizes(start, model, fenced):
    assert set(SCENES) - set(COMMANDS) == {"approval", "panes", "save"}
    async with driving(await _prepared(start, model), (110, 30)) as user:
        masher = Masher(user, 0)
        for scene in SCENES:
            await masher.enter(scene, patiently=True)
            for size in (1, 1), (20, 5), (110, 30):
                masher.resize(size)
                await until(lambda size=size: user.app.screen.outer_size == size or user.app.faults)
                await masher.settle()
        await masher.clear()
    assert set(masher.places) == PLACES
