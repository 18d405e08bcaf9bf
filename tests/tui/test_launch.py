"""The tool list comes first, and the engine and the other panes after it."""

import shutil

import pytest
from support import REPOSITORY, environments, until, write
from support.terminal import at_terminal

from playground.engine.engine import open_engine
from playground.errors import UsageError
from playground.settings import Settings
from playground.toolbox.toolbox import Toolbox
from playground.tui.launch_app import LaunchApp

pytestmark = pytest.mark.slow

KIT = "def add(a: int, b: int): return a + b"


def rows(app):
    return [strip.text for strip in app.screen._compositor.render_strips()]


async def loaded(**options):
    toolbox = Toolbox(Settings(**options))
    await toolbox.load()
    return toolbox


async def test_the_tools_are_drawn_before_there_is_an_engine_and_then_stay_in_their_place():
    write("tools/kit.py", KIT)
    toolbox, first = await loaded(), []

    def make_engine():
        first.extend(rows(app))
        return open_engine(toolbox.settings, toolbox=toolbox)

    app = LaunchApp(toolbox, make_engine)
    async with app.run_test(size=(140, 44)):
        await until(lambda: toolbox.live)
        later = rows(app)
    assert "   add " in first[4][:28]
    assert [row[:28] for row in first[3:-1]] == [row[:28] for row in later[3:-1]]


def test_keys_that_come_before_the_main_screen_reach_the_prompt():
    write("tools/kit.py", KIT)
    with at_terminal() as terminal:
        terminal.expect("\x1b[?2004h")  # the terminal is ours
        terminal.send("/call add a=40000 b=2\r")
        assert terminal.expect("40002")


async def test_an_engine_that_cannot_be_made_ends_the_app():
    write("tools/kit.py", KIT)
    toolbox = await loaded()

    def make_engine():
        raise UsageError("no engine")

    app = LaunchApp(toolbox, make_engine)
    with pytest.raises(UsageError, match="no engine"):
        async with app.run_test():
            await until(lambda: not app.is_running)
    await toolbox.close(grace=0)
    assert app.return_code == 1


async def test_an_agent_that_loaded_before_the_engine_was_made_gives_it_its_model(monkeypatch):
    monkeypatch.setenv("SCRIPTED_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    for name in "shop.py", "with_pydantic_ai.py":
        shutil.copy(REPOSITORY / "tests/cases/agents" / name, name)
    toolbox = await loaded(python=str(environments.frameworks()), agent="with_pydantic_ai:agent")
    engine = open_engine(toolbox.settings, toolbox=toolbox)
    await engine.close()
    assert (engine.config.model, engine.config.api_base) == ("openai/scripted", "http://127.0.0.1:9/v1/")
