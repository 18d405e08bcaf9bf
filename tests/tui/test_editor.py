"""The editor that `o` starts, on a real terminal."""

import signal
import sys
from pathlib import Path

import pytest
from support import alive, until, write
from support.terminal import at_terminal

pytestmark = [pytest.mark.slow, pytest.mark.cold]

STUBBORN = """
    import os, signal, time
    signal.signal(signal.SIGHUP, lambda *_: open("recovered", "w").close())
    with open("pid.part", "w") as file: print(os.getpid(), file=file)
    os.rename("pid.part", "pid")
    time.sleep(300)
"""


@pytest.mark.parametrize("ending", ["hang up", "terminate"])
async def test_the_editor_is_warned_and_ends_with_the_app(monkeypatch, ending):
    write("tools/kit.py", "def ping(): return 'po' + 'ng'")
    write("editor.py", STUBBORN)
    monkeypatch.setenv("VISUAL", f"{sys.executable} editor.py")
    with at_terminal() as terminal:
        terminal.expect("1 tool")
        terminal.send("/call ping \r")
        terminal.expect("pong")
        terminal.send("\x1bORo")  # F3, for the cells
        terminal.expect("\x1b[?1049l")
        await until(Path("pid").exists)
        editor = int(Path("pid").read_text())
        if ending == "hang up":
            terminal.hang_up([])
        else:
            terminal.process.send_signal(signal.SIGTERM)
        await until(lambda: terminal.process.poll() is not None and not alive(editor))
    assert Path("recovered").exists()
