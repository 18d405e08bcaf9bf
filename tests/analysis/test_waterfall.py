"""The bars of the waterfall and the figures for each tool."""

import asyncio
import gc
import itertools

import pytest
from support import Person, never_answers, playground, strict, until, write
from support.recorded import START, call_events, copy_tea_shop, long_chat, saying_everywhere, session_of, tea_shop
from support.scripted import calls

from playground.analysis import bar_cells, tool_statistics
from playground.analysis.scale import Scale
from playground.analysis.waterfall import Waterfall, breakdown, rows
from playground.engine.approval import Decision
from playground.sessions import events as ev
from playground.text import duration


def groups(timeline):
    return Waterfall(timeline).groups(timeline.branch)


def kinds(bar):
    return [phase.kind for phase in bar.phases]


def test_every_request_and_call_has_one_bar_whose_phases_lie_in_order_inside_it():
    timeline = tea_shop()
    waterfall = Waterfall(timeline)
    tops = [group for branch, entries in timeline.tree.sections() for group in waterfall.groups(branch, entries)]
    assert [each.label for each in tops] == [
        *["Turn 1", "Turn 2", "By hand", "Turn 2", "Turn 3", "By hand", "Turn 4", "By hand"]
    ]
    bars = [bar for group in tops for bar in group.children]
    assert sorted(bar.id for bar in bars) == sorted([*timeline.calls, *timeline.steps])
    for _, bar in rows(tops):
        times = [bar.start, *(moment for phase in bar.phases for moment in phase[1:]), bar.end]
        assert times == sorted(times)
        assert all(bar.start <= child.start <= child.end <= bar.end for child in bar.children)
    delayed = breakdown(tops[5].all_phases())
    assert (delayed["delay"], delayed["run"]) == pytest.approx((301, 201), abs=1)


def test_a_call_its_events_and_its_bar_give_the_cycle_collector_no_work():
    timeline = tea_shop()
    call = next(each for each in timeline.calls.values() if each.status == "ok" and not each.finished.spans)
    bar = Waterfall(timeline).bar(call)
    assert not any(map(gc.is_tracked, [call, call.finished, call.finished.spans, bar, bar.children]))


@pytest.mark.slow
async def test_sync_calls_queue_and_async_calls_overlap(start, model):
    tools = """
        import asyncio, time
        both = asyncio.Barrier(2)

        def slow():
            time.sleep(0.05)

        async def meet():
            await both.wait()
            await asyncio.sleep(0.2)
    """
    engine = await start(tools, approve="all")
    model.script(calls(("slow", {}), ("slow", {}), ("meet", {}), ("meet", {})))
    await engine.ask("Go.")
    ((request, *bars, _),) = (group.children for group in groups(engine.timeline))
    first, second, one, other = ({phase.kind: phase for phase in bar.phases} for bar in bars)
    assert kinds(request) == ["startup", "first_token", "writing"]
    assert "approval" not in first
    assert second["queue"].start < first["run"].end <= second["run"].start
    assert max(one["run"].start, other["run"].start) < min(one["run"].end, other["run"].end)
    assert second["run"].ms == pytest.approx(bars[1].entry.duration_ms, abs=0.01)


@pytest.mark.slow
async def test_a_wait_for_approval_lasts_through_a_reload_and_shows_while_it_goes_on(start, model):
    person = Person(never_answers, Decision("run"))
    engine = await start("def ping():\n    return 1", person)
    model.script(calls(("ping", {})))
    turn = asyncio.create_task(engine.ask("Go."))
    await until(lambda: person.questions)
    asked = person.questions[0].call.validated.at
    waterfall = Waterfall(engine.timeline)
    waiting = waterfall.groups(engine.timeline.branch)[0].children[1]
    assert (waiting.status, kinds(waiting)) == ("running", ["validation", "approval"])
    write("tools/kit.py", "def ping():\n    return 22")
    await engine.toolbox.load()
    await turn
    done = waterfall.groups(engine.timeline.branch)[0].children[1]
    assert (done.status, done.entry.result) == ("ok", 22)
    assert done.phases[1] == ("approval", asked, done.entry.decided.at)


def test_folding_takes_out_only_time_in_which_nothing_worked():
    timeline = session_of(
        *call_events("waits", START, wait=100, run=1),
        *call_events("meanwhile", START + 10, run=1),
        *call_events("next day", START + 86_400, run=1),
    )
    (group,) = groups(timeline)
    whole, folded = Scale([group], fold=False), Scale([group], fold=True)
    assert [round(moment - START) for fold in folded.folds for moment in fold] == [0, 10, 11, 100, 101, 86_400]
    for bar in group.children:
        _, start, end = bar.phases[-1]
        assert whole.place(end) - whole.place(start) == pytest.approx(1 / 86_401, rel=0.01)
        assert folded.place(end) - folded.place(start) == pytest.approx(0.305, abs=0.005)
        assert bar_cells.cells(bar, whole, 40).count("run") == 1
    places = [folded.place(START + seconds) for seconds in range(-1, 86_500, 7)]
    assert all(0 <= before <= after <= 1 for before, after in itertools.pairwise(places))


@pytest.mark.parametrize(("paused_ms", "folds"), [(50_000, 1), (0, 0)], ids=["behind the debugger", "for a reload"])
def test_a_wait_for_the_worker_folds_only_behind_a_person(paused_ms, folds):
    first, second = call_events("a", START, run=1), call_events("b", START, run=1)
    first[-1] = first[-1].replace(at=first[-1].at + paused_ms / 1000, paused_ms=paused_ms)
    second[-1] = second[-1].replace(at=second[-1].at + 51, queued_ms=51_000)
    assert len(Scale(groups(session_of(*first, *second)), fold=True).folds) == folds


def test_a_clock_that_was_set_back_gives_no_negative_bar():
    events = call_events("c", START, wait=1)
    events[-1] = events[-1].replace(at=START - 3600)
    (group,) = groups(session_of(*events))
    assert (group.ms, group.children[0].phases, group.children[0].own_ms) == (0, [], 10)


def test_seconds_that_round_up_carry_into_minutes():
    assert [duration(ms) for ms in (59_940, 59_990, 119_700)] == ["59.9 s", "1 min 0 s", "2 min 0 s"]


def test_figures_of_a_tool():
    error = ev.Failure(type="E", message="no")
    outcomes = [
        *({"run": n / 1000} for n in range(1, 19)),
        {"run": 0.019, "status": "error", "error": error},
        {"run": 0.5, "result": {"error": "no"}},
        {"run": 9, "stand_in": "delay"},
        {"run": 0, "status": "error", "error": error, "stand_in": "error"},
        {"run": 0.00001, "cached": True},
        *[{"run": 0, "status": "invalid", "error": error}] * 2,
    ]
    timeline = session_of(*(event for n, each in enumerate(outcomes) for event in call_events(str(n), START, **each)))
    (look,) = tool_statistics.collect([timeline, timeline])  # the second stands for a copy, whose calls count once
    assert look.cells()[:9] == [
        "look",
        "25 (2 mocked)",
        "2",
        "8%",
        "1",
        "10.5 ms",
        "19.0 ms",
        "500 ms",
        "▁" * 11 + "▇",
    ]


async def test_a_definition_costs_tokens_in_each_request_that_offers_it():
    timeline = long_chat(3)
    timeline.apply(ev.Configured(config=ev.ModelConfig(withheld=("look",))))
    timeline.apply(ev.Requested(id="without"))
    (look,) = found = tool_statistics.collect([timeline])

    async def characters(texts):
        return [len(text) for text in texts]

    await tool_statistics.add_tokens(found, characters)
    (definition,) = look.definitions
    assert "Look something up." in definition
    assert (look.definition_tokens, look.definition_tokens_total) == (len(definition), 3 * len(definition))
    assert look.result_tokens == 3 * len("found")


async def test_any_text_can_be_counted(litellm_process):
    found = tool_statistics.collect([saying_everywhere("<|endoftext|> \ud83d")])
    await tool_statistics.add_tokens(found, litellm_process.count_tokens)
    assert found[0].result_tokens > 3


@pytest.mark.slow
def test_figures_across_sessions_on_the_command_line():
    copy_tea_shop()
    copy_tea_shop("a copy")
    write("sessions/damaged.jsonl", "nonsense")
    done = playground("sessions", "--statistics", "--json")
    refund = next(each for each in strict(done.stdout)["figures"] if each["tool"] == "refund")
    assert (refund["calls"], refund["failures"], refund["invalid_rate"], refund["requests"]) == (4, 1, 0.25, 8)
    assert 30 < refund["definition_tokens"] < 100
    assert "damaged.jsonl is not a session" in done.stderr
