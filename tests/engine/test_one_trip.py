"""A repeated call that nobody is asked about is validated and run in one trip, and must end as it would in two."""

import asyncio
from pathlib import Path

import pytest
from support import until, write

from playground.analysis.waterfall import Waterfall
from playground.engine.approval import StandIn
from playground.sessions import store
from playground.settings import Rule
from playground.text import strict_json

pytestmark = pytest.mark.slow

KIT = """
    import glob, json, os, time
    from decimal import Decimal
    from typing import Annotated
    from pydantic import AfterValidator
    from playground import tool

    def check(how):
        if how == "validator hangs":
            open("hanging", "w").close()
            time.sleep(600)
        if how == "validator goes on":
            try:
                open("hanging", "w").close()
                time.sleep(600)
            except BaseException:
                time.sleep(0.2)
        if how == "validator fails":
            raise KeyError(how)
        if how == "validator exits":
            os._exit(3)
        return how.upper()

    @tool(timeout=600)
    def act(how: Annotated[str, AfterValidator(check)], price: Decimal = Decimal(1)):
        with open("ran", "a") as file:
            print(how, file=file)
        if how == "TOOL EXITS":
            os._exit(3)
        time.sleep(1.5 if how == "SLOW" else 0)
        return [json.loads(line)["type"] for line in open(glob.glob("sessions/*.jsonl")[0])].count("started")
"""


async def warmed(start, **options):
    engine = await start(KIT, **options)
    first = await engine.runner.call("act", {"how": "first"})
    assert (first.status, first.started.unchecked) == ("ok", False)
    write("ran", "")
    return engine


def ran():
    return Path("ran").read_text().splitlines()


async def test_started_is_on_disk_first_and_the_values_are_recorded(start):
    engine = await warmed(start)
    call = await engine.runner.call("act", {"how": "again"})
    assert (call.result, call.started.unchecked, ran()) == (2, True, ["AGAIN"])
    saved = store.read(engine.session.path).timeline
    assert saved.calls[call.id].validated.values == {"how": "AGAIN", "price": "1"}
    phases = [each.kind for each in Waterfall(saved).bar(saved.calls[call.id]).phases]
    assert phases[0] == "validation" and "run" in phases


@pytest.mark.parametrize(
    ("arguments", "status", "runs"),
    [
        ('{"how": 7}', "invalid", []),
        ('{"how": "validator fails"}', "error", []),
        ('{"how": "validator hangs"}', "timeout", []),
        ('{"how": "validator exits"}', "crashed", []),
        ('{"how": "rounded", "price": 0.12345678901234567890123}', "invalid", []),
        ('{"how": "tool exits"}', "crashed", ["TOOL EXITS"]),
        ('{"how": "slow"}', "ok", ["SLOW"]),  # the tool's own time limit takes over
    ],
)
async def test_a_call_counts_as_started_only_if_its_tool_ran(start, arguments, status, runs):
    engine = await warmed(start, timeout=1)
    call = await engine.runner.call("act", strict_json(arguments))
    for each in call, store.read(engine.session.path).timeline.calls[call.id]:
        steps = [bool(step) for step in (each.validated, each.decided, each.started, each.finished.worker)]
        assert (each.status, ran(), steps) == (status, runs, [bool(runs)] * 4)


@pytest.mark.parametrize("how", ["validator hangs", "validator goes on"])
async def test_a_call_that_is_stopped_in_its_validator_never_runs(start, how):
    engine = await warmed(start)
    calling = asyncio.create_task(engine.runner.call("act", {"how": how}))
    await until(Path("hanging").exists)
    engine.runner.stop()
    call = await calling
    assert (call.status, call.started, ran()) == ("cancelled", None, [])


@pytest.mark.cold
async def test_a_worker_that_died_unnoticed_costs_no_call(start):
    engine = await warmed(start)
    engine.toolbox.loader.worker.child.kill()
    assert ((await engine.runner.call("act", {"how": "again"})).status, ran()) == ("ok", ["AGAIN"])


@pytest.mark.parametrize(
    ("options", "runs"),
    [
        ({"flags": frozenset(["approve"])}, ["NO"]),
        ({"flags": frozenset(["approve"]), "rules": [Rule("deny", "act", {"how": "NO"})]}, []),
    ],
)
async def test_a_rule_still_sees_the_values_before_the_tool_does(start, options, runs):
    engine = await warmed(start, approve="all", **options)
    call = await engine.runner.call("act", {"how": "no"}, "replay")
    assert (ran(), bool(call.started and call.started.unchecked)) == (runs, bool(runs))


async def test_a_mock_gets_only_valid_calls(start):
    engine = await warmed(start)
    engine.runner.gate.stand_ins["act"] = StandIn("result", "mocked")
    calls = [await engine.runner.call("act", {"how": how}) for how in (7, "again")]
    assert ([(each.status, each.result) for each in calls], ran()) == ([("invalid", None), ("ok", "mocked")], [])
