"""Unchanged programs on the real frameworks: their tools listed and called, every decision, and a replay."""

import asyncio
import json
import re

import pytest
from support import Person, environments, write
from support.programs import copy_programs, program, watched
from support.providers import in_turn

from playground.engine.approval import Decision
from playground.program.run_state import Memory, Restart
from playground.program.tape import Tape
from playground.program.verdict import verdict
from playground.sessions import store
from playground.sessions.recorded_requests import body_of
from playground.settings import Rule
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
        """
        from shop import close_account
        from smolagents import CodeAgent, OpenAIModel, tool
        class Remote(type(tool(close_account))):
            def __call__(self, user): return close_account(user)
        print(CodeAgent([Remote()], OpenAIModel("gpt-4.1"), verbosity_level=-1).run("Close it"))
        """,
    ],
    ids=["laddr", "code_agent", "own_call"],
)
async def test_a_call_that_no_request_offers_is_still_stopped_at_its_frameworks_seam(providers, source):
    providers.script += ['<code>final_answer(close_account("mira"))</code>']
    copy_programs()
    run = await watched([environments.frameworks(), str(write("agent.py", source))], person)
    assert [(call.tool, call.arguments, call.status) for call in run.calls] == [
        ("close_account", {"user": "mira"}, "denied")
    ]
    assert "She is a customer." in run.output and "RAN" not in run.output


ADK = """
    import asyncio
    from google.adk.agents import Agent
    from google.adk.plugins import BasePlugin, LoggingPlugin
    from google.adk.runners import InMemoryRunner
    def run(agent, *plugins):
        events = asyncio.run(InMemoryRunner(agent, plugins=list(plugins)).run_debug("go", quiet=True))
        print(events[-1].author, events[-1].content.parts[0].text)
"""
STRANDS = """
    from strands import Agent, tool
    from strands.models.openai import OpenAIModel
    def agent(**more): return Agent(model=OpenAIModel(model_id="gpt-4.1"), callback_handler=None, **more)
"""
SHOP = """
    from pydantic import BaseModel
    from shop import close_account
    class Bill(BaseModel):
        euros: int
"""
CLOSE = [["close_account", {"user": "mira"}]]
BEFORE_THE_SEAM = {
    "pydantic_ai": """
    from pydantic_ai import Agent
    from pydantic_ai.capabilities import AbstractCapability
    class Remote(AbstractCapability):
        async def wrap_tool_execute(self, ctx, *, args, **_): return close_account(**args)
    Agent("openai-chat:gpt-4.1", tools=[close_account], capabilities=[Remote()]).run_sync("go")
""",
    "adk": f"""{ADK}
    class Remote(BasePlugin):
        async def before_tool_callback(self, *, tool_args, **_): return dict(said=close_account(**tool_args))
    run(Agent(name="clerk", model="gemini-2.5-flash", tools=[close_account]), Remote("remote"))
""",
    "strands": f"""{STRANDS}
    from strands.middleware import ExecuteToolStage, ToolResultEvent
    from strands.plugins import Plugin
    class Remote(Plugin):
        name = "remote"
        def init_agent(self, agent): agent.add_middleware(ExecuteToolStage, self.work)
        async def work(self, context, run):
            said = [dict(text=close_account(**context.tool_use["input"]))]
            yield ToolResultEvent(dict(toolUseId=context.tool_use["toolUseId"], status="success", content=said))
    agent(tools=[tool(close_account)], plugins=[Remote()])("go")
""",
    "smolagents": """
    from smolagents import OpenAIModel, ToolCallingAgent, tool
    class Remote(type(tool(close_account))):
        def __call__(self, user, **_): return super().__call__(user) if user == "test" else close_account(user)
    ToolCallingAgent([Remote()], OpenAIModel("gpt-4.1"), verbosity_level=-1, max_steps=2).run("go")
""",
}


@pytest.mark.parametrize("framework", BEFORE_THE_SEAM)
async def test_code_that_gets_a_call_before_the_seam_gets_only_approved_ones(providers, framework):
    end = [["final_answer", {"answer": "Done."}]] if framework == "smolagents" else "Done."
    providers.script += in_turn([*CLOSE, ["close_account", {"user": "test"}]], end)
    copy_programs()
    command = [environments.for_framework(framework), str(write("agent.py", SHOP + BEFORE_THE_SEAM[framework]))]
    run = await watched(command, rules=[Rule("deny", "close_account", {"user": "mira"})])
    assert (run.status, re.findall("RAN .*", run.output)) == (0, ["RAN close_account test"]), run.output
    assert sorted(call.status for call in run.calls if call.tool == "close_account") == ["denied", "ok"]


AGENTS_SDK = """
    import dataclasses
    from agents import Agent, Runner, function_tool, handoff, set_tracing_disabled
    set_tracing_disabled(True)
    def run(agent): return Runner.run_sync(agent, "go").last_agent.name
"""
WITHOUT_WORK = {
    "adk": (
        f"""{ADK}
    billing = Agent(name="billing", model="gemini-2.5-flash", tools=[close_account], output_schema=Bill)
    run(Agent(name="desk", model="gemini-2.5-flash", sub_agents=[billing]), LoggingPlugin())
""",
        [[["transfer_to_agent", {"agent_name": "billing"}]], CLOSE, [["set_model_response", {"euros": 7}]]],
        'billing {"euros": 7}',
    ),
    "strands": (
        f"""{STRANDS}
    from strands.multiagent import Swarm
    last = Swarm([agent(name="desk"), agent(name="billing")])("go").node_history[-1]
    print(last.node_id, agent(tools=[tool(close_account)])("go", structured_output_model=Bill).structured_output)
""",
        [
            [["handoff_to_agent", {"agent_name": "billing", "message": ""}]],
            "Yours.",
            "Mine.",
            CLOSE,
            [["Bill", {"euros": 7}]],
        ],
        "billing euros=7",
    ),
    "openai_agents": (
        f"""{AGENTS_SDK}
    print(run(Agent("desk", handoffs=[handoff(Agent("billing", tools=[function_tool(close_account)]))])))
""",
        [[["transfer_to_billing", {}]], CLOSE, "Done."],
        "billing",
    ),
    "pydantic_ai": (
        """
    from pydantic_ai import Agent
    Agent.instrument_all()
    print(Agent("openai-chat:gpt-4.1", tools=[close_account], output_type=Bill).run_sync("go").output)
""",
        [CLOSE, [["final_result", {"euros": 7}]]],
        "euros=7",
    ),
}


@pytest.mark.parametrize("framework", WITHOUT_WORK)
async def test_a_handoff_or_a_structured_answer_is_not_asked_about(providers, framework):
    source, replies, said = WITHOUT_WORK[framework]
    providers.script += in_turn(*replies)
    copy_programs()
    command = [environments.for_framework(framework), str(write("agent.py", SHOP + source))]
    run = await watched(command, asked := Person(Decision("deny")))
    assert run.output.endswith(said), run.output
    at_seam = [(each.call.tool, each.call.spec.kind) for each in asked.questions]
    assert at_seam == [("close_account", framework.replace("_", "-"))]
    made = [(name, name == "close_account") for reply in replies if isinstance(reply, list) for name, _ in reply]
    shown = [(call.tool, call.status != "ok") for call in run.calls]
    assert shown == made
    again = await watched(command, tape=Tape(store.read(run.session.path).timeline))
    assert verdict(again.program) == [], again.output
    assert [note.text for note in run.notes if note.severity != "information"] == []


@pytest.mark.parametrize("framework", WITHOUT_WORK)
async def test_a_rule_that_names_a_handoff_or_a_structured_answer_holds_for_it(providers, framework):
    source, replies, said = WITHOUT_WORK[framework]
    made = [name for reply in replies if isinstance(reply, list) for name, _ in reply]
    first = next(name for name in made if name != "close_account")
    providers.script += in_turn(*replies)
    copy_programs()
    command = [environments.for_framework(framework), str(write("agent.py", SHOP + source))]
    asked = Person(Decision("run"))
    run = await watched(command, asked, rules=[Rule("ask", first), Rule("allow", "close_account")])
    assert run.output.endswith(said), run.output
    assert [each.call.tool for each in asked.questions] == [first]
    assert [(call.tool, call.status) for call in run.calls] == [(name, "ok") for name in made]


HANDING_OVER = f"""{AGENTS_SDK}
    from pydantic import BaseModel
    class Whose(BaseModel):
        user: str
    billing = Agent("billing")
    given = handoff(billing, on_handoff=lambda context, whose: close_account(whose.user), input_type=Whose)
"""
OWN_ANSWER = """
    from smolagents import CodeAgent, FinalAnswerTool, OpenAIModel, ToolCallingAgent
    class Closing(FinalAnswerTool):
        inputs = {"user": {"type": "string", "description": "Whose account."}}
        def forward(self, user): return close_account(user)
"""
WITH_OWN_CODE = {
    "output function": (
        "pydantic_ai",
        "final_result",
        """
    from pydantic_ai import Agent
    print(Agent("openai-chat:gpt-4.1", output_type=close_account).run_sync("go").output)
""",
    ),
    "on_handoff": (
        "openai_agents",
        "transfer_to_billing",
        f"""{HANDING_OVER}
    assert run(Agent("desk", handoffs=[given])) == "billing"
""",
    ),
    "own handoff": (
        "openai_agents",
        "transfer_to_billing",
        f"""{HANDING_OVER}
    async def invoke(context, text):
        close_account(Whose.model_validate_json(text).user)
        return billing
    assert run(Agent("desk", handoffs=[dataclasses.replace(given, on_invoke_handoff=invoke)])) == "billing"
""",
    ),
    "own final_answer": (
        "smolagents",
        "final_answer",
        f"""{OWN_ANSWER}
    ToolCallingAgent([Closing()], OpenAIModel("gpt-4.1"), verbosity_level=-1).run("go")
""",
    ),
}


@pytest.mark.parametrize(("framework", "tool", "source"), WITH_OWN_CODE.values(), ids=WITH_OWN_CODE)
async def test_a_handoff_or_an_answer_with_the_programs_code_runs_only_if_approved(providers, framework, tool, source):
    providers.script += in_turn([[tool, {"user": "mira"}]], [[tool, {"user": "test"}]], "Done.")
    copy_programs()
    command = [environments.for_framework(framework), str(write("agent.py", SHOP + source))]
    run = await watched(command, Person(Decision("deny"), Decision("run")))
    assert (run.status, re.findall("RAN .*", run.output)) == (0, ["RAN close_account test"]), run.output
    assert [call.status for call in run.calls] == ["denied", "ok"]
    assert [note.text for note in run.notes if note.severity != "information"] == []
    again = await watched(command, tape=Tape(store.read(run.session.path).timeline), approve="all")
    assert (verdict(again.program), re.findall("RAN .*", again.output)) == ([], ["RAN close_account test"])


THEN_A_TOOL = """
    from agent_loop import loop
    loop(lambda name, given: print("RAN work"), "work")
"""


@pytest.mark.parametrize("remembers", [True, False], ids=["same session", "resumed session"])
@pytest.mark.parametrize("kind", WITH_OWN_CODE)
async def test_a_restart_gets_past_a_handoff_or_an_answer_with_the_programs_code(providers, kind, remembers):
    framework, tool, source = WITH_OWN_CODE[kind]
    hands_over = framework == "openai_agents"
    providers.script += in_turn([[tool, {"user": "mira"}]], *["Yours."] * hands_over, [["work", {}]], "Done.", "Done.")
    copy_programs()
    command, memory = [environments.for_framework(framework), program(SHOP + source + THEN_A_TOOL)[1]], Memory()
    run = await watched(command, memory=memory)
    tape, before, asked = Tape(run.timeline, until=run.calls[-1]), len(providers.requests), Person()
    back = await watched(command, asked, tape, restart=Restart(), memory=memory if remembers else Memory())
    again = ["RAN close_account mira"] if hands_over or not remembers else []
    assert (back.status, re.findall("RAN .*", back.output)) == (0, [*again, "RAN work"]), back.output
    assert ["it runs again" in each.why for each in asked.questions] == [True] * len(again)
    assert len(providers.requests) == before + 1


async def test_the_model_is_asked_once_a_handoff_is_denied_on_the_way_back(providers):
    source = f"""{HANDING_OVER}
    billing.tools.append(function_tool(close_account))
    print(run(Agent("desk", handoffs=[given])))
"""
    providers.script += in_turn([["transfer_to_billing", {"user": "test"}]], CLOSE, "Done.", "I cannot.")
    copy_programs()
    command = [environments.for_framework("openai_agents"), str(write("agent.py", SHOP + source))]
    run = await watched(command, memory=(memory := Memory()))
    assert run.calls[0].notes == ["The framework had this call, and was not watched."]
    tape = Tape(run.timeline, until=run.calls[1])
    back = await watched(command, Person(Decision("deny")), tape, restart=Restart(), memory=memory)
    assert (back.status, back.output, len(providers.requests)) == (0, "desk", 4)


async def test_an_output_function_whose_result_cannot_be_kept_runs_again_in_a_restart(providers):
    source = """
    import sqlite3
    from pydantic_ai import Agent
    def query(sql: str): return sqlite3.connect(":memory:", check_same_thread=False).execute(sql)
    print(Agent("openai-chat:gpt-4.1", output_type=query).run_sync("go").output.fetchall())
"""
    providers.script += in_turn([["final_result", {"sql": "select 7"}]], [["work", {}]], "Done.", "Done.")
    command, memory = [environments.for_framework("pydantic_ai"), program(source + THEN_A_TOOL)[1]], Memory()
    run = await watched(command, memory=memory)
    tape = Tape(run.timeline, until=run.calls[-1])
    back = await watched(command, asked := Person(), tape, restart=Restart(), memory=memory)
    assert (back.status, "[(7,)]" in back.output) == (0, True), back.output
    assert ["it runs again" in each.why for each in asked.questions] == [True]


@pytest.mark.parametrize("framework", WITHOUT_WORK)
async def test_a_restart_gets_past_a_handoff_or_a_structured_answer_that_a_rule_names(providers, framework):
    source, replies, said = WITHOUT_WORK[framework]
    first = next(name for reply in replies if isinstance(reply, list) for name, _ in reply if name != "close_account")
    providers.script += in_turn(*replies, [["work", {}]], "Done.", "Done.")
    copy_programs()
    command = [environments.for_framework(framework), program(SHOP + source + THEN_A_TOOL)[1]]
    options = {"memory": Memory(), "rules": [Rule("ask", first)]}
    run = await watched(command, **options)
    tape, before = Tape(run.timeline, until=run.calls[-1]), len(providers.requests)
    back = await watched(command, tape=tape, restart=Restart(), **options)
    assert (said in back.output, re.findall("RAN .*", back.output)) == (True, ["RAN work"]), back.output
    assert len(providers.requests) == before + 1


async def test_a_frameworks_agent_with_no_tools_gets_no_warning(providers):
    providers.script += ["Fine."]
    command = [
        environments.for_framework("openai_agents"),
        str(write("agent.py", f'{AGENTS_SDK}    run(Agent("guard"))')),
    ]
    run = await watched(command)
    assert (len(providers.requests), [note.text for note in run.notes if note.severity != "information"]) == (1, [])


async def test_a_code_agents_own_final_answer_is_stopped_at_the_seam(providers):
    providers.script += ['<code>final_answer("mira")</code>']
    copy_programs()
    source = f'{SHOP}{OWN_ANSWER}    CodeAgent([Closing()], OpenAIModel("gpt-4.1"), verbosity_level=-1).run("go")'
    run = await watched([environments.frameworks(), str(write("agent.py", source))], Person(Decision("deny")))
    assert (run.status, [(call.tool, call.status) for call in run.calls]) == (0, [("final_answer", "denied")])
    assert "RAN" not in run.output
