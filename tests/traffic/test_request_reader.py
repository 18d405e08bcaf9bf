"""Reading only what is new in a request gives the same as reading all of it."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from playground.traffic.request import Request
from playground.traffic.request_reader import RequestReader

URL = "http://host/v1/responses"
ITEMS = st.sampled_from(
    [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": 'a "] \ud800'},
        {"content": 'a "] \ud800', "role": "user"},
        {"role": "assistant", "content": "So."},
        {"type": "function_call", "call_id": "a", "name": "look", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "a", "output": "1", "n": 1},
        {"type": "function_call_output", "call_id": "a", "output": "1", "n": True},
        "bare text",
    ]
)
EDITS = st.lists(st.tuples(st.integers(0, 8), st.lists(ITEMS, max_size=4), st.sampled_from("ab")), max_size=8)


def facts(request):
    read = [request.turns, request.spans, request.system, request.turn_prints, request.item_prints]
    return json.dumps(request.body), request.format, read


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(edits=EDITS, indent=st.sampled_from([None, 1]))
def test_it_gives_the_same_however_a_history_changes(edits, indent):
    reader, items = RequestReader(), [{"role": "user", "content": "go"}]
    for kept, added, model in edits:
        items = items[: kept + 1] + added
        text = json.dumps({"metadata": {"input": items[:1]}, "input": items, "model": model}, indent=indent)
        assert facts(reader.read(URL, text, None)[1]) == facts(Request.read(URL, json.loads(text)))


def test_shared_items_are_not_read_again():
    reader, first = RequestReader(), {"role": "user", "content": "go"}
    _, before = reader.read(URL, json.dumps({"model": "m", "input": [first, first]}), None)
    reader.read(URL, json.dumps({"model": "m", "input": [{"role": "user", "content": "another conversation"}]}), None)
    _, after = reader.read(URL, json.dumps({"model": "m", "input": [first, first, first]}), None)
    assert [each is before.turns[0] for each in after.turns] == [True, False, False]


def test_a_request_that_only_begins_like_an_earlier_one_is_read_as_json_has_it():
    reader, start = RequestReader(), '{"input": [{"role": "user", "content": "go"}'
    reader.read(URL, start + "]}", None)
    assert reader.read(URL, start + "}", None) == ({}, None)
    assert reader.read(URL, start + '], "input": ["later"]}', None)[0] == {"input": ["later"]}
    assert reader.read(URL, start + "]}", None)[0] == json.loads(start + "]}")
