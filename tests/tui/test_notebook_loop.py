"""Fail, fix, rerun, compare and go on, in the app, on a real worker."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import COMMAND, PATIENCE, until, write
from support.driving import driving
from support.scripted import calls, says
from support.terminal import at_terminal

pytestmark = pytest.mark.slow

BROKEN = """
    def average(values: list[int]) -> float:
        total = sum(values)
        return total / (len(values) - 2)
"""
MENDED = BROKEN.replace("(len(values) - 2)", "len(values)")


async def test_the_whole_loop(start, model, monkeypatch):
    editor = write(
        "editor.py",
        f"import sys; open('opened', 'w').write(sys.argv[1]); open(sys.argv[2], 'w').write('if 1:' + {MENDED!r})",
    )
    monkeypatch.setenv("EDITOR", shlex.join([sys.executable, str(editor)]))
    model.script(calls(("average", {"values": [2, 4]})), says("It failed."), says("It is 3."))
    async with driving(await start(BROKEN)) as user:
        await user.says("Average 2 and 4")
        await user.decides("y")
        await user.sees("It failed.")
        await user.sees("tools/kit.py:3 in average")

        await user.press("escape", "o")
        await user.sees("Reloaded: average changed")
        assert (Path("opened").read_text(), "older code" in user.screen) == ("+3", True)

        await user.press("r")
        await user.waits(2)
        assert "-ZeroDivisionError: division by zero" in user.screen
        assert "+3.0" in user.screen

        await user.press("b")
        await user.sees("It is 3.")
        assert model.answers() == ["3.0"]
        assert [each["role"] for each in model.requests[-1]["messages"]] == ["user", "assistant", "tool"]
        assert "It failed." not in user.screen

        await user.waits()
        await user.press("]")
        await user.sees("It failed.")
        assert "It is 3." not in user.screen


async def test_branching_from_an_edited_prompt_keeps_the_original(start, model):
    model.script(says("One."), says("Two."), says("Three."))
    async with driving(await start(MENDED)) as user:
        for prompt, reply in ("first", "One."), ("second", "Two."):
            await user.says(prompt)
            await user.sees(reply)
            await user.waits()
        await user.press("escape", "up", "b")
        await user.gets_dialog()
        await user.press("!", "enter")
        await user.sees("Three.")
        assert [each["content"] for each in model.requests[-1]["messages"]] == ["first", "One.", "second!"]
        await user.waits()
        await user.press("[")
        await user.sees("Two.")


async def test_a_broken_save_shows_its_line_and_runs_no_old_code(start):
    async with driving(await start(MENDED)) as user:
        await user.says("/call average values=[1]")
        await user.waits(1)
        write("tools/kit.py", "x = 1\ndef average(:\n")
        await user.sees("tools/kit.py:2: SyntaxError")
        await user.press("escape", "r")
        await user.sees("average is not available now")
        assert len(user.calls) == 1


async def test_an_edited_rerun_and_the_copied_command(start):
    text = 'it\'s $(touch hacked) `x` "q"\n\x1b'
    async with driving(await start("def echo(text: str): return text")) as user:
        await user.engine.runner.call("echo", {"text": text})
        await user.waits(1)
        await user.press("escape", "y")
        command = (await until(lambda: user.app.clipboard)).replace("playground", shlex.join(COMMAND), 1)
        printed = subprocess.run(command, shell=True, capture_output=True, text=True).stdout
        assert (printed, Path("hacked").exists()) == (text.replace("\x1b", r"\x1b") + "\n", False)
        await user.press("e")
        await user.gets_dialog()
        await user.press("left", "!", "enter")
        await user.waits(2)
        assert (user.calls[1].result, user.calls[1].proposed.rerun_of) == (text + "!", user.calls[0].id)


@pytest.mark.parametrize("kind", ["def", "async def"])
async def test_a_breakpoint_opens_the_debugger(start, kind):
    tools = f"""
        {kind} total(n: int) -> int:
            doubled = n * 2
            breakpoint()
            tripled = n * 3
            return doubled + tripled
    """
    async with driving(await start(tools)) as user:
        await user.says("/call total n=7")
        await user.sees("doubled = 14")
        await user.press("n")
        await user.sees("tripled = 21")
        await user.press("p")
        await user.types("!doubled = 100; print('now', doubled + 1)")
        await user.press("enter")
        await user.sees("now 101")
        await user.press("escape", "c")
        await user.waits(1)
        assert (user.calls[0].result, user.main.debugger) == (121, None)


async def test_a_rerun_stops_at_the_first_line_or_at_the_exception(start):
    async with driving(await start(BROKEN)) as user:
        await user.says("/call average values=[2,4]")
        await user.waits(1)
        await user.press("escape", "D")
        await user.sees("average failed at tools/kit.py:3")
        assert "total = 6" in user.screen
        await user.press("c")
        await user.waits(2)
        await user.press("d")
        await user.sees("average paused at tools/kit.py:2")
        await user.press("q")
        await user.waits(3)
        assert [call.status for call in user.calls] == ["error", "error", "cancelled"]


async def test_a_mocked_tool_does_not_run_and_is_marked(start, model):
    model.script(calls(("average", {"values": [1]})))
    async with driving(await start(MENDED)) as user:
        await user.press("f2", "p")
        await user.gets_dialog()
        await user.press("down", "enter")
        await user.sees("Mock error")
        await user.press(*"down", "enter")
        await user.sees("has a mock error")
        await user.says("go")
        await user.waits(1)
        assert (model.answers(), user.calls[0].started) == (["Error: ToolError: down"], None)
        assert "  mock error" in user.screen


@pytest.mark.parametrize(
    "keys", [["e"], ["f2", "enter"], ["escape", *"/call echo", "enter"]], ids=["rerun", "tool list", "prompt"]
)
async def test_a_call_made_in_a_dialog_is_selected(start, keys):
    async with driving(await start("def echo(text: str): return text")) as user:
        for number, text in enumerate(["one", "two"], 1):
            await user.says(f"/call echo text={text}")
            await user.waits(number)
        await user.press("escape", "up", *keys)
        await user.gets_dialog()
        await user.press("ctrl+s")
        await user.waits(3)
        assert user.main.selected is user.calls[2]


def test_a_repeated_key_opens_one_editor(monkeypatch):
    write("tools/kit.py", MENDED)
    editor = write("editor.py", "print('opened', file=open('log', 'a'), flush=True); input('editing')")
    monkeypatch.setenv("EDITOR", shlex.join([sys.executable, str(editor)]))
    with at_terminal() as terminal:
        terminal.expect("ready")
        terminal.send("\x1bOQ")  # F2
        terminal.idle(1)
        terminal.send("ooo")
        terminal.expect("editing")
        terminal.idle(1)
        assert Path("log").read_text() == "opened\n"
        terminal.send("\r")
        terminal.expect("average")
        terminal.send("\x11")  # ^q
        terminal.idle(1)
        assert (terminal.process.wait(PATIENCE), Path("log").read_text()) == (0, "opened\n")


def test_an_editor_that_cannot_start_gives_the_terminal_back(monkeypatch):
    write("tools/kit.py", MENDED)
    editor = write("editor", "#!/no/such/interpreter\n")
    editor.chmod(0o700)
    monkeypatch.setenv("EDITOR", "./editor")
    with at_terminal() as terminal:
        terminal.expect("ready")
        terminal.send("\x1bOQ")  # F2
        terminal.idle(1)
        terminal.send("o")
        assert "\x1b[?1049h" in terminal.expect("./editor could not be started")
