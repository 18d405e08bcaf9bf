"""Every format's replies: read as they arrive, written again, and the same whether recorded or imported."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import formats as written
from support import write

from playground.importers.trace_file import TraceFile
from playground.settings import Settings
from playground.traffic import formats, replies
from playground.traffic.experiments import RequestChange
from playground.traffic.replies import IncomingReply
from playground.traffic.request import Request

GO = [{"role": "user", "content": "go"}]
REQUESTS = {
    "/v1/chat/completions": (formats.CHAT, {"messages": GO}),
    "/v1/responses": (formats.RESPONSES, {"input": "go"}),
    "/v1/messages": (formats.ANTHROPIC, {"messages": GO}),
    "/model/m/invoke": (formats.ANTHROPIC, {"messages": GO, "anthropic_version": "bedrock"}),
    "/endpoints/7:generateContent": (formats.GEMINI, {"contents": [{"role": "user", "parts": [{"text": "go"}]}]}),
    "/api/chat": (formats.OLLAMA, {"messages": GO}),
    "/v2/chat": (formats.COHERE, {"messages": GO}),
    "/model/m/converse": (formats.BEDROCK, {"messages": [{"role": "user", "content": [{"text": "go"}]}]}),
    "/v1beta/interactions": (formats.INTERACTIONS, {"input": "go"}),
    "/v1/conversations": (formats.MISTRAL, {"inputs": "go"}),
}
TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=20)
CALLS = st.lists(
    st.tuples(st.sampled_from(["look", "wipe"]), st.dictionaries(st.sampled_from("abc"), TEXT | st.integers())),
    max_size=3,
)
every_format = pytest.mark.parametrize("path", REQUESTS)
quickly = settings(max_examples=15, deadline=None, derandomize=True, database=None)


def reply_bytes(path, text, calls, stream):
    return written.as_bytes(written.for_path(path)({"model": "m", "stream": stream}, 0, text, calls, "c2ln"), path)


def calls_of(reply):
    return [(each.name, each.parsed()) for each in reply.calls]


def test_every_format_has_a_case():
    assert {format for format, _ in REQUESTS.values()} == set(formats.FORMATS)


@every_format
@quickly
@given(text=TEXT, calls=CALLS, stream=st.booleans(), size=st.integers(1, 400))
def test_no_byte_of_a_call_passes_however_the_reply_is_cut(path, text, calls, stream, size):
    content_type, data = reply_bytes(path, "So " + text, calls, stream)
    incoming = IncomingReply(formats.CHAT, content_type)  # the reply's shape must correct this guess
    passed = b"".join(incoming.feed(data[start : start + size]) for start in range(0, len(data), size))
    incoming.end()
    assert incoming.format is REQUESTS[path][0]
    assert passed + incoming.held == data
    assert incoming.reply.text == "So " + text
    assert calls_of(incoming.reply) == calls
    assert not incoming.is_unreadable
    before = IncomingReply.of(incoming.format, content_type, passed).reply
    assert before.calls == []
    assert before.text == ("So " + text if stream else "")
    again = IncomingReply.of(
        incoming.format, content_type, replies.encode(incoming.format, content_type, incoming.body)
    )
    assert again.reply == incoming.reply


@every_format
@quickly
@given(calls=CALLS.filter(bool), stream=st.booleans())
def test_recording_an_exchange_and_importing_it_give_the_same_calls(path, calls, stream):
    format, body = REQUESTS[path]
    request = Request.read(f"http://host{path}", body | {"model": "m"})
    assert request.format is format
    recorded = IncomingReply.of(format, *reply_bytes(path, "So.", calls, stream))
    results = [format.result_part(call, f"result {n}", False) for n, call in enumerate(recorded.reply.calls)]
    results = [{"role": "user", format.results_in: results}] if format.results_in else results
    later = request.body | {format.history: request.items + format.as_history(recorded.whole, body) + results}
    for exchange in {"request": request.body, "response": recorded.body}, {"request": later}:
        (session,) = TraceFile(write("trace.json", json.dumps(exchange)), Settings())
        imported = list(session.timeline.calls.values())
        assert [(call.tool, call.arguments) for call in imported] == calls_of(recorded.reply)
    assert [call.result for call in imported] == [f"result {n}" for n in range(len(calls))]


@every_format
@quickly
@given(data=st.data())
def test_a_damaged_reply_raises_nothing(path, data):
    content_type, whole = reply_bytes(path, "So.", [["look", {"a": 1}]], data.draw(st.booleans()))
    start = data.draw(st.integers(0, len(whole)))
    damaged = whole[:start] + whole[start + data.draw(st.integers(1, 60)) :]
    incoming = IncomingReply.of(REQUESTS[path][0], content_type, damaged)
    assert incoming.held == damaged
    assert incoming.reply.calls or incoming.is_unreadable or not replies.SIGN_OF_A_CALL.search(damaged)


def fragment(function, **more):
    return {"index": 0, "function": function} | more


@pytest.mark.parametrize(
    "fragments, cities",
    [
        ([fragment({"name": "get_"}, id="a"), fragment({"name": "time"}), fragment({"arguments": '{"city": 1}'})], [1]),
        (
            [fragment({"name": "get_time", "arguments": '{"city"'}, id="a"), fragment({"arguments": ": 1}"}, id="b")],
            [1],
        ),
        ([fragment({"name": "get_time", "arguments": f'{{"city": {n}}}'}) for n in (1, 2)], [1, 2]),
        ([fragment({"name": "get_time", "arguments": {"city": 1}})], [1]),
    ],
    ids=["a name in two pieces", "a new id for each piece", "two calls with one index", "arguments as an object"],
)
def test_servers_odd_fragments_add_up(fragments, cities):
    events = [json.dumps({"choices": [{"delta": {"tool_calls": [each]}}]}, indent=1) for each in fragments]
    data = "".join("data: " + each.replace("\n", "\r\ndata: ") + "\r\n\r\n" for each in events).encode()
    incoming = IncomingReply.of(formats.CHAT, "text/plain", data, ["get_time"])
    assert calls_of(incoming.reply) == [("get_time", {"city": each}) for each in cities]


@pytest.mark.parametrize(
    "path, body, tools",
    [
        ("/anything", {"messages": GO, "tools": [{"function": {"name": "f"}}], "functions": None}, ["f"]),
        (
            "/anything",
            {"contents": {"parts": {"text": "go"}}, "tools": {"function_declarations": [{"name": "f"}]}},
            ["f"],
        ),
        (
            "/responses",
            {"model": "m", "input": [{"type": "additional_tools", "tools": [{"type": "function", "name": "f"}]}]},
            ["f"],
        ),
        (
            "/responses",
            {
                "model": "m",
                "tools": [{"type": "shell", "environment": {"type": "container_auto"}}, {"type": "apply_patch"}],
            },
            ["apply_patch"],
        ),
        (
            "/messages",
            {
                "model": "m",
                "messages": [
                    {"role": "system", "content": [{"type": "tool_addition", "tool": {"definition": {"name": "f"}}}]}
                ],
            },
            ["f"],
        ),
        ("/embeddings", {"model": "m", "input": ["a"]}, None),
        ("/api/chat", {"prompt": "hi"}, None),
        ("/channels/7/messages", {"messages": GO}, None),
    ],
)
def test_a_request_is_known_by_its_shape(path, body, tools):
    request = Request.read(f"http://host{path}", body)
    assert (request and list(request.tools)) == tools


@every_format
def test_an_experiment_changes_the_prompt_and_the_system_prompt_of_a_copy(path):
    format, body = REQUESTS[path]
    request = Request(f"http://host{path}", format, before := json.loads(json.dumps(body)))
    changed = RequestChange("system prompt", "", "Be brief.").applied_to(
        RequestChange("prompt", "go", "stop").applied_to(request)
    )
    assert (changed.system, [turn.text for turn in changed.turns]) == ("Be brief.", ["stop"])
    assert RequestChange("system prompt", "Be brief.", "Be kind.").applied_to(changed).system == "Be kind."
    assert RequestChange("system prompt", "Another agent's.", "").applied_to(changed) is changed
    assert before == body
