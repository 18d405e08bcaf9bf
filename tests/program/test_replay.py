"""`run --replay`, and the same as a pytest case."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import Person, playground
from support.programs import program, watched

from playground.engine.approval import Decision
from playground.program.restarts import start_again
from playground.program.run_state import Memory, Restart
from playground.program.tape import Tape
from playground.program.verdict import verdict

pytestmark = pytest.mark.slow

AGENT = """
    import os, random, sys, threading, time
    from agent_loop import loop
    def look(n, pin=None): return {"rate": %s, "at": time.time()}
    def talk(name):
        time.sleep(random.random() / 10)
        loop(lambda _, given: look(**given), "look", prompt=name, user=%s, metadata={"run": os.getpid()})
    for name in input().split(): threading.Thread(target=talk, args=[name]).start()
"""


def replay(source, *words):
    done = playground("run", "--replay", "last", *words, "--", *program(source))
    return done.returncode, done.stderr


def test_a_replay_matches_by_content_honours_ignore_and_names_the_first_difference(providers, monkeypatch):
    providers.script += [[["look", {"n": 1, "pin": "pin-0123456789"}]], "Done."]
    monkeypatch.setenv("PLAYGROUND_MASK", '["pin"]')
    playground("run", "--approve", "all", "--", *program(AGENT % (1, 1)), stdin="a b c\n")
    monkeypatch.delenv("OPENAI_API_KEY")
    usual = "--approve", "all", "--ignore", "at"
    assert "Set PLAYGROUND_SECRET_PIN" in replay(AGENT % (1, 1), *usual)[1]
    monkeypatch.setenv("PLAYGROUND_SECRET_PIN", "pin-9876543210")
    for source, words, status, said in [
        (AGENT % (1, 1), usual, 0, "the same as the recording, in 6 requests"),
        (AGENT % (2, 1), usual, 1, "result.rate\n    old: 1\n    new: 2"),
        (AGENT % (1, 2), usual, 1, "request.user\n    old: 1\n    new: 2"),
        (AGENT % (1, 2), (*usual, "--ignore", "user"), 0, "the same"),
        (AGENT % (1, 1), usual[2:], 1, "was not approved"),
        ((AGENT % (1, 1)).replace("split()", "split()[:2]"), usual, 1, "after 4 of 6 recorded requests"),
    ]:
        got, stderr = replay(source, *words)
        assert (got, said in stderr) == (status, True), stderr

    assert replay(AGENT % (1, 1), "--ignore", "at", "--save", "tests/talk.run.yaml")[0] == 0
    pytest_command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "no:hypothesispytest"]
    assert "1 passed" in subprocess.run(pytest_command, cwd="tests", capture_output=True, text=True).stdout
    program(AGENT % (2, 1))
    assert "result.rate" in subprocess.run(pytest_command, cwd="tests", capture_output=True, text=True).stdout
    assert (len(providers.requests), len(list(Path("sessions").glob("*.jsonl")))) == (6, 1)


RESTARTED = """
    import os, time, uuid
    from agent_loop import ask, loop
    def store(n):
        with open("stored", "a") as file: file.write(f"{n} ")
        return f"%s {uuid.uuid4()} at {time.time()}"
    def consult(n):
        ask([{"role": "assistant", "content": "Hm."}] * 9)
        return "consulted"
    def fetch(n): return open("stored").read()
    loop(lambda name, given: globals()[name](**given), "store", "consult", "fetch")
"""


async def test_calls_that_a_restart_answered_from_the_record_run_in_its_replay(providers):
    async def edit(question):
        return Decision("run", edited=await question.check({"n": 30}))

    stores = [["store", {"n": n}] for n in (1, 2, 3)]
    providers.script += [stores, [["consult", {"n": 1}]], [["fetch", {"n": 1}]], "Done."]
    command, memory = program(RESTARTED % "kept"), Memory()
    run = await watched(command, Person(Decision("run"), Decision("deny"), edit), memory=memory)
    for _ in range(2):
        await start_again(command, run.runner, run.program.state.tools, run.calls[-1], Restart(), memory).exited
    assert Path("stored").read_text() == "1 30 "

    Path("stored").unlink()
    again = await watched(command, tape=Tape(run.session.masked()))
    assert verdict(again.program) == []
    assert [bool(each.started) for each in again.calls] == [True, False, True, False, True]
    assert again.calls[-1].result == "1 30 "

    changed = await watched(program(RESTARTED % "lost"), tape=Tape(run.session.masked()))
    assert "lost" in "\n".join(verdict(changed.program))


def test_a_session_without_a_recording_is_refused():
    Path("tools").mkdir()
    Path("tools/kit.py").write_text("def one(): return 1")
    playground("call", "one")
    status, said = replay("pass")
    assert (status, "nothing to replay" in said) == (2, True)
