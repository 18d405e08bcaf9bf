"""Replaying sessions and saved cases, from the command line and under pytest."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import Person, playground, strict, write
from support.scripted import calls

from playground.engine.approval import Decision, StandIn
from playground.replay.comparison import Ignored, differences
from playground.replay.recorded import of_session
from playground.replay.replayer import replay
from playground.replay.saved_case import save_case
from playground.sessions import store

TOOLS = """
    import os
    from playground import tool

    seen = []

    @tool
    def add(item: str) -> dict:
        seen.append(item)
        with open("effects", "a") as file:
            file.write(item)
        return {"count": len(seen), "id": os.urandom(4).hex()}

    @tool
    def half(number: int) -> float:
        return number / 2

    @tool
    def fail() -> None:
        raise KeyError("nope")

    @tool(trace_mask=["pin"])
    def unlock(pin: int) -> str:
        return f"{pin} opens: {pin == 49152}"

    @tool(trace=False)
    def private(text: str) -> str:
        return text

    @tool(requires_approval=True)
    def wipe() -> str:
        return "wiped"
"""


def edit(old, new):
    path = Path("tools/kit.py")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def record(start):
    async def record(*made):
        engine = await start(TOOLS)
        for tool, arguments in made:
            await engine.runner.call(tool, arguments)
        engine.session.close()
        Path("effects").unlink(missing_ok=True)
        return engine

    return record


def replayed(*words):
    done = playground("replay", *words, "--json")
    return done.returncode, [each["verdict"] for each in strict(done.stdout)["calls"]]


def run_pytest(*words, cwd="."):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-p", "no:hypothesispytest", *words]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, timeout=300)


@pytest.mark.slow
async def test_calls_run_in_order_in_a_fresh_worker_for_each_session(record):
    await record(("add", {"item": "a"}), ("add", {"item": "b"}), ("fail", {}), ("half", {"number": "x"}))
    assert replayed("last", "last", "--approve", "all", "--ignore", "id") == (0, ["same"] * 8)
    assert Path("effects").read_text() == "abab"
    assert len(store.session_files(Path("sessions"))) == 1


@pytest.mark.slow
async def test_a_difference_a_missing_tool_and_a_narrower_schema_are_each_reported(record):
    await record(("half", {"number": 3}), ("fail", {}), ("add", {"item": "a"}))
    edit("number / 2", "number // 2")
    edit("def fail", "def fails")
    edit("item: str", "item: int")
    done = playground("replay", "last", "--approve", "all")
    assert done.returncode == 1
    assert "differs  half(number=3)" in done.stdout
    assert "old: 1.5" in done.stdout and "new: 1\n" in done.stdout
    assert "There is no tool called 'fail' now. Did you mean fails?" in done.stdout
    assert "The schema no longer accepts these arguments." in done.stdout
    assert replayed("last", "--approve", "all", "--accept") == (1, ["accepted", "gone", "refused"])


@pytest.mark.slow
async def test_nothing_runs_without_approval(record):
    await record(("add", {"item": "a"}))
    done = playground("replay", "last")
    assert (done.returncode, "--approve all" in done.stderr) == (1, True)
    write("playground.toml", '[[rules]]\naction = "deny"\ntool = "add"')
    assert replayed("last", "--approve", "all", "--accept") == (1, ["not_run"])
    assert not Path("effects").exists()


@pytest.mark.slow
async def test_what_was_denied_or_answered_by_a_stand_in_never_runs(start, model):
    engine = await start(TOOLS, Person(Decision("deny"), Decision("answer", answer="fine")))
    model.script(calls(("add", {"item": "a"}), ("add", {"item": "b"}), ("add", "{"), ("made_up", {})))
    await engine.ask("go")
    engine.runner.gate.stand_ins["add"] = StandIn("result", 1)
    await engine.runner.call("add", {"item": "c"})
    await engine.runner.call("private", {"text": "hush"})
    assert replayed("last", "--approve", "all") == (0, ["skipped"] * 6)
    assert not Path("effects").exists()


async def test_an_edited_call_is_replayed_as_it_ran(start, model):
    async def edit_it(question):
        return Decision("run", edited=await question.check({"number": 8}))

    engine = await start(TOOLS, Person(edit_it))
    model.script(calls(("half", {"number": 2})))
    await engine.ask("go")
    recorded = of_session(engine.session.masked())
    assert [(each.recorded.arguments, each.verdict) async for each in replay(engine.runner, recorded)] == [
        ({"number": 8}, "same")
    ]
    engine.runner.gate.approver = Person(Decision("answer", answer=4.0))
    assert [each.verdict async for each in replay(engine.runner, recorded)] == ["not_run"]


@pytest.mark.slow
async def test_accepting_appends_to_the_session_and_holds_for_later_replays(record):
    engine = await record(("half", {"number": 3}))
    before = engine.session.path.read_bytes()
    edit("number / 2", "number // 2")
    assert replayed("last", "--approve", "all", "--accept") == (0, ["accepted"])
    assert engine.session.path.read_bytes().startswith(before)
    assert replayed("last", "--approve", "all") == (0, ["same"])
    edit("number // 2", "number / 2")
    assert replayed("last", "--approve", "all") == (1, ["differs"])


@pytest.mark.slow
async def test_a_session_that_is_open_is_not_written_to(start):
    engine = await start(TOOLS)
    await engine.runner.call("half", {"number": 3})
    edit("number / 2", "number // 2")
    done = playground("replay", "last", "--approve", "all", "--accept")
    assert (done.returncode, "Nothing was accepted" in done.stderr) == (2, True)
    assert store.session_files(Path("sessions")) == [engine.session.path]


@pytest.mark.slow
async def test_a_call_that_was_fixed_and_rerun_is_expected_as_fixed(start):
    engine = await start(TOOLS)
    broken = await engine.runner.call("fail", {})
    edit('raise KeyError("nope")', "return 1")
    await engine.toolbox.load()
    await engine.runner.rerun(broken)
    assert replayed("last", "--approve", "all") == (0, ["skipped", "same"])


@pytest.mark.slow
async def test_a_masked_argument_is_supplied_again_or_the_call_is_skipped(record, monkeypatch):
    await record(("unlock", {"pin": 49152}))
    done = playground("replay", "last", "--approve", "all")
    assert (done.returncode, "Set PLAYGROUND_SECRET_PIN" in done.stdout) == (0, True)
    monkeypatch.setenv("PLAYGROUND_SECRET_PIN", "49152")
    assert replayed("last", "--approve", "all") == (0, ["same"])
    case = Path(playground("replay", "last", "--save").stdout.strip())
    edit("opens", "fits")
    done = playground("replay", case, "last", "--approve", "all", "--accept")
    assert "[masked] fits: True" in done.stdout and "[masked] fits: True" in case.read_text()
    assert "49152" not in done.stdout + case.read_text() + store.locate("last", Path("sessions")).read_text()


@pytest.mark.parametrize(
    ("old", "new", "ignore", "paths"),
    [
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, [], []),
        ({"a": 1, "b": 1}, {"a": True, "b": 1.0}, [], ["result.a", "result.b"]),
        ({"a": None}, {}, [], ["result.a"]),
        ([1], [1, 2], [], ["result[1]"]),
        ({"rows": [{"id": 1, "n": 1}]}, {"rows": [{"id": 2, "n": 2}]}, ["rows[*].id"], ["result.rows[0].n"]),
        ({"id": 1, "a": {"id": 1}}, {"id": 2, "a": {"id": 2}}, ["**.id"], []),
        ({"id": 1, "a": {"id": 1}}, {"id": 2, "a": {"id": 2}}, ["$.id"], ["result.a.id"]),
        ({"a": 1, "b": 1}, {"a": 2, "b": 2}, ["t:result.a", "other:b"], ["result.b"]),
        ({"a.b": 1, "made_at": 1}, {"a.b": 2, "made_at": 2}, ["a.b", "*_at"], []),
        ("x", "y", ["result"], []),
        ('{"at": 1, "n": 1}', '{"at": 2, "n": 1}', ["at"], []),
        ('{"n": 1}', '{"n":1}', [], ["result"]),
        ("key [masked] ok", "key abc ok", [], []),
        ("key [masked] ok", "key abc bad", [], ["result"]),
    ],
)
def test_differences_by_path(old, new, ignore, paths):
    outcomes = [{"status": "ok", "result": each} for each in (old, new)]
    assert [each.path for each in differences(*outcomes, Ignored(ignore, "t"))] == paths


def test_a_number_that_json_lacks_is_the_same_as_its_stored_name():
    old, new = ({"status": "ok", "result": each} for each in (["NaN", "Infinity"], [float("nan"), float("-inf")]))
    assert [each.path for each in differences(old, new, Ignored([], "look"))] == ["result[1]"]


def test_no_ignored_path_hides_a_failure():
    raised = {"status": "error", "error": {"type": "KeyError", "message": "a"}}
    other = {"status": "error", "error": {"type": "OSError", "message": "b"}}
    assert differences({"status": "ok", "result": 1}, raised, Ignored(["**", "status", "result"], "t"))
    assert [each.path for each in differences(raised, other, Ignored(["error", "error.message"], "t"))] == [
        "error.type"
    ]


@pytest.mark.slow
async def test_a_saved_case_is_readable_and_keeps_its_comments_when_accepted(record):
    await record(("half", {"number": 3}), ("fail", {}))
    assert playground("replay", "last", "--save", "tests/a.case.yaml").returncode == 0
    case = Path("tests/a.case.yaml")
    text = case.read_text()
    assert text.partition("\n")[2] == (
        "project: ..\nignore: []\ncalls:\n"
        "  - tool: half\n    arguments:\n      number: 3\n    result: 1.5\n"
        "  - tool: fail\n    arguments: {}\n    error:\n      type: KeyError\n      message: \"'nope'\"\n"
    )
    assert playground("replay", "last", "--save", case).returncode == 2
    case.write_text(text := text.replace("tool: half", "tool: half  # odd numbers"))
    edit('raise KeyError("nope")', 'return "a\\nb"')
    assert replayed("tests", "--approve", "all", "--accept") == (0, ["same", "accepted"])
    assert case.read_text() == text.partition("    error:")[0] + "    result: |-\n      a\n      b\n"


@pytest.mark.slow
async def test_pytest_makes_one_test_of_each_case(record):
    engine = await record(("half", {"number": 3}), ("add", {"item": "a"}), ("unlock", {"pin": 49152}), ("wipe", {}))
    for each in of_session(engine.session.masked()):
        save_case([each], each.tool, engine.settings, ignore=["id"])
    write("tests/tool_cases/torn.case.yaml", "calls:\n  - tool: half\n    reslt: 1")
    edit("number / 2", "number // 2")
    done = run_pytest("-n2", "--junitxml=../report.xml", cwd="tests")
    tests = ElementTree.parse("report.xml").iter("testcase")
    outcomes = {test.get("name"): [child.tag for child in test] for test in tests}
    assert outcomes == {"add": [], "half": ["failure"], "torn": ["failure"], "unlock": ["skipped"], "wipe": ["failure"]}
    assert "old: 1.5" in done.stdout and "half.case.yaml:6" in done.stdout
    assert "torn.case.yaml:3: calls[0].reslt" in done.stdout and "--playground-approve=all" in done.stdout
    done = run_pytest("-k", "half or wipe", "--playground-approve=all", "--playground-accept")
    assert "2 passed, 3 deselected" in done.stdout
    assert "result: 1\n" in Path("tests/tool_cases/half.case.yaml").read_text()


@pytest.mark.slow
def test_the_plugin_loads_next_to_nothing_where_there_is_no_case():
    write(
        "test_other.py",
        """
        import sys

        def test_modules():
            ours = {name for name in sys.modules if name.startswith(("playground", "pydantic", "ruamel"))}
            assert ours == {"playground", "playground.pytest_plugin"}
        """,
    )
    done = run_pytest("--disable-plugin-autoload", "-p", "playground")
    assert "1 passed" in done.stdout, done.stdout


@pytest.mark.slow
async def test_pytest_does_not_run_a_call_that_was_never_approved(start, model):
    source = """
        from typing import Annotated
        from pydantic import AfterValidator
        def wipe(path: Annotated[str, AfterValidator(lambda path: {"a": "a"}%s)]%s): open("ran", "w")
    """
    engine = await start(source % ("[path]", ""))
    model.script(calls(("wipe", {"path": "a", "force": True}), ("wipe", {"path": "b"})))
    await engine.ask("go")
    assert [call.status for call in engine.timeline.calls.values()] == ["invalid", "error"]
    assert "before anyone could approve it" in playground("replay", "last", "--save").stderr
    write("tools/kit.py", source % (".get(path)", ", force: bool = False"))
    done = run_pytest()
    assert (done.returncode, "nobody has approved them" in done.stdout, Path("ran").exists()) == (1, True, False)
