"""A program's input, at a pseudo-terminal or from the user's own pipe: it is recorded, and typed again in a replay."""

import subprocess
import sys

import pytest
from support import until
from support.programs import Watched, program, watched

from playground.program.tape import Tape
from playground.program.terminal import as_plain_text
from playground.sessions import store

pytestmark = pytest.mark.slow

ASKING = """
    import sys
    from agent_loop import loop
    %s
    loop(None, "look", prompt=f"{line.strip()} at a terminal: {sys.stdin.isatty()}")
"""


@pytest.mark.parametrize(
    "reading",
    [
        'line = input("you> ")',
        'print("you> "); line = open("/dev/tty").readline()',
        'import prompt_toolkit; line = prompt_toolkit.prompt("you> ")',
        'import rich.prompt; line = rich.prompt.Prompt.ask("[bold]you> ")',
    ],
)
async def test_what_is_typed_reaches_the_program_and_is_typed_again(providers, reading):
    providers.script += ["Hello."]
    run = Watched(program(ASKING % reading), terminal=True)
    await until(lambda: "you>" in run.output)
    run.program.keyboard.type(["héllo there"])
    await run.ended()
    assert providers.requests[0][1]["messages"][0]["content"] == "héllo there at a terminal: True"
    assert [note.text for note in run.notes if note.kind == "input"] == ["héllo there"]
    assert "\x1b" not in run.output

    tape = Tape(store.read(run.session.path).timeline)
    again = await watched(run.program.launch.command, tape=tape, terminal=tape.had_terminal)
    assert (again.program.state.failure, tape.left, again.status) == (None, 0, 0)


@pytest.mark.parametrize(
    "reading",
    [
        'import getpass; word = getpass.getpass("you> ")',
        'import prompt_toolkit; word = prompt_toolkit.prompt("you> ", is_password=True)',
        'import tty; tty.setcbreak(0); print("you> "); word = sys.stdin.readline().strip()',
    ],
)
async def test_input_with_echo_off_is_never_stored(providers, reading):
    providers.script += ["Hello."]
    run = Watched(program(ASKING % f"{reading}; line = word[::-1]"), terminal=True)
    await until(lambda: "you>" in run.output)
    run.program.keyboard.type(["opensesame"])
    await run.ended()
    assert providers.requests[0][1]["messages"][0]["content"].startswith("emasesnepo")
    assert "opensesame" not in run.session.path.read_text()


@pytest.mark.parametrize("reading", ["sys.stdin.read()", "input()", "sys.stdin.buffer.readline().decode()"])
def test_piped_input_is_recorded_however_it_is_read(providers, reading):
    providers.script += ["Hello."]
    command, run = program(ASKING % f"line = {reading}"), [sys.executable, "-m", "playground", "run"]
    subprocess.run([*run, "--", *command], input=b"from a pipe\n", check=True)
    again = subprocess.run([*run, "--replay", "last", "--", *command], input=b"", capture_output=True, check=False)
    assert b"the same as the recording, in 1 request" in again.stderr


def test_piped_bytes_are_replayed_as_they_were_read(providers):
    providers.script += ["Hello."]
    reading = 'import os; line = b"".join(iter(lambda: os.read(0, 1), b"")).hex()'
    command, run = program(ASKING % reading), [sys.executable, "-m", "playground", "run"]
    subprocess.run([*run, "--", *command], input="é€\n".encode() + b"\xff caf\xc3", check=True)
    again = subprocess.run([*run, "--replay", "last", "--", *command], input=b"", capture_output=True, check=False)
    assert b"the same as the recording, in 1 request" in again.stderr


def test_input_past_the_limit_reaches_the_program_and_is_said_to_be_left_out(providers, monkeypatch):
    providers.script += ["Hello."]
    monkeypatch.setenv("PLAYGROUND_MAX_OUTPUT_BYTES", "100")
    command = [sys.executable, "-m", "playground", "run", "--", *program(ASKING % "line = sys.stdin.read()")]
    done = subprocess.run(command, input=b"x" * 101, capture_output=True, check=True)
    assert providers.requests[0][1]["messages"][0]["content"].startswith("x" * 101)
    assert done.stderr.count(b"read more than 100 bytes of input") == 1


def test_output_is_stored_as_the_screen_was_left():
    assert as_plain_text("\x1b[1mone\x1b[0m\r\n10%\r\x1b[Kdone\r\n", 80) == "one\ndone\n"
    assert as_plain_text("\x1b[Kfull\r\nlonger than a row", 4) == "full\nlonger than a row\n"


async def test_a_progress_bar_takes_one_line():
    run = await watched(program("for n in range(101): print(f'\\r{n}%', end='', flush=True)"), terminal=True)
    assert run.output == "100%"
