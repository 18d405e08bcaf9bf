"""Ctrl-C, and the commands that only the palette offers."""

import pytest
from support import until
from support.collector import collecting
from support.driving import driving
from support.scripted import says

from playground.settings import Rule
from playground.tui.commands import COMMANDS, by_task
from playground.tui.widgets.bars import key_name

pytestmark = pytest.mark.slow

TOOLS = """
    import os, time
    from playground import ToolContext
    def pid(): return os.getpid()
    def who(context: ToolContext): return [context.user, context.state]
    def hang(): print("here"); time.sleep(600)
"""


def test_the_palette_and_the_help_have_every_command_once():
    assert sorted(each.id for group in by_task().values() for each in group) == sorted(COMMANDS)


def test_keys_are_shown_as_they_are_typed():
    keys = ["slash", "question_mark", "f12", "ctrl+s", "escape", "enter", "tab", "shift+tab", "R", ""]
    assert list(map(key_name, keys)) == ["/", "?", "F12", "^s", "esc", "enter", "tab", "shift+tab", "R", ""]


async def test_a_command_without_a_key_can_be_given_one_and_hints_follow_the_keys(start):
    keys = {"theme.toggle": "f10", "pane.tools": "f11", "form.run": "ctrl+b"}
    async with driving(await start(TOOLS, keys=keys)) as user:
        await user.sees("F11 tools")
        await user.press("f10")
        await until(lambda: not user.app.current_theme.dark)
        await user.runs("Call pid")
        await user.clicks("^b run")
        await user.waits(1)
        assert user.calls[0].status == "ok"


async def test_ctrl_c_stops_what_runs_and_otherwise_says_how_to_quit(start):
    async with driving(await start(TOOLS)) as user:
        await user.says("/call hang")
        await user.sees("│ here")
        await user.press("ctrl+c")
        await user.waits(1)
        assert user.calls[0].status == "cancelled"
        await user.press("ctrl+c")
        await user.sees("Press ^q to quit")
        assert user.app.is_running


async def test_restarting_the_worker_and_setting_the_context(start):
    engine = await start(TOOLS)
    async with driving(engine) as user:
        before = (await engine.runner.call("pid", {})).result
        await user.runs("Restart the worker")
        await user.sees("The worker was restarted")
        assert (await engine.runner.call("pid", {})).result != before
        await user.runs("Set the user")
        (await user.gets_dialog()).query_one("TextBox").set_text('{"user": "ada", "state": {"plan": "pro"}}')
        await user.press("enter")
        await user.sees("the user is ada")
        assert (await engine.runner.call("who", {})).result == ["ada", {"plan": "pro"}]


async def test_changing_the_approval_mode_forgets_always_and_settles_what_waits(start):
    engine = await start(TOOLS)
    async with driving(engine) as user:
        engine.runner.allow(Rule("allow", "who"))
        user.app.ui.start(engine.runner.call("pid", {}, "chat"))
        await user.sees("Run this call?")
        await user.runs("Change how calls are approved")
        await user.gets_dialog()
        await user.press("end", "enter")
        await user.waits(1)
        await user.sees("approve: none")
        assert (user.calls[0].status, engine.runner.policy.session_rules) == ("denied", [])


async def test_a_title_a_branch_a_theme_and_sending_traces(start, model):
    model.script(says("First."), says("Second."))
    engine = await start(TOOLS)
    await engine.ask("Say")
    async with driving(engine) as user:
        await user.press("escape", "end", "b")
        await user.sees("Second.")
        await user.waits()
        await user.runs("Choose a branch")
        await user.gets_dialog()
        await user.press("home", "enter")
        await user.sees("First.")

        await user.runs("Give the session a title")
        (await user.gets_dialog()).query_one("TextBox").set_text("Two answers")
        await user.press("enter")
        await until(lambda: engine.timeline.title == "Two answers")

        await user.runs("Choose a theme")
        await user.sees("Search for themes")
        await user.types("gruvbox")
        await until(lambda: user.app.screen.query_one("CommandList").option_count == 1)
        await user.press("enter")
        await until(lambda: user.app.theme == "gruvbox")

        with collecting() as backend:
            await user.runs("Send the traces")
            (await user.gets_dialog()).query_one("TextBox").set_text(backend.url)
            await user.press("enter")
            await user.sees("Sent ")
