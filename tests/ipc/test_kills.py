"""Any of the processes may be killed at any point."""

import asyncio
import contextlib
import os
import signal
import sys
import termios
import threading
from pathlib import Path

import mcp
import pytest
from support import alive, until, write
from support.driving import driving, running
from support.programs import program
from support.scripted import calls, says
from support.serving import connected, said
from support.site.warm_start import SERVING
from support.terminal import at_terminal

from playground.engine.approval import Decision
from playground.serve import sockets
from playground.sessions import store

pytestmark = [pytest.mark.slow, pytest.mark.cold]

TOOLS = """
    import os, re, subprocess
    def spin():
        children = [subprocess.Popen(["sleep", "600"], start_new_session=apart).pid for apart in (False, True)]
        with open("pids.part", "w") as file: print(os.getpid(), *children, file=file)
        os.rename("pids.part", "pids")
        re.match(r"(a+)+$", "a" * 80 + "b")  # holds the GIL
    def ping(): return "pong"
"""


def descendants(pid):
    table = [line.split() for line in os.popen("ps -A -o pid=,ppid=,comm=")]
    found = {pid}
    while more := {int(each[0]) for each in table if int(each[1]) in found} - found:
        found |= more
    return {each for each in found if not is_warm_server(each)}


def is_warm_server(pid):
    """The first process to need one starts it, and it stays for the other tests."""
    with contextlib.suppress(OSError):
        return f"{SERVING}=".encode() in Path(f"/proc/{pid}/environ").read_bytes()
    return False


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
async def test_a_killed_app_leaves_no_process_a_usable_terminal_and_a_session_that_resumes(start, model, number):
    write("tools/kit.py", TOOLS)
    model.script(calls(("spin", {}), ("ping", {})))
    with at_terminal("--model", "openai/scripted", "--api-base", model.url, "--approve", "all") as terminal:
        terminal.expect("2 tools")
        terminal.send("go\r")
        terminal.expect("waiting to start")
        await until(Path("pids").exists)
        family = descendants(terminal.process.pid)
        assert set(map(int, Path("pids").read_text().split())) < family
        terminal.process.send_signal(number)
        terminal.expect("\x1b[?1049l")
        await until(lambda: not any(map(alive, family)))
        assert termios.tcgetattr(terminal.slave)[3] & termios.ECHO

    engine = await start(saved=store.read(store.locate("last", Path("sessions"))))
    assert await engine.ask("and now?") == "answered"
    assert ("outcome is unknown" if number == signal.SIGKILL else "stopped") in model.answers()[0]
    assert len(engine.timeline.calls) == 2


@pytest.mark.parametrize("signals", [[signal.SIGHUP], [signal.SIGHUP, signal.SIGCONT], []], ids=["hup", "cont", "none"])
async def test_closing_the_terminal_ends_the_app_and_keeps_the_call(signals):
    stubborn = """
        import contextlib, time
        def talk():
            while True:
                with contextlib.suppress(BaseException): print(time.time()); time.sleep(0.01); open("began", "w")
    """
    write("tools/kit.py", stubborn)
    with at_terminal() as terminal:
        terminal.expect("ready")
        terminal.send("\x1b[?2026;2$y")  # it has synchronized output, as most do, so a frame is three writes
        terminal.send("/call talk \r")
        terminal.idle(1)
        await until(Path("began").exists)
        family = descendants(terminal.process.pid)
        terminal.hang_up(signals)
        await until(lambda: terminal.process.poll() is not None and not any(map(alive, family)))
    timeline = store.read(store.locate("last", Path("sessions"))).timeline
    assert [call.status for call in timeline.calls.values()] == ["cancelled"]


HELD_UP = """
    import re, sys, threading
    from pathlib import Path
    from playground.cli import main
    from playground.tui.commands.registry import command

    def mark(): Path("held").touch()

    @command("full_queue", "", "f10")
    async def full_queue(ui):
        app = ui.main.app
        writer = app._driver._writer_thread
        for _ in range(200):
            if writer._queue.full(): mark()
            app._driver.write("x" * 10_000)

    @command("regex", "", "f11")
    async def regex(app):
        mark()
        re.match(r"(a+)+$", "a" * 80 + "b")

    @command("thread", "", "f12")
    async def thread(app):
        threading.Thread(target=lambda: (threading.main_thread().join(), mark(), threading.Event().wait())).start()
        await app.quit()

    sys.exit(main())
"""


@pytest.mark.parametrize(
    ("key", "signals", "ended_by"),
    [("\x1b[21~", [], signal.SIGHUP), ("\x1b[23~", [signal.SIGHUP], signal.SIGALRM), ("\x1b[24~", [], signal.SIGALRM)],
    ids=["waiting to write", "holding the GIL", "finished but for a thread"],
)
async def test_a_closed_terminal_ends_an_app_that_is_held_up(key, signals, ended_by):
    write("tools/kit.py", TOOLS)
    script = write("held_up.py", HELD_UP)
    with at_terminal(command=[sys.executable, str(script)]) as terminal:
        terminal.expect("2 tools")
        terminal.send("/call ping \r")
        terminal.expect("pong")
        family = descendants(terminal.process.pid)
        terminal.send(key)
        if key == "\x1b[24~":
            terminal.expect("Saved.")
        await until(Path("held").exists)
        terminal.hang_up(signals)
        await until(lambda: terminal.process.poll() is not None and not any(map(alive, family)))
        assert terminal.process.returncode == -ended_by
    assert [call.status for call in store.read(store.locate("last", Path("sessions"))).timeline.calls.values()] == [
        "ok"
    ]


async def test_neither_bytes_that_are_not_text_nor_a_stray_continue_keep_the_app_from_quitting():
    write("tools/kit.py", TOOLS)
    with at_terminal() as terminal:
        terminal.expect("2 tools")
        os.write(terminal.master, b"\xe9\xff")
        terminal.expect("UTF-8")
        terminal.process.send_signal(signal.SIGCONT)
        terminal.expect("\x1b[?1049h")
        terminal.send("\x11")
        terminal.expect("\x1b[?1049l")
        await until(lambda: terminal.process.poll() is not None)
        assert terminal.process.returncode == 0
        assert termios.tcgetattr(terminal.slave)[3] & termios.ECHO


async def test_a_killed_model_process_costs_one_request(start, model):
    engine = await start(TOOLS)
    model.script(says("Half", hold := threading.Event()))
    turn = asyncio.create_task(engine.ask("go"))
    step = await until(lambda: next((each for each in engine.timeline.steps.values() if each.text), None))
    os.kill(engine.models.start().pid, signal.SIGKILL)
    assert (await turn, step.text, "signal 9" in step.reply.error.message) == ("failed", "Half", True)
    hold.set()
    assert await engine.proceed() == "answered"


async def test_a_worker_killed_between_calls_or_during_an_approval_is_replaced(start):
    async def kill_then_approve(question):
        os.kill(pid, signal.SIGKILL)
        await until(lambda: not alive(pid))
        return Decision("run")

    engine = await start("import os\ndef pid(): return os.getpid()", kill_then_approve)
    pid = (await engine.runner.call("pid", {})).result
    second = await engine.runner.call("pid", {}, "chat")
    os.kill(second.result, signal.SIGKILL)
    third = await engine.runner.call("pid", {})
    assert (second.status, third.status, len({pid, second.result, third.result})) == ("ok", "ok", 3)


SPINNING_PROGRAM = f"""{TOOLS}
    import signal
    from agent_loop import loop
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    loop(lambda name, given: spin(), "spin")
"""


def saved_statuses():
    return [call.status for call in store.read(store.locate("last", Path("sessions"))).timeline.calls.values()]


async def spinning():
    await until(Path("pids").exists)
    return list(map(int, Path("pids").read_text().split()))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGHUP])
async def test_a_killed_app_takes_its_program_with_it(providers, number):
    providers.script += [[["spin", {}]]]
    with at_terminal("run", "--approve", "all", "--", *program(SPINNING_PROGRAM)) as terminal:
        terminal.expect("spin")
        family = {*await spinning(), *descendants(terminal.process.pid)}
        terminal.process.send_signal(number)
        terminal.expect("\x1b[?1049l")
        await until(lambda: terminal.process.poll() is not None and not any(map(alive, family)))
        assert termios.tcgetattr(terminal.slave)[3] & termios.ECHO
    assert saved_statuses() == ["unknown" if number == signal.SIGKILL else "cancelled"]


async def test_a_killed_program_ends_its_call_and_its_children_and_starts_again(providers):
    providers.script += [[["spin", {}]]]
    async with running(program(SPINNING_PROGRAM), approve="all") as user:
        first = await spinning()
        Path("pids").unlink()
        os.kill(first[0], signal.SIGKILL)
        await user.sees("agent.py: ended")
        await until(lambda: not any(map(alive, first)))
        assert [call.status for call in user.calls] == ["crashed"]
        user.main.select(user.calls[0])
        user.main.action_run("cell.rerun")
        assert await spinning() != first


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGHUP])
async def test_serve_outlives_an_app_that_is_killed_during_its_call(number):
    write("tools/kit.py", TOOLS)
    with at_terminal("--approve", "all") as terminal:
        terminal.expect("2 tools")
        await until(sockets.of_apps)
        async with connected("--approve", "all") as client:
            calling = asyncio.create_task(said(client, "spin"))
            await asyncio.to_thread(terminal.expect, "agent › ")
            pids = await spinning()
            terminal.process.send_signal(number)
            await asyncio.to_thread(terminal.expect, "\x1b[?1049l")
            assert "stopped" in await calling
            assert await said(client, "ping") == "pong"
        await until(lambda: not any(map(alive, pids)))


async def test_the_app_outlives_a_serve_that_is_killed_during_its_call(start):
    async with driving(await start(TOOLS, approve="all")) as user:
        await until(sockets.of_apps)
        async with connected() as client:
            calling = asyncio.create_task(said(client, "spin"))
            pids = await spinning()
            serve = int(os.popen(f"ps -o ppid= -p {pids[0]}").read())
            assert serve in descendants(os.getpid()) - {os.getpid()}
            family = descendants(serve)
            os.kill(serve, signal.SIGKILL)
            with pytest.raises(mcp.MCPError):
                await calling
        await until(lambda: not any(map(alive, family)))
        await user.waits(calls=1)
        assert user.calls[0].status == "unknown"
        async with connected() as client:
            assert await said(client, "ping") == "pong"
        assert user.calls[1].result == "pong"
