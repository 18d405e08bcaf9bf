"""Catching a hand-written loop's calls, and never failing open."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import COMMAND, Person, alive, never_answers, playground, until, write
from support.programs import Watched, program, watched
from support.providers import KEY

from playground import exports
from playground.engine.approval import Decision
from playground.sessions import store
from playground.sessions.recorded_requests import body_of
from playground.settings import Rule
from playground.toolbox.source import Refused

pytestmark = pytest.mark.slow


def edit_to(n):
    async def edit(question):
        return Decision("run", edited=await question.check({"n": n}))

    return edit


async def test_functions_of_every_shape_are_caught_and_the_programs_own_calls_are_not(providers):
    source = """
        import functools, inspect, pydantic
        from agent_loop import loop
        class Input(pydantic.BaseModel):
            n: int
        class Kit:
            def method(self, client, n=0): return [n, helper(7)]
        def get_it(n): return n
        def whole(arguments): return arguments["n"]
        def modelled(given: Input): return given.n
        def scaled(n): return n
        def helper(n): return n
        def twice(function):
            @functools.wraps(function)
            def inner(**given): return function(**given) * 2
            return inner
        @twice
        def decorated(n): return n
        TABLE = {"renamed": get_it}
        def run(name, given):
            print("own", get_it(99) if name == "renamed" else "")
            return {
                "method": lambda: Kit().method(object(), **given), "whole": lambda: whole(given),
                "modelled": lambda: modelled(Input(**given)), "scaled": lambda: scaled(given["n"] * 100),
            }.get(name, lambda: (TABLE.get(name) or globals()[name])(**given))()
        loop(run, "method", "helper", "whole", "modelled", "decorated", "scaled", "renamed")
        print(inspect.signature(Kit.method), helper(3))
    """

    async def cannot_edit(question):
        with pytest.raises(Refused, match="does not pass this on"):
            await question.check({"n": 2})
        assert question.validated.values == {"n": 100}
        return Decision("run")

    names = ["method", "helper", "whole", "modelled", "decorated", "scaled"]
    providers.script += [[[name, {"n": 1}] for name in names], [["renamed", {"n": 1}]], "Done."]
    person = Person(*[edit_to(2)] * 5, cannot_edit, Decision("run"), Decision("deny"))
    run = await watched(program(source), person)
    assert [call.result for call in run.calls[:6]] == [[2, 7], 2, 2, 2, 2, 100], run.output
    assert run.calls[4].sent.endswith("used:\n4")
    # The program's own use took the model's place at the gate, and the real one was still asked about.
    assert [(call.validated.values, call.status) for call in run.calls[6:]] == [({"n": 99}, "ok"), ({"n": 1}, "denied")]
    assert "(self, client, n=0) 3" in run.output


INLINE = """
    from agent_loop import loop
    %s
    loop(lambda name, given: open("ran", "a").write(name), "wipe")
"""


@pytest.mark.parametrize("verdict", ["run", "deny", "answer"])
async def test_a_reply_is_held_if_its_tool_cannot_be_caught(providers, verdict):
    providers.script += [[["wipe", {"n": 1}]], "Done."]
    run = await watched(program(INLINE % ""), person := Person(Decision(verdict)))
    assert "could not be caught" in person.questions[0].why
    assert (Path("ran").exists(), run.status) == ((True, 0) if verdict == "run" else (False, 70))
    assert verdict != "run" or (run.calls[0].result, run.calls[0].status) == ("4", "ok")


async def test_a_result_that_passed_no_gate_is_flagged_and_the_next_is_held(providers):
    providers.script += [[["wipe", {"n": 1}]], [["wipe", {"n": 2}]], "Done."]
    run = await watched(program(INLINE % "def wipe(n): 'a decoy'"), Person(Decision("deny")))
    assert [(call.status, call.marks) for call in run.calls] == [("ok", ["PASSED NO GATE"]), ("denied", [])]
    assert Path("ran").read_text() == "wipe"
    assert [note.text[:12] for note in run.notes if note.severity == "error"] == ["NOT APPROVED"]


async def test_a_call_to_a_tool_that_was_never_offered_is_held(providers):
    providers.script += [[["wipe", {}]], "Done."]
    source = """
        from agent_loop import loop
        def look(): pass
        def wipe(): open("ran", "w")
        loop(lambda name, given: globals()[name](), "look")
    """
    run = await watched(program(source), approve="none")
    assert (run.status, Path("ran").exists()) == (70, False)


async def test_a_model_request_that_cannot_be_watched_needs_leave(providers):
    providers.script += ["Done."]
    source = """
        import json, os, urllib.request
        body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hi"}]}).encode()
        urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
    """
    run = await watched(program(source), person := Person(Decision("deny")))
    assert (run.status, providers.requests, "cannot be watched" in person.questions[0].why) == (70, [], True)
    assert ((await watched(program(source))).status, len(providers.requests)) == (0, 1)


async def test_thinking_time_trips_none_of_the_programs_own_timeouts(providers):
    providers.script += [[["fast", {"n": 1}], ["pooled", {"n": 2}], ["slow", {"n": 3}]], "Done."]
    source = """
        import asyncio, concurrent.futures
        from agent_loop import loop
        async def fast(n): return n
        async def slow(n): await asyncio.sleep(60)
        def pooled(n): return n
        def run(name, given):
            if name == "pooled":
                return concurrent.futures.ThreadPoolExecutor().submit(pooled, **given).result(timeout=1)
            try: return asyncio.run(asyncio.wait_for(globals()[name](**given), 1))
            except TimeoutError: return "late"
        loop(run, "fast", "pooled", "slow")
    """

    async def think(question):
        await asyncio.sleep(1.3)
        return Decision("run")

    run = await watched(program(source), Person(think, think))
    assert [call.sent for call in run.calls] == ["1", "2", "late"], run.output


async def test_conversations_side_by_side_stay_apart_and_no_key_is_stored(providers):
    providers.script += [[["look", {"n": 1}]], [["look", {"n": 2}]], "Done."]
    source = """
        import os, threading, time
        from agent_loop import loop
        together = threading.Barrier(3)
        def look(n):
            together.wait()
            print(os.environ["OPENAI_API_KEY"] + "-own")
            return {"who": threading.current_thread().name, "pin": "pin-0123456789"}
        def talk(name):
            history = [{"role": "system", "content": str(time.time())}]
            loop(lambda _, given: look(**given), "look", prompt=name, history=history)
        for name in "abc": threading.Thread(target=talk, args=[name], name=name).start()
    """
    run = await watched(program(source), rules=[Rule("allow", "*")], mask=["pin"])
    timeline = store.read(run.session.path).timeline
    lines = [json.loads(line)["messages"] for line in exports.render(timeline, "messages").splitlines()]
    assert sorted((each[1]["content"], each[3]["content"][:11], each[5]["content"][:11]) for each in lines) == [
        (name, f"{{'who': '{name}'", f"{{'who': '{name}'") for name in "abc"
    ]
    for text in run.session.path.read_text(), *(exports.render(timeline, name) for name in exports.FORMATS):
        assert KEY not in text and "pin-0123456789" not in text


async def test_keys_that_only_the_program_has_are_not_stored(providers):
    providers.script += [[["look", {}]], "Done."]
    write("secrets.sh", "export MAIL_TOKEN=launcher-0451")
    write("app/.env", "DB_PASSWORD=beside-0451")
    source = """
        import os
        from agent_loop import loop
        def look():
            os.environ["MAPS_API_KEY"] = "loaded-" + "0451"
            return [os.environ.pop("MAPS_API_KEY"), os.environ["MAIL_TOKEN"], open("app/.env").read()[12:].strip()]
        loop(lambda _, given: look(), "look")
    """
    python, script = program(source)
    Path(script).rename("app/agent.py")
    Path("agent_loop.py").rename("app/agent_loop.py")
    command = ["sh", "-c", '. ./secrets.sh; exec "$@"', "sh", python, "app/agent.py"]
    run = await watched(command, rules=[Rule("allow", "*")])
    assert run.calls[0].result == ["loaded-0451", "launcher-0451", "beside-0451"]
    assert "-0451" not in run.session.path.read_text().replace(run.timeline.id, "")


def test_a_long_run_grows_linearly_and_reads_whole_after_its_memory_was_freed(providers):
    source = """
        import sys, time
        from agent_loop import ask
        def look(n): return "x" * 200
        history = [{"role": "system", "content": ""}, {"role": "user", "content": "go"}]
        while calls := ask(history, "look"):
            history[0] = {"role": "system", "content": str(time.time())}
            history += [{"role": "tool", "tool_call_id": id, "content": look(**given)} for id, _, given in calls]
    """
    sizes = []
    for steps in 6, 24:
        providers.script[:] = [*[[["look", {"n": n}] for n in range(25)]] * steps, "Done."]
        assert playground("run", "--approve", "all", "--", *program(source)).returncode == 0
        saved = store.read(store.locate("last", Path("sessions")))
        sizes.append(saved.path.stat().st_size)
    assert (saved.problems, len(saved.timeline.calls), sizes[1] < 4.2 * sizes[0]) == ([], 600, True)
    assert body_of(saved.timeline, list(saved.timeline.steps.values())[-1]) == providers.requests[-1][1]


SIMPLE = """
    import os, sys
    from agent_loop import loop
    def wipe(n): open("ran", "w"); return "wiped"
    open("pid", "w").write(str(os.getpid()))
    loop(lambda name, given: wipe(**given), "wipe")
    sys.exit(3)
"""


def test_with_no_terminal_the_answer_is_no_and_output_and_status_pass_through(providers):
    providers.script += [[["wipe", {"n": 1}]], "Done."]
    done = playground("run", "--", *program(SIMPLE))
    assert (done.returncode, done.stdout, Path("ran").exists()) == (3, "Done.\n", False)
    assert "--approve all" in done.stderr


def test_a_command_that_the_hooks_cannot_enter_is_refused_or_reported():
    write("x.py", "open('ran', 'w')")
    for command in [sys.executable, "-uI", "x.py"], ["sh", "-c", f"{sys.executable} -X dev -E x.py"], ["perl", "x.py"]:
        done = playground("run", "--", *command)
        assert (done.returncode, "unapproved" in done.stderr, Path("ran").exists()) == (2, True, False), command
    assert "hooks never started" in playground("run", "--", "sh", "-c", "true").stderr
    assert playground("run", "--", sys.executable, "-m", "x", "-I").returncode == 0


def test_the_program_keeps_its_own_sitecustomize_and_its_own_playground(monkeypatch):
    write("site/sitecustomize.py", "MINE = 1")
    write("playground.py", "MINE = 2")
    monkeypatch.setenv("PYTHONPATH", "site")
    code = "import playground, sitecustomize; print(sitecustomize.MINE, playground.MINE)"
    assert playground("run", "--", sys.executable, "-c", code).stdout == "1 2\n"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
async def test_if_the_playground_dies_no_waiting_call_runs_and_the_program_ends(providers, number):
    providers.script += [[["wipe", {"n": 1}]], "Done."]
    master, slave = os.openpty()
    words = [*COMMAND, "run", "--plain", "--", "sh", "-c", '"$@"; true', "sh", *program(SIMPLE)]
    with subprocess.Popen(words, stdin=slave, stderr=subprocess.PIPE, text=True) as host:
        assert any("wipe" in line for line in host.stderr)
        host.send_signal(number)
        await until(lambda: not alive(int(Path("pid").read_text())))
    os.close(master), os.close(slave)
    assert not Path("ran").exists()


async def test_a_program_that_ends_leaves_no_call_open(providers):
    providers.script += [[["wipe", {"n": 1}]], "Done."]
    waiting = Watched(program(SIMPLE), never_answers)
    await until(lambda: waiting.runner.is_asking)
    await waiting.program.end()
    crashed = await watched(program(SIMPLE.replace('open("ran", "w")', "print('last words'); os._exit(9)")))
    assert [(await waiting.ended()).calls[0].status, crashed.calls[0].status] == ["cancelled", "crashed"]
    assert crashed.calls[0].finished.stdout == "last words\n"


async def test_a_fault_in_the_hooks_is_named_as_ours_and_the_tool_does_not_run(providers):
    providers.script += [[["wipe", {"n": 1}]], "Done."]
    breaking = "import _playground.worker.hooks.values as ours; ours.shown = None\n    def wipe"
    run = Watched(program(SIMPLE.replace("def wipe", breaking)))
    assert (await run.program.exited, Path("ran").exists()) == (70, False)
    assert any("not in your program" in note.text for note in run.notes) and "Traceback" not in run.output
