"""A tool that hands control to its framework has paused. It goes on as a second call."""

import json

import pytest
from support import environments, write
from support.programs import watched

from playground.engine.approval import Decision
from playground.program.run_state import Memory, Restart
from playground.program.tape import Tape
from playground.program.verdict import verdict
from playground.sessions import history, store

pytestmark = pytest.mark.slow

LANGGRAPH = """
    from langchain.agents import create_agent
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command, interrupt

    def hire(hours: int):
        "Hire a canoe."
        print("RAN", hours)
        return f"{hours} h, {interrupt({'ask': 'warden'})}"

    agent = create_agent("openai:gpt-4.1", [hire], checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "lake"}}
    (asked,) = agent.invoke({"messages": ["Go"]}, thread)["__interrupt__"]
    print(agent.invoke(Command(resume={asked.id: asked.value["ask"]}), thread)["messages"][-1].text)
"""
PYDANTIC_AI = """
    from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests, DeferredToolResults, RunContext, ToolApproved

    agent = Agent("openai-chat:gpt-4.1", output_type=[str, DeferredToolRequests])

    @agent.tool
    def hire(ctx: RunContext, hours: int):
        print("RAN", hours)
        if not ctx.tool_call_approved:
            raise ApprovalRequired({"ask": "warden"})
        return f"{hours} h, warden"

    paused = agent.run_sync("Go")
    answers = DeferredToolResults(approvals={each: ToolApproved() for each in paused.output.metadata})
    print(agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=answers).output)
"""


@pytest.mark.parametrize("framework", ["langchain", "pydantic_ai"])
async def test_a_paused_call_is_resumed_replayed_and_restarted(providers, framework):
    source = LANGGRAPH if framework == "langchain" else PYDANTIC_AI
    asked, memory = [], Memory()

    async def person(question):
        asked.append(question.call)
        return Decision("run", edited=await question.check({"hours": 3}))

    providers.script += [[["hire", {"hours": 2}]], "Settled."]
    command = [environments.for_framework(framework), str(write("agent.py", source))]
    run = await watched(command, person, memory=memory)
    assert run.status == 0, run.output
    assert [(each.status, each.result) for each in run.calls] == [("paused", {"ask": "warden"}), ("ok", "3 h, warden")]
    assert asked == run.calls[:1]
    saved = store.read(run.session.path).timeline
    (told,) = [each["content"] for each in history.messages(saved) if each["role"] == "tool"]
    assert told.endswith("3 h, warden")
    assert json.dumps(told) in json.dumps(providers.requests[-1][1])

    again = await watched(command, tape=Tape(saved))
    assert verdict(again.program) == [], again.output

    back = await watched(command, tape=Tape(run.timeline, until=run.calls[1]), memory=memory, restart=Restart())
    assert [(each.status, bool(each.started)) for each in back.calls] == [("paused", False), ("ok", True)], back.output
    assert "Settled." in back.output


async def test_a_call_that_is_resumed_with_other_arguments_is_asked_about(providers):
    async def person(question):
        return Decision("run" if question.validated.values == {"hours": 2} else "deny")

    providers.script += [[["hire", {"hours": 2}]], "Settled."]
    source = PYDANTIC_AI.replace("ToolApproved()", "ToolApproved(override_args={'hours': 9})")
    run = await watched([environments.frameworks(), str(write("agent.py", source))], person)
    assert [each.status for each in run.calls] == ["paused", "denied"]
    assert "RAN 9" not in run.output
