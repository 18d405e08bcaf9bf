"""PydanticAI's output functions: through a tool or in the model's text, whole or streamed."""

import asyncio
import re
import subprocess

import pytest
from support import Person, environments
from support.programs import Watched, copy_programs, program, watched
from support.providers import in_turn

from playground.engine.approval import Decision
from playground.program import outcomes
from playground.program.run_state import Memory, Restart
from playground.program.tape import Tape
from playground.program.verdict import verdict
from playground.sessions import store

pytestmark = pytest.mark.slow

THEN_A_TOOL = """
    from agent_loop import loop
    loop(lambda name, given: print("RAN work"), "work")
"""
STREAMING = """
    import asyncio, contextlib
    from pydantic import BaseModel
    from pydantic_ai import Agent, Choice, Choices, NativeOutput, PromptedOutput
    from shop import close_account
    from pydantic_ai.models.function import DeltaToolCall, FunctionModel
    async def pieces(messages, info):
        yield {0: DeltaToolCall("final_result", '{"user": "mi', tool_call_id="same")}
        yield {0: DeltaToolCall(json_args='ra"}')}
    async def main(model, output=close_account):
        async with Agent(model, output_type=output).run_stream("go") as result:
            print([each async for each in result.stream_output(debounce_by=None)][-1], await result.get_output())
    async def by_hand(model):
        async with Agent(model, output_type=close_account).run_stream("go") as result:
            async for message in result.stream_response(debounce_by=None):
                with contextlib.suppress(ValueError):
                    last = await result.validate_response_output(message, allow_partial=message.state == "incomplete")
            print(last, await result.get_output())
"""
OVER_HTTP = '    asyncio.run(main("openai-chat:gpt-4.1"))\n'
BY_HAND = OVER_HTTP.replace("main", "by_hand")
IN_PROCESS = "    asyncio.run(main(FunctionModel(stream_function=pieces)))\n"


def agent(source):
    copy_programs()
    return [environments.for_framework("pydantic_ai"), program(STREAMING + source)[1]]


async def test_a_streamed_output_function_is_called_as_often_as_it_is_alone(providers):
    providers.script += [[["final_result", {"user": "mira"}]]]
    command = agent(OVER_HTTP + BY_HAND)
    alone = await asyncio.to_thread(subprocess.check_output, command, text=True)
    run = await watched(command, asked := Person())
    assert (run.output, len(asked.questions)) == (alone.strip(), 2)
    assert [(call.status, call.finished.stdout) for call in run.calls] == [("ok", "RAN close_account mira\n")] * 2
    assert [call.notes for call in run.calls] == [[outcomes.ALSO_PARTIAL]] * 2
    again = await watched(command, tape=Tape(store.read(run.session.path).timeline), approve="all")
    assert (verdict(again.program), again.output) == ([], run.output)


async def test_each_run_of_a_streamed_output_function_is_decided_if_no_reply_is_seen():
    command = agent(IN_PROCESS)
    alone = await asyncio.to_thread(subprocess.check_output, command, text=True)
    assert (await watched(command, approve="all")).output == alone.strip()
    assert "RAN" not in (await watched(command, approve="none")).output
    run = await watched(command, Person(Decision("deny"), Decision("deny")))
    assert [(call.arguments["user"], call.status) for call in run.calls] == [
        ("mi", "denied"),
        ("mira", "denied"),
        ("mira", "ok"),
    ]
    assert (run.status, re.findall("RAN .*", run.output)) == (0, ["RAN close_account mira"])


async def test_an_approval_does_not_cover_a_later_run_that_gets_the_same_object_from_its_model():
    source = """
    from pydantic_ai import ModelResponse, ToolCallPart
    reply = ModelResponse([ToolCallPart("final_result", {"user": "mira"})])
    agent = Agent(FunctionModel(lambda messages, info: reply), output_type=close_account)
    agent.run_sync("go"), agent.run_sync("go")
"""
    run = await watched(agent(source), Person(Decision("run"), Decision("deny"), Decision("run")))
    assert [call.status for call in run.calls] == ["ok", "denied", "ok"]


@pytest.mark.parametrize("way", [OVER_HTTP, BY_HAND], ids=["stream_output", "by hand"])
async def test_a_restart_does_not_run_a_streamed_output_function_again(providers, way):
    providers.script += in_turn([["final_result", {"user": "mira"}]], [["work", {}]], "Done.", "Done.")
    command, memory = agent(way + THEN_A_TOOL), Memory()
    run = await watched(command, memory=memory)
    tape = Tape(run.timeline, until=run.calls[-1])
    back = await watched(command, asked := Person(), tape, restart=Restart(), memory=memory)
    assert (back.status, re.findall("RAN .*", back.output), asked.questions) == (0, ["RAN work"], []), back.output
    assert f"{run.calls[0].result} {run.calls[0].result}" in back.output


def ran(run):
    return re.findall("RAN (.*)", run.output)


async def to_test(question):
    (name,) = question.call.arguments
    return Decision("run", edited=await question.check({name: "test"}))


async def test_an_output_function_is_decided_at_the_seam_if_no_reply_is_seen():
    source = """
    from pydantic_ai.models.test import TestModel
    Agent(TestModel(), output_type=close_account).run_sync("go")
"""
    run = await watched(agent(source), Person(Decision("deny"), to_test))
    assert (run.status, ran(run)) == (0, ["close_account test"]), run.output


async def test_an_exception_in_a_partial_run_is_the_calls(providers):
    providers.script += [[["final_result", {"user": "mira"}]]]
    run = await watched(agent(f"    def crash(user: str): 1 / 0\n{OVER_HTTP.replace('))', ', crash))')}"))
    assert [(call.status, call.error.type) for call in run.calls] == [("error", "ZeroDivisionError")]


async def test_a_replay_says_that_a_difference_may_come_from_partial_runs(providers):
    providers.script += [[["final_result", {"user": "a name that is cut in two"}]]]
    source = """
    runs = []
    def count(user: str): return runs.append(user) or len(runs)
    asyncio.run(main("openai-chat:gpt-4.1", count))
"""
    run = await watched(command := agent(source))
    again = await watched(command, tape=Tape(store.read(run.session.path).timeline), approve="all")
    assert "partial_output" in verdict(again.program)[-1]


OTHER_WAYS = """
    class Whose(BaseModel):
        user: str
    def close(whose: Whose): return close_account(whose.user)
    actions = Choices({user: Choice(user, value=lambda user=user: close_account(user)) for user in ("mira", "test")})
"""
MIRA = '{"user": "mira"}'
WAYS = {
    "NativeOutput(close_account)": MIRA,
    "PromptedOutput(close)": MIRA,
    "NativeOutput([close_account, int])": f'{{"result": {{"kind": "close_account", "data": {MIRA}}}}}',
    "PromptedOutput(actions)": '{"response": "mira"}',
    "actions": [["final_result", {"response": "mira"}]],
}


@pytest.mark.parametrize("way", WAYS)
async def test_code_that_a_structured_answer_calls_runs_only_if_approved(providers, way):
    providers.script += [WAYS[way]]
    command = agent(f'{OTHER_WAYS}    Agent("openai-chat:gpt-4.1", output_type={way}).run_sync("go")')
    run = await watched(command, Person(Decision("deny"), to_test))
    assert (run.status, ran(run)) == (0, ["close_account test"]), run.output
    assert [call.status for call in run.calls] == ["denied", "ok"]
    again = await watched(command, tape=Tape(store.read(run.session.path).timeline), approve="all")
    assert (verdict(again.program), ran(again)) == ([], ["close_account test"])


IN_TEXT = OVER_HTTP.replace("))", ", NativeOutput(close_account)))")


async def test_a_function_streamed_in_the_text_replays_and_is_skipped_by_a_restart(providers):
    providers.script += in_turn(MIRA, [["work", {}]], "Done.", "Done.")
    command = agent(IN_TEXT + THEN_A_TOOL)
    run = await watched(command, asked := Person(), memory=(memory := Memory()))
    *parts, whole, work = asked.questions
    assert parts and all("streamed so far" in each.why and each.always for each in parts)
    assert (whole.why, len(ran(run))) == ("", len(asked.questions))
    again = await watched(command, tape=Tape(store.read(run.session.path).timeline), approve="all")
    assert verdict(again.program) == []
    back = await watched(command, tape=Tape(run.timeline, until=work.call), restart=Restart(), memory=memory)
    assert (back.status, ran(back)) == (0, ["work"])


async def test_a_replay_runs_no_part_of_a_function_that_was_denied(providers):
    providers.script += [MIRA]
    run = await watched(command := agent(IN_TEXT), approve="none")
    again = await watched(command, tape=Tape(store.read(run.session.path).timeline), approve="all")
    assert (len(run.calls) > 1, ran(run), ran(again)) == (True, [], [])
    renamed = agent(f"    close_account.__name__ = 'shut'\n{IN_TEXT}")
    tape = Tape(store.read(run.session.path).timeline, ["response_format"])
    saved_run = Watched(renamed, Person(*[Decision("deny")] * 9), tape)
    saved_run.program.state.trusts_tape = True
    assert (ran(await saved_run.ended()), saved_run.calls[0].tool) == ([], "shut")
