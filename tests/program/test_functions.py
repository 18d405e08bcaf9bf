"""Finding the function that gets a call's arguments, on each Python that watches functions in its own way."""

import asyncio

import pytest
from support import Person, environments
from support.programs import copy_programs, program, watched

from playground.analysis.waterfall import Waterfall

pytestmark = pytest.mark.slow

RESULTS = {
    "plain": {"twice": 2},
    "an_object": "object 2",
    "Safe_open": "method 3",
    "made": "made 4",
    "table": "table 5",
    "generator": ["first", 6],
    "coroutine": None,
    "pooled": "pooled 8",
    "decorated": 9,
    "scaled": "scaled 1000",
    "dispatched": {"output": "performed", "code": 0},
    "named": "solved",
}


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.13"])
async def test_a_tool_of_any_shape_has_its_result_output_duration_and_traceback(providers, version):
    calls = [[name, {"n": n}] for n, name in enumerate(RESULTS, 1)]
    providers.script += [calls, [["async_failure", {"n": 1}], ["dispatched", {"n": 0}], ["inline", {"n": 2}]], "Done."]
    copy_programs()
    command = [environments.environment(python=version), "tool_shapes.py"]
    run = await watched(command, tool_functions={"named": "tool_shapes:mystery"})
    *worked, async_failure, failed_dispatch, inline = run.calls
    by_name = {call.tool: call for call in worked}
    assert {name: call.result for name, call in by_name.items()} == RESULTS
    assert [call.tool for call in worked if not call.duration_ms or call.status != "ok"] == []
    assert by_name["coroutine"].duration_ms >= 200
    printed = {name: call.finished.stdout for name, call in by_name.items() if call.finished.stdout}
    assert printed == {"plain": "in plain\n", "generator": "in generator\n", "dispatched": "in perform\n"}
    assert by_name["table"].spec.file == "tool_shapes.py"
    assert async_failure.error.frames[-1].code == 'raise KeyError("gone")'
    assert failed_dispatch.error.type == "ZeroDivisionError"
    assert failed_dispatch.error.frames[-1].function == "perform"
    assert inline.result == "inline: worked inline"
    assert inline.duration_ms is None
    assert 'tool_functions = { "inline" = "module:function" }' in inline.notes[0]
    assert run.output.endswith("['n', 'context_variables'] ('n', 'context_variables')")


@pytest.mark.parametrize("function", ["look", "dispatch"])
async def test_a_call_that_waits_for_the_decision_on_another_is_drawn_where_it_ran(providers, function):
    async def slow_at_the_second(question):
        await asyncio.sleep(0.3 * (question.call.arguments == {"n": 2}))
        return await Person()(question)

    providers.script += [[["look", {"n": 1}], ["look", {"n": 2}]], "Done."]
    source = f"""
        from agent_loop import loop
        def {function}(n): return f"saw {{n}}"
        loop(lambda name, given: {function}(**given), "look")
    """
    run = await watched(program(source), slow_at_the_second)
    first, second = run.calls
    phases = {phase.kind: phase for phase in Waterfall(run.timeline).bar(first).phases}
    assert phases["queue"].end == phases["run"].start > (first.decided.at + second.decided.at) / 2


@pytest.mark.parametrize(("version", "is_slowed"), [("3.11", True), ("3.13", False)])
async def test_a_call_that_computes_says_if_watching_it_has_slowed_it(providers, version, is_slowed):
    providers.script += [[["work", {"n": 1}], ["rest", {"n": 1}]], "Done."]
    source = """
        import time
        from agent_loop import loop
        def work(n):
            until = time.thread_time() + 0.3
            while time.thread_time() < until: pass
        def rest(n): time.sleep(0.3)
        loop(lambda name, given: str(globals()[name](**given)), "work", "rest")
    """
    run = await watched([environments.environment("httpx2", python=version), program(source)[1]])
    assert ["quicker alone" in " ".join(call.notes) for call in run.calls] == [is_slowed, False]


async def test_the_programs_own_use_of_a_tool_is_not_its_call(providers):
    providers.script += [[["look", {"n": 1}], ["look", {"n": 2}]], "Done."]
    source = """
        from agent_loop import loop
        def look(n): return f"saw {n}"
        def run(name, given):
            look(99)
            return look(**given)
        loop(run, "look")
    """
    assert [call.result for call in (await watched(program(source))).calls] == ["saw 1", "saw 2"]


async def test_a_crash_in_a_dispatcher_keeps_its_traceback(providers):
    providers.script += [[["divide", {"n": 0}]], "Done."]
    run = await watched(program("from agent_loop import loop\nloop(lambda name, given: 1 / given['n'], 'divide')"))
    assert run.calls[0].error.type == "ZeroDivisionError"
    assert "/hooks/" not in run.output


async def test_a_sub_agents_call_knows_its_parent(providers):
    providers.script += [[["work", {"n": 1}]], "Done."]
    source = """
        from agent_loop import loop
        def work(n): return loop(lambda name, given: "inner", "work", prompt="inside")
        loop(lambda name, given: work(**given), "work")
    """
    outer, inner = (await watched(program(source))).calls
    assert inner.record()["parent"] == outer.id
    assert outer.record()["parent"] is None
    assert outer.finished.paused_ms > 0


@pytest.mark.parametrize("version", ["3.11", "3.13"])
async def test_a_program_ends_quietly_while_a_call_is_still_looked_for(providers, version):
    providers.script += [[["submit", {"n": 1}]]]
    source = """
        import json, os, sys, urllib.request
        body = {"model": "m", "messages": [{"role": "user", "content": "go"}]}
        body["tools"] = [{"type": "function", "function": {"name": "submit"}}]
        address, kind = os.environ["OPENAI_BASE_URL"] + "/chat/completions", {"Content-Type": "application/json"}
        urllib.request.urlopen(urllib.request.Request(address, json.dumps(body).encode(), kind)).read()
        class Last:
            def __del__(self): pass
        sys.kept, os.last = list(sys.modules.values()), Last()
    """
    run = await watched([environments.environment(python=version), program(source)[1]])
    assert run.calls[0].status == "unknown"
    assert run.output == ""


@pytest.mark.parametrize("result", ["self.records[given['n']]", "{'output': '', 'code': 0}"])
async def test_a_dispatcher_is_found_though_its_object_or_the_calls_id_has_the_words_of_its_result(providers, result):
    providers.script += [[["look", {"n": 7}]], "Done."]
    source = f"""
        from agent_loop import ask
        class Box:
            def __init__(self): self.records = {{7: "blue kettle"}}
            def perform(self, given, id): return {result}
        history = [{{"role": "user", "content": "go"}}]
        ((id, name, given),) = ask(history, "look")
        history.append({{"role": "tool", "tool_call_id": id, "content": str(Box().perform(given, "call_0_1"))}})
        ask(history, "look")
    """
    assert (await watched(program(source))).calls[0].duration_ms
