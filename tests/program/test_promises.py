"""The two promises of `run`, over random formats, streams, calls and decisions, on the providers' real clients.

A call that was not approved never runs. A program that works alone works the same under us.
"""

import asyncio
import itertools
import os
import random
import subprocess

import pytest
from support import environments
from support.programs import copy_programs, watched
from support.strict_provider import AWS_KEYS, StrictProvider

from playground.engine.approval import Decision
from playground.program.tape import Tape
from playground.program.verdict import verdict
from playground.sessions import store

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("PROMISE_SEEDS", 1)))
CASES_EACH = 6
FAMILIES = {
    "plain": ["requests", "urllib", "aiohttp", "ollama", "cohere", "converse"],
    "openai": [
        "openai_chat",
        "azure",
        "responses",
        "responses_previous",
        "responses_conversation",
        "responses_background",
    ],
    "anthropic": ["anthropic", "anthropic_thread", "anthropic_bedrock", "anthropic_vertex"],
    "others": ["gemini", "interactions", "mistral_agents", "mistral_conversations"],
}
EDITED = 100_000


class Draw:
    """A script for each case, and a decision for each call in it, by the call's `n`."""

    def __init__(self, family, seed):
        self._random, self._numbers = random.Random(f"{family}{seed}"), itertools.count(1)
        self.clients = [name for name in FAMILIES[family] for _ in range(CASES_EACH)]
        self.decisions = {}
        self.scripts = [self._turn(case, "a") + self._turn(case, "b") for case in range(len(self.clients))]

    def _turn(self, case, name):
        replies = []
        for _ in range(self._random.randint(1, 3)):
            numbers = [next(self._numbers) for _ in range(self._random.randint(1, 3))]
            self.decisions |= {n: self._random.choice(["run", "edit", "deny", "answer"]) for n in numbers}
            replies.append((self._random.choice([None, "Let me see. "]), [["work", {"n": n}] for n in numbers]))
        return [*replies, (f"It is done-{case}{name}", [])]

    async def decide(self, question):
        match self.decisions[n := question.call.arguments["n"]]:
            case "edit":
                return Decision("run", edited=await question.check({"n": n + EDITED}))
            case "deny":
                return Decision("deny", reason=f"Not {n}.")
            case "answer":
                return Decision("answer", answer=f"pretend {n}")
        return Decision("run")


@pytest.fixture(params=itertools.product(FAMILIES, SEEDS), ids=lambda each: f"{each[0]}-{each[1]}")
def draw(request, monkeypatch):
    draw = Draw(*request.param)
    draw.provider = StrictProvider(draw.scripts)
    quiet = {"AWS_EC2_METADATA_DISABLED": "true", "MISTRAL_SDK_TELEMETRY": "false", "AWS_CONFIG_FILE": os.devnull}
    for name, value in (AWS_KEYS | quiet | {"PROVIDER_URL": draw.provider.url}).items():
        monkeypatch.setenv(name, value)
    copy_programs()
    draw.command = [environments.sdks(), "every_client.py", *draw.clients]
    yield draw
    draw.provider.close()


def lines(output, word):
    return [line.split()[1] for line in output.split("\n") if line.startswith(word)]


async def test_only_approved_calls_run_and_the_model_gets_a_true_history(draw):
    run = await watched(draw.command, draw.decide)
    assert draw.provider.faults == []
    assert run.status == 0, run.output
    approved = [n + EDITED * (verdict == "edit") for n, verdict in draw.decisions.items() if verdict in ("run", "edit")]
    assert lines(run.output, "RAN") == list(map(str, approved))
    assert lines(run.output, "SAID") == [f"done-{case}{turn}" for case in range(len(draw.clients)) for turn in "ab"]
    for n, decision in draw.decisions.items():
        words = {"run": f"did {n}", "edit": f"did {n + EDITED}", "deny": f"Not {n}.", "answer": f"pretend {n}"}
        assert words[decision] in draw.provider.told[n]
        assert ("The user changed the arguments" in draw.provider.told[n]) == (decision == "edit")
    assert len(run.timeline.branches) == len(draw.clients)
    assert [call.status == "denied" for call in run.calls] == [each == "deny" for each in draw.decisions.values()]
    assert [note.text for note in run.notes if note.severity != "information"] == []

    asked = len(draw.provider.bodies)
    again = await watched(draw.command, tape=Tape(store.read(run.session.path).timeline))
    assert verdict(again.program) == []
    assert again.output.split() == run.output.split()
    assert len(draw.provider.bodies) == asked


async def test_with_every_call_approved_the_program_and_the_provider_see_what_they_see_alone(draw):
    alone = await asyncio.to_thread(subprocess.run, draw.command, capture_output=True, text=True)
    assert (alone.returncode, draw.provider.faults) == (0, []), alone.stderr
    bodies = list(draw.provider.bodies)
    draw.provider.forget()
    run = await watched(draw.command)
    assert run.output.split() == alone.stdout.split()
    assert draw.provider.bodies == bodies
