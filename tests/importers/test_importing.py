"""`traces/` holds one conversation, as real instrumentation packages and frameworks recorded it."""

import base64
import gzip
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers
from support.driving import driving
from support.recorded import START, call_events, session_of
from support.traces import CALLS, HELLO, TRACES, asking, lines, observed, read, sample, summed_up

from playground import exports
from playground.analysis import tool_statistics
from playground.analysis.recorded_text import comparable
from playground.cli import main
from playground.engine.answers import answer_text
from playground.errors import UsageError
from playground.importers import records
from playground.replay.recorded import of_session
from playground.replay.replayer import replay
from playground.replay.saved_case import SavedCase, save_case
from playground.sessions import events as ev
from playground.sessions import history, store
from playground.sessions.entries import Prompt

TOOLS = '''
import json

def soil_moisture(bed: str) -> dict:
    """Read a sensor."""
    if bed == "orchard":
        raise ValueError("no sensor in bed orchard")
    return {"bed": bed, "percent": {"north": 18, "herbs": 40}[bed], "dry": bed == "north"}

def sowing_months(crop: str) -> str:
    """List the months."""
    return json.dumps(["April", "May"])

def water_beds(beds: list[str], litres: float, gentle: bool = False) -> str:
    """Water some beds."""
    return "2.5 L on north and herbs, misted"
'''


@pytest.mark.parametrize("path", sorted(TRACES.iterdir()), ids=lambda path: path.name)
def test_each_package_gives_the_same_conversation(path):
    [timeline], problems = read(path.read_bytes())
    assert (summed_up(timeline), problems, list(timeline.branches)) == (CALLS, [], ["main"])
    assert [each.text[:8] for each in timeline.entries if isinstance(each, Prompt)] == ["How wet ", "Mist bot"]
    *_, failed = calls = timeline.calls.values()
    assert [call.status for call in calls] == ["ok"] * 4 + ["error"]
    assert failed.error.message == ("" if "agents" in path.name else "no sensor in bed orchard")
    assert not any(map(timeline.is_approved, calls))
    assert len({call.duration_ms is None for call in calls}) == 1
    assert (failed.duration_ms is None) == ("tool durations" in timeline.entries[0].text)


def test_an_unknown_duration_is_never_shown_as_zero():
    [timeline], _ = read(sample("openai_chat"))
    for name in "markdown", "html", "perfetto":
        text = exports.render(timeline, name)
        assert "duration unknown" in text
        assert "0.00 ms" not in text
    assert "unknown" in tool_statistics.collect([timeline])[0].cells()
    for name in "otlp", "json":
        [again], _ = read(exports.render(timeline, name))
        assert {each.duration_ms for each in [*again.calls.values(), *again.steps.values()]} == {None}


def test_files_as_people_save_them_and_damage(monkeypatch):
    chat = sample("openai_chat")
    [clean], _ = read(chat)
    pretty = json.dumps(chat, indent=2).replace("\n", "\r\n")
    for content in pretty.encode("utf-8-sig"), pretty.encode("utf-16"), lines(*chat):
        assert [each.id for each in read(content)[0]] == [clean.id]
    found, problems = read(lines('{"cut', chat, {"other": 1}, "[" * 200 + "]" * 200))
    assert [each.id for each in found] == [clean.id]
    assert [each[:6] for each in problems] == ["line 1", "line 3", "line 4"]
    blank = {"run_id": "1", "run_type": "llm", "name": "chat"}
    monkeypatch.setattr(records, "MAX_BYTES", 10**6)
    refused = {"not a trace": "hello", "without content": blank, "nested": "[" * 10**5}
    for cause, content in (refused | {"the limit": gzip.compress(b" " * 2 * 10**6)}).items():
        with pytest.raises(UsageError, match=cause):
            read(content)


def test_the_command_filters_masks_and_saves_once(capsys, monkeypatch):
    chat = json.dumps(sample("openai_chat")).replace("basil", "hunter2-secret-77")
    others = [json.loads(chat.replace("How wet", f"{n} wet"))[:7] for n in range(3)]
    Path("night.jsonl").write_text(lines(chat, *others))
    monkeypatch.setenv("PLAYGROUND_MASK", "crop")

    def imported(*words):
        assert main(["import", "night.jsonl", "--json", *words]) == 0
        return [each["new"] for each in json.loads(capsys.readouterr().out)["sessions"]]

    assert imported("--list") == [False] * 4
    assert imported("--failed", "soil_moisture") == [True]
    assert imported("--tool", "water_beds") == [False]
    assert imported() == [False, True, True, True]
    files = store.session_files(Path("sessions"))
    assert len(files) == 4
    assert not any("hunter2" in each.read_text() for each in files)
    figures = tool_statistics.collect(store.read(each).timeline for each in files)[0]
    assert (figures.calls, figures.failures) == (9, 1)
    assert main(["show", "night.jsonl"]) == 2
    assert "4 conversations" in capsys.readouterr().err
    assert main(["show", str(TRACES / "otel_genai.json.gz")]) == 0
    assert "ValueError: no sensor in bed orchard" in capsys.readouterr().out


def test_downloads_and_transcripts():
    chat = sample("openai_chat")[:7]
    times = [f"2026-01-01T00:00:0{n}Z" for n in range(6)]
    parts = [(chat[:2], chat[2]), ({"bed": "herbs"}, CALLS[1][2]), (chat[:6], chat[6])]
    observations, runs = [], []
    for n, (sent, got) in enumerate(parts):
        start, end, both = times[2 * n], times[2 * n + 1], {"id": str(n), "name": "soil_moisture"}
        observations.append(
            both
            | {"type": "TOOL" if n == 1 else "GENERATION", "traceId": "t", "startTime": start, "endTime": end}
            | {"input": json.dumps(sent), "output": got}
        )
        bodies = (sent, {"output": got}) if n == 1 else ({"messages": sent}, {"choices": [{"message": got}]})
        runs.append(
            both
            | {"run_type": "tool" if n == 1 else "llm", "trace_id": "t", "start_time": start, "end_time": end}
            | dict(zip(("inputs", "outputs"), bodies, strict=True))
        )
    for content in {"observations": observations[::-1], "scores": []}, lines(*runs):
        [timeline], _ = read(content)
        assert summed_up(timeline) == CALLS[:3]
        assert [call.duration_ms for call in timeline.calls.values()] == [None, 1000, None]

    transcript = [{"type": "summary", "summary": "Beds"}]
    items = sample("anthropic_messages")
    picture = {"type": "image", "source": {"data": base64.b64encode(b"\x89PNG\r\n\x1a\n").decode()}}
    items[2]["content"][0]["content"] = [picture]
    for n, item in enumerate(items):
        for block in item["content"] if isinstance(item["content"], list) else [None]:
            message = item | {"id": f"m{n}"} | ({"content": [block]} if block else {})
            place = {"uuid": str(len(transcript)), "parentUuid": str(len(transcript) - 1), "sessionId": "s"}
            transcript.append(place | {"type": item["role"], "message": message})
    [timeline], problems = read(lines(*transcript))
    assert (summed_up(timeline)[1:], len(timeline.steps), problems) == (CALLS[1:], 4, [])
    assert [each.media_type for each in next(iter(timeline.calls.values())).attachments] == ["image/png"]


def test_a_transcript_gives_its_requests_and_the_own_names_of_mcp_tools():
    names = ["mcp__my_shop__stock", "mcp__a__search", "mcp__b__search"]
    shape = {"system": [{"type": "text", "text": "Be brief."}], "tools": [{"name": each} for each in names]}
    transcript = [
        {"type": "user", "message": HELLO},
        {"type": "api-request-shape", "shapeHash": "h", "shape": shape},
        {"type": "api-request", "id": "r", "shapeHash": "h", "timestamp": 10},
    ]
    for n, name in enumerate(names):
        message = {"id": "m", "content": [{"type": "tool_use", "id": str(n), "name": name, "input": {}}]}
        transcript.append({"type": "assistant", "requestRef": "r", "timestamp": 11 + n, "message": message})
    [timeline], _ = read(lines(*(each | {"sessionId": "s"} for each in transcript)))
    [step] = timeline.steps.values()
    assert [call.spec.name for call in timeline.calls.values()] == ["stock", *names[1:]]
    assert (step.config.system, step.duration_ms) == ("Be brief.", 3000)


def test_langfuse_keeps_the_names_that_other_instrumentors_sent():
    kept = {"gen_ai.system_instructions": "Be brief.", "gen_ai.provider.name": "openai"}
    about = {"model": "m", "metadata": json.dumps({"attributes": kept})}
    named = {"metadata": {"attributes": {"gen_ai.tool.name": "stock"}}}
    [timeline], _ = read(
        observed(
            ("GENERATION", "chat", 1, 2, [HELLO], asking(("a", {"item": "tea"}), ("b", {"item": "jam"})), about),
            ("TOOL", "running tool: stock", 3, 4, {"input": {"item": "jam"}}, "none", named),
            ("TOOL", "running tool: stock", 5, 7, {"input": {"item": "tea"}}, "some", named),
        )
    )
    assert summed_up(timeline) == [("stock", {"item": "tea"}, "some"), ("stock", {"item": "jam"}, "none")]
    assert (timeline.config.model, timeline.config.system) == ("openai/m", "Be brief.")


def test_langfuse_from_javascript_and_adk():
    asked, told = asking(("a", {})), {"role": "stock", "content": "some", "additional_kwargs": {}}
    steps = ("GENERATION", "chat", 1, 2, [HELLO], asked), ("GENERATION", "chat", 3, 4, [HELLO, asked, told], "So")
    assert summed_up(read(observed(*steps))[0][0]) == [("stock", {}, "some")]
    sent = {"config": {"system_instruction": "Be brief."}, "contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
    got = {"content": {"role": "model", "parts": [{"function_call": {"name": "stock", "args": {"item": "tea"}}}]}}
    [timeline], _ = read(observed(("GENERATION", "call_llm", 1, 2, sent, got)))
    assert (summed_up(timeline), timeline.config.system) == ([("stock", {"item": "tea"}, None)], "Be brief.")


def test_a_request_that_two_instrumentors_saw_with_other_ids_is_one():
    block = json.dumps({"type": "function_call", "name": "stock", "call_id": "call_1"})
    parts = [{"type": "text", "content": block}, {"type": "tool_call", "id": "call_1", "name": "stock"}]
    outer = ("GENERATION", "framework", 1, 4, [HELLO], [{"role": "assistant", "parts": parts}])
    [timeline], _ = read(observed(outer, ("GENERATION", "client", 2, 3, [HELLO], asking(("fc_1", {})))))
    assert (list(timeline.calls), [step.reply.text for step in timeline.steps.values()]) == (["call_1"], [""])


TRACEBACK = "Traceback (most recent call last):\n  File 'kit.py', line 3\n\n"


@pytest.mark.parametrize(
    ("recorded", "kind", "message"),
    [
        (f"KeyError('jam'){TRACEBACK}KeyError: 'jam'", "KeyError", "'jam'"),
        (f"OSError(5, 'I/O')\n\n{TRACEBACK}OSError: [Errno 5] I/O\n", "OSError", "[Errno 5] I/O"),
        (f"Empty(){TRACEBACK}_queue.Empty", "Empty", ""),
        ("Error: ValueError('no jam')\n Please fix your mistakes.", "ValueError", "no jam"),
        ("Error running tool (non-fatal): {'tool_name': 'stock', 'error': 'no jam'}", "", "no jam"),
        ("Error running tool (non-fatal): {'error': 'Tool execution failed. Error details are redacted.'}", "", ""),
    ],
)
def test_an_error_is_read_as_a_rerun_will_give_it(recorded, kind, message):
    [timeline], _ = read({"id": "1", "run_type": "tool", "name": "stock", "inputs": {"item": "jam"}, "error": recorded})
    [call] = timeline.calls.values()
    assert (call.error.type, call.error.message) == (kind, message)


@pytest.mark.parametrize(
    ("recorded", "status"),
    [("GraphInterrupt((Interrupt(value='Sure?', id='a'),))", "paused"), ("CallDeferredError: no", "error")],
)
def test_a_pause_is_no_error(recorded, status):
    [timeline], _ = read({"id": "1", "run_type": "tool", "name": "stock", "inputs": {}, "error": recorded})
    assert [call.status for call in timeline.calls.values()] == [status]


def test_no_text_is_how_none_was_recorded():
    today = {"status": "ok", "result": None}
    assert comparable({"status": "ok", "result": ""}, today) == today


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.sampled_from(["[1]", "KeyError: 1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=3,
)
ARGUMENTS = st.dictionaries(st.sampled_from(["a", "args", "kwargs", "input_str"]), VALUES, max_size=2)
MADE = st.tuples(st.sampled_from("ab"), ARGUMENTS, st.sampled_from(["ok", "error", "denied", "timeout"]), VALUES)


@pytest.fixture
def same_examples(monkeypatch):
    """Hypothesis also draws the constants of whichever of our modules earlier tests happened to import."""
    monkeypatch.setattr(providers, "_get_local_constants", providers.Constants)
    monkeypatch.setattr(providers, "CONSTANTS_CACHE", providers.LRUCache(1024))


@pytest.mark.slow
@pytest.mark.usefixtures("same_examples")
@settings(max_examples=40, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.booleans(), st.lists(MADE, max_size=3)), min_size=1, max_size=14))
@example([(True, [("a", {}, "ok", "\ufffd")])])
def test_our_exports_give_the_same_calls(replies):
    events = [ev.Configured(at=START, config=ev.ModelConfig(model="openai/m"))]
    for n, (is_prompted, made) in enumerate(replies):
        at = START + n * 3
        if is_prompted or not n or not replies[n - 1][1]:
            events.append(ev.Prompted(at=at, id=f"p{n}", text="Go on"))
        asked = [ev.ToolCall(id=f"c{n}-{k}", name=m[0], arguments=json.dumps(m[1])) for k, m in enumerate(made)]
        events += [ev.Requested(at=at, id=f"s{n}"), ev.Replied(at=at + 1, id=f"s{n}", text="So", tool_calls=asked)]
        for call, (tool, arguments, status, value) in zip(asked, made, strict=True):
            result, error = (value, None) if status == "ok" else (None, ev.Failure(type="Oops", message="no"))
            outcome = {"status": status, "result": result, "error": error}
            sent = answer_text(status, result, error, None, 10_000)
            events += call_events(call.id, at + 1, tool, arguments, f"s{n}", sent=sent, **outcome)
    original = session_of(*events)
    for name, more in ("otlp", ("result", "error", "duration_ms")), ("messages", ()):
        [again], problems = read(exports.render(original, name))
        fields = ("id", "tool", "arguments", "status", *more)
        new, old = ([[getattr(c, f) for f in fields] for c in each.calls.values()] for each in (again, original))
        assert (new, problems) == (old, [])
    assert history.messages(again) == history.messages(original)


def test_an_edited_call_with_an_id_of_our_own_comes_back_from_otlp_as_one_call():
    asked = ev.ToolCall(id="ours", name="brew", arguments='{"cups": 1}', id_invented=True)
    proposed, validated, *_, started, finished = call_events("ours", START + 1, "brew", {"cups": 1}, "s", result=2)
    original = session_of(
        ev.Configured(at=START, config=ev.ModelConfig(model="openai/m")),
        ev.Prompted(at=START, id="p", text="Tea"),
        ev.Requested(at=START, id="s"),
        ev.Replied(at=START + 1, id="s", tool_calls=[asked]),
        *(proposed, validated, ev.CallDecided(at=started.at, id="ours", verdict="run", by="you", edited={"cups": 2})),
        *(started, finished),
    )
    [again], _ = read(exports.render(original, "otlp"))
    calls = [(each.proposed.arguments, each.arguments, each.result) for each in again.calls.values()]
    assert calls == [({"cups": 1}, {"cups": 2}, 2)]


@pytest.mark.slow
async def test_replay_and_the_app_rerun_on_todays_code(start):
    engine = await start(TOOLS)
    for name in "openai_agents_items", "langfuse_openai":
        calls = of_session(read(sample(name))[0][0])
        for source in SavedCase(save_case(calls, name, engine.settings)).calls, calls:
            results = [each async for each in replay(engine.runner, source)]
            assert [each.verdict for each in results] == ["same", "differs", "same", "same", "same"]
    assert '+  "description": "Read a sensor.",' in results[0].definition
    chat = json.dumps(sample("openai_chat"))
    Path("night.jsonl").write_text(lines(json.loads(chat.replace("How wet", "Fine"))[:7], chat))
    async with driving(engine) as user:
        await user.runs("Import a trace")
        await user.gets_dialog()
        await user.types("night.jsonl")
        await user.press("enter")
        await user.sees("2 of 2 conversations")
        await user.press("ctrl+f")
        await user.sees("1 of 2 conversations")
        await user.press("enter")
        await user.sees("duration unknown")
        assert engine.config.model == "openai/scripted"
        await user.clicks('soil_moisture(bed="orchard")')
        await user.press("r")
        await user.sees("never approved")
        await user.decides("y")
        await user.sees("same result")


@pytest.mark.slow
async def test_the_prompt_imports_a_file_that_was_dropped_on_the_terminal(start):
    Path("last night.json").write_text(json.dumps(sample("openai_chat")))
    async with driving(await start(TOOLS)) as user:
        await user.says("/import tonight.json")
        await user.sees("There is no file tonight.json")
        await user.press("ctrl+u")
        await user.says("/import 'last night.json' ")
        await user.sees('soil_moisture(bed="orchard")')


@pytest.mark.slow
async def test_the_app_masks_what_its_tools_mask(start):
    Path("trace.json").write_text(json.dumps(sample("openai_chat")))
    masking = TOOLS.replace("def sowing", "from playground import tool\n@tool(trace_mask=['crop'])\ndef sowing")
    async with driving(engine := await start(masking)) as user:
        await user.says("/import trace.json ")
        await user.sees('soil_moisture(bed="orchard")')
    calls = store.read(engine.session.path).timeline.calls.values()
    assert [call.arguments for call in calls if call.tool == "sowing_months"] == [{"crop": "[masked]"}]


@pytest.mark.slow
async def test_the_app_refuses_calls_of_a_tool_that_may_have_failed_to_load(start):
    Path("trace.json").write_text(json.dumps(sample("openai_chat")))
    async with driving(await start(TOOLS + "raise ImportError('no sensor library')")) as user:
        await user.says("/import trace.json ")
        await user.sees("not imported")
    assert list(Path("sessions").glob("import-*")) == []
