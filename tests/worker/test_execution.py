"""Tools that misbehave, and the limits that hold them."""

import asyncio

import pytest
from support import alive, until, write

STUCK = """
    import asyncio, re, socket, threading, time

    runs = []

    def count() -> int:
        runs.append(1)
        return len(runs)

    def sleeps(): time.sleep(600)
    def locks(): threading.Event().wait()
    def listens(): socket.socketpair()[0].recv(1) or time.sleep(600)
    def matches(): re.match(r"(a+)+$", "a" * 80 + "b")
    def prints():
        while True: print("again")
    def swallows_exceptions():
        while True:
            try: time.sleep(600)
            except Exception: pass
    async def awaits(): await asyncio.sleep(600)

    def swallows_everything():
        while True:
            try: time.sleep(600)
            except BaseException: pass
    async def blocks_the_loop(): time.sleep(600)
"""


@pytest.mark.slow
@pytest.mark.parametrize("tool", ["sleeps", "locks", "listens", "matches", "prints", "swallows_exceptions", "awaits"])
async def test_a_stuck_call_is_interrupted_and_state_is_kept(start, tool, monkeypatch):
    monkeypatch.setattr("playground.toolbox.worker_process.STOP_GRACE", 30)
    engine = await start(STUCK, timeout=1)
    await engine.runner.call("count", {})
    call = await engine.runner.call(tool, {})
    assert (call.status, "the timeout setting" in call.error.message) == ("timeout", True)
    assert call.error.frames[0].function == tool
    assert (await engine.runner.call("count", {})).result == 2


@pytest.mark.slow
@pytest.mark.parametrize("tool", ["swallows_everything", "blocks_the_loop"])
@pytest.mark.cold
async def test_a_call_that_ignores_its_interruption_costs_the_worker_and_says_so(start, tool):
    engine = await start(STUCK, timeout=1)
    await engine.runner.call("count", {})
    call = await engine.runner.call(tool, {})
    assert (call.status, "state is lost" in call.error.message) == ("timeout", True)
    assert (await engine.runner.call("count", {})).result == 1


@pytest.mark.cold
async def test_a_crash_keeps_what_was_printed_and_names_the_line(start):
    engine = await start("""
        import ctypes
        def crash():
            print("before")
            ctypes.string_at(0)
    """)
    call = await engine.runner.call("crash", {})
    assert (call.status, call.finished.stdout, "signal 11" in call.error.message) == ("crashed", "before\n", True)
    assert [(frame.function, frame.line) for frame in call.error.frames if frame.user] == [("crash", 4)]


async def test_async_calls_overlap_and_keep_their_own_output(start):
    engine = await start("""
        import asyncio, logging
        arrived = []
        async def meet(name: str) -> int:
            print(name, "arrives")
            arrived.append(name)
            while len(arrived) < 2:
                await asyncio.sleep(0.01)
            print(name, "leaves")
            logging.warning(name)
            return id(asyncio.get_running_loop())
    """)
    first, second = await asyncio.gather(
        engine.runner.call("meet", {"name": "a"}), engine.runner.call("meet", {"name": "b"})
    )
    assert (first.finished.stdout, second.finished.stdout) == ("a arrives\na leaves\n", "b arrives\nb leaves\n")
    assert (first.finished.logs, first.result) == ("WARNING root: a\n", second.result)


@pytest.mark.slow
@pytest.mark.cold
async def test_output_of_subprocesses_and_c_code_is_caught_in_order(start):
    engine = await start("""
        import ctypes, os, subprocess, sys
        def noisy():
            print("python")
            subprocess.run(["echo", "child"])
            ctypes.CDLL(None).puts(b"c")
            sys.stdout.buffer.write(b"\\xff\\n")
            sys.stdout.close()
    """)
    for _ in range(2):
        assert (await engine.runner.call("noisy", {})).finished.stdout == "python\nchild\nc\n\\xff\n"


@pytest.mark.slow
async def test_printed_output_keeps_its_head_and_tail(start):
    engine = await start("def shout(n: int): print('<' + 'x' * n + '>', end='')", max_output_bytes=1000)
    assert (await engine.runner.call("shout", {"n": 998})).finished.stdout == "<" + "x" * 998 + ">"
    kept = (await engine.runner.call("shout", {"n": 20_000_000})).finished.stdout
    assert kept == "<" + "x" * 499 + "\n[19,999,002 bytes left out: the max_output_bytes setting]\n" + "x" * 499 + ">"


@pytest.mark.slow
async def test_results_over_the_limit_name_it(start):
    tools = """
        import itertools
        def text(n: int): return "x" * n
        def endless(): yield from itertools.count()
        async def endless_async():
            while True: yield "more"
    """
    engine = await start(tools, max_result_bytes=100_000)
    assert len((await engine.runner.call("text", {"n": 99_990})).result) == 99_990
    for name, arguments in ("text", {"n": 500_000_000}), ("endless", {}), ("endless_async", {}):
        call = await engine.runner.call(name, arguments)
        assert (call.status, "max_result_bytes" in call.error.message) == ("error", True)


async def test_a_generator_has_a_limit_of_its_own(start):
    engine = await start("def count(n: int): yield from range(n)", max_result_items=1000)
    assert (await engine.runner.call("count", {"n": 1000})).result == list(range(1000))
    assert "max_result_items" in (await engine.runner.call("count", {"n": 10**15})).error.message


@pytest.mark.slow
async def test_arguments_over_the_limits_name_them(start):
    def nested(depth):
        value = []
        for _ in range(depth - 2):
            value = [value]
        return {"value": value}

    engine = await start("def echo(value): return value", max_argument_bytes=1000)
    assert (await engine.runner.call("echo", nested(100))).result == nested(100)["value"]
    assert (await engine.runner.call("echo", {"value": "x" * 980})).status == "ok"
    for arguments, setting in (nested(101), "depth"), (nested(10_000), "depth"), ({"value": "x" * 10**7}, "bytes"):
        call = await engine.runner.call("echo", arguments)
        assert (call.status, f"max_argument_{setting}" in call.error.message) == ("invalid", True)


async def test_a_validator_that_never_ends_is_stopped(start):
    tools = """
        import re
        from typing import Annotated
        from pydantic import AfterValidator
        def check(text: Annotated[str, AfterValidator(re.compile(r"(a+)+$").match)]): pass
    """
    call = await (await start(tools, timeout=0.5)).runner.call("check", {"text": "a" * 80 + "b"})
    assert (call.status, call.started) == ("timeout", None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("time.sleep(600)", "import_timeout"),
        ("signal.signal(signal.SIGALRM, signal.SIG_IGN); time.sleep(600)", "import_timeout"),
        ("os._exit(4)", "exited with status 4"),
        ("os.abort()", "signal 6"),
        ("input()", "no keyboard"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
    ],
)
@pytest.mark.cold
async def test_a_file_that_ends_its_import_is_a_problem_with_its_line(start, code, said):
    write("tools/bad.py", f"import os, signal, time\n{code}\n")
    catalog = (await start("def fine(): pass", import_timeout=2)).toolbox.catalog
    (problem,) = catalog.problems
    assert (list(catalog.tools), problem.source, said in problem.message) == (["fine"], "tools/bad.py:2", True)


@pytest.mark.slow
@pytest.mark.cold
async def test_a_tools_children_end_with_the_worker(start):
    engine = await start("import subprocess\ndef spawn(): return subprocess.Popen(['sleep', '600']).pid")
    pid = (await engine.runner.call("spawn", {})).result
    assert alive(pid)
    await engine.toolbox.close()
    await until(lambda: not alive(pid))


@pytest.mark.slow
async def test_time_in_the_debugger_is_not_the_tools(start):
    engine = await start("def pause():\n    breakpoint()\n    return 1", timeout=2)
    running = asyncio.create_task(engine.runner.call("pause", {}))
    run = await until(lambda: next((each for each in engine.runner.running.values() if each.call.live.pause), None))
    await asyncio.sleep(2.2)
    run.answer("continue")
    call = await running
    assert (call.status, call.finished.paused_ms > 2000 > call.duration_ms) == ("ok", True)


@pytest.mark.slow
async def test_progress_appears_while_the_call_runs(start):
    engine = await start("""
        import time
        from playground import ToolContext
        def work(context: ToolContext):
            context.progress("begun")
            context.progress("halfway", 0.5)
            time.sleep(600)
    """)
    running = asyncio.create_task(engine.runner.call("work", {}))
    await until(
        lambda: (
            [(run.call.live.progress, run.call.live.fraction) for run in engine.runner.running.values()]
            == [("halfway", 0.5)]
        )
    )
    engine.stop()
    assert (await running).status == "cancelled"


async def test_one_calls_side_effects_do_not_spoil_the_next(start):
    engine = await start("""
        import io, os, sys
        def steal(): sys.stdout = io.StringIO()
        def fork():
            if (pid := os.fork()) == 0: return "child"
            os.waitpid(pid, 0)
            print("heard")
            return "parent"
    """)
    await engine.runner.call("steal", {})
    call = await engine.runner.call("fork", {})
    assert (call.result, call.finished.stdout) == ("parent", "heard\n")


async def test_a_queued_call_stops_while_the_one_ahead_runs_on(start):
    engine = await start(STUCK, timeout=600)
    ahead = asyncio.create_task(engine.runner.call("sleeps", {}))
    await until(lambda: any(run.call.live.phase == "running" for run in engine.runner.running.values()))
    behind = asyncio.create_task(engine.runner.call("count", {}))
    await until(lambda: len(engine.runner.running) == 2)
    list(engine.runner.running.values())[1].stop()
    assert ((await behind).status, ahead.done()) == ("cancelled", False)
    engine.stop()
    await ahead
    assert (await engine.runner.call("count", {})).result == 1


@pytest.mark.slow
async def test_no_request_is_lost_as_the_main_thread_goes_between_busy_and_idle(start):
    engine = await start("""
        def plain(text: str): return text[:3], len(text)
        async def awaited(text: str): return text[:3], len(text)
    """)

    async def caller(tool, size):
        return [(await engine.runner.call(tool, {"text": f"{n:03}" * size})).result for n in range(60)]

    kinds = [(tool, size) for tool in ("plain", "awaited") for size in (1, 100, 80_000)]
    results = await asyncio.gather(*(caller(*kind) for kind in kinds))
    assert results == [[[f"{n:03}", 3 * size] for n in range(60)] for _, size in kinds]
