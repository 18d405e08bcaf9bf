"""OpenTelemetry spans from a tool's own code, on the real packages."""

import asyncio

import pytest

from playground.analysis.waterfall import rows, span_bars

pytestmark = pytest.mark.slow

API = """
    from opentelemetry import trace
    from playground import span, tool
    tracer = trace.get_tracer("kit")
"""
SDK = """
    from opentelemetry.sdk.trace import TracerProvider, sampling
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    exporter, provider = InMemorySpanExporter(), TracerProvider(sampler=sampling.{})
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    {}

    @tool
    def exported():
        return sorted(each.name for each in exporter.get_finished_spans())
"""
NESTED = """
    @tool
    def inner():
        with tracer.start_as_current_span("in the inner tool"):
            pass

    @tool
    def work():
        with tracer.start_as_current_span("first name", attributes={"db.system": "sqlite"}) as outer:
            outer.update_name("query")
            outer.set_attribute("rows", 3)
            with span("ours"):
                with tracer.start_as_current_span("theirs"):
                    inner()
                    tracer.start_span("given a parent", trace.set_span_in_context(outer)).end()
        try:
            with tracer.start_as_current_span("fails"):
                raise KeyError("gone")
        except KeyError:
            pass
"""
THEIRS = ["fails", "given a parent", "in the inner tool", "query", "theirs"]


@pytest.fixture(autouse=True)
def no_tracing_settings(monkeypatch):
    for name in "LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY", "OTEL_PYTHON_TRACER_PROVIDER":
        monkeypatch.delenv(name, raising=False)


def outline(call):
    assert call.status == "ok", call.error
    return [" " * depth + bar.label for depth, bar in rows(span_bars(call))]


@pytest.mark.parametrize(
    ("setup", "exported"),
    [
        pytest.param("", None, id="no provider"),
        pytest.param(SDK.format("ALWAYS_ON", "trace.set_tracer_provider(provider)"), THEIRS, id="global provider"),
        pytest.param(SDK.format("ALWAYS_ON", "tracer = provider.get_tracer('own')"), THEIRS, id="private provider"),
        pytest.param(SDK.format("ALWAYS_OFF", "trace.set_tracer_provider(provider)"), [], id="sampled out"),
    ],
)
async def test_spans_nest_with_ours_and_are_exported_as_before(start, setup, exported):
    engine = await start(API + setup + NESTED)
    call = await engine.runner.call("work", {})
    assert outline(call) == [
        *["query", " ours", "  theirs", "   inner", "    in the inner tool", " given a parent", "fails"]
    ]
    query, *_, fails = call.finished.spans
    assert (query.kind, query.input, query.error) == ("otel", {"db.system": "sqlite", "rows": 3}, None)
    assert call.started.at <= query.start < query.end <= fails.start <= call.finished.at
    assert fails.error == "KeyError: 'gone'"
    if exported is not None:
        assert (await engine.runner.call("exported", {})).result == exported


async def test_langfuse_without_keys(start):
    engine = await start("""
        from langfuse import get_client, observe
        from playground import span, tool

        @observe
        def fetch(city, password):
            get_client().update_current_span(metadata={"attempt": 1})
            return {"city": city, "degrees": 21}

        @observe(name="giving up")
        def fail():
            raise ValueError("no forecast")

        @tool(trace_mask=["password"])
        @observe
        async def weather(city: str):
            with span("ours"):
                found = fetch(city, password="hunter-two")
            try:
                fail()
            except ValueError:
                return found
    """)
    call = await engine.runner.call("weather", {"city": "Oslo"})
    assert outline(call) == ["weather", " ours", "  fetch", " giving up"]
    *_, fetch, fail = engine.session.masked().calls[call.id].finished.spans
    assert fetch.input["input"] == {"args": ["Oslo"], "kwargs": {"password": "[masked]"}}
    assert fetch.output == {"city": "Oslo", "degrees": 21}
    assert "no forecast" in fail.error
    assert "hunter-two" not in engine.session.path.read_text()


async def test_langfuse_that_was_switched_off_is_handed_no_recording_span(start, model):
    engine = await start(f"""
        from langfuse import Langfuse, observe
        from opentelemetry import trace
        Langfuse(public_key="pk", secret_key="sk", base_url="{model.url}", tracing_enabled=False)

        @observe
        def look() -> bool:
            return trace.get_current_span().is_recording()
    """)
    call = await engine.runner.call("look", {})
    assert (outline(call), call.result) == (["look"], False)


async def test_values_in_spans_are_masked(start):
    tools = """
    @tool(trace_mask=["pin"])
    def unlock(pin: str):
        tracer.start_span(f"trying {pin}", attributes={"url": f"/open?pin={pin}"}).end()

    @tool(trace=False)
    def private(diary: str):
        with tracer.start_as_current_span("writing", attributes={"text": diary}), span("ours", text=diary):
            raise ValueError(diary)

    @tool
    def work():
        unlock("pin-8642")
        with tracer.start_as_current_span("connect", attributes={"db.token": "tok-97531"}):
            print("using tok-97531")
        try:
            private("dear diary")
        except ValueError:
            pass
    """
    engine = await start(API + tools, mask=["token"])
    call = await engine.runner.call("work", {})
    assert outline(call) == ["unlock", " trying pin-8642", "connect", "private", " writing", "  ours"]
    saved = engine.session.path.read_text()
    assert "/open?pin=[masked]" in saved
    assert [secret for secret in ("pin-8642", "tok-97531", "dear diary") if secret in saved] == []


async def test_calls_side_by_side_and_threads_keep_their_own_spans(start):
    tools = """
    import asyncio, threading
    from opentelemetry import context, propagate
    both = asyncio.Barrier(2)

    @tool
    async def work(name: str):
        def in_thread(given):
            context.attach(given)
            tracer.start_span(f"{name} thread").end()

        with tracer.start_as_current_span(name):
            await both.wait()
            thread = threading.Thread(target=in_thread, args=[context.get_current()])
            thread.start()
            thread.join()
            tracer.start_span(f"{name} never ended")
            propagate.inject(headers := {})
            return headers
    """
    engine = await start(API + tools)
    calls = await asyncio.gather(*(engine.runner.call("work", {"name": name}) for name in "ab"))
    assert [outline(call) for call in calls] == [[name, f" {name} thread", f" {name} never ended"] for name in "ab"]
    assert calls[0].result == {}  # listening adds no header to the tool's requests


@pytest.mark.cold
async def test_opentelemetry_is_loaded_only_when_a_tool_imports_it(start):
    engine = await start("""
        import sys

        def loaded() -> list:
            return [name for name in sys.modules if "opentelemetry" in name or "otel_spans" in name]

        def late():
            from opentelemetry import trace
            for n in range(2500):
                trace.get_tracer("kit").start_span("step").end()
    """)
    assert (await engine.runner.call("loaded", {})).result == []
    done = (await engine.runner.call("late", {})).finished
    assert (len(done.spans), done.spans_dropped) == (2000, 500)
