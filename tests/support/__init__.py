"""Small helpers that many tests share."""

import asyncio
import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from playground.engine.approval import Decision
from support.site.warm_start import COLD

REPOSITORY = Path(__file__).parents[2]
PATIENCE = float(os.environ.get("TEST_PATIENCE", 60))
COMMAND = [sys.executable, "-P", "-m", "playground"]
DEVELOPERS_OWN = re.compile(r"PLAYGROUND_.*|.*_API_(KEY|BASE)|VIRTUAL_ENV|CONDA_.*|TOOLS_JSON_FILE|EDITOR|VISUAL")


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def playground(*words, stdin=""):
    """Run the real command in the working directory."""
    return subprocess.run([*COMMAND, *map(str, words)], input=stdin, capture_output=True, encoding="utf-8", timeout=300)


def cannot_run(reason):
    """Skip the test on a developer's machine. In CI that would hide it, so there it fails."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def strict(text):
    def refuse(token):
        raise AssertionError(f"bare {token} is not JSON")

    return json.loads(text, parse_constant=refuse)


async def until(condition, every=0.01):
    """Wait for a condition and return its value."""
    async with asyncio.timeout(PATIENCE):
        while not (value := condition()):
            await asyncio.sleep(every)
    return value


def alive(pid):
    assert COLD in os.environ, "mark a test of how processes end as `cold`"
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


class Person:
    """An approver who gives the listed decisions in turn, then approves, and remembers each question."""

    def __init__(self, *decisions):
        self.decisions = list(decisions)
        self.questions = []

    async def __call__(self, question):
        self.questions.append(question)
        decision = self.decisions.pop(0) if self.decisions else Decision("run")
        return await decision(question) if callable(decision) else decision


async def never_answers(question):
    await asyncio.Event().wait()
