"""The command line, as scripts and people use it."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import REPOSITORY, environments, playground, strict, until, write
from support.scripted import Refusal, calls, says
from support.terminal import at_terminal

pytestmark = pytest.mark.slow

TOOLS = '''
    import time
    def echo(text: str, times: int = 1, note: str | None = "", data: dict | None = None):
        """Repeat \\x1b[31m it."""
        print("working")
        return [text * times, note, data]
    def fail(): raise ValueError("no \\x1b[2J")
    def pause():
        x = 41
        breakpoint()
        return x
    def hang():
        open("hanging", "w").close()
        time.sleep(600)
'''


@pytest.fixture(autouse=True)
def tools(project):
    write("tools/kit.py", TOOLS)


def chat(model):
    return "--model", "openai/scripted", "--api-base", model.url


def test_list_and_schema():
    write("tools/bad.py", "\nimport nothing_here")
    listed = playground("list")
    assert (listed.returncode, "echo(text, times?, note?, data?)  Repeat \\x1b[31m it." in listed.stdout) == (0, True)
    assert listed.stderr.startswith("tools/bad.py:1: ModuleNotFoundError")
    keys = {"openai": "function", "anthropic": "input_schema", "mcp": "inputSchema", "tools-json": "prompt_context"}
    for name, key in keys.items():
        assert key in strict(playground("schema", "echo", "--format", name).stdout)


def test_words_follow_the_schema():
    done = playground("call", "echo", "text=007", "--json", "times=2", "note=null", 'data={"a": [1]}')
    record = strict(done.stdout)
    assert (done.returncode, record["result"], record["stdout"]) == (0, ["007007", None, {"a": [1]}], "working\n")
    assert strict(playground("call", "echo", "--args", '{"text": "a"}', 'note:="null"').stdout) == ["a", "null", None]


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["call", "fail"], 1, "ValueError: no \\x1b[2J"),
        (["call", "echo"], 1, "text: Field required"),
        (["call", "ecko"], 1, "Did you mean echo?"),
        (["call", "echo", "hello"], 2, "not key=value"),
        (["call", "echo", "--args", "[1]"], 2, "must be a JSON object"),
        (["call", "--batch", "missing.jsonl"], 2, "No such file"),
        (["list", "--tools", "no/where"], 2, "no/where does not exist"),
        (["list", "no/where"], 2, "no/where does not exist"),
        (["check", "no/where"], 2, "no/where does not exist"),
        (["run", "python", "-m", "agent"], 2, "put -- before the command"),
        (["list", "--tools", "no.where"], 2, "no such directory, file or module"),
        (["list", "--python", "no/python"], 2, "No Python interpreter"),
        (["list", "--timeout", "-1"], 2, "--timeout must be a number above zero"),
        (["ask", "hello"], 2, "model"),
        (["export", "last"], 2, "no sessions"),
        (["lsit"], 2, "Did you mean list?"),
        ([], 2, "needs a terminal"),
    ],
)
def test_failures_have_a_status_and_a_cause(words, status, said):
    done = playground(*words)
    assert (done.returncode, done.stdout, said in done.stderr) == (status, "", True), done.stderr
    assert "playground/" not in done.stderr


def test_a_batch_is_checked_whole_before_anything_runs():
    lines = '\ufeff{"tool": "echo", "arguments": {"text": "a\u2028b"}}\r\n\r\n{"tool": "fail"}\r\n'
    done = playground("call", "--batch", "-", stdin=lines)
    assert (done.returncode, [strict(line)["status"] for line in done.stdout.splitlines()]) == (1, ["ok", "error"])
    broken = playground("call", "--batch", "-", stdin=lines + "{oops")
    assert (broken.returncode, broken.stdout, "line 4" in broken.stderr) == (2, "", True)


@pytest.mark.cold
def test_ask_then_resume_then_export(model):
    model.script(calls(("echo", {"text": "a"}), ("fail", {})), says("All ", "done."), calls(("echo", {"text": "b"})))
    first = playground("ask", "go", "--approve", "all", "--system", "Be brief.", *chat(model))
    assert (first.returncode, first.stdout) == (0, "All done.\n")
    second = playground("ask", "more", "--resume", "last", "--json")
    document = strict(second.stdout)
    assert (second.returncode, [each["status"] for each in document["calls"]]) == (0, ["ok", "error", "denied"])
    assert document["messages"][0] == {"role": "system", "content": "Be brief."}
    assert strict(playground("export", document["id"][:12]).stdout) == document


def test_ask_fails_when_the_model_does(model):
    model.script(Refusal(401, "Bad key"))
    done = playground("ask", "go", *chat(model))
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)


def test_approval_at_a_terminal(model):
    model.script(calls(*[("echo", {"text": text}) for text in "abcd"]))
    with at_terminal("ask", "go", *chat(model)) as terminal:
        terminal.send("y\n")
        for answer in "", "y", "n too late", 'e {"text": "z"}', "m 5":
            terminal.expect("a always: \r\n> ")  # a spinner may erase the last line
            terminal.send(answer + "\n")
        terminal.expect("Done.")
    ran, denied, edited, answered = model.answers()
    assert (ran[:4], denied[-8:], edited[-15:], answered) == ('["a"', "too late", '["z", "", null]', "5")


def test_a_breakpoint_is_pdb_at_a_terminal_and_skipped_without_one():
    with at_terminal("call", "pause") as terminal:
        for command in "!x += 1", "p x * 2":
            terminal.expect("(Pdb) ")
            terminal.send(command + "\n")
        assert "84" in terminal.expect("(Pdb) ")
        terminal.send("c\n")
        assert "42" in terminal.expect("ok · ")
    done = playground("call", "pause")
    assert (done.stdout, "breakpoint() was skipped" in done.stderr) == ("41\n", True)


async def test_ctrl_c_cancels_the_call_and_records_that():
    with at_terminal("call", "hang") as terminal:
        await until(Path("hanging").exists)
        terminal.process.send_signal(signal.SIGINT)
        terminal.expect("cancelled")
        assert terminal.process.wait() == 1
    assert strict(playground("export", "last").stdout)["calls"][0]["status"] == "cancelled"


def test_the_nearest_environment_runs_the_tools_unless_another_is_active(monkeypatch):
    for name in ".venv", "other":
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", name], check=True)
    write("tools/kit.py", "import sys\ndef prefix(): return sys.prefix")
    assert playground("call", "prefix").stdout.strip() == str(Path(".venv").absolute())
    monkeypatch.setenv("VIRTUAL_ENV", str(Path("other").absolute()))
    assert playground("call", "prefix").stdout.strip() == str(Path("other").absolute())
    assert playground("call", "prefix", "--python", ".venv").stdout.strip() == str(Path(".venv").absolute())


def test_commands_without_a_model_load_neither_litellm_nor_textual_nor_user_code():
    code = "import sys; from playground.cli import main; main(['call', 'echo', 'text=a']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"litellm", "textual", "tools.kit", "playground.worker"} & set(modules)


def test_init_works_from_the_wheel_and_overwrites_nothing(tmp_path, monkeypatch):
    environments.uv("build", "-q", "-o", tmp_path, REPOSITORY)  # the wheel is built from the source archive
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), installed := tmp_path / "site-packages", "zip")
    write("tools/web.py", "def mine(): pass")
    monkeypatch.setenv("PYTHONPATH", str(installed))
    assert "kept   tools/web.py" in playground("init").stdout
    assert {"mine", "query_shop", "think"} <= {
        each["name"] for each in strict(playground("list", "--json").stdout)["tools"]
    }
    with at_terminal() as terminal:
        terminal.expect("query_shop")
        terminal.send("\x11")
        terminal.expect("\x1b[?1049l")
        assert terminal.process.wait() == 0
    assert (installed / "playground/examples/shop.sql").exists()


def test_on_windows_one_line_says_to_use_wsl():
    code = (
        "import os, sys; sys.modules.update(fcntl=None, termios=None); from playground.cli import main;"
        "os.name = 'nt'; sys.exit(main(['list']))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines()), "WSL" in done.stderr) == (2, 1, True)
