"""Tests, findings, provider views and evals, through the app's keys."""

import threading
import tomllib
from pathlib import Path

import pytest
from support import playground, until, write
from support.driving import driving
from support.scripted import calls, says

from playground.evals import saved_runs

pytestmark = pytest.mark.slow

TOOLS = '''
    from pydantic import SecretStr

    def weather(city: str, strict: bool = False) -> str:
        """Give the weather.

        Args:
            city: Where to look.
            strict: Whether to refuse a near match.
        """
        return f"sun in {city}"

    def login(password: SecretStr, user_id: str = "me") -> str:
        """Open a session.

        Args:
            password: The password.
            user_id: Whose.
        """
        return "in"
'''
OSLO = ("weather", {"city": "Oslo"})


async def test_the_badge_and_the_panel_follow_every_save(start):
    write("playground.toml", '# Mine.\n[[rules]]\naction = "deny"\ntool = "x"\n')
    async with driving(await start(TOOLS), (80, 24)) as user:
        await user.sees("! 2 warnings")
        await user.press("f9")
        await user.sees("identity-parameter")
        write("tools/kit.py", TOOLS.replace("strict", "exact").replace("Give the weather.", ""))
        await user.sees("It has no description")
        assert "gemini-loses-parameter" not in user.screen
        await user.press("down", "i")
        await until(lambda: "identity-parameter  " not in user.screen)
        text = Path("playground.toml").read_text()
        assert tomllib.loads(text)["check_ignore"] == ["identity-parameter:login:user_id"] and "# Mine." in text
        await user.press("escape")
        await user.sees("✗ 1 error")
        write("tools/kit.py", TOOLS.replace("strict", "exact"))
        await until(lambda: "✗ 1 error" not in user.screen)
        await user.press("f9")
        await user.sees("No findings")
        assert "switch off" not in user.screen
        write("tools/kit.py", TOOLS)
        await user.sees("switch off")


async def test_a_tool_is_shown_as_each_provider_gets_it(start):
    async with driving(await start(TOOLS)) as user:
        user.main.select(user.engine.catalog.tools["weather"])
        await user.press("f4", "P")
        await user.sees("[OpenAI]")
        assert "What LiteLLM changes" not in user.screen
        await user.press("right", "right")
        await user.sees('-    "strict": {')
        await user.press("right")
        await user.sees('"inputSchema"')
        await user.press("right")
        await user.sees('"mcp__playground__weather"')
        await user.press("right")
        await user.sees("Codex drops default from")


async def test_one_key_saves_a_call_or_the_session_as_a_test(start):
    async with driving(await start(TOOLS)) as user:
        await user.engine.runner.call("login", {"password": "hunter22"})
        await user.engine.runner.call(*OSLO)
        await user.waits(calls=2)
        await user.press("f3", "t", "t", "T")
        await user.sees("Saved 2 calls as a test")
    saved = {path.name: path.read_text() for path in Path("tests/tool_cases").iterdir()}
    assert set(saved) == {"weather.case.yaml", "weather_2.case.yaml", "2_calls_by_hand_login_weather.case.yaml"}
    assert "hunter22" not in str(saved)
    assert "4 calls: 1 skipped, 3 same." in playground("replay", "tests", "--approve", "all").stderr


async def test_a_turn_becomes_an_eval_whose_rows_lead_to_the_exchange(start, model):
    model.script(calls(OSLO), says("Sunny."))
    async with driving(await start(TOOLS, approve="all", eval_concurrency=1), (80, 24)) as user:
        await user.says("Rain in [b]Oslo[/]?")
        await user.waits(calls=1)
        await user.press("f3", "E")
        await user.sees("evals/captured.yaml:4 expects weather")
        user.app.clear_notifications()
        model.script(calls(OSLO), says("Probably [/] wet."), says(never := threading.Event()))
        await user.press("f8")
        await user.gets_dialog()
        await user.press("enter")
        await user.sees("2 of 3 requests")
        await user.press("escape")
        await user.sees("Stopped after 2 of 3 requests.")
        never.set()
        assert "50% (1/2;" in user.screen and "Rain in [b]Oslo[/]?" in user.screen
        await user.press("enter")
        await user.sees("Probably [/] wet.")
        await user.press("escape", "r")
        await user.sees("weather → no tool")
        await user.press("escape", "escape", "f8")
        await user.sees("Open")
        await user.press("down", "enter")
        await user.sees("Stopped after 2 of 3 requests.")
    (saved,) = saved_runs.saved(user.engine.settings)
    assert [trial.verdict for trial in saved_runs.read(saved).trials] == ["pass", "wrong_tool"]
