"""Unchanged programs on the real frameworks: their tools listed and called, every decision, and a replay."""

import asyncio
import json
import re

import pytest
from support import environments, write
from support.programs import copy_programs, watched

from playground.engine.approval import Decision
from playground.program.tape import Tape
from playground.program.verdict import verdict
from playground.sessions import store
from playground.sessions.recorded_requests import body_of
from playground.toolbox.source import Refused
from playground.worker.frameworks import FRAMEWORKS

pytestmark = pytest.mark.slow

CALLS = [
    ["check_stock", {"sku": "KETTLE"}],
    ["refund", {"order": "A-7", "amount": 500}],
    ["close_account", {"user": "mira"}],
    ["exchange_rate", {"currency": "CHF"}],
]
OTHER_PROGRAMS = ["raw_gemini_async", "raw_litellm", "langgraph_by_hand", "openai_agents_mcp"]


def command(program):
    copy_programs()
    return [environments.for_framework(program.removeprefix("with_").removesuffix("_mcp")), f"{program}.py"]


async def person(question):
    match question.call.tool:
        case "refund":
            with pytest.raises(Refused, match="amount"):
                await question.check({"order": "A-7", "amount": "lots"})
            await asyncio.sleep(1.2)  # longer than some of the programs let a tool take
            return Decision("run", edited=await question.check({"order": "A-7", "amount": 50}))
        case "close_account":
            return Decision("deny", reason="She is a customer.")
        case "exchange_rate":
            return Decision("answer", answer="0.93")
    return Decision("run")


@pytest.mark.parametrize("framework", FRAMEWORKS, ids=lambda each: each.name)
async def test_every_framework_is_listed_called_denied_and_replayed(providers, monkeypatch, start, framework):
    python, file = command(f"with_{framework.name}")
    engine = await start(tools=[file], python=python)
    assert engine.catalog.problems == []
    assert {name for name, _ in CALLS} <= set(engine.catalog.tools)
    assert engine.catalog.tools["refund"].kind != "function"
    assert "refunded 5 on B" in str((await engine.runner.call("refund", {"order": "B", "amount": 5})).result)
    await decide_and_replay(providers, monkeypatch, f"with_{framework.name}")


@pytest.mark.parametrize("program", OTHER_PROGRAMS)
async def test_each_decision_holds_and_the_run_replays(providers, monkeypatch, program):
    await decide_and_replay(providers, monkeypatch, program)


async def decide_and_replay(providers, monkeypatch, program):
    providers.script += [CALLS, "All done."]
    run = await watched(command(program), person)
    assert run.status == 0, run.output
    assert "All done." in run.output
    ran = re.findall(r"RAN \w+ (?:KETTLE|\d+)?", run.output)  # another thread may print before the line's end
    assert sorted(ran) == ["RAN check_stock KETTLE", "RAN refund 50"], run.output
    calls = {call.tool: call for call in run.calls}
    assert [calls[name].status for name, _ in CALLS] == ["ok", "ok", "denied", "ok"]
    assert "12 in stock" in str(calls["check_stock"].result)
    assert calls["check_stock"].duration_ms >= 200
    assert program == "openai_agents_mcp" or calls["check_stock"].finished.stdout == "RAN check_stock KETTLE\n"
    assert not [note.text for note in run.notes if note.severity != "information"]
    told = json.dumps(providers.requests[-1][1])
    for expected in "The user changed the arguments", "refunded 50 on", "She is a customer.", "0.93":
        assert expected in told

    saved = store.read(run.session.path)
    assert saved.problems == []
    assert list(saved.timeline.branches) == ["main"]
    sent = [body for _, body in providers.requests]
    assert [body_of(saved.timeline, step) for step in saved.timeline.steps.values()] == sent
    for name in "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY":
        monkeypatch.delenv(name)
    again = await watched(command(program), tape=Tape(saved.timeline))
    assert verdict(again.program) == [], again.output
    assert len(providers.requests) == 2
    assert "RAN close_account" not in again.output
    assert "All done." in again.output


@pytest.mark.parametrize(
    "program",
    ["raw_anthropic", "with_langchain", "with_pydantic_ai", "with_openai_agents", "with_adk", "with_strands"],
)
async def test_an_exception_has_its_line_even_where_the_framework_swallows_it(providers, program):
    providers.script += [[["check_stock", {"sku": "GHOST"}]], "No such item."]
    run = await watched(command(program))
    (call,) = run.calls
    line = [frame for frame in call.error.frames if frame.user][-1]
    assert (call.status, call.error.type, line.function, "KETTLE" in line.code) == (
        "error",
        "KeyError",
        "check_stock",
        True,
    )
    assert "/hooks/" not in call.error.traceback + run.output
    assert bool(call.finished.sent) == (run.status == 0)


@pytest.mark.parametrize(
    "source",
    [
        """
        from laddr import tool
        from shop import close_account
        print(tool()(close_account).__laddr_tool__.invoke(user="mira"))
        """,
        """
        from shop import close_account
        from smolagents import CodeAgent, OpenAIModel, tool
        print(CodeAgent([tool(close_account)], OpenAIModel("gpt-4.1"), verbosity_level=-1).run("Close it"))
        """,
    ],
    ids=["laddr", "code_agent"],
)
async def test_a_call_that_no_request_offers_is_still_stopped_at_its_frameworks_seam(providers, source):
    providers.script += ['<code>final_answer(close_account("mira"))</code>']
    copy_programs()
    run = await watched([environments.frameworks(), str(write("agent.py", source))], person)
    assert [(call.tool, call.arguments, call.status) for call in run.calls] == [
        ("close_account", {"user": "mira"}, "denied")
    ]
    assert "She is a customer." in run.output and "RAN" not in run.output
