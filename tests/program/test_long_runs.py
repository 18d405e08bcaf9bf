"""Long runs: only what is new in a request is passed on, and `run --plain` lets go of what is finished."""

import asyncio
import signal
from pathlib import Path

import pytest
from support.programs import program

from playground.cli import plain_program
from playground.program.launch import Launch
from playground.sessions import store
from playground.sessions.entries import Call, Prompt
from playground.sessions.recorded_requests import body_of
from playground.sessions.session import Session
from playground.settings import Settings

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
async def _signals_given_back():
    """`follow` keeps its handlers until the loop closes, and this loop serves the later tests too."""
    yield
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        asyncio.get_running_loop().remove_signal_handler(number)


AGENT = """
    from agent_loop import loop
    def look(n): return n * 2
    for prompt in "abc": loop(lambda _, given: look(**given), "look", prompt=prompt)
"""


async def test_a_run_is_recorded_whole_whenever_its_past_is_let_go(providers, monkeypatch, capfd):
    class Forgetful(Session):
        def append(self, event, soon=False):
            asyncio.get_running_loop().call_soon(self.set_down)
            return super().append(event, soon)

    monkeypatch.setattr(plain_program, "Session", Forgetful)
    providers.script += [[["look", {"n": 1}], ["look", {"n": 2}]], "Done."]
    settings = Settings(approve="all")
    status = await plain_program.follow(Launch(program(AGENT), captured=False, fed=False), settings, None)
    told = capfd.readouterr().err
    assert (status, told.count("look(n=1)  ok"), told.count("look(n=2)  ok")) == (0, 3, 3), told
    saved = store.read(store.locate("last", Path(settings.sessions)))
    conversations = [
        [
            each.text if isinstance(each, Prompt) else each.sent
            for each in branch.entries
            if isinstance(each, Prompt | Call)
        ]
        for branch in saved.timeline.branches.values()
    ]
    assert (conversations, saved.problems) == ([[prompt, "2", "4"] for prompt in "abc"], [])


REWRITING = """
    import os, httpx2
    def said(letter): return {"role": "user", "content": letter * 5000}
    for letters in "é", "éb", "ébc", "éxc", "d", "éb":
        body = {"model": "gpt-4.1", "messages": [said(each) for each in letters]}
        httpx2.post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=body).raise_for_status()
"""


async def test_long_requests_are_recorded_as_they_went_out_however_they_change(providers):
    providers.script += ["Done."]
    settings = Settings()
    assert await plain_program.follow(Launch(program(REWRITING), captured=False, fed=False), settings, None) == 0
    timeline = store.read(store.locate("last", Path(settings.sessions))).timeline
    recorded = [body_of(timeline, step)["messages"] for step in timeline.steps.values()]
    wanted = ["é", "éb", "ébc", "éxc", "d", "éb"]
    assert recorded == [[{"role": "user", "content": each * 5000} for each in letters] for letters in wanted]
