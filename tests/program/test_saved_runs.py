"""Saved runs under ordinary change, and evals of whole programs."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import formats, playground, write
from support.programs import program, watched

from playground.program.saved_run import SavedRun, save
from playground.program.tape import Tape
from playground.program.verdict import sameness, verdict
from playground.sessions import store

pytestmark = pytest.mark.slow

AGENT = """
    import datetime, random, sys, uuid
    from agent_loop import loop
    def look(n):
        open("ran", "a").write("look ")
        return {"ticket": str(uuid.uuid4()), "owed": 12.5, "debug": random.random() + 900}
    def refund(n):
        open("ran", "a").write("refund ")
        return "Paid ticket " + n
    def run(name, given):
        result = globals()[name](**given)
        return "{ticket} owes {owed}".format(**result) if name == "look" else result
    system = f"You help with refunds. It is {datetime.datetime.now()}."
    loop(run, "look", "refund", history=[{"role": "system", "content": system}])
"""


def quotes_the_ticket(handler, body):
    calls = [["refund", {"n": body["messages"][-1]["content"].split()[0]}]]
    return 200, *formats.as_bytes(formats.for_path(handler.path)(body, 1, None, calls), handler.path)


@pytest.fixture
async def recorded(providers):
    providers.script += [[["look", {"n": 1}]], quotes_the_ticket, "Refunded it."]
    run = await watched(program(AGENT), approve="all")
    providers.requests.clear()
    return store.read(run.session.path).timeline


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("", "", "2 generated values differed: 1 UUID and 1 time."),
        ("You help", "You kindly help", 'words: added "kindly"'),
        ("now()}", "now() - datetime.timedelta(1)}", "Request 1 differs in the system prompt."),
        ("str(uuid.uuid4())", "str(uuid.UUID(int=7))", "result.ticket"),
        (" owes ", " is owed ", "Request 2 differs in a tool's result."),
        ('        return "{t', '        print(result)\n        return "{t', "result.debug"),
        ("system}])", "system}]); 1 / 0", "crashed with ZeroDivisionError"),
        ("system}])", "system}]); sys.exit(3)", "status 3, and in the recording exited with 0"),
    ],
)
async def test_only_what_the_run_made_may_differ(recorded, old, new, said):
    again = await watched(program(AGENT.replace(old, new)), tape=Tape(recorded), approve="all")
    assert said in "\n".join(verdict(again.program) if old else verdict(again.program) or [sameness(again.program)])


async def test_accepting_pays_only_from_the_change_on_and_leaves_expect_alone(recorded, providers):
    save(recorded, program(AGENT), [], path := Path("refund.run.yaml"))
    path.write_text(text := path.read_text() + "# Ours.\n")
    assert "output_has:\n    - Refunded it." in text
    program(AGENT.replace("Paid ticket", "Repaid ticket"))
    assert (await SavedRun(path).check({})).verdict == "differs"
    accepted = await SavedRun(path).check({}, accept=True)
    assert "Request 3 of 3 went to the model" in accepted.lines[0]
    assert ((await SavedRun(path).check({})).verdict, len(providers.requests), path.read_text()) == ("same", 1, text)

    program(AGENT.replace("Paid ticket", "Repaid ticket").replace("    loop(", "    sys.stdout = sys.stderr; loop("))
    assert "expect.output_has: The output lacks 'Refunded it.'" in (await SavedRun(path).check({}, True)).lines[0]


async def test_accepting_runs_no_call_that_the_recording_lacks(recorded, providers):
    save(recorded, program(AGENT), [], path := Path("refund.run.yaml"))
    before, providers.script[1] = path.with_suffix(".json").read_text(), [["refund", {"n": "all"}]]
    program(AGENT.replace("You help", "You kindly help"))
    Path("ran").unlink()
    checked = await SavedRun(path).check({}, accept=True)
    assert checked.lines[0].startswith('Not accepted. refund(n="all") needs approval')
    assert (Path("ran").read_text(), path.with_suffix(".json").read_text()) == ("look ", before)


def test_the_commands_name_the_difference_and_how_to_accept_it(recorded, providers):
    command = program(AGENT.replace("You help", "You kindly help"))
    saved = playground("run", "--replay", "last", "--save", "a.run.yaml", "--", *command)
    assert "it does not pass" in saved.stderr
    assert "playground replay --accept a.run.yaml" in playground("replay", ".").stdout
    live = playground("run", "--replay", "last", "--live", "--approve", "all", "--", *command)
    assert (live.returncode, len(list(Path("sessions").glob("*.jsonl")))) == (0, 2)
    assert "Requests 1 to 3 of 3 went to the model" in live.stderr
    words = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "no:hypothesispytest"]
    done = subprocess.run([*words, "--playground-accept", "--playground-approve=all"], capture_output=True, text=True)
    assert "The recording was updated. Requests 1 to 3" in done.stdout


SIDE = """
    import json, os, urllib.request, httpx2
    from agent_loop import loop
    base = os.environ["OPENAI_BASE_URL"]
    print(httpx2.post(base + "/embeddings", json={"input": "kettle"}).json())
    print(urllib.request.urlopen(base + "/files/1/content").read())
    with httpx2.stream("POST", base + "/audio/speech", json={"text": "hi"}) as sound: print(sound.read())
    loop(None, "look")
"""


SIDE_IN_NODE = """
    import { randomUUID } from "node:crypto";
    const base = process.env.OPENAI_BASE_URL;
    const post = (path, body) => fetch(base + path, { method: "POST", body: JSON.stringify(body) });
    console.log(await (await post("/embeddings", { input: "kettle" })).json());
    console.log(await (await fetch(base + "/files/1/content")).arrayBuffer());
    console.log(await (await post("/audio/speech", { text: "hi" })).arrayBuffer());
    const content = `${randomUUID()} ${crypto.randomUUID()} ${new Date().toISOString()}`;
    await post("/chat/completions", { model: "gpt-4.1", messages: [{ role: "user", content }] });
"""
in_node = pytest.param(
    SIDE_IN_NODE,
    lambda source: ["node", str(write("agent.mjs", source))],
    marks=pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed"),
)


@pytest.mark.parametrize(("source", "command"), [(SIDE, program), in_node], ids=["python", "node"])
async def test_a_replay_sends_the_provider_nothing(providers, source, command):
    def answer(handler, body):
        if "chat" in handler.path:
            return 200, *formats.as_bytes(formats.for_path(handler.path)(body, 0, "Done.", []), handler.path)
        return (200, "application/json", b'{"data": [0.5]}') if "input" in body else (200, "audio/mpeg", b"\xff\xfb")

    providers.script.append(answer)
    first = await watched(command(source))
    recorded = store.read(first.session.path).timeline
    again = await watched(command(source), tape=Tape(recorded))
    assert (verdict(again.program), again.program.console.output) == ([], first.program.console.output)
    changed = await watched(command(source.replace("kettle", "pot")), tape=Tape(recorded))
    assert verdict(changed.program)[0] == "POST /v1/embeddings to the provider differs."
    assert len(providers.requests) == 4


def test_an_eval_runs_programs_with_stand_ins_and_nothing_unapproved(providers):
    providers.script += [[["look", {"n": 1}]], [["refund", {"n": "7"}]], "Refunded it."]
    command = program(AGENT.replace("    system =", "    print('Hello', input())\n    system ="))
    down, paid = {"look": {"error": "The database is down"}}, {"refund": {"result": "Paid"}}
    cases = [
        ("pass", paid, {"calls": [{"tool": "look", "arguments": {"n": 1}}], "output_has": ["Hello Ada"]}),
        ("wrong_tool", down, {"never": ["refund"]}),
        ("wrong_tool", down | paid, {"calls": [{"tool": "refund"}, {"tool": "look"}]}),
        ("too_many_calls", down, {"max_calls": 1}),
        ("wrong_output", down | paid, {"output_has": ["Sorry"]}),
        ("not_judged", down, {}),
        ("not_judged", down | paid, {"never": ["refunds"]}),
    ]
    listed = [{"command": command, "input": ["Ada"], "stand_ins": pins, "expect": expect} for _, pins, expect in cases]
    write("playground.toml", 'rules = [{action = "allow", tool = "look"}]')
    done = playground("eval", write("programs.yaml", json.dumps({"cases": listed})), "--json")
    assert [each["verdict"] for each in json.loads(done.stdout)["trials"]] == [each[0] for each in cases]
    assert Path("ran").read_text() == "look "
    assert "The database is down" in json.dumps(providers.requests)
