"""Running a real program under the hooks, with the host in the test's own process."""

import shutil
import sys

import pytest

from playground.engine.runner import CallRunner
from playground.program.launch import Launch
from playground.program.program import Program
from playground.program.tools import ProgramTools
from playground.sessions.entries import Note
from playground.sessions.session import Session
from playground.settings import Settings
from support import REPOSITORY, Person, write
from support.providers import Providers, variables

LOOP = """
import json, os, httpx2

def ask(history, *names, **more):
    tools = [{"type": "function", "function": {"name": each, "parameters": SCHEMA}} for each in names]
    body = {"model": "gpt-4.1", "messages": history, "tools": tools, **more}
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"] + "-own"}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    reply = httpx2.post(url, json=body, headers=headers, verify=False).json()  # plain HTTP: load no certificates
    history.append(message := reply["choices"][0]["message"])
    calls = message.get("tool_calls", [])
    return [(each["id"], each["function"]["name"], json.loads(each["function"]["arguments"])) for each in calls]

def loop(run, *names, prompt="go", history=None, **more):
    history = [] if history is None else history
    history.append({"role": "user", "content": prompt})
    while calls := ask(history, *names, **more):
        for id, name, arguments in calls:
            history.append({"role": "tool", "tool_call_id": id, "content": str(run(name, arguments))})
    print(history[-1]["content"])

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
"""
"""A small hand-written loop that starts quickly, for programs to import."""


def program(source):
    write("agent_loop.py", LOOP)
    return [sys.executable, str(write("agent.py", source))]


def copy_programs():
    shutil.copytree(REPOSITORY / "tests/cases/programs", ".", dirs_exist_ok=True)


@pytest.fixture
def providers(monkeypatch):
    server = Providers()
    for name, value in variables(server.url).items():
        monkeypatch.setenv(name, value)
    yield server
    server.close()


class Watched:
    def __init__(self, command, approver=None, tape=None, terminal=False, restart=None, memory=None, **options):
        settings, tools = Settings(**options), ProgramTools()
        self.session = Session(settings)
        self.runner = CallRunner(settings, tools, self.session, approver or Person(), can_debug=True)
        launch = Launch(command, captured=True, fed=True, keyless=tape is not None, terminal=terminal)
        self.program = Program(launch, self.runner, tools, tape, restart, memory)
        self.timeline = self.session.timeline

    async def ended(self):
        self.status = await self.program.exited
        self.session.close()
        assert not [note.detail for note in self.notes if "fault in the playground" in note.text]
        return self

    @property
    def calls(self):
        return list(self.timeline.calls.values())

    @property
    def notes(self):
        return [each for branch in self.timeline.branches.values() for each in branch.entries if isinstance(each, Note)]

    @property
    def output(self):
        return "\n".join(note.text for note in self.notes if note.kind == "output")


async def watched(command, approver=None, tape=None, **options):
    return await Watched(command, approver, tape, **options).ended()
