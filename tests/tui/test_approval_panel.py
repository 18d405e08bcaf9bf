"""What is typed at a waiting approval: a lone key decides, and a sentence never does."""

import asyncio
import os
import sys
import time
from pathlib import Path

import pytest
from support import until, write
from support.driving import driving
from support.scripted import calls, says
from support.terminal import at_terminal
from textual import events
from textual.keys import _character_to_key

from playground.cli.terminal_approver import Terminal
from playground.settings import Rule
from playground.tui.approval.lone_keys import PAUSE
from playground.tui.approval.panel import READING_TIME

pytestmark = pytest.mark.slow

TOOLS = """
    def wipe(path: str):
        with open("ran.txt", "a") as log:
            log.write(path)
"""
TWO = calls(("wipe", {"path": "one"}), ("wipe", {"path": "two"}))
SENTENCES = [
    "stop, do not run that",
    "a different path please",
    "yes but not that one",
    "You should not",
    "no, wait",
    "make it smaller",
    "edit the path",
    "yyyy-mm-dd is the format",
    "what is this?",
    "1 is enough",
    "I say y",
    "日本語で",
]


async def type_out(user, text, gap):
    """Without waiting for the app between keys, as a keyboard does not."""
    for letter in text:
        user.app.post_message(events.Key(_character_to_key(letter), letter))
        if gap:
            await asyncio.sleep(gap)


async def test_a_sentence_goes_to_the_prompt_whole_and_decides_nothing(start, model):
    model.script(TWO)
    async with driving(await start(TOOLS)) as user:
        await user.says("go")
        box = user.main.prompt.box
        for text, gap in [*((each, gap) for each in SENTENCES for gap in (0, 0.004)), ("yes", 0.5), ("so", 0.5)]:
            await user.sees("2 calls wait")
            user.main.go_to(user.main.approvals.view)
            await user.decides()
            await type_out(user, text, gap)
            await until(lambda text=text: box.has_focus and len(box.text) >= len(text))
            assert box.text == text
            box.set_text("")
        await asyncio.sleep(PAUSE + 0.1)
        assert [call.decided for call in user.calls] == [None, None] and user.app.screen is user.main
    assert not Path("ran.txt").exists() and not Path("playground.toml").exists()


async def test_a_lone_key_decides_after_a_pause_and_each_y_runs_one_call(start, model):
    model.script(calls(*[("wipe", {"path": each}) for each in "abcd"]))
    async with driving(await start(TOOLS)) as user:
        await user.says("go")
        for keys, ran in ("y", 1), ("yy", 3):
            await user.decides()
            await type_out(user, keys, 0)
            await until(lambda ran=ran: user.calls[ran - 1].finished)
            assert user.calls[ran].decided is None
    assert Path("ran.txt").read_text() == "abc"


@pytest.mark.parametrize("key", "as")
async def test_allowing_a_tool_takes_a_second_step(start, model, key):
    model.script(TWO)
    async with driving(await start(TOOLS)) as user:
        await user.says("go")
        await user.decides(key)
        await user.sees("confirm: allow wipe")
        await user.press("enter")
        await type_out(user, " second thought", 0)
        await until(lambda: user.main.prompt.box.text == f"{key} second thought" and user.main.prompt.box.has_focus)
        assert not any(call.decided for call in user.calls) and not Path("playground.toml").exists()
        await user.press("tab")
        await user.decides(key)
        await user.decides("y")
        await user.waits(2)
    assert (Path("ran.txt").read_text(), Path("playground.toml").exists()) == ("onetwo", key == "s")


LONG = "a line\n" * 30


async def waiting(user, *paths):
    """A call for each path, each waiting for approval."""
    for number, path in enumerate(paths, 1):
        user.app.ui.start(user.engine.runner.call("wipe", {"path": path}, "chat"))
        await until(lambda number=number: len(user.main.approvals.pending) == number)
    await user.decides()
    return user.calls


def withdraw(user, call):
    user.engine.runner.running[call.id].stop()


async def pressed_before(user, when, *keys):
    """Keys that were typed at one moment, however long they take to arrive."""
    for key in keys:
        event = events.Key(key, key if len(key) == 1 else None)
        event.time = when
        user.app.post_message(event)
    await user.pilot.pause()
    await user.decides()


async def test_a_key_that_was_meant_for_a_withdrawn_call_decides_no_other(start):
    async with driving(await start(TOOLS)) as user:
        *firsts, last = await waiting(user, "y", "Y", "N", "a", "s", "last")
        for call in firsts:
            withdraw(user, call)
            just_after = time.monotonic() + READING_TIME / 2
            await until(lambda call=call: call.finished)
            await pressed_before(user, just_after, call.arguments["path"], "enter")
            assert "confirm" not in user.screen
            assert user.app.screen is user.main
        assert last.decided is None
        await user.decides("y")
        await user.waits()
    assert Path("ran.txt").read_text() == "last"


async def test_the_confirmation_of_a_rule_goes_with_its_call(start):
    async with driving(await start(TOOLS)) as user:
        first, second = await waiting(user, "one", "two")
        await user.decides("a")
        await user.sees("confirm: allow wipe")
        withdraw(user, first)
        just_after = time.monotonic() + READING_TIME / 2
        await until(lambda: first.finished)
        await pressed_before(user, just_after, "y", "enter")
        assert second.decided is None


async def test_the_chosen_call_stays_chosen_when_an_earlier_one_is_withdrawn(start):
    async with driving(await start(TOOLS)) as user:
        first, second, third = await waiting(user, "one", "two", "three")
        await user.press("right")
        withdraw(user, first)
        await user.sees("2 calls wait")
        await user.decides("y")
        await until(lambda: second.finished or third.finished)
    assert Path("ran.txt").read_text() == "two"


@pytest.mark.parametrize("keys", ["Y", "yy"])
async def test_a_call_that_was_never_in_sight_goes_on_waiting(start, keys):
    async with driving(await start(TOOLS)) as user:
        first, second = await waiting(user, LONG, "unseen")
        await user.sees("Y run shown")
        await user.decides(*keys)
        await until(lambda: first.finished)
        await user.sees("unseen")
        assert second.decided is None


async def test_at_the_plain_terminal_a_line_for_a_withdrawn_call_decides_no_other(start, monkeypatch):
    def hear(text, end="\n"):
        told.append(text)
        if '"two"' in text:  # the answer to the first was already on its way
            asyncio.get_running_loop().call_soon(os.write, keyboard, b"y\n")
        elif text.endswith("always: \n> ") and any('"two"' in each for each in told):
            asyncio.get_running_loop().call_later(0.05, os.write, keyboard, b"n mine\n")

    told, runner = [], (await start(TOOLS)).runner
    runner.gate.approver = Terminal(runner).approve
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "wb"), os.fdopen(terminal) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        monkeypatch.setattr("playground.cli.terminal_approver.tell", hear)
        _, second = [asyncio.create_task(runner.call("wipe", {"path": each}, "chat")) for each in ("one", "two")]
        await until(lambda: told and told[-1].endswith("always: \n> "))
        next(iter(runner.running.values())).stop()
        assert (await second).decided.reason == "mine"


async def test_a_paste_goes_to_the_prompt(start, model):
    model.script(TWO)
    async with driving(await start(TOOLS)) as user:
        await user.says("go")
        await user.decides()
        await user.types("y\r\nalways")
        await until(lambda: user.main.prompt.box.has_focus)
        assert (user.main.prompt.box.text, user.calls[0].decided) == ("y\nalways", None)


async def test_a_sentence_that_reruns_a_stopped_call_does_not_approve_it_too(start, model):
    model.script(calls(("wipe", {"path": "all"})))
    async with driving(await start(TOOLS)) as user:
        await user.says("go")
        await user.decides("escape")
        await user.waits(1)
        await user.press("escape")
        await type_out(user, "ry", 0.3)
        await user.sees("A model wrote this call")
        await asyncio.sleep(PAUSE + 0.1)
    assert not Path("ran.txt").exists()


async def test_a_form_does_not_begin_with_arguments_that_nobody_approved(start, model):
    model.script(calls(("wipe", {"path": "everything"})))
    async with driving(await start(TOOLS, approve="none")) as user:
        await user.says("go")
        await user.waits(1)
        await user.says("/call wipe")
        assert (await user.gets_dialog()).draft == {}


async def test_a_rule_that_cannot_match_is_reported_at_start(start):
    async with driving(await start(TOOLS, rules=[Rule("deny", "wipe", {"pth": "/*"})])) as user:
        await user.sees("never matches")


def test_sentences_at_the_plain_terminal_decide_nothing_and_become_the_reason(model):
    write("tools/kit.py", TOOLS)
    model.script(TWO, says("Understood."))
    with at_terminal("ask", "go", "--model", "openai/scripted", "--api-base", model.url) as terminal:
        for asked, answer in [
            ("a always: ", "a different path please"),
            ("a always: ", "yes but not that"),
            ("a always: ", "a"),
            ("[y/N] ", "you decide"),
            ("a always: ", "n"),
            ("a always: ", "a"),
            ("[y/N] ", "y"),
        ]:
            terminal.expect(asked)
            terminal.send(answer + "\n")
        terminal.expect("Understood.")
    assert model.answers()[0].endswith("a different path please yes but not that")
    assert Path("ran.txt").read_text() == "two"
