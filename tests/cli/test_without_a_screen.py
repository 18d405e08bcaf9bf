"""The loop that a coding agent uses: `show`, `rerun`, refusals and the skill."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import REPOSITORY, playground, strict, write
from support.programs import program

from playground.cli import transcript
from playground.engine.allowances import how_to_allow
from playground.engine.approval import Decision
from playground.errors import UsageError
from playground.sessions import events as ev
from playground.sessions.named_call import find_call
from playground.sessions.timeline import Timeline
from playground.settings import Rule

KIT = '''
    def share(n: int) -> float:
        """Share the bill.

        Args:
            n: How many guests there are besides the host.
        """
        open("ran", "a").write(str(n))
        people = n
        return 12 / people
'''
FIXED = KIT.replace("people = n", "people = n + 1")
AGENT = """
    from agent_loop import loop
    from tools.kit import share
    def run(name, given):
        try: return share(**given)
        except Exception as error: return repr(error)
    while line := input(): loop(run, "share", prompt=line)
"""


def recorded(*outcomes):
    """A timeline with a call of `look` for each outcome. None is a failure."""
    timeline = Timeline([ev.SessionStarted(id="day")])
    for number, result in enumerate(outcomes):
        error = ev.Failure(type="KeyError", message="gone") if result is None else None
        timeline.apply(ev.CallProposed(id=f"call_{number}x", tool="look", arguments={"n": number}, origin="hand"))
        timeline.apply(
            ev.CallFinished(id=f"call_{number}x", status="error" if error else "ok", result=result, error=error)
        )
    return timeline


def shown(timeline):
    return "\n".join(transcript.conversation(timeline, full=False))


@pytest.mark.parametrize(("name", "found"), [("failed", 1), ("look", 2), ("call_0x", 0), ("call_1", 1)])
def test_a_call_is_found_by_any_of_its_names(name, found):
    assert find_call(recorded(None, None, 1), name).id == f"call_{found}x"


@pytest.mark.parametrize(("name", "said"), [("failed", "No call failed"), ("call", "2 calls"), ("lok", "mean '?look")])
def test_a_name_that_fits_no_one_call_is_refused(name, said):
    with pytest.raises(UsageError, match=said):
        find_call(recorded(1, 2), name)


def test_a_long_session_keeps_its_failure_and_its_end_and_counts_the_rest():
    text = shown(recorded(*["x" * 5000] * 100, None, *["x" * 5000] * 400))
    ids = re.findall(r"^call_\d+x", text, re.M)
    assert len(text) < 9000
    assert {"call_100x", "call_500x"} <= set(ids)
    assert len(ids) + sum(map(int, re.findall(r"… (\d+) calls left out", text))) == 501
    assert "playground show day --full" in text


@pytest.mark.parametrize(
    "table", [[{"tea": "green", "n": 1}, {"tea": "oolong", "n": 2}], "|tea|n|\n|-|-|\n|green|1|\n|oolong|2|"]
)
def test_a_table_keeps_its_columns(table):
    assert shown(recorded(table)).endswith("  tea     n\n  green   1\n  oolong  2")


@pytest.mark.parametrize(("full", "lines"), [(False, range(500, 1000)), (True, [9000])])
def test_one_long_call_keeps_both_ends_unless_it_is_shown_whole(full, lines):
    timeline = recorded("\n".join(f"line {n}" for n in range(9000)))
    text = transcript.one_call(timeline, timeline.calls["call_0x"], full)
    assert text.count("line ") in lines
    assert "line 8999" in text
    assert ("--call call_0x --full" in text) is not full


@pytest.mark.slow
async def test_a_refusal_names_a_flag_and_a_rule_that_allow_that_call_alone(start):
    engine = await start("def send(to: str, cc: list[str], how: dict, at: int | None = None, password: str = ''): pass")
    said, given = [], {"to": "it's *", "cc": ["a"], "how": {"is fast": True}, "password": "hunter*22222"}

    async def refuse(question):
        said[:] = how_to_allow(question, engine.runner)
        return Decision("deny")

    engine.runner.gate.approver = refuse
    await engine.runner.call("send", given, "replay")
    flag, table, left_open = said
    rule = Rule.allowing(shlex.split(flag.partition("--allow ")[2])[0])
    assert Rule(**tomllib.loads("rule = " + table.partition(": ")[2])["rule"]) == rule
    assert "hunter" not in flag + table
    assert "leaves password open" in left_open
    engine.runner.policy.flag_rules.append(rule)
    changes = [{}, {"to": "it's me"}, {"cc": ["a", "b"]}, {"how": {"is fast": False}}, {"at": 3}]
    statuses = [(await engine.runner.call("send", given | each, "replay")).status for each in changes]
    assert statuses == ["ok", "denied", "denied", "denied", "denied"]


@pytest.fixture
def failed_program(providers):
    write("tools/kit.py", KIT)
    providers.script += [[["share", {"n": 3}]], [["share", {"n": 0}]], "Done."]

    def run(*words):
        return playground("run", *words, "--", *program(AGENT), stdin="go\n\n")

    return run


@pytest.mark.slow
def test_a_programs_call_is_rerun_alone_and_asks_no_model(failed_program, providers):
    failed_program("--approve", "all")
    asked = len(providers.requests)
    write("tools/kit.py", FIXED)
    record = strict(playground("rerun", "failed", "n=5", "--json").stdout)
    assert {"path": "result", "new": 2.0} in record["differences"]
    assert Path("ran").read_text() == "305"
    assert len(providers.requests) == asked
    assert strict(playground("show", "last", "--call", "share", "--json").stdout)["id"] == record["id"]


@pytest.mark.slow
@pytest.mark.parametrize("words", [[], ["--tools", "tools"]], ids=["in its program", "with tools"])
def test_a_call_that_was_never_approved_runs_only_with_the_flag_that_is_named(failed_program, words):
    assert "--allow 'share(n=3)'" in failed_program().stderr
    refused = playground("rerun", "share", "n=2", *words)
    assert (refused.returncode, Path("ran").exists()) == (1, False)
    flag = shlex.split(re.search("--allow .*", refused.stderr)[0])
    assert playground("rerun", "failed", *words, *flag).returncode == 0
    assert Path("ran").read_text() == "2"


@pytest.mark.slow
def test_an_imported_call_is_rerun_on_the_projects_tools_once_it_is_allowed():
    write("tools/kit.py", "def soil_moisture(bed: str): return 7")
    words = "rerun", "failed", "--session", REPOSITORY / "tests/importers/traces/otel_genai.json.gz", "--json"
    assert strict(playground(*words).stdout)["status"] == "denied"
    record = strict(playground(*words, "--allow", 'soil_moisture(bed="orchard")').stdout)
    assert {"path": "result", "new": 7} in record["differences"]


@pytest.mark.slow
def test_a_session_from_elsewhere_does_not_choose_the_command(failed_program):
    failed_program("--approve", "all")
    (session,) = Path("sessions").glob("*.jsonl")
    session.write_text(session.read_text().replace("agent.py", "other.py"))
    assert "To run it, add: -- " in playground("rerun", "failed").stderr


@pytest.mark.slow
@pytest.mark.parametrize("way_in", ["call", "run"])
def test_the_skills_commands_lead_from_a_failure_to_a_passing_test(way_in, failed_program):
    playground("init", "--skill")
    text = Path(".claude/skills/playground/SKILL.md").read_text()
    assert Path(".agents/skills/playground/SKILL.md").read_text() == text
    assert not Path("playground.toml").exists()

    def follow(block):
        names = {"playground": [sys.executable, "-m", "playground"], "python": [sys.executable]}
        names["pytest"] = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest"]
        for line in block.splitlines():
            first, *words = shlex.split(line.replace("-- python", f"-- {shlex.quote(sys.executable)}"))
            yield subprocess.run([*names[first], *words], input="", capture_output=True, text=True)

    find, read, rerun, save_calls, save_run = re.findall(r"^```sh\n(.*?)^```", text, re.S | re.M)
    playground("call", "share", "n=0") if way_in == "call" else failed_program("--approve", "all")
    assert "return 12 / people" in list(follow(find))[-1].stdout
    assert "people = 0" in next(follow(read)).stdout
    write("tools/kit.py", KIT.replace("people = n", "people = n or 1"))  # the call before it gives what it gave
    for done in follow(rerun + (save_calls if way_in == "call" else save_run)):
        assert done.returncode == 0, done.stdout + done.stderr
    assert ("1 passed" if way_in == "call" else "the test passes") in done.stdout + done.stderr
