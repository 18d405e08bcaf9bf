"""The app, through its keys, on a real worker and the real LiteLLM."""

import json
import re
import threading
from collections import Counter
from pathlib import Path

import pytest
from support import REPOSITORY, until, write
from support.driving import driving
from support.recorded import START
from support.scripted import Refusal, calls, says

from playground.sessions import events as ev
from playground.tui.commands import COMMANDS
from playground.tui.help import check_keys

TOOLS = '''
    import logging, time
    from typing import Literal
    from pydantic import BaseModel

    def weather(city: str, days: int = 1) -> str:
        """Give the weather.

        Args:
            city: Where to look.
        """
        print("looking up", city)
        logging.getLogger("kit").info("asked for %s days", days)
        return f"sun in {city}"

    def moody() -> dict:
        return {"status": "error", "why": "rain"}

    def hang() -> None:
        print("still here")
        time.sleep(600)

    class Size(BaseModel):
        width: int
        height: int = 1

    def pack(note: str | None = "default", fragile: bool = False, paper: Literal["brown", "gift"] = "brown",
             tags: list[str] = ["none"], size: Size | None = None) -> list:
        return [note, fragile, paper, tags, size]
'''


@pytest.mark.slow
async def test_tools_are_listed_filtered_and_described(start):
    write("tools/draft.py", "x = 1\ndef broken(:\n")
    async with driving(await start(TOOLS)) as user:
        await user.sees("draft.py:2")
        await user.press("f2", "slash", *"weat", "enter")
        await user.sees("Where to look.")
        assert [getattr(row, "name", row) for row in user.main.tools.list.rows] == ["kit", "weather"]
        assert 'return f"sun in {city}"' in user.screen
        await user.press("2")
        shown = user.main.inspector.document.text.partition("\n")[2]
        assert json.loads(shown) == user.engine.catalog.tools["weather"].as_openai()


async def test_a_turn_from_prompt_to_export(start, model):
    model.script(calls(("weather", {"city": "Oslo", "days": "2"})), says("It is ", "**sunny**."))
    async with driving(await start(TOOLS), (140, 60)) as user:
        await user.says("Weather?")
        await user.sees("days 2")
        await user.decides("enter")
        assert not user.calls[0].decided
        await user.decides("y")
        await user.sees("It is sunny.")
        await user.waits()
        details = user.main.inspector.document.text
        for expected in "approved by you", "looking up Oslo", "INFO kit: asked for 2 days", "Sent to the model":
            assert expected in details
        assert "↑240 ↓60" in user.screen
        await user.press("ctrl+s")
        await user.gets_dialog()
        await user.press("enter")
        await user.sees("Export to")
        await user.press("enter")
        (export,) = await until(lambda: list(Path("sessions").glob("*.json")))
    assert [each["result"] for each in json.loads(export.read_text())["calls"]] == ["sun in Oslo"]


@pytest.mark.slow
async def test_start_up_is_shown_apart_from_the_time_that_the_model_took(start):
    engine = await start(TOOLS)
    asked = ev.ToolCall(id="c", name="moody", arguments="{}")
    engine.session.append(ev.Requested(at=START, id="s"))
    engine.session.append(ev.Replied(at=START + 50, id="s", tool_calls=[asked], startup_ms=48_000))
    async with driving(engine) as user:
        await user.sees("start-up 48.0 s · asked in 2.0 s")


@pytest.mark.slow
@pytest.mark.parametrize(("result", "shown"), [("", '""'), (" \n", '" \\n"')])
async def test_a_blank_result_is_shown_as_json(start, result, shown):
    async with driving(await start(f"def blank(): return {result!r}")) as user:
        await user.says("/call blank")
        await user.waits()
        await user.sees(f"▎  {shown} ")


@pytest.mark.slow
async def test_parallel_calls_are_denied_edited_and_answered_one_by_one(start, model):
    model.script(calls(*[("weather", {"city": city}) for city in "ABCDE"]))
    async with driving(await start(TOOLS)) as user:
        await user.says("go")
        await user.sees("5 calls wait")
        await user.decides("n")
        await user.gets_dialog()
        await user.press(*"no", "enter")
        await user.decides("e")
        await user.gets_dialog()
        await user.press("x", "enter")
        await user.decides("m")
        await user.gets_dialog()
        await user.press("7", "enter")
        await user.decides("Y")
        await user.waits()
    denied, edited, *others = model.answers()
    assert denied == "Denied. The user did not allow this call. no"
    assert edited.endswith("sun in Bx")
    assert others == ["7", "sun in D", "sun in E"]


@pytest.mark.slow
async def test_always_covers_the_calls_that_wait_and_later_ones_and_can_be_saved(start, model):
    write("playground.toml", "# mine\ntimeout = 9  # seconds\n")
    model.script(calls(("weather", {"city": "A"}), ("weather", {"city": "B"})), calls(("weather", {"city": "C"})))
    async with driving(await start(TOOLS)) as user:
        await user.says("go")
        await user.sees("always: allow weather")
        await user.decides("s")
        await user.decides("y")
        await user.waits(3)
        assert [call.decided.by for call in user.calls] == ["you", *["always: allow weather"] * 2]
    saved = '# mine\ntimeout = 9  # seconds\n\n[[rules]]\naction = "allow"\ntool = "weather"\n'
    assert Path("playground.toml").read_text() == saved


@pytest.mark.slow
async def test_typing_when_a_question_appears_decides_nothing(start, model):
    reply = calls(("weather", {"city": "A"}))
    reply.deltas.insert(0, hold := threading.Event())
    model.script(reply)
    async with driving(await start(TOOLS)) as user:
        await user.says("go")
        await user.press("m")
        hold.set()
        await user.sees("Run this call?")
        await user.press(*"any")
        assert (user.main.prompt.box.text, user.calls[0].decided) == ("many", None)
        await user.sees("Tab to decide")
        await user.press("tab")
        await user.decides("y")
        await user.waits(1)
        assert (user.main.prompt.box.text, user.calls[0].status) == ("many", "ok")


@pytest.mark.slow
async def test_escape_stops_the_turn_and_keeps_it(start, model):
    model.script(calls(("hang", {})))
    async with driving(await start(TOOLS)) as user:
        await user.says("go")
        await user.decides("y")
        await user.sees("│ still here")
        await user.press("escape")
        await user.waits()
        assert (user.calls[0].status, len(model.requests)) == ("cancelled", 1)


@pytest.mark.slow
async def test_one_call_can_be_stopped_while_the_turn_goes_on(start, model):
    model.script(calls(("hang", {})), says("It hung."))
    async with driving(await start(TOOLS)) as user:
        await user.says("go")
        await user.decides("y")
        await user.sees("│ still here")
        await user.press("ctrl+k")
        await user.sees("It hung.")
        assert user.calls[0].status == "cancelled"


@pytest.mark.slow
async def test_one_key_retries_a_failed_request(start, model):
    model.script(Refusal(429, "Slow down"), says("Hello."))
    async with driving(await start(TOOLS)) as user:
        await user.says("hi")
        await user.sees("rate limit")
        await user.waits()
        await user.press("ctrl+r")
        await user.sees("Hello.")
    assert model.requests[1]["messages"] == [{"role": "user", "content": "hi"}]


@pytest.mark.slow
async def test_the_prompt_completes_calls_and_keeps_a_history(start):
    async with driving(await start(TOOLS, model=None)) as user:
        await user.press("slash", "tab", "w", "tab", "c", "tab", "5")
        assert user.main.prompt.box.text == "/call weather city=5"
        await user.press("enter")
        await user.waits(1)
        await user.says('/call pack tags=["a b", "c"] note="x={y}" size={"width": 2}')
        await user.waits(2)
        await user.says("/call moody")
        await user.waits(3)
        assert user.calls[0].result == "sun in 5"
        assert user.calls[1].result == ["x={y}", False, "brown", ["a b", "c"], {"width": 2, "height": 1}]
        assert (user.calls[2].status, "tool reported an error" in user.screen) == ("ok", True)
        await user.press("a", "ctrl+j", "b", "up", "up", "up", "up")
        assert user.main.prompt.box.text == "/call weather city=5"
        await user.press("down", "down", "down")
        assert user.main.prompt.box.text == "a\nb"


FORM_KEYS = {
    "omitted": ([], {}),
    "empty text": (["ctrl+o"], {"note": ""}),
    "null": (["ctrl+o", "ctrl+o"], {"note": None}),
    "choice": (["tab", "enter", "down", "enter"], {"fragile": True}),
    "empty list": (["tab", "tab", "tab", "ctrl+o"], {"tags": []}),
    "list": (["tab", "tab", "tab", "enter", "a", "tab", "enter", "b"], {"tags": ["a", "b"]}),
    "object": (["tab", "tab", "tab", "tab", "enter", "4"], {"size": {"width": 4}}),
}


@pytest.mark.slow
@pytest.mark.parametrize(("keys", "arguments"), FORM_KEYS.values(), ids=FORM_KEYS)
async def test_a_form_tells_omitted_null_and_empty_apart(start, keys, arguments):
    async with driving(await start(TOOLS)) as user:
        await user.press("f2", "end", "enter")
        await user.gets_dialog()
        for key in keys:
            await user.press(key)
            await user.pilot.pause()
        await user.press("ctrl+s")
        await user.waits(1)
        assert (user.calls[0].arguments, user.calls[0].status) == (arguments, "ok")


@pytest.mark.slow
async def test_a_long_form_opens_at_its_first_name(start):
    parameters = ", ".join(f"field_{number}: str" for number in range(20))
    async with driving(await start(f"def wide({parameters}): pass"), (80, 24)) as user:
        await user.says("/call wide")
        dialog = await user.gets_dialog()
        await user.waits_for_stillness()
        await user.pilot.wait_for_scheduled_animations()
        assert dialog.query_one("#fields").scroll_y == 0 and "field_0 " in user.screen


@pytest.mark.slow
async def test_a_form_shows_errors_by_their_fields_and_remembers(start):
    async with driving(await start(TOOLS)) as user:
        await user.says("/call weather")
        dialog = await user.gets_dialog()
        await user.press("A", "tab", "x", "enter")
        await user.sees("valid integer")
        city, days = dialog.query("Field")
        assert (city.fault.display, days.fault.display) == (False, True)
        await user.press("backspace", "3", "enter")
        await user.waits(1)
        await user.says("/call weather")
        await user.gets_dialog()
        await user.press("ctrl+t")
        await user.sees('"days": 3')


@pytest.mark.slow
async def test_every_pane_is_reachable_at_80_by_24(start):
    async with driving(await start(TOOLS), (80, 24)) as user:
        await user.says("/call weather city=A")
        await user.waits(1)
        assert "Arguments" not in user.screen
        await user.press("escape", "enter")
        await user.sees("Arguments")
        await user.press("f2")
        await user.sees("/ filter")
        await user.press("f1")
        await user.sees("Stop this call, and let the")


@pytest.mark.slow
async def test_the_mouse_selects_switches_tabs_approves_and_reruns(start, model):
    model.script(calls(("weather", {"city": "Oslo"})))
    async with driving(await start(TOOLS)) as user:
        await user.clicks("  moody")
        await user.clicks("Schema")
        await user.sees('"name": "moody"')
        await user.says("go")
        await user.decides()
        await user.clicks("y run")
        await user.waits(1)
        await user.clicks('weather(city="Oslo")')
        await user.clicks("r rerun")
        await user.waits(2)
        await user.clicks("  pack", times=2)
        await user.gets_dialog()
        await user.clicks("○ omitted")
        await user.sees("● set")
        await user.clicks("^s run")
        await user.waits(3)
        assert [call.arguments for call in user.calls] == [{"city": "Oslo"}, {"city": "Oslo"}, {"note": ""}]


@pytest.mark.slow
async def test_a_long_notebook_scrolls_and_keeps_its_place(start):
    engine = await start(TOOLS)
    for number in range(200):
        await engine.runner.call("weather", {"city": f"#{number}#"})
    async with driving(engine) as user:
        await user.sees("sun in #199#")
        await user.press("escape", "home")
        await user.sees("sun in #0#")
        await user.press("pagedown")
        await user.sees("sun in #30#")
        await engine.runner.call("weather", {"city": "later"})
        await user.waits()
        assert ("sun in #30#" in user.screen, "later" in user.screen) == (True, False)
        await user.press("end")
        await user.sees("sun in later")


@pytest.mark.slow
async def test_the_palette_runs_commands(start):
    async with driving(await start(TOOLS)) as user:
        await user.press("ctrl+p", *"light theme")
        await user.sees("Switch between the dark")
        await user.press("enter")
        await until(lambda: user.app.theme == "playground-light")


@pytest.mark.slow
async def test_keys_can_be_changed(start):
    async with driving(await start(TOOLS, keys={"cell.rerun": "x"})) as user:
        await user.says("/call moody")
        await user.waits(1)
        await user.press("escape", "x")
        await user.waits(2)
        assert "x rerun" in user.screen


NASTY = "[/] [@click=app.quit]x \x1b[2J\x1b]0;t\x07 \u202e<b>"


@pytest.mark.slow
async def test_text_from_tools_models_and_files_stays_text(start, model):
    write("tools/[b]\x1b[31m\u202e.py", f"raise ValueError({NASTY!r})")
    tools = f"""
        from typing import Literal
        def echo(text: str, kind: Literal[{NASTY!r}] = {NASTY!r}):
            {NASTY!r}
            print(text)
            raise ValueError(text)
    """
    model.script(calls(("echo", {"text": NASTY}), (NASTY, {})), says({"reasoning_content": NASTY}, NASTY + " &#x202e;"))
    async with driving(await start(tools), (160, 60)) as user:
        screens = []
        await user.says("go")
        await user.decides("e")
        await user.gets_dialog()
        screens.append(user.screen)
        await user.press("enter")
        await user.waits(2)
        assert user.calls[0].error.message == NASTY
        await user.press("escape", "home")
        for keys in ["down", "down", "down", "down", "f2", "home", "down", "end"]:
            for tab in "4321":
                await user.press(tab)
                screens.append(user.screen)
            await user.press(keys)
        user.app.notify(NASTY)
        await user.pilot.pause()
        screens.append(user.screen)
    assert not set("".join(screens)) & set("\x1b\x07\u202e")
    assert r"[/] [@click=app.quit]x \x1b[2J\x1b]0;t\x07 \u202e<b>" in screens[-1]


@pytest.mark.slow
async def test_an_approval_says_what_it_does_not_show(start, model):
    model.script(calls(("weather", {"city": "line\n" * 20_000})))
    async with driving(await start(TOOLS), (80, 24)) as user:
        await user.says("go")
        await user.sees("lines out of sight")
        await user.decides("end")
        await user.sees("The rest of this value is not shown")


@pytest.mark.slow
async def test_an_edit_from_1_to_true_is_an_edit(start, model):
    model.script(calls(("put", {"value": 1})))
    async with driving(await start("def put(value): return repr(value)")) as user:
        await user.says("go")
        await user.decides("e")
        await user.gets_dialog()
        await user.press("backspace", *"true", "enter")
        await user.waits(1)
    assert model.answers() == ['The user changed the arguments to {"value": true} and wants this outcome used:\nTrue']


@pytest.mark.slow
@pytest.mark.parametrize("size", [(140, 44), (80, 24)])
async def test_a_pane_that_was_hidden_shows_what_is_current(start, model, size):
    async with driving(await start(TOOLS), size) as user:
        for city in "Oslo", "Rome":
            model.script(calls(("weather", {"city": city})), says("Sunny."))
            await user.says("go")
            await user.sees(f'city "{city}"')
            await user.decides("y")
            await user.waits()
            await user.press("f4")
            await user.sees(f"looking up {city}")


@pytest.mark.slow
async def test_a_reply_with_half_an_emoji_can_be_copied(start, model):
    model.script(says("half \ud83d"))
    async with driving(await start(TOOLS)) as user:
        await user.says("Go")
        await user.sees("half")
        await user.waits()
        await user.press("escape", "end", "Y")
        assert await until(lambda: user.app.clipboard) == r"half \ud83d"


async def test_a_key_that_does_not_apply_says_why_unless_the_prompt_has_a_use_for_it(start):
    async with driving(await start("def one(): return 1")) as user:
        await user.press("r", "ctrl+k")
        assert not user.app._notifications
        await user.press("f2", "r")
        await user.sees("Select a call that has finished.")
        user.main.prompt.box.text = ""
        await user.says("/agent")
        await user.sees("hold no agent")


async def test_the_welcome_stays_below_a_remark_until_something_is_called(start):
    write("tools/kit.py", TOOLS)
    async with driving(await start(), (80, 24)) as user:
        user.app.ui.session.note("Agent: Triage (langchain).")
        await user.sees("Agent: Triage")
        assert user.screen.index("Agent: Triage") < user.screen.index("Type a question")
        await user.says("/call moody")
        await user.waits(calls=1)
        await user.sees("rain")
        assert "Type a question" not in user.screen


async def test_a_new_session_keeps_nothing_of_the_last_one_on_screen(start):
    write("tools/kit.py", TOOLS)
    async with driving(await start(), (80, 24)) as user:
        await user.says("/call moody")
        await user.waits(calls=1)
        old, main = user.calls[0], user.app.main
        await user.press("f2", "ctrl+n")  # the notebook is hidden meanwhile
        await until(lambda: not user.calls)
        assert main.notebook.line(0).text.strip() == ""
        main.on_notebook_chosen(main.notebook.Chosen(old))
        assert main.selected is not old
        await user.press("f3")
        await user.sees("Type a question")


async def test_a_narrow_screen_says_why_the_agent_did_not_load(start):
    write("support.py", "import no_such_framework")
    async with driving(await start(agent="support.py:triage"), (80, 24)) as user:
        await user.sees("support.py:1: ModuleNotFoundError")
        assert "playground init" not in user.screen


def test_every_key_with_an_id_is_in_the_help_and_can_be_changed():
    source = "".join(each.read_text() for each in (REPOSITORY / "src/playground/tui").rglob("*.py"))
    ids = re.findall(r'Binding\(.*\bid="([\w.]+)"', source)
    assert "import.all" in ids
    check_keys(dict.fromkeys(ids, "x"))


def test_no_key_has_two_meanings():
    shared = Counter(key for each in COMMANDS.values() for key in each.key.split(",") if key)
    assert [key for key, uses in shared.items() if uses > 1] == ["escape"]


async def test_a_long_sessions_request_is_rebuilt_in_the_background(start, model, monkeypatch):
    monkeypatch.setattr("playground.tui.inspector.raw_request.FEW_STEPS", 0)
    model.script(says("One."), says("Two."))
    async with driving(engine := await start("def idle(): pass")) as user:
        for prompt in "first", "second":
            await engine.ask(prompt)
        inspector = user.app.main.inspector
        inspector.action_tab("Raw")
        for step in engine.timeline.steps.values():  # the second is chosen while the first is being rebuilt
            user.app.main.select(step)
        assert "Rebuilding" in inspector.document.text
        await until(lambda: '"content": "second"' in inspector.document.text)


@pytest.mark.parametrize("meanwhile", ["", "def second(:"])
async def test_the_selected_tool_comes_back_after_a_save_that_was_half_done(start, meanwhile):
    source = "def first(): pass\ndef second(): pass"
    write("tools/other.py", "def other(): pass")
    async with driving(await start(source)) as user:
        main = user.main
        main.go_to(main.tools.list)
        await user.press("down")
        await until(lambda: getattr(main.selected, "name", "") == "second")
        for text, tools in (meanwhile, 1), (source, 3):
            write("tools/kit.py", text)
            await until(lambda tools=tools: len(user.engine.catalog.tools) == tools)
            await user.waits()
        assert main.selected.name == "second"
        await user.press("up")
        assert main.selected.name == "first"


async def test_the_pane_that_has_the_keyboard_stays_when_the_terminal_narrows(start):
    async with driving(await start("def add(a: int): pass")) as user:
        await user.press("f2")
        await user.pilot.resize_terminal(80, 24)
        await until(lambda: "Notebook" not in user.screen)
        await user.sees("/ filter")
