"""The app on a running program: its input and output, approval, the debugger, and fixing a call."""

import json
from pathlib import Path

import pytest
from support import environments, until
from support.driving import driving, running
from support.programs import program

from playground.cli import transcript
from playground.sessions import store
from playground.settings import Settings
from playground.tui.commands import COMMANDS

pytestmark = pytest.mark.slow

AGENT = """
    import dataclasses
    from agent_loop import loop
    @dataclasses.dataclass
    class Receipt:
        n: int
    def charge(n):
        open("charged", "a").write("x")
        return Receipt(n)
    def ship(n):
        %s
    history = []
    while line := input("you> "):
        run = lambda name, given: charge(**given).n if name == "charge" else ship(**given)
        loop(run, "charge", "ship", prompt=line, history=history)
"""


async def test_fail_fix_and_go_on_with_no_second_charge_and_no_second_request(providers):
    providers.script += [[["charge", {"n": 5}]], [["ship", {"n": 0}]], "Shipped."]
    async with running(program(AGENT % "return 1 / n")) as user:
        await user.sees("│ you>")
        assert "no request yet" in user.screen and "none offered yet" in user.screen
        await user.says("Buy it")
        for tool in "charge", "ship":
            await user.sees(f"▶ {tool}")
            await user.decides("y")
        await user.sees("agent.py: ended")
        await user.sees("agent.py:10 in ship")
        await user.sees("The program has ended.")
        assert "F12" not in user.screen

        program(AGENT % "return 'on its way'")
        user.main.go_to(user.main.notebook)
        await user.pilot.pause()
        user.main.select(user.calls[1])
        await user.press("r")
        await user.sees("Shipped.")
        await user.sees("rerun · differs · was error")
        assert [(call.tool, call.stand_in, call.status) for call in user.calls[2:]] == [
            ("charge", "result", "ok"),
            ("ship", None, "ok"),
        ]
        assert (Path("charged").read_text(), len(providers.requests)) == ("x", 3)
        assert user.engine.timeline.totals.input_tokens == 3 * 40
        user.main.select(user.calls[3])
        await user.press("E")
        await user.sees("Added to the eval")

        user.main.select(user.calls[3])
        await user.press("R")
        await user.gets_dialog()
        await user.press("down", "enter")
        await user.sees("▶ charge")
        await user.decides("y")
        await until(lambda: len(providers.requests) == 4)
        assert Path("charged").read_text() == "xx"


async def test_a_breakpoint_opens_the_debugger_and_a_key_that_cannot_apply_says_why(providers):
    providers.script += [[["ship", {"n": 3}]], "Shipped."]
    async with running(program(AGENT % "breakpoint(); return n"), approve="all") as user:
        await user.says("go")
        await user.sees("Debugger · ship paused")
        await user.sees("n = 3")
        await user.press("c")
        await user.sees("Shipped.")
        user.main.action_run("session.new")
        await user.sees("This session is recording the program")
        user.main.select(user.calls[0])
        user.main.action_run("test.save_call")
        await user.sees("Saved the run as a test")
        await user.press("ctrl+d")
        await user.sees("EOFError")
        overrides = user.app.ui.overrides
        assert set(overrides._actions) <= set(COMMANDS)


async def test_a_call_that_the_program_holds_back_does_not_count_as_running(providers):
    providers.script += [[["ship", {"n": 3}]], "Shipped."]
    source = """
        from agent_loop import ask
        def ship(n): return input("Packed? ")
        history = [{"role": "user", "content": "go"}]
        [(id, name, given)] = ask(history, "ship")
        input("Sure? ")
        history.append({"role": "tool", "tool_call_id": id, "content": ship(**given)})
        ask(history, "ship")
    """
    async with running(program(source), approve="all") as user:
        await user.sees("approved, no result yet")
        await user.press("escape")
        assert user.app.ui.place == "notebook"
        await user.says("yes")
        await user.sees("Packed?")
        assert user.calls[0].live.phase == "running"
        await user.says("packed")
        await user.sees("Shipped.")
        assert user.calls[0].result == "packed"


@pytest.mark.parametrize(("key", "way"), [("escape", "start"), ("escape", "run"), ("q", "run")])
async def test_stopping_or_quitting_a_debugger_ends_its_call_in_any_thread(providers, key, way):
    providers.script += [[["ship", {"n": 3}]], "Shipped."]
    source = f"""
        import contextlib, threading
        from agent_loop import loop
        def ship(n):
            breakpoint()
            open("shipped", "w")
        def serve():
            with contextlib.suppress(Exception): loop(lambda name, given: ship(**given), "ship")
        threading.Thread(target=serve).{way}()
        input()
    """
    async with running(program(source), approve="all") as user:
        await user.sees("Debugger · ship paused")
        await until(lambda: user.main.debugger.view.has_focus)
        await user.press(key)
        await user.waits(1)
        assert (user.calls[0].status, Path("shipped").exists()) == ("cancelled", False)


async def test_ctrl_d_ends_the_input_only_on_an_empty_line(providers):
    async with running(program("import sys, time; print('got', sys.stdin.read()); time.sleep(600)")) as user:
        await user.press("x", "y", "home", "ctrl+d", "enter")
        await user.sees("› y")
        await user.press("ctrl+d")
        await user.sees("got y")
        await user.types("/he")
        await user.sees("/he")
        assert "/help" not in user.screen
        await user.press("enter")
        await user.sees("› /he")


async def test_a_rerun_in_a_resumed_run_names_the_way_back_to_the_program(providers, start):
    providers.script += [[["ship", {"n": 3}]], "Shipped."]
    async with running(program(AGENT % "return n"), approve="all") as user:
        await user.says("go")
        await user.sees("Shipped.")
    async with driving(await start(saved=store.read(user.engine.session.path))) as user:
        await user.press("escape", "r")
        await user.sees("It ran inside")


async def test_a_call_that_did_not_run_has_no_duration_anywhere(providers):
    providers.script += [[["charge", {"n": 5}]], "No."]
    async with running(program(AGENT % "return n"), approve="none") as user:
        await user.says("go")
        await user.sees("No.")
        timeline = user.engine.timeline
        assert "charge(n=5)  denied\n" in "\n".join(transcript.conversation(timeline, full=False))
        assert [line for line in transcript.waterfall(timeline) if "charge" in line and " ms" in line] == []


async def test_a_call_with_no_function_says_how_to_name_one_and_a_restart_reads_the_name(providers):
    providers.script += [[["work", {"n": 3}]], "Done."]
    source = """
        from agent_loop import loop
        def mystery(): open("ran", "a").write("x")
        loop(lambda name, given: mystery() or "", "work")
    """
    async with running(program(source), approve="all") as user:
        await user.sees("agent.py: ended")
        user.main.go_to(user.main.notebook)
        await user.pilot.pause()
        user.main.select(user.calls[0])
        await user.press("o", "d")
        await until(lambda: sum("tool_functions" in each.message for each in user.app._notifications) >= 1)
        assert "not a file" not in user.screen
        assert len(user.calls) == 1
        Path("playground.toml").write_text('tool_functions = { work = "agent:mystery" }')
        await user.press("d")
        await user.sees("Debugger · work paused")
    assert Settings().tool_functions == {}


async def test_a_restart_forgets_a_function_that_is_no_longer_named(providers):
    providers.script += [[["work", {"n": 3}]], "Done."]
    source = """
        from agent_loop import loop
        def work(n): return n
        loop(lambda name, given: work(**given), "work")
    """
    async with running(program(source), approve="all", tool_functions={"work": "agent:mistaken"}) as user:
        await user.sees("agent.py: ended")
        user.main.go_to(user.main.notebook)
        await user.pilot.pause()
        user.main.select(user.calls[0])
        await user.press("r")
        await until(lambda: len(user.calls) == 2 and user.calls[1].finished)
        assert [each.result for each in user.calls] == ["3", 3]


async def test_a_structured_answer_is_not_shown_as_having_returned_null(providers):
    providers.script += [[["final_result", {"response": 7}]]]
    source = 'from pydantic_ai import Agent\nAgent("openai-chat:gpt-4.1", output_type=int).run_sync("go")'
    async with running([environments.frameworks(), program(source)[1]]) as user:
        await user.sees("The framework deals with this call itself.")
        assert "null" not in user.screen


async def test_a_long_prompt_is_folded(providers):
    providers.script += ["Done."]
    async with running(program("from agent_loop import loop\nloop(print, 'work', prompt='rule\\n' * 80)")) as user:
        await user.sees("▸ 400 characters")
        user.main.go_to(user.main.notebook)
        await user.pilot.pause()
        await user.press("home", "down", "space")
        await until(lambda: user.screen.count("  rule  ") > 8)


async def test_a_call_that_the_provider_holds_cannot_be_edited_or_answered(providers):
    asked = {"type": "mcp_approval_request", "id": "a1", "name": "drop_table", "arguments": "{}"}
    reply = json.dumps({"object": "response", "id": "r1", "output": [asked]}).encode()
    providers.script += [lambda handler, body: (200, "application/json", reply)]
    source = """
        import os, httpx2
        body = {"model": "gpt-4.1", "input": "go", "tools": [{"type": "mcp", "server_label": "db"}]}
        httpx2.post(os.environ["OPENAI_BASE_URL"] + "/responses", json=body)
    """
    async with running(program(source)) as user:
        await user.sees("y run  n deny")
        assert "e edit" not in user.screen and "m answer" not in user.screen


async def test_an_experiment_goes_on_live_from_its_request_and_holds_for_later_ones(providers):
    providers.script += [[["charge", {"n": 5}]], "Charged."]
    async with running(program(AGENT % "return n"), approve="all") as user:
        await user.says("Buy it")
        await user.sees("Charged.")
        user.main.go_to(user.main.notebook)
        user.main.select(user.calls[0])
        providers.script[1:] = [[["ship", {"n": 1}]], "Sent."]
        await user.press("B")
        await user.gets_dialog()
        await user.press("end", *"-mini", "enter")
        await user.sees("Sent.")
        assert [body["model"] for _, body in providers.requests] == ["gpt-4.1"] * 2 + ["gpt-4.1-mini"] * 2
        assert Path("charged").read_text() == "x"
        assert user.engine.timeline.branch.reason == "model: gpt-4.1-mini"

        user.main.select(user.calls[-1])
        providers.script[2] = "Terse."
        await user.press("ctrl+g")
        await user.gets_dialog()
        await user.press("enter")
        await user.sees("The program starts again")
        await user.press(*"Brief", "enter")
        await user.sees("Terse.")
        last = providers.requests[-1][1]
        assert (last["model"], last["messages"][0]) == ("gpt-4.1-mini", {"role": "system", "content": "Brief"})
        assert len(providers.requests) == 5


async def test_the_program_gets_the_whole_screen_until_a_call_waits(providers):
    providers.script += [[["charge", {"n": 5}]], "Charged."]
    async with running(program(AGENT % "return n")) as user:
        await user.sees("│ you>")
        await user.press("f12")
        await user.sees("F12 back to the app")
        await user.press(*"hi")
        await user.sees("you> hi")
        await user.press("enter")
        await user.sees("▶ charge")
        assert "back to the app" not in user.screen
        assert providers.requests[0][1]["messages"][0]["content"] == "hi"


@pytest.mark.parametrize("recalling", ["kept[n]", "kept.get(n, 'Error: not found')"], ids=["raised", "returned"])
async def test_a_restart_drops_the_input_of_skipped_calls_and_names_the_state_that_they_kept(providers, recalling):
    source = """
        from agent_loop import loop
        kept, said = {}, []
        def remember(n):
            kept[n] = input("what? ")
        def recall(n):
            return %s
        for _ in range(2):
            run = lambda name, given: globals()[name](**given)
            loop(run, "remember", "recall", prompt=input("you> "), history=said)
    """
    providers.script += [[["remember", {"n": 1}]], "Kept.", [["recall", {"n": 1}]], "Recalled."]
    async with running(program(source % "1 / 0"), approve="all") as user:
        await user.says("one")
        await user.sees("│ what?")
        await user.says("a colour")
        await user.sees("│ Kept.")
        await user.says("two")
        await user.sees("agent.py: ended")
        program(source % recalling)
        user.main.go_to(user.main.notebook)
        user.main.select(user.calls[1])
        await user.press("r")
        await user.sees("recall may need what remember kept in memory")
        assert "❯ two" in user.screen


async def test_a_restart_reaches_its_call_in_a_program_that_has_saved_the_last_conversation(providers):
    source = """
        import json, os
        from agent_loop import loop
        def charge(n):
            open("charged", "a").write("x")
        def ship(n):
            return %s
        history = json.load(open("said")) if os.path.exists("said") else []
        loop(lambda name, given: globals()[name](**given), "charge", "ship", history=history)
        json.dump(history, open("said", "w"))
    """
    providers.script += [[["charge", {"n": 1}]], [["ship", {"n": 1}]], "Failed.", "", "", "Shipped."]
    async with running(program(source % "'wrong'"), approve="all") as user:
        await user.sees("agent.py: ended")
        program(source % "'right'")
        user.main.go_to(user.main.notebook)
        user.main.select(user.calls[1])
        await user.press("r")
        await user.sees("Shipped.")
    assert (Path("charged").read_text(), len(providers.requests)) == ("x", 4)
    results = [each for each in providers.requests[-1][1]["messages"] if each["role"] == "tool"]
    assert [each["content"] for each in results][1::2] == ["wrong", "right"]
    assert len({each["tool_call_id"] for each in results}) == 4
