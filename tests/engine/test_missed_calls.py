"""A reply that called nothing, from the wire to the screen and the keys."""

import pytest
from support import Person, playground, write
from support.driving import driving
from support.scripted import Reply, calls, says

from playground.engine import missed_calls
from playground.evals import report, scores
from playground.evals.evaluation import Evaluation
from playground.evals.suite import Suite
from playground.sessions import history, store

pytestmark = pytest.mark.slow

TOOLS = """
    def weather(city: str) -> str:
        return f"sun in {city}"
"""
FENCED = 'I would run:\n```json\n{"name": "weather", "arguments": {"city": "Oslo"}}\n```'


async def test_one_key_makes_a_written_call_through_approval_and_another_requires_one(start, model):
    model.script(says(FENCED), says(), calls(("weather", {"city": "Lima"})))
    async with driving(await start(TOOLS)) as user:
        await user.says("Weather?")
        await user.sees("F6 makes the call")
        assert user.calls == []
        await user.press("f6")
        await user.sees("The model wrote this as text")
        await user.decides("y")
        await user.sees("The reply was empty")
        await user.sees("written as text, made a call by you")
        assert (model.answers(), "F6 makes" in user.screen) == (["sun in Oslo"], False)
        await user.press("f7")
        await user.decides("y")
        await user.sees("Done.")
    assert [each.get("tool_choice") for each in model.requests] == [None, None, "required", None]
    assert model.answers() == ["sun in Oslo", "sun in Lima"]


async def test_a_written_call_keeps_its_place_and_its_masks_in_the_file(start, model):
    model.script(says(FENCED.replace("Oslo", "Hidden-Valley-42")))
    engine = await start(TOOLS, person := Person(), mask=["city"])
    await engine.ask("Weather?")
    assert await missed_calls.adopt_written_calls(engine) == "answered"
    engine.session.close()
    assert (len(person.questions), "Hidden-Valley" in engine.session.path.read_text()) == (1, False)
    resumed = await start(saved=store.read(engine.session.path))
    roles = [each["role"] for each in history.messages(resumed.timeline)]
    assert roles == ["user", "assistant", "tool", "assistant"]


async def test_an_eval_counts_each_kind_apart(start, model):
    refusal = Reply([{"role": "assistant", "refusal": ""}, {"refusal": "I will "}, {"refusal": "not."}])
    thought = Reply([{"reasoning_content": "Hm."}])
    model.script(says(FENCED), says(), refusal, thought, Reply([{"content": "Well"}], "length"), says("Sunny."))
    engine = await start(TOOLS)
    evaluation = Evaluation(engine, Suite.read(write("eval.yaml", "cases: [{prompt: Go., tool: weather}]")), repeats=6)
    await evaluation.perform(1)
    kinds = ["call_as_text", "empty", "refusal", "only_reasoning", "token_limit", None]
    assert [trial.diagnosis for trial in evaluation.run.trials] == kinds
    assert scores.Score(evaluation.run, "openai/scripted").record()["diagnoses"]["refusal"] == 1
    assert any("call written as text" in line for line in report.summary(evaluation.run))


def test_ask_gives_a_refusal_and_a_nearly_full_context_on_standard_error(model):
    usage = {"prompt_tokens": 120_000, "completion_tokens": 30, "total_tokens": 120_030}
    model.script(Reply([{"role": "assistant", "refusal": "I will "}, {"refusal": "not."}], usage=usage))
    write("tools/kit.py", TOOLS)
    done = playground("ask", "Go.", "--model", "openai/gpt-4o-mini", "--api-base", model.url)
    assert (done.stdout, "The model refused: I will not." in done.stderr) == ("", True)
    assert "nearly full: 120,030 of 128,000 (94%) · tools ~" in done.stderr
