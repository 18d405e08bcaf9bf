"""A program's life under `run`: its timeouts, threads, keys, children, output and end."""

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

pytestmark = pytest.mark.slow


async def test_thinking_time_trips_none_of_the_programs_own_timeouts(providers):
    providers.script += [[["fast", {"n": 1}]], "Done."]
    source = """
        import asyncio, concurrent.futures
        from agent_loop import loop
        def talk(): loop(lambda name, given: "fast", "fast")
        concurrent.futures.ThreadPoolExecutor().submit(talk).result(timeout=2)
        async def main():
            await asyncio.wait_for(asyncio.to_thread(talk), 2)
            try: await asyncio.wait_for(asyncio.sleep(60), 0.1)
            except TimeoutError: print("late")
        asyncio.run(main())
    """

    async def think(question):
        await asyncio.sleep(2.2)
        return Decision("run")

    run = await watched(program(source), Person(think, think))
    assert run.output.split() == ["Done.", "Done.", "late"]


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
    write("docker", "#!/bin/sh\ntouch ran").chmod(0o755)
    for command in (
        [sys.executable, "-uI", "x.py"],
        ["sh", "-c", f"{sys.executable} -X dev -E x.py"],
        ["./docker", "run"],
    ):
        done = playground("run", "--", *command)
        assert (done.returncode, "unapproved" in done.stderr, Path("ran").exists()) == (2, True, False), command
    unseen = playground("run", "--approve", "none", "--", "sh", "-c", "true")
    assert (unseen.returncode, "were not gated" in unseen.stderr, "NOT PROTECTED" in unseen.stderr) == (70, True, True)
    assert playground("run", "--", sys.executable, "-m", "x", "-I").returncode == 0


def test_the_program_keeps_its_own_sitecustomize_and_its_own_playground(monkeypatch):
    write("site/sitecustomize.py", "MINE = 1")
    write("playground.py", "MINE = 2")
    monkeypatch.setenv("PYTHONPATH", "site")
    code = "import playground, sitecustomize; print(sitecustomize.MINE, playground.MINE)"
    assert playground("run", "--", sys.executable, "-c", code).stdout == "1 2\n"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_playground_dies_of_the_signal_that_its_program_died_of(number):
    code = f"import signal; signal.raise_signal({int(number)})"
    assert playground("run", "--", sys.executable, "-c", code).returncode == -number


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.cold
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
    breaking = "import _playground.worker.hooks.declared as ours; ours.describe = None\n    def wipe"
    run = Watched(program(SIMPLE.replace("def wipe", breaking)))
    assert await run.program.exited == 70
    assert not Path("ran").exists()
    assert any("not in your program" in note.text for note in run.notes)
    assert "Traceback" not in run.output


async def test_a_child_that_outlives_the_run_goes_on_until_it_offers_a_model_tools(providers, monkeypatch):
    providers.script += [[["wipe", {"n": 1}]], "Done."]
    monkeypatch.setenv("TMPDIR", str(write("t" * 90 + "/file", "").parent.absolute()))  # too long for a socket
    python, _ = program("from agent_loop import loop\nprint(42, flush=True)\nloop(lambda *_: open('ran', 'w'), 'wipe')")
    job = f"while [ ! -e over ]; do sleep 0.05; done; {python} agent.py > late 2>&1; touch ended"
    starter = f"import subprocess as s; s.Popen({job!r}, shell=True, stdout=s.DEVNULL, stderr=s.DEVNULL)"
    assert playground("run", "--", python, "-c", starter).returncode == 0
    write("over", "")
    await until(Path("ended").exists)
    assert Path("late").read_text().startswith("42\nplayground: the playground has ended")
    assert not Path("ran").exists()


async def test_a_projects_own_package_called_agents_is_left_alone():
    write("agents/__init__.py", "")
    write("agents/agent.py", "")
    write("agents/tool.py", "print('imported')")
    assert (await watched(program("import agents.agent"))).output == ""


async def test_output_is_kept_whole_up_to_the_limit():
    run = await watched(program("for n in range(5000): print(f'row {n:04} of the report')"), max_output_bytes=200_000)
    assert run.output.count("of the report") == 5000
    run = await watched(program("print('x' * 300_000)"), max_output_bytes=100_000)
    assert "left out: the max_output_bytes setting" in run.output


async def test_a_typed_password_is_not_stored(providers):
    providers.script += ["Done."]
    source = """
        import getpass
        from agent_loop import loop
        given = [getpass.getpass("Open sesame "), input("Your API key: "), input("Name: ")]
        loop(None, prompt=" ".join(given))
    """
    run = Watched(program(source))
    for prompt, line in ("Open sesame", "hunter2-Xy77"), ("Your API key", "abc-0451"), ("Name", "Mira"):
        await until(lambda prompt=prompt: prompt in run.output)
        run.program.keyboard.type([line])
    await run.ended()
    assert providers.requests[0][1]["messages"][0]["content"] == "hunter2-Xy77 abc-0451 Mira"
    assert [note.text for note in run.notes if note.kind == "input"] == ["[masked]", "[masked]", "Mira"]
    assert "[masked] [masked] Mira" in run.session.path.read_text()
    assert "hunter2" not in run.session.path.read_text()
