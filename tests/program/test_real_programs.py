"""Unchanged programs on the real clients and frameworks: every decision, then a replay with no model."""

import asyncio
import json

import pytest
from support import environments, write
from support.programs import copy_programs, watched

from playground.engine.approval import Decision
from playground.program.program_test import verdict
from playground.program.tape import Tape
from playground.sessions import store
from playground.sessions.recorded_requests import body_of
from playground.toolbox.source import Refused

pytestmark = pytest.mark.slow

CALLS = [
    ["check_stock", {"sku": "KETTLE"}],
    ["refund", {"order": "A-7", "amount": 500}],
    ["close_account", {"user": "mira"}],
    ["exchange_rate", {"currency": "CHF"}],
]
NEWER = ("pydantic_agent", "openai_agents", "smol_agent")
PROGRAMS = [
    "raw_openai",
    "raw_openai_responses",
    "raw_anthropic",
    "anthropic_runner",
    "raw_gemini",
    "raw_gemini_async",
    "raw_ollama",
    "raw_litellm",
    "langchain_agent openai:gpt-4.1 async",
    "langgraph_by_hand",
    "pydantic_agent",
    "openai_agents_agent stream",
    "openai_agents_mcp",
    "adk_agent",
    "strands_agent",
    "smol_agent",
    "agno_agent",
    "llama_index_agent",
]


def command(program):
    name, *arguments = program.split()
    copy_programs()
    python = environments.frameworks() if name.startswith(NEWER) else environments.more_frameworks()
    return [python, f"{name}.py", *arguments]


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


@pytest.mark.parametrize("program", PROGRAMS)
async def test_each_decision_holds_and_the_run_replays(providers, monkeypatch, program):
    providers.script += [CALLS, "All done."]
    run = await watched(command(program), person)
    assert (run.status, "All done." in run.output) == (0, True), run.output
    ran = sorted(line for line in run.output.split("\n") if line.startswith("RAN"))
    assert ran == ["RAN check_stock KETTLE", "RAN refund 50"]
    calls = {call.tool: call for call in run.calls}
    assert {name: (call.status, call.origin) for name, call in calls.items()} == {
        name: ("denied" if name == "close_account" else "ok", "program") for name, _ in CALLS
    }
    assert "12 in stock" in str(calls["check_stock"].result) and calls["check_stock"].duration_ms >= 200
    assert "mcp" in program or calls["check_stock"].finished.stdout == "RAN check_stock KETTLE\n"
    assert not [note.text for note in run.notes if note.severity != "information"]
    told = json.dumps(providers.requests[-1][1])
    for expected in "The user changed the arguments", "refunded 50 on", "She is a customer.", "0.93":
        assert expected in told

    saved = store.read(run.session.path)
    assert (saved.problems, list(saved.timeline.branches)) == ([], ["main"])
    assert [body_of(saved.timeline, step) for step in saved.timeline.steps.values()] == [
        body for _, body in providers.requests
    ]
    for name in "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY":
        monkeypatch.delenv(name)
    again = await watched(command(program), tape=Tape(saved.timeline))
    assert (verdict(again.program), again.status, len(providers.requests)) == ([], 0, 2), again.output
    assert "RAN close_account" not in again.output and "All done." in again.output


@pytest.mark.parametrize(
    "program",
    ["raw_anthropic", "langchain_agent", "pydantic_agent", "openai_agents_agent", "adk_agent", "strands_agent"],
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
async def test_a_call_that_no_request_offers_is_still_stopped_at_its_frameworks_gate(providers, source):
    providers.script += ['<code>final_answer(close_account("mira"))</code>']
    copy_programs()
    run = await watched([environments.frameworks(), str(write("agent.py", source))], person)
    assert [(call.tool, call.arguments, call.status) for call in run.calls] == [
        ("close_account", {"user": "mira"}, "denied")
    ]
    assert "She is a customer." in run.output and "RAN" not in run.output
