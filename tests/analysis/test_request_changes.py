import pytest

from playground.analysis.request_changes import changes
from playground.program import prices
from playground.sessions import events as ev
from playground.sessions.recorded_requests import record
from playground.sessions.timeline import Timeline
from playground.traffic.formats import ANTHROPIC

URL = "https://api.anthropic.com/v1/messages"


def said(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def tools(*names):
    return [{"name": name, "input_schema": {"type": "object"}} for name in names]


FIRST = {"model": "m", "max_tokens": 9, "system": "It is 10:01.", "tools": tools("a", "b"), "messages": said(*"123")}


def second(tokens=5000, **changed):
    timeline, base = Timeline(), None
    for name, body in ("one", FIRST), ("two", FIRST | changed):
        recorded, base = record(name, URL, body, "messages", base)
        timeline.apply(ev.Requested(id=name, recorded=recorded))
        timeline.apply(ev.Replied(id=name, usage=ev.Usage(input_tokens=tokens, output_tokens=1)))
    return changes(timeline, timeline.steps["two"])


@pytest.mark.parametrize(
    ("changed", "differences", "spoils_cache"),
    [
        ({}, [], False),
        ({"messages": said(*"12345")}, ["2 messages added"], False),
        ({"messages": said(*"345")}, ["2 messages dropped", "2 messages added"], True),
        ({"messages": said(*"1x3")}, ["message 2 (assistant) rewritten"], True),
        ({"system": "It is 10:02."}, ["system prompt changed"], True),
        ({"tools": tools("b", "a")}, ["tools reordered"], True),
        ({"tools": tools("a", "c")}, ["tool b dropped", "tool c added"], True),
    ],
)
def test_a_request_against_the_one_before(changed, differences, spoils_cache):
    found = second(**changed)
    assert [each.what for each in found.differences] == differences
    assert bool(found.cache_warning) == spoils_cache


def test_a_prefix_too_short_to_be_cached_brings_no_warning():
    assert second(tokens=200, system="Other.").cache_warning == ""


def test_a_change_far_into_a_long_line_is_in_sight(monkeypatch):
    monkeypatch.setitem(FIRST, "system", "word " * 500 + "10:01")
    assert second(system="word " * 500 + "10:02").differences[0].lines[1] == "+…" + " word" * 5 + " 10:02"


def test_the_largest_part_comes_first_and_the_parts_add_up():
    call = {"role": "assistant", "content": [{"type": "tool_use", "id": "x", "name": "a", "input": {}}]}
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "x", "content": "row " * 900}]}
    tokens = second(messages=[*said("1"), call, result]).tokens
    assert next(iter(tokens)) == "results of a"
    assert sum(tokens.values()) == pytest.approx(5000, abs=3)


def test_cache_writes_are_priced_by_how_long_they_are_kept(monkeypatch):
    row = {"input_cost_per_token": 4, "cache_creation_input_token_cost": 5}
    monkeypatch.setattr(prices, "table_row", lambda model: row | {"cache_creation_input_token_cost_above_1hr": 8})
    usage = {
        "input_tokens": 1,
        "cache_creation_input_tokens": 110,
        "cache_creation": {"ephemeral_1h_input_tokens": 100},
    }
    assert prices.cost("m", ANTHROPIC.reply({"content": [], "usage": usage}).tokens) == 4 + 50 + 800
