"""Every export, read back by the kind of program that it is for."""

import base64
import itertools
import json
import re
from pathlib import Path

import jsonschema
import pytest
from google.protobuf import json_format
from markdown_it import MarkdownIt
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from support import REPOSITORY, playground, strict, write
from support.collector import collecting
from support.recorded import START, call_events, copy_tea_shop, long_chat, saying_everywhere, session_of, tea_shop
from support.scripted import history_faults

from playground import exports
from playground.errors import UsageError
from playground.exports import otlp_sender, schema
from playground.sessions import events as ev
from playground.sessions import history

SCHEMA = REPOSITORY / "docs" / "session.schema.json"
every_format = pytest.mark.parametrize("name", exports.FORMATS)


def otlp_spans(timeline):
    spans = strict(exports.render(timeline, "otlp"))["resourceSpans"][0]["scopeSpans"][0]["spans"]
    for span in spans:
        span["attributes"] = {each["key"]: next(iter(each["value"].values())) for each in span["attributes"]}
    return spans


def as_protobuf(text):
    """OTLP's JSON is protobuf's, but for ids in hex where that has base64."""

    def to_base64(found):
        return found[1] + base64.b64encode(bytes.fromhex(found[2])).decode()

    text = re.sub(r'("(?:traceId|spanId|parentSpanId)": ")(\w+)', to_base64, text)
    return json_format.Parse(text, ExportTraceServiceRequest())


def test_the_published_schema_is_current():
    command = "uv run python -m playground.exports.schema docs/session.schema.json"
    assert json.loads(SCHEMA.read_text()) == json.loads(json.dumps(schema.document())), (
        f"Write it again with: {command}"
    )


def test_the_json_export_fits_the_published_schema():
    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))
    document = strict(exports.render(tea_shop(), "json"))
    validator.validate(document)
    assert set(document) == set(schema.SessionExport.__struct_fields__)
    assert set(document["calls"][0]) == set(schema.CallRecord.__struct_fields__)
    assert [call["branch"] for call in document["calls"]] == ["main"] * 11 + ["2"] * 3
    document["events"][3]["type"] = "nonsense"
    assert not validator.is_valid(document)


@every_format
def test_masks_that_were_set_later_hold_in_every_export(name):
    copy_tea_shop()
    assert "Bike" in exports.render(tea_shop(), name)
    write("playground.toml", 'mask = ["carrier"]')
    done = playground("export", "last", "--format", name)
    assert (done.returncode, done.stderr) == (0, "")
    assert "[masked]" in done.stdout
    assert "Bike" not in done.stdout


@pytest.mark.parametrize(
    ("name", "mark"),
    [
        ("json", '"stand_in": "{}", "cached"'),
        ("markdown", "mock {}"),
        ("html", '<span class="badge mark">mock {}</span>'),
        ("otlp", '"playground.stand_in", "value": {{"stringValue": "{}"'),
        ("perfetto", '(mock {})", "cat": "call"'),
        ("messages", '"kind": "{}"'),
    ],
)
def test_stand_ins_are_marked_and_no_branch_is_lost(name, mark):
    text = exports.render(tea_shop(), name)
    for expected in mark.format("answer"), mark.format("result"), "Order 2 is refunded.", "There is no order 1.":
        assert expected in text


@every_format
def test_an_export_grows_in_step_with_the_session(name):
    short, long = (len(exports.render(long_chat(calls), name)) for calls in (200, 800))
    assert long < short * 4.3


@every_format
@pytest.mark.parametrize("text", ["\ud83d \x1b[2J \u202e \0", "http://[", ""], ids=["controls", "address", "empty"])
def test_odd_text_exports_as_plain_utf_8(name, text):
    exported = exports.render(saying_everywhere(text), name)
    assert not re.search("[\ud800-\udfff\x1b\u202e\0]", exported)
    if name == "otlp":
        assert len(as_protobuf(exported).resource_spans[0].scope_spans[0].spans) == 7


@every_format
def test_spans_nested_deeper_than_python_recurses(name):
    spans = [
        ev.Span(id=str(n), parent=str(n - 1), name=f"level {n}", kind="span", start=START + 0.002, end=START + 0.003)
        for n in range(2000)
    ]
    text = exports.render(session_of(*call_events("c", START, spans=spans)), name)
    assert text == "" if name == "messages" else "level 200" in text


@pytest.mark.parametrize("text", ["```\n# out\n````", "a | b\n--|--", "` <b>x</b> ![i](u) `` *y*", "\n\n~~~\r# z"])
def test_no_value_becomes_markdown(text):
    def shape(each):
        tokens = MarkdownIt("commonmark").enable("table").parse(exports.render(saying_everywhere(each), "markdown"))
        return [(token.type, [child.type for child in token.children or []]) for token in tokens], tokens

    (hostile, tokens), (plain, _) = shape(text), shape("plain")
    assert hostile == plain
    assert text.replace("\r", "\\r") + "\n" in [token.content for token in tokens if token.type == "fence"]


def test_messages_has_a_valid_conversation_for_each_branch():
    timeline = tea_shop()
    lines = [strict(line) for line in exports.render(timeline, "messages").splitlines()]
    assert [line["messages"] for line in lines] == [history.messages(timeline, b) for b in timeline.branches.values()]
    assert [history_faults(line["messages"]) for line in lines] == [[], []]
    assert [each["function"]["name"] for each in lines[0]["tools"]] == [
        "price",
        "order",
        "quote",
        "refund",
        "catalogue",
    ]
    assert set(strict(exports.render(long_chat(2), "messages"))) == {"messages", "tools"}


def test_perfetto_slices_nest_on_their_lanes_and_overlap_across_them():
    events = [each for each in strict(exports.render(tea_shop(), "perfetto"))["traceEvents"] if each["ph"] == "X"]
    for one, other in itertools.combinations(events, 2):
        if (one["pid"], one["tid"]) == (other["pid"], other["tid"]):
            (_, first_end), (start, end) = ((each["ts"], each["ts"] + each["dur"]) for each in (one, other))
            assert end <= first_end or start >= first_end
    named = {name: [each for each in events if each["name"] == name] for name in {each["name"] for each in events}}
    assert sum(each["cat"] == "call" for each in events) == 14
    assert len({each["tid"] for each in named["order"] + named["quote"]}) == 3
    assert named["SELECT stock"][0]["tid"] == named["order"][0]["tid"]
    assert named["waiting for approval"][0]["dur"] == pytest.approx(4e6, rel=0.01)


def test_otlp_follows_the_genai_conventions():
    spans = otlp_spans(tea_shop())
    by_id = {span["spanId"]: span for span in spans}
    assert len(by_id) == len(spans)
    for span in spans:
        assert re.fullmatch("[0-9a-f]{32} [0-9a-f]{16}", f"{span['traceId']} {span['spanId']}")
        assert by_id[span.get("parentSpanId", span["spanId"])]["traceId"] == span["traceId"]
    first = [span for span in spans if span["traceId"] == spans[0]["traceId"]]
    assert [(span["name"], by_id[span["parentSpanId"]]["name"]) for span in first[1:7]] == [
        ("chat scripted", "invoke_agent playground"),
        ("waiting for approval: order", "invoke_agent playground"),
        ("execute_tool order", "invoke_agent playground"),
        ("check stock", "execute_tool order"),
        ("SELECT stock", "check stock"),
        ("price", "execute_tool order"),
    ]
    chat, order = first[-1]["attributes"], first[3]
    assert (first[-1]["kind"], chat["gen_ai.provider.name"], chat["gen_ai.usage.input_tokens"]) == (3, "openai", "120")
    assert chat["gen_ai.response.time_to_first_chunk"] == pytest.approx(0.266, abs=0.001)
    parts = [part["type"] for message in json.loads(chat["gen_ai.input.messages"]) for part in message["parts"]]
    assert parts == ["text", *["tool_call"] * 3, *["tool_call_response"] * 3]
    assert int(order["endTimeUnixNano"]) - int(order["startTimeUnixNano"]) == pytest.approx(122e6, rel=0.01)
    failed = [span["attributes"]["error.type"] for span in spans if span["status"].get("code") == 2]
    assert failed[:4] == ["Denied", "InvalidJSON", "UnknownTool", "LookupError"]


def test_otlp_says_how_much_of_a_long_conversation_a_request_leaves_out():
    timeline = long_chat(40)
    chats = [span["attributes"] for span in otlp_spans(timeline) if span["name"] == "chat m"]
    for chat, step in zip(chats, timeline.steps.values(), strict=True):
        held = len(json.loads(chat["gen_ai.input.messages"])) + int(chat.get("playground.input.messages_omitted", 0))
        assert held == len(history.messages(timeline, before=step))
    assert "playground.input.messages_omitted" in chats[-1]


@pytest.fixture
def collector():
    with collecting() as server:
        yield server


@pytest.mark.slow
def test_the_endpoint_gets_the_exported_spans_with_the_standard_headers(collector):
    copy_tea_shop()
    write(".env", "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Basic%20abc,x-team=tools")
    done = playground("export", "last", "--endpoint", collector.url, "-o", "copy.json")
    assert (done.returncode, done.stdout) == (0, "")
    ((path, headers, request),) = collector.received
    assert (path, headers["Authorization"], headers["X-Team"]) == ("/v1/traces", "Basic abc", "tools")
    sent = request.resource_spans[0].scope_spans[0].spans
    assert done.stderr == f"Sent {len(sent)} spans in 10 traces to {collector.url}/v1/traces.\n"
    for span in sent:
        span.ClearField("flags")
    assert sent == as_protobuf(Path("copy.json").read_text()).resource_spans[0].scope_spans[0].spans


def test_a_long_session_is_sent_in_batches_to_the_path_given(collector):
    assert "Sent 640 spans in 40 traces" in otlp_sender.send(long_chat(200), f"{collector.url}/api/otel/v1/traces")
    assert [path for path, _, _ in collector.received] == ["/api/otel/v1/traces"] * 2


@pytest.mark.slow
def test_a_refusal_by_the_endpoint_is_told(collector):
    copy_tea_shop()
    collector.status = 401
    done = playground("export", "last", "--endpoint", collector.url)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert re.search(r"took 0 of \d+ spans\. .*401", done.stderr)


def partial_success(rejected, message):
    answer = ExportTraceServiceResponse(partial_success={"rejected_spans": rejected, "error_message": message})
    return answer.SerializeToString()


PROTOBUF, JSON, HTML = ({"Content-Type": kind} for kind in ("application/x-protobuf", "application/json", "text/html"))


@pytest.mark.parametrize(
    ("status", "headers", "body", "told"),
    [
        (200, PROTOBUF, partial_success(2, "too old"), "took 510 of 640 spans.*too old"),
        (200, {}, partial_success(512, ""), "took 0 of.*no reason"),
        (200, JSON, b'{"partialSuccess": {"rejectedSpans": "3", "errorMessage": "quota"}}', "took 509 of.*quota"),
        (202, JSON, b'{"partial_success": {"rejected_spans": 1, "error_message": "quota"}}', "took 511 of.*quota"),
        (200, JSON, b'{"error": "Sign in first"}', "took 0 of.*Sign in first"),
        (302, {"Location": "/login?token=abc"}, b"", r"took 0 of.*redirects to /login \(status 302"),
        (307, {"Location": "/elsewhere"}, b"", "took 0 of.*redirects to /elsewhere"),
        (304, {}, b"", "took 0 of.*304"),
        (200, HTML, b"\n<!doctype html><form>Sign in</form>", "took 0 of.*login page"),
        (200, PROTOBUF, b"<html>Sign in</html>", "took 0 of.*in place of an OTLP response"),
        (200, {"Content-Type": "text/plain"}, b"hi", "took 0 of.*text/plain"),
    ],
)
def test_an_answer_that_is_no_acceptance_is_not_reported_as_sent(collector, status, headers, body, told):
    collector.status, collector.headers, collector.body = status, headers, body
    with pytest.raises(otlp_sender.NotSent, match=told):
        otlp_sender.send(long_chat(200), collector.url)
    assert len(collector.received) == 1


@pytest.mark.parametrize(
    ("headers", "body", "ending"),
    [
        (JSON, b"{}", "/v1/traces."),
        (JSON, b'{"partialSuccess": {}}', "/v1/traces."),
        (PROTOBUF, partial_success(0, ""), "/v1/traces."),
        ({"Content-Type": "text/plain"}, b"OK\n", "/v1/traces."),
        (PROTOBUF, partial_success(0, "Use gzip."), "It warns: Use gzip."),
    ],
)
def test_each_form_of_acceptance_counts_and_a_warning_is_passed_on(collector, headers, body, ending):
    collector.headers, collector.body = headers, body
    assert otlp_sender.send(tea_shop(), collector.url).endswith(ending)


@pytest.mark.slow
def test_rejected_spans_fail_the_command_in_one_safe_line(collector):
    copy_tea_shop()
    collector.headers, collector.body = PROTOBUF, partial_success(1, "too\nold\x1b[2J")
    done = playground("export", "last", "--endpoint", collector.url)
    assert (done.returncode, len(done.stderr.splitlines()), "\x1b" in done.stderr) == (1, 1, False)
    assert "rejected spans: too" in done.stderr


@pytest.mark.parametrize("address", ["", "localhost:4318", "grpc://127.0.0.1", "http://", "http://[", "http://a:b"])
def test_an_address_that_is_not_one(address):
    with pytest.raises(UsageError, match="is not an OTLP/HTTP address"):
        otlp_sender.traces_url(address)


def test_the_output_names_the_format_and_is_never_a_session():
    path, other = copy_tea_shop(), copy_tea_shop("other")
    assert playground("export", "tea", "-o", "out/report.html").returncode == 0
    assert Path("out/report.html").read_text().startswith("<!doctype html>")
    for target in path, other:
        with pytest.raises(UsageError, match="Export to another file"):
            exports.write(tea_shop(), "json", target, path)
