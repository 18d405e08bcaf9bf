"""Evals, through the real LiteLLM and worker."""

import asyncio
import contextlib
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from support import COMMAND, REPOSITORY, Person, playground, strict, until, write
from support.scripted import Refusal, Reply, calls, says
from support.tiny_model import Hub

from playground.engine.approval import Decision
from playground.errors import UsageError
from playground.evals import report, saved_runs, scores
from playground.evals.captured_cases import add_case, case_from
from playground.evals.confidence import Rate, difference_interval, p_value
from playground.evals.evaluation import Evaluation
from playground.evals.suite import Suite

TOOLS = """
    from pathlib import Path
    from pydantic import SecretStr

    def weather(city: str, days: int = 1, options: dict | None = None) -> dict:
        "Give the forecast."
        Path("ran").touch()
        if city == "Atlantis":
            raise LookupError("sunk")
        return {"sky": "clear", "city": city}

    def clock() -> str:
        return "noon"

    def login(password: SecretStr) -> None:
        pass
"""
OSLO = ("weather", {"city": "Oslo"})
TWO_CASES = """
    cases:
      - prompt: Rain in Oslo?
        tool: weather
        arguments: {city: Oslo}
      - prompt: Hello
        tool: none
"""


async def evaluate(engine, text, concurrency=1, **options):
    evaluation = Evaluation(engine, Suite.read(write("e.yaml", text)), **options)
    await evaluation.perform(concurrency)
    return evaluation.run


def weather(**arguments):
    return calls(("weather", arguments))


def rightly(request):
    return calls(OSLO) if "Oslo" in request["messages"][-1]["content"] else says("Hi")


@pytest.mark.slow
async def test_each_kind_of_expectation(start, model):
    subset, exact = "tool: weather, arguments: {city: Oslo}", "tool: weather, arguments: {city: Oslo}, match: exact"
    either = "one_of: [{tool: none}, {tool: weather, arguments: {city: A}}, {tool: weather, arguments: {city: B}}]"
    both = "calls: [{tool: weather}, {tool: weather, arguments: {city: A}}]"
    table = [
        (subset, weather(city="Oslo", days=3), "pass"),
        (subset, weather(city="oslo"), "wrong_arguments"),
        (subset, weather(city="Oslo", days="many"), "invalid_arguments"),
        (subset, calls(("weather", '{"city": ')), "invalid_arguments"),
        (subset, calls(("clock", {})), "wrong_tool"),
        (subset, calls(("made_up", {})), "wrong_tool"),
        (subset, calls(OSLO, ("clock", {})), "wrong_tool"),
        (subset, says("Wet."), "wrong_tool"),
        (subset, Refusal(429, "slow down"), "provider_failure"),
        (exact, weather(city="Oslo", days=3), "wrong_arguments"),
        (exact, weather(city="Oslo", days=1), "pass"),
        ("tool: weather, arguments: {days: 2}", weather(city="A", days="2"), "pass"),
        ("tool: weather, arguments: {days: 1}", weather(city="A"), "pass"),
        ("tool: weather, arguments: {options: {a: 1}}", weather(city="A", options={"a": 1, "b": 2}), "pass"),
        ("tool: weather, arguments: {options: {a: 1}}", weather(city="A", options={"a": True}), "wrong_arguments"),
        ("tool: weather, arguments: {city: {one_of: [A, B]}}", weather(city="B"), "pass"),
        ("tool: none", says("Hi"), "pass"),
        ("tool: null", calls(OSLO), "wrong_tool"),
        ("tool: none", Reply([{"reasoning_content": "Hm"}], "length"), "not_judged"),
        (either, weather(city="B"), "pass"),
        (either, weather(city="C"), "wrong_arguments"),
        (both, calls(("weather", {"city": "A"}), OSLO), "pass"),
        (both, calls(OSLO, OSLO), "wrong_arguments"),
    ]
    model.script(*(reply for _, reply, _ in table))
    run = await evaluate(
        await start(TOOLS), "cases:\n" + "".join(f"- {{prompt: Go, {each}}}\n" for each, _, _ in table)
    )
    assert [trial.verdict for trial in run.trials] == [verdict for _, _, verdict in table]
    assert run.trials[1].reason == 'city is "oslo", not "Oslo"'
    assert not Path("ran").exists()
    score = scores.Score(run, "openai/scripted")
    assert score.rate == (9, 21)
    assert score.confusions["weather", "clock"] == score.confusions["no tool", "weather"] == 1
    twenty = [trial.replace(latency_ms=n) for n, trial in enumerate(run.judged(score.model)[:20], 1)]
    assert scores.Score(run.replace(trials=twenty), "openai/scripted").p95_ms == 19


async def test_running_the_tools_goes_through_approval(start, model):
    engine = await start(TOOLS, Person(Decision("deny")))
    model.script(calls(OSLO), calls(OSLO), calls(OSLO), weather(city="Atlantis"), calls(("clock", {})))
    expected = ["", "result: {sky: clear}", "result: {sky: grey}", "", ""]
    text = "cases:\n" + "".join(f"- {{prompt: Go, tool: weather, {each}}}\n" for each in expected)
    run = await evaluate(engine, text, run_tools=True)
    assert [each.verdict for each in run.trials] == ["not_judged", "pass", "tool_failed", "tool_failed", "wrong_tool"]
    assert len(engine.runner.gate.approver.questions) == 4


@pytest.mark.slow
async def test_no_more_requests_are_open_than_the_concurrency(start, model):
    engine, gate = await start(TOOLS), threading.Event()
    model.otherwise = lambda request: says(gate, "Hi")
    running = asyncio.create_task(evaluate(engine, TWO_CASES, concurrency=3, repeats=4))
    await until(lambda: len(model.requests) >= 3)
    await engine.models.count_tokens([])  # answered after any request that was sent before it
    assert len(engine.models._waiting) == 3
    gate.set()
    assert len((await running).trials) == len(model.requests) == 8


@pytest.mark.parametrize(
    ("expected", "message"),
    [
        ("tool: wether", "e.yaml:3: cases[0].tool is unknown. There is no tool called 'wether'. Did you mean weather?"),
        ("tool: weather\n  arguments:\n    cty: A", "e.yaml:5: cases[0].arguments.cty is not a parameter of weather."),
    ],
)
async def test_a_case_that_cannot_pass_is_refused_before_any_request(start, model, expected, message):
    with pytest.raises(UsageError) as caught:
        await evaluate(await start(TOOLS), f"cases:\n- prompt: Go\n  {expected}")
    assert str(caught.value).startswith(message)
    assert not model.requests


async def test_a_saved_run_holds_no_masked_value(start, model):
    engine = await start(TOOLS)
    model.script(calls(("login", {"password": "other-secret"})))
    run = await evaluate(engine, "cases: [{prompt: Use hunter22, tool: login, arguments: {password: hunter22}}]")
    saved = saved_runs.save(run, engine.settings).read_text()
    assert run.trials[0].verdict == "wrong_arguments"
    assert "hunter22" not in saved and "other-secret" not in saved


@pytest.mark.slow
async def test_a_comparison_tells_a_change_from_too_few_runs(start, model):
    engine = await start(TOOLS)
    vague = await evaluate(engine, TWO_CASES, repeats=4)
    model.otherwise = rightly
    write("tools/kit.py", TOOLS.replace("the forecast", "the forecast for a city"))
    await engine.toolbox.load()
    clear = await evaluate(engine, TWO_CASES + "      - {prompt: New, tool: clock}\n", repeats=4)
    assert report.comparison(vague, clear) == [
        "Changed since: weather.",
        "openai/scripted: better. 50% (4/8) → 100% (8/8) on 2 cases, p = 0.029.",
        "  0/4 → 4/4  Rain in Oslo?",
    ]
    assert scores.compare(clear, vague)[0].verdict == "worse"
    assert scores.compare(vague, await evaluate(engine, TWO_CASES))[0].verdict == "too few runs to tell"
    assert scores.Comparison("a", "a", {0: (Rate(200, 200), Rate(199, 200))}).verdict == "no real difference"


def test_the_statistics_agree_with_published_values():
    # The worked examples in Newcombe's two papers of 1998, and Fisher's tea tasting (17/70 on one side).
    assert Rate(81, 263).interval == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert Rate(0, 20).interval == pytest.approx((0, 0.1611), abs=1e-4)
    assert difference_interval(Rate(48, 80), Rate(56, 70)) == pytest.approx((0.0524, 0.3339), abs=1e-4)
    assert p_value([(Rate(1, 4), Rate(3, 4))]) == pytest.approx(2 * 17 / 70)
    # With one trial a case, it is the sign test.
    assert p_value([(Rate(0, 1), Rate(1, 1))] * 6 + [(Rate(1, 1), Rate(1, 1))] * 50) == pytest.approx(2 / 2**6)


async def test_a_turn_becomes_a_case_that_sends_the_same_conversation(start, model):
    async def correct(question):
        return Decision("run", edited=await question.check({"city": "Oslo"}))

    engine = await start(TOOLS, Person(correct))
    model.script(says("Hi"), weather(city="Olso"))
    await engine.ask("Hello")
    await engine.ask("Rain?")
    timeline, path = (
        engine.session.masked(),
        write("e.yaml", "# Mine.\ncases:\n  - {prompt: Hey, tool: none}  # kept\n"),
    )
    case = case_from(timeline, next(iter(timeline.calls)))
    history = [{"user": "Hello", "assistant": "Hi"}]
    assert case == {"prompt": "Rain?", "history": history, "tool": "weather", "arguments": {"city": "Oslo"}}
    assert case_from(timeline, timeline.entries[0].id) == {"prompt": "Hello", "tool": "none"}
    assert add_case(path, case) == 4
    with pytest.raises(UsageError, match=r"already at e\.yaml:4"):
        add_case(path, case)
    assert path.read_text().startswith("# Mine.\ncases:\n  - {prompt: Hey, tool: none}  # kept\n")
    await evaluate(engine, path.read_text())
    assert model.requests[-1] == model.requests[1]


@pytest.mark.slow
async def test_the_shipped_evals_fit_the_example_tools(start):
    engine = await start(tools=[str(REPOSITORY / "tools")])
    runs = [Evaluation(engine, Suite.read(path)).run for path in (REPOSITORY / "evals").glob("*.yaml")]
    assert {tool for run in runs for case in run.cases for tool in case.tools} == set(engine.catalog.tools) - {"think"}


@pytest.mark.slow
def test_the_command_sets_models_side_by_side_and_holds_a_threshold(model):
    write("tools/kit.py", TOOLS)
    write("e.yaml", TWO_CASES)
    model.otherwise = lambda request: rightly(request) if request["model"] == "good" else calls(("clock", {}))
    words = [
        "eval",
        "e.yaml",
        "--api-base",
        model.url,
        "--model",
        "openai/good",
        "--repeats",
        "2",
        "--threshold",
        "0.9",
    ]
    done = playground(*words, "--model", "openai/bad")
    assert done.returncode == 1
    assert "100% (4/4; 95% CI 51% to 100%)   0% (0/4; 95% CI 0% to 49%)" in done.stdout
    assert "weather → clock  ×2  (openai/bad)" in done.stdout and "e.yaml:2  Rain in Oslo?" in done.stdout
    assert "openai/bad: 0.0% is below the threshold of 90.0%." in done.stderr

    model.script(Refusal(500, "down"))
    done = playground(*words, "--json", "--allow-failures", "1")
    printed = strict(done.stdout)
    (summary,) = printed["summary"]
    assert (done.returncode, summary["pass_rate"], summary["verdicts"]["provider_failure"]) == (0, 1, 1)
    assert printed["comparison"]["models"][0]["verdict"] == "too few runs to tell"
    run = saved_runs.read(write("printed.json", done.stdout))
    assert scores.shortfalls(run, None) == ["openai/good: 1 of 4 requests could not be judged."]


@pytest.mark.slow
async def test_ctrl_c_keeps_what_is_done(model):
    write("tools/kit.py", TOOLS)
    write("e.yaml", TWO_CASES)
    model.script(calls(OSLO), says(never := threading.Event()))
    words = ["eval", "e.yaml", "--model", "openai/m", "--api-base", model.url, "--concurrency", "1", "--json"]
    with subprocess.Popen([*COMMAND, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        await until(lambda: len(model.requests) == 2)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    never.set()
    assert (process.returncode, strict(out)["complete"], "Stopped after 1 of 2 requests." in err) == (1, False, True)
    (saved,) = Path("sessions/evals").iterdir()
    assert [trial.verdict for trial in saved_runs.read(saved).trials] == ["pass"]


@pytest.mark.slow
def test_only_the_flag_agrees_to_the_local_models_download(monkeypatch, tmp_path):
    write("tools/kit.py", TOOLS)
    write("e.yaml", "models: [local]\ncases: [{prompt: Hello, tool: none}]")
    with contextlib.closing(Hub()) as hub:
        hub.missing_status = 503
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        assert "Give --model local to agree" in playground("eval", "e.yaml").stdout
        assert "status 503" in playground("eval", "e.yaml", "--model", "local").stdout
