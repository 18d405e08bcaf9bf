"""What commit 9976071 wrote and accepted still works. Only the command line and the published imports are used."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import COMMAND, PATIENCE, playground, strict, write
from support.scripted import calls, says
from support.terminal import at_terminal

RELEASE = Path(__file__).parent / "saved" / "9976071"
SURFACE, COMMANDS, EVAL = (
    json.loads((RELEASE / "output" / f"{name}.json").read_bytes()) for name in ("surface", "commands", "eval")
)
SESSIONS = CHAT, BY_HAND, MASKED, LARGE = sorted(each.stem for each in (RELEASE / "project/sessions").glob("*.jsonl"))
EXCLUSIVE = {"--full", "--trace", "--figures", "--search", "--title", "--delete", "--format", "--provider"}


@pytest.fixture(autouse=True)
def released_project(project):
    shutil.copytree(RELEASE / "project", project, dirs_exist_ok=True)


def losses(old, new, varying=(), path="$"):
    """What `old` has and `new` lacks. Keys may be added, and those in `varying` need only keep their type."""
    if type(old) is not type(new) and not {type(old), type(new)} <= {int, float}:
        return [f"{path}: {old!r:.200} became {new!r:.200}"]
    if isinstance(old, dict):
        found = [f"{path}.{key} is gone" for key in old.keys() - new.keys()]
        for key in old.keys() & new.keys():
            if key not in varying or type(old[key]) is not type(new[key]):
                found += losses(old[key], new[key], varying, f"{path}.{key}")
        return found
    if isinstance(old, list) and len(old) == len(new):
        pairs = enumerate(zip(old, new, strict=True))
        return [loss for index, pair in pairs for loss in losses(*pair, varying, f"{path}[{index}]")]
    return [] if old == new else [f"{path}: {old!r:.200} became {new!r:.200}"]


def output(*words, status=0):
    done = playground(*words)
    assert done.returncode == status, done.stdout + done.stderr
    return strict(done.stdout)


def exported(session):
    return json.loads((RELEASE / "project" / "exports" / f"{session}.json").read_bytes())


@pytest.mark.slow
@pytest.mark.parametrize("session", SESSIONS)
def test_a_session_and_its_export_open_whole(session):
    for words in ("export", session), ("show", f"exports/{session}.json", "--json"):
        done = playground(*words)
        assert (done.returncode, done.stderr) == (0, "")
        assert losses(exported(session), strict(done.stdout)) == []


@pytest.mark.slow
@pytest.mark.parametrize("old", COMMANDS, ids=lambda old: " ".join(old["words"]))
def test_a_command_keeps_its_status_and_json(old):
    new = output(*old["words"], status=old["status"])
    if "sessions" in old["output"]:  # listed by the files' times, which git does not keep
        new["sessions"].sort(key=lambda each: each["id"], reverse=True)
    varying = ("id", "duration_ms", "traceback") if old["words"][0] == "call" else ("reason",)
    assert losses(old["output"], new, varying) == []


@pytest.mark.slow
@pytest.mark.parametrize("source", [CHAT, f"exports/{CHAT}.json"])
def test_a_conversation_goes_on_from_its_branch(model, source):
    model.script(calls(("price", {"item": "cake"})), says("Five euros."))
    new = output("ask", "Really?", "--resume", source, "--api-base", model.url, "--json")
    first = model.requests[0]
    said = [each["content"] for each in first["messages"] if each["role"] != "tool" and each.get("content")]
    assert said == [
        "You serve in a tea shop.\n\nPrices are in euros.",
        *["What do two teas cost?", "Let me see.", "Hello, Zoë.", "And cake?", "Cake is free.", "Really?"],
    ]
    assert (first["temperature"], "banner" in json.dumps(first["tools"])) == (0.7, False)
    *earlier, last = model.answers()
    assert (len(earlier), earlier[9], json.loads(last)) == (11, "Hello, Zoë ☕", {"item": "cake", "euros": 5})
    old = exported(CHAT)["events"]
    assert losses(old[1:], new["events"][1 : len(old)]) == []  # a copy begins with an id of its own


@pytest.mark.slow
def test_a_session_with_a_side_file_takes_a_new_call():
    assert output("call", "greet", "name=Al", "--resume", LARGE, "--json")["result"] == "Hello, Al ☕"
    old, new = exported(LARGE)["events"], output("export", LARGE)["events"]
    assert (losses(old, new[: len(old)]), new[-1]["result"]) == ([], "Hello, Al ☕")


@pytest.mark.slow
def test_pytest_runs_the_saved_cases_and_notices_a_change():
    tools = Path("tools/plain.py")
    command = [sys.executable, "-m", "pytest", "-q", "cases", "--playground-approve=all"]
    assert "2 passed" in subprocess.run(command, capture_output=True, text=True).stdout
    tools.write_bytes(tools.read_bytes().replace(b"Hello", b"Bye"))
    assert "2 failed" in subprocess.run(command, capture_output=True, text=True).stdout


@pytest.mark.slow
def test_the_eval_runs_and_is_compared_with_the_saved_run(model):
    model.otherwise = lambda request: calls(("price", {"item": "tea"}))
    new = output("eval", "evals/shop.yaml", "--api-base", model.url, "--json")
    assert new["comparison"]
    varying = ("started", "latency_ms", "saved", "definitions")
    assert losses(EVAL, new | {"comparison": None}, varying) == []


@pytest.mark.parametrize("command", SURFACE["commands"], ids=lambda name: name or "app")
def test_every_flag_is_accepted(command):
    """One unknown flag stops the command once all are parsed, and it must be the only complaint."""
    old = SURFACE["commands"][command]

    def words(flag):
        if choices := old["flags"][flag].get("choices"):
            return [word for choice in choices for word in (flag, choice)]
        return [flag, *["1"] * old["flags"][flag]["values"]]

    common = [word for flag in old["flags"] if flag not in EXCLUSIVE for word in words(flag)]
    for extra in [words(flag) for flag in old["flags"] if flag in EXCLUSIVE] or [[]]:
        done = playground(*command.split(), *old["operands"], *common, *extra, "--unheard-of")
        assert done.stderr.startswith("unrecognized arguments: --unheard-of. "), done.stderr


@pytest.mark.slow
def test_every_setting_is_accepted():
    settings = Path("playground.toml")
    rest = f"python = {json.dumps(sys.executable)}\nreasoning_effort = 'low'\n"
    settings.write_text(rest + settings.read_text())
    assert sorted(tomllib.loads(settings.read_text())) == sorted(SURFACE["settings"])
    done = playground("call", "whoami", "--json")
    assert (done.stderr, strict(done.stdout)["result"]) == ("", {"user": "ada", "plan": "pro"})


@pytest.mark.slow
def test_the_rules_still_decide(model):
    model.script(calls(("price", {"item": "tea"}), ("price", {"item": "pie"}), ("order", {"item": "gin fizz"})))
    events = output("ask", "Go.", "--api-base", model.url, "--json")["events"]
    decided = {each["id"]: (each["verdict"], each["by"][:5]) for each in events if each["type"] == "decided"}
    assert decided == {"call_0": ("run", "rule:"), "call_1": ("deny", "the l"), "call_2": ("deny", "rule:")}


@pytest.mark.slow
def test_every_key_id_is_accepted():
    """The app names the first id that it does not know."""
    write("playground.toml", "[keys]\n" + "".join(f'"{name}" = "f12"\n' for name in [*SURFACE["keys"], "unheard.of"]))
    ours, theirs = os.openpty()
    try:
        done = subprocess.run(COMMAND, stdin=theirs, stdout=theirs, stderr=subprocess.PIPE, text=True, timeout=PATIENCE)
    finally:
        os.close(ours)
        os.close(theirs)
    assert (done.returncode, "no command called 'unheard.of'" in done.stderr) == (2, True), done.stderr


@pytest.mark.slow
def test_the_public_names_and_an_adapter_still_work(monkeypatch):
    write("site/acme.py", "class Action:\n    function = staticmethod(lambda n: n * 2)\n\nclass Kit:\n    pass\n")
    write("site/acme-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    write("site/acme-1.dist-info/entry_points.txt", "[playground.adapters]\nacme = acme_playground\n")
    adapter = """
        import acme
        from playground.worker.binding import Binding, Container, Prepared
        from playground.worker.mending import mend

        class AcmeBinding(Binding):
            def prepare(self, arguments, context):
                return Prepared(arguments)

            def run(self, prepared, context):
                return self.function(**prepared.values)

        def find(value):
            if isinstance(value, acme.Action):
                schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
                binding = AcmeBinding("double", "Double it.", schema, kind="acme", function=value.function)
                mend(binding)
                return binding
            return Container([acme.Action()]) if isinstance(value, acme.Kit) else None
    """
    write("site/acme_playground.py", adapter)
    write("tools/kit.py", f"import acme\nfrom playground import {', '.join(SURFACE['names'])}\n\nkit = acme.Kit()\n")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()), prepend=os.pathsep)
    assert output("call", "double", "n=4", "--json")["result"] == 8


@pytest.mark.slow
def test_an_export_that_was_only_looked_at_leaves_no_copy_and_no_word_of_a_loss():
    then_say = ["sh", "-c", '"$@"; echo ended with $?', "sh", *COMMAND]
    with at_terminal("--resume", f"exports/{CHAT}.json", "--tools", "tools", command=then_say) as terminal:
        terminal.expect("is an export")
        terminal.send("\x11")
        assert "could not be saved" not in terminal.expect("ended with 0")
    assert sorted(each.stem for each in Path("sessions").glob("*.jsonl")) == SESSIONS
