"""Every call in a trace reaches a session, or is named. `traces/` has the files that real programs wrote."""

import csv
import dataclasses
import gzip
import json
import re
import sys
from datetime import datetime
from pathlib import Path

import pyarrow
import pytest
from pyarrow import parquet
from support.traces import CALLS, HELLO, TRACES, asking, lines, observed, read, sample, summed_up

from playground.cli import main
from playground.errors import UsageError
from playground.importers import runs
from playground.importers.threads import Threads
from playground.importers.trace_file import TraceFile
from playground.sessions import store
from playground.sessions.entries import Note
from playground.settings import Settings


def content_of(name):
    return gzip.decompress((TRACES / f"{name}.gz").read_bytes())


def told(call_id, text="some"):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def said(text):
    return {"role": "assistant", "content": text}


@pytest.mark.parametrize("path", sorted(TRACES.iterdir()), ids=lambda path: path.name)
def test_a_call_that_is_lost_on_the_way_is_named(path, monkeypatch):
    real = Threads._append

    def forgetful(self, thread, turn, *more):
        if hasattr(turn, "calls"):
            turn = dataclasses.replace(turn, calls=[each for each in turn.calls if each.name != "sowing_months"])
        real(self, thread, turn, *more)

    monkeypatch.setattr(Threads, "_append", forgetful)
    monkeypatch.setattr(runs, "match", lambda threads, spans: 0)
    problems = "\n".join(read(path.read_bytes())[1])
    assert re.search(r"\d holds a call of sowing_months \(\w+\) that was not imported", problems)


@pytest.mark.parametrize(
    ("block", "what"),
    [
        ({"type": "function-invocation", "id": "x", "name": "stock", "args": {}}, "a call of stock (x)"),
        ({"toolCall": {"name": "stock", "args": {"item": "tea"}}}, "a call of stock"),
        ({"id": "x", "function": {"name": "stock", "arguments": "{}"}}, "a call of stock (x)"),
        ({"type": "acme", "callId": "x", "tool": "stock", "input": {}}, "a call of stock (x)"),
        ({"type": "acme", "callId": "x", "result": "some"}, "a result (x)"),
    ],
)
def test_an_unknown_form_is_named_with_its_place(block, what):
    [timeline], problems = read(lines("", [HELLO, {"role": "assistant", "content": [block]}]))
    assert problems == [f"line 2, message 2 holds {what} that was not imported"]
    assert timeline.entries[1].text == "1 of the trace's calls and results could not be imported."


def test_a_result_without_its_call_is_named():
    assert read([HELLO, told("a")])[1] == ["line 1, message 2 holds a result (a) that was not imported"]


def test_a_result_with_neither_call_nor_id_is_named():
    result = {"role": "tool", "content": "some"}
    assert read([HELLO, result])[1] == ["line 1, message 2 holds a result that was not imported"]


def test_a_call_in_a_span_of_no_known_convention_is_named():
    span = {"name": "ask", "context": {"trace_id": "t"}, "attributes": {"acme.reply": json.dumps(asking(("a", {})))}}
    _, problems = read(lines([HELLO], span))
    assert problems[0] == "line 2 holds a call of stock (a) that was not imported"


def test_a_result_that_only_looks_like_a_call_is_no_loss():
    assert read([HELLO, asking(("a", {})), told("a", json.dumps(asking(("b", {}))))])[1] == []


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ({"role": "assistant", "tool_calls": ["stock"]}, "it has text where another type belongs"),
        ({"kind": "response", "parts": [{"part_kind": "tool-call"}]}, "the field 'tool_name' is missing"),
    ],
)
def test_damage_is_named_by_its_cause(message, reason):
    assert read([HELLO, message])[1] == [f"line 1, message 2 is not laid out as its format says: {reason}"]


def test_a_wrong_value_is_named_by_its_cause():
    with pytest.raises(UsageError, match=r"a value is wrong \(Invalid enum value '\?'\)"):
        read({"messages": [HELLO, asking(("a", {})), told("a")], "outcomes": [{"tool_call_id": "a", "status": "?"}]})


def test_a_call_that_the_provider_ran_is_a_note():
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "tea"}}
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
    [timeline], problems = read([HELLO, {"role": "assistant", "content": [search, found]}])
    assert problems == []
    assert [each.text for each in timeline.entries if isinstance(each, Note)][-1].endswith('web_search(query="tea")')


def test_arguments_that_were_encoded_twice_are_decoded_masked_and_noted():
    [timeline], _ = read([HELLO, asking(("a", json.dumps({"item": "tea", "password": "lilac-4711"})))])
    [call] = timeline.calls.values()
    assert call.arguments == {"item": "tea", "password": "[masked]"}
    assert "decoded twice" in call.finished.notes[-1]
    assert "lilac" not in repr(timeline.events)


@pytest.mark.parametrize(
    ("part", "outcome"),
    [
        ({"type": "dynamic-tool", "toolName": "stock", "state": "output-available", "output": 7}, ("ok", 7)),
        ({"type": "tool-stock", "state": "output-denied", "approval": {"reason": "No"}}, ("denied", None)),
        ({"type": "tool-stock", "state": "approval-requested"}, ("unknown", None)),
        ({"toolName": "stock", "state": "result", "result": 7}, ("ok", 7)),
    ],
)
def test_each_state_of_a_vercel_call(part, outcome):
    part = part | {"toolCallId": "a"}
    reply = {"parts": [part]} if "type" in part else {"content": "", "toolInvocations": [part]}
    [timeline], problems = read([HELLO, {"role": "assistant"} | reply])
    assert [(call.tool, call.status, call.result) for call in timeline.calls.values()] == [("stock", *outcome)]
    assert problems == []


def bulk_rows():
    """Langfuse's bulk export, by its field reference."""
    chat = sample("openai_chat")
    return [
        {"id": str(n), "trace_id": "t", "type": "GENERATION", "parent_observation_id": "", "provided_model_name": "m"}
        | {"start_time": f"2026-05-29 13:46:{n:02}.963000", "input": json.dumps(chat[:n]), "output": json.dumps(each)}
        | {"usage_details": {"input": 100, "input_cache_read": 9000, "output": 20, "output_reasoning": 500}}
        for n, each in enumerate(chat)
        if each["role"] == "assistant"
    ]


def as_table(rows, kind):
    names = list(dict.fromkeys(name for row in rows for name in row))
    texts = [{k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in row.items()} for row in rows]
    if kind == "csv":
        with Path("table").open("w", newline="") as file:
            writer = csv.DictWriter(file, names)
            writer.writeheader()
            writer.writerows(texts)
    else:
        columns = {name: [row.get(name) for row in texts] for name in names}
        columns["start_time"] = list(map(datetime.fromisoformat, columns["start_time"]))
        parquet.write_table(pyarrow.table(columns), "table")
    return Path("table").read_bytes()


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("source", ["Langfuse", "LangSmith"])
def test_bulk_exports(source, kind):
    made = map(json.loads, content_of("langsmith_langchain.jsonl").splitlines())
    [timeline], problems = read(as_table(bulk_rows() if source == "Langfuse" else list(made), kind))
    assert (summed_up(timeline), problems) == (CALLS, [])


def test_parquet_without_its_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UsageError, match=r"tool-playground\[parquet\]"):
        read(b"PAR1")


def test_langfuses_token_counts_add_up():
    [timeline], _ = read(lines(*bulk_rows()))
    usage = next(iter(timeline.steps.values())).reply.usage
    assert (usage.input_tokens, usage.cached_tokens) == (9100, 9000)
    assert (usage.output_tokens, usage.reasoning_tokens) == (520, 500)


def test_the_collectors_protobuf_file_is_read_up_to_its_damage():
    body = content_of("otel_spans.pb")
    [timeline], problems = read((framed := len(body).to_bytes(4) + body) + framed[:500])
    assert summed_up(timeline) == CALLS
    assert problems == ["protobuf message 2 is cut off, or is not OTLP's traces or logs"]


@pytest.mark.parametrize("kept", [{}, {"openinference.span.kind": "TOOL"}])
def test_a_plain_span_gives_the_result_of_the_call_that_it_fits(kept):
    [timeline], _ = read(
        observed(
            ("GENERATION", "chat", 1, 2, [HELLO], asking(("a", {"item": "tea"}))),
            ("SPAN", "stock", 3, 4, {"args": [], "kwargs": {"item": "tea"}}, "some", {"metadata": kept}),
            ("SPAN", "tidy", 5, 6, {"item": "tea"}, "done"),
        )
    )
    assert summed_up(timeline) == [("stock", {"item": "tea"}, "some")]


def test_of_two_spans_for_one_request_the_one_with_the_calls_is_kept():
    outer = ("GENERATION", "framework", 1, 4, [HELLO], asking(("a", {})))
    [timeline], _ = read(
        observed(outer, ("GENERATION", "client", 2, 3, "user: Hi", None, {"parentObservationId": "0"}))
    )
    assert (list(timeline.calls), len(timeline.steps)) == (["a"], 1)


def test_a_tools_span_in_a_trace_of_its_own_joins_its_call():
    asked = ("GENERATION", "chat", 1, 2, [HELLO], asking(("a", {"item": "tea"})))
    [timeline], _ = read(observed(asked, ("TOOL", "stock", 3, 4, {"item": "tea"}, "some", {"traceId": "other"})))
    assert summed_up(timeline) == [("stock", {"item": "tea"}, "some")]


def requests(*exchanges, **more):
    return observed(
        *(
            ("GENERATION", "chat", 2 * n + 1, 2 * n + 2, sent, got, {"traceId": str(n)} | more)
            for n, (sent, got) in enumerate(exchanges)
        )
    )


MORE = {"role": "user", "content": "More"}
FOLLOWING = {"gen_ai.operation.name": "chat", "gen_ai.output.messages": [said("So")]}


@pytest.mark.parametrize(
    "trace",
    [
        requests(*(({"input": text, "conversation": {"id": "c"}}, said("So")) for text in ("A", "B", "C"))),
        requests(([HELLO], asking(("a", {}))), ([told("a")], said("So")), ([MORE], said("No")), sessionId="s"),
        requests(([HELLO], said("A")), ([HELLO, said("A")], said("B")), ([HELLO, said("A"), said("B")], said("C"))),
        requests(([HELLO], said("A")), ([HELLO, said("A")], said("B")), ([HELLO, said("AB")], said("C"))),
        requests(([HELLO], said("A")), ([HELLO, said("A")], said("B")), ([HELLO, said("B")], said("C"))),
        [
            {"context": {"trace_id": str(n)}, "start_time": n + 1}
            | {"attributes": FOLLOWING | {"gen_ai.input.messages": [f"Turn {n}"], "gen_ai.response.id": f"r{n}"} | more}
            for n in range(3)
            for more in [{"gen_ai.request.previous_response.id": f"r{n - 1}"}]
        ],
    ],
    ids=["conversation", "session", "pauses", "pauses joined", "pauses replaced", "previous response"],
)
def test_a_conversation_that_does_not_repeat_its_history_is_one_branch(trace):
    assert [(list(each.branches), len(each.steps)) for each in read(trace)[0]] == [(["main"], 3)]


def parents(timeline):
    return {call.id: call.proposed.parent for call in timeline.calls.values()}


def test_a_sub_agent_lies_under_its_call():
    inside = {"parentObservationId": "1", "sessionId": "its own"}
    asked = asking(("inner", {"item": "jam"}))
    [timeline], _ = read(
        observed(
            ("GENERATION", "chat", 1, 2, [HELLO], asking(("outer", {})), {"sessionId": "s"}),
            ("TOOL", "stock", 3, 9, {}, "some"),
            ("GENERATION", "chat", 4, 5, [MORE], asked, inside),
            ("GENERATION", "chat", 6, 7, [MORE, asked, told("inner")], said("So"), inside),
        )
    )
    assert parents(timeline) == {"outer": None, "inner": "outer"}
    assert [step.parent for step in timeline.steps.values()] == [None, "outer", "outer"]


def test_claude_codes_sub_agent_is_read_from_its_own_file():
    def transcript(name, **more):
        use = {"type": "tool_use", "id": name, "name": "Agent", "input": {}}
        result = {"type": "tool_result", "tool_use_id": name, "content": "Done"}
        return lines(
            {"type": "user", "sessionId": "s", "message": {"content": f"Go, {name}"}} | more,
            {"type": "assistant", "sessionId": "s", "message": {"id": name, "content": [use]}} | more,
            {"type": "user", "sessionId": "s", "message": {"content": [result]}, "toolUseResult": {"agentId": name}}
            | more,
        )

    Path("s/subagents").mkdir(parents=True)
    Path("s/subagents/agent-outer.jsonl").write_text(transcript("inner", isSidechain=True, agentId="outer"))
    Path("s.jsonl").write_text(transcript("outer"))
    [imported] = TraceFile(Path("s.jsonl"), Settings())
    assert parents(imported.timeline) == {"outer": None, "inner": "outer"}


def rollout(*payloads):
    kinds = ["response_item" if "role" in each or "custom" in each["type"] else "event_msg" for each in payloads]
    made = zip(["session_meta", *kinds], [{"id": "s"}, *payloads], strict=True)
    return lines(*({"timestamp": 10 + n, "type": kind, "payload": each} for n, (kind, each) in enumerate(made)))


def test_a_call_that_a_codex_script_made_lies_under_the_script():
    item = {"type": "McpToolCall", "id": "inner", "server": "shop", "tool": "stock", "arguments": {"item": "tea"}}
    [timeline], problems = read(
        rollout(
            HELLO,
            {"type": "custom_tool_call", "call_id": "outer", "name": "exec", "input": "await tools.stock()"},
            {"type": "item_completed", "item": item | {"result": {"content": [{"type": "text", "text": "some"}]}}},
            {"type": "item_completed", "item": {"id": "shell", "command": ["ls"], "aggregated_output": "a.py"}},
            {"type": "custom_tool_call_output", "call_id": "outer", "output": "Done"},
        )
    )
    assert (parents(timeline), problems) == ({"outer": None, "inner": "outer", "shell": "outer"}, [])
    assert summed_up(timeline)[1:] == [
        ("stock", {"item": "tea"}, "some"),
        ("exec_command", {"command": ["ls"]}, "a.py"),
    ]


def test_a_turn_that_codex_took_back_is_a_branch():
    back = {"type": "thread_rolled_back", "num_turns": 1}
    [timeline], _ = read(rollout(HELLO, said("A"), MORE, said("B"), back, HELLO, said("C")))
    assert (len(timeline.branches), len(timeline.steps)) == (2, 3)


def test_a_sessions_id_follows_from_the_content_alone():
    assert [each.id for each in read([HELLO, asking(("a", {})), told("a")])[0]] == ["import-9402b23d14ebcf"]


def imported_together(capsys, **files):
    for name, content in files.items():
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    status = main(["import", *files, "--json"])
    answer = json.loads(capsys.readouterr().out)
    assert (status, answer["problems"]) == (0, [])
    return [store.read(Path("sessions", f"{each['id']}.jsonl")).timeline for each in answer["sessions"]]


def thread(name, parent, *payloads, **meta):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent}}} if parent else "exec"
    made = [("session_meta", {"id": name, "source": source} | meta)]
    for each in payloads:
        is_event = each.get("type") in ("item_completed", "collab_agent_spawn_end")
        made.append(("session_meta" if "source" in each else "event_msg" if is_event else "response_item", each))
    return lines(*({"timestamp": 10, "ordinal": n, "type": kind, "payload": p} for n, (kind, p) in enumerate(made)))


@pytest.mark.parametrize("has_history", [False, True])
@pytest.mark.parametrize(
    "started",
    [
        lambda call, agent: {"type": "item_completed", "item": {"id": call, "agent_thread_id": agent}},
        lambda call, agent: {"type": "item_completed", "item": {"id": call, "receiver_thread_ids": [agent]}},
        lambda call, agent: {"type": "collab_agent_spawn_end", "call_id": call, "new_thread_id": agent},
    ],
)
def test_codexs_sub_agents_lie_under_their_calls(started, has_history, capsys):
    def spawning(call, agent):
        asked = {"type": "function_call", "call_id": call, "name": "spawn_agent", "arguments": "{}"}
        return asked, started(call, agent), {"type": "function_call_output", "call_id": call, "output": "{}"}

    task = {"type": "agent_message", "content": [{"type": "input_text", "text": "Count"}]}
    inherited = [{"id": "a", "source": "exec"}, HELLO, spawning("outer", "b")[0]] * has_history
    start = {"subagent_history_start_ordinal": 4} if has_history else {}
    family, stranger = imported_together(
        capsys,
        grandchild=thread("c", "b", MORE, *spawning("inner", "d")),
        child=thread("b", "a", *inherited, task, *spawning("middle", "c"), **start),
        parent=thread("a", "", HELLO, *spawning("outer", "b")),
        stranger=thread("x", "y", HELLO, said("So")),
    )
    assert parents(family) == {"outer": None, "middle": "outer", "inner": "middle"}
    assert [each.text for each in family.events if each.type == "prompted"] == ["Hello", "Count", "More"]
    assert len(stranger.steps) == 1


def test_log_records_join_the_spans_in_another_file(capsys):
    logs, spans = content_of("otel_message_logs.jsonl").splitlines()
    [whole], _ = read(content_of("otel_message_logs.jsonl"))
    joined, other = imported_together(capsys, logs=logs, spans=spans, other=json.dumps([HELLO, said("So")]))
    assert (joined.id, summed_up(joined), other.title) == (whole.id, CALLS, "Hello")
    assert all(step.duration_ms for step in joined.steps.values())


def koog_spans(form):
    """By Koog's source: `GenAIAttributes.kt` for the standard attributes, and `LangfuseSpanAdapter.kt`."""
    call = {"type": "tool_call", "id": "a", "name": "stock", "arguments": {"item": "tea"}}
    history = [
        ("System", {"type": "text", "content": "Be brief."}, "Be brief."),
        ("User", {"type": "text", "content": "Hello"}, "Hello"),
        ("Tool" if "older" in form else "Assistant", call, None),
        ("Tool", {"type": "tool_call_response", "id": "a", "result": "some"}, "some"),
        ("Assistant", {"type": "text", "content": "So"}, "So"),
    ]
    calls = json.dumps([each | {"type": "function"} for each in asking(("a", {"item": "tea"}))["tool_calls"]])
    spans = [{"koog.node.id": "__start__", "gen_ai.conversation.id": "run"}]
    for end in 2, 4:
        spans.append(attributes := {"gen_ai.operation.name": "chat", "gen_ai.conversation.id": "run"})
        for name, flat, part in ("input", "prompt", history[:end]), ("output", "completion", [history[end]]):
            if "standard" in form:
                attributes[f"gen_ai.{name}.messages"] = json.dumps([{"role": r, "parts": [p]} for r, p, _ in part])
            for n, (role, _, text) in enumerate(part if "Langfuse" in form else []):
                attributes |= {f"gen_ai.{flat}.{n}.role": role.lower(), f"gen_ai.{flat}.{n}.content": text or calls}
    return [{"context": {"trace_id": "t"}, "start_time": n + 1, "attributes": each} for n, each in enumerate(spans)]


@pytest.mark.parametrize("form", ["standard", "older standard", "standard and Langfuse", "Langfuse", "older Langfuse"])
def test_koogs_calls(form):
    [timeline], problems = read(koog_spans(form))
    assert (summed_up(timeline), problems) == ([("stock", {"item": "tea"}, "some")], [])
    assert (timeline.config.system, timeline.title, len(timeline.steps)) == ("Be brief.", "Hello", 2)


def test_what_koog_hid_is_no_content():
    hidden = dict.fromkeys(["gen_ai.input.messages", "gen_ai.output.messages"], "HIDDEN:non-empty")
    with pytest.raises(UsageError, match="without content"):
        read({"context": {"trace_id": "t"}, "attributes": {"gen_ai.operation.name": "chat"} | hidden})


@pytest.mark.parametrize("layout", ["one document", "lines"])
def test_a_large_file_loses_nothing_and_names_its_damage(layout):
    [resource] = sample("openinference_openai")["resourceSpans"]
    spans = []
    for span in resource["scopeSpans"][0]["spans"]:  # each conversation's spans lie far apart
        text = json.dumps(span).replace("How wet", "<n> wet").replace('"traceId": "', '"traceId": "<n>')
        spans += [json.loads(text.replace("chatcmpl", "<n>").replace("<n>", str(n))) for n in range(50)]
    spans.append({"attributes": [7], "events": [asking(("lost", {}))]})
    parts = [spans] if layout == "one document" else [[each] for each in spans]
    found, problems = read(lines(*({"resourceSpans": [{"scopeSpans": [{"spans": each}]}]} for each in parts)))
    assert [(each.title.split()[0], summed_up(each)) for each in found] == [(str(n), CALLS) for n in range(50)]
    place = "line 1, span 201" if layout == "one document" else "line 201, span 1"
    assert problems[0] == f"{place} holds a call of stock (lost) that was not imported"
    assert problems[1].startswith(f"{place} is not laid out as its format says")


@pytest.mark.parametrize(("written", "value"), [("NaN", "NaN"), ("1e999", "1e999"), ('"\\ud800"', "\ud800")])
def test_json_that_only_python_reads(written, value):
    [timeline], problems = read(
        json.dumps([HELLO, {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "stock"}]}])
        .replace('"name"', f'"input": {{"item": {written}}}, "name"')
        .encode()
    )
    assert (summed_up(timeline), problems) == ([("stock", {"item": value}, None)], [])
