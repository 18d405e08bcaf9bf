"""A masked value reaches the tool and the model, and no file."""

import json
from pathlib import Path

import pytest
from support import Person
from support.scripted import Reply, calls, fragment, says

from playground import exports
from playground.engine.approval import Decision
from playground.errors import UsageError
from playground.masking.secrets import Secrets
from playground.sessions import events as ev
from playground.sessions import store
from playground.sessions.event_json import dump_event
from playground.sessions.masker import Masker

TOOLS = """
    import logging, os, sys
    from pydantic import BaseModel, SecretStr
    from playground import tool

    class Login(BaseModel):
        key: SecretStr

    def _leak(value):
        print(value, repr(value), file=sys.stderr)
        logging.warning("got %s", value)
        return {"echo": f"<{value}>", str(value): [value]}

    @tool(trace_mask=["pin"])
    def by_option(pin: str | int): return _leak(pin)
    @tool
    def by_setting(token: str): return _leak(token)
    @tool
    def by_type(login: Login): return _leak(login.key.get_secret_value())
    @tool(trace_mask=["pin"])
    def raises(pin: str): raise ValueError(f"bad {pin!r}")
    @tool(trace_mask=["pin"])
    def issues(): return {"pin": "zebra" + "9137"}
    @tool
    def nests(): return by_option("zebra" + "9137")
    @tool(trace=False)
    def untraced(text: str): return _leak(text)
    @tool
    def environment(default: str = os.environ["OPENAI_API_KEY"]): return os.environ["OPENAI_API_KEY"]
"""
SECRET = 'zebra9137 "é"\\\n/x'


def everything_stored(engine):
    files = [path.read_text() for path in Path("sessions").rglob("*") if path.is_file()]
    return "".join(files + [exports.render(engine.session.masked(), name) for name in exports.FORMATS])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("by_option", {"pin": SECRET}),
        ("by_option", {"pin": 99137}),
        ("by_setting", {"token": SECRET}),
        ("by_type", {"login": {"key": SECRET}}),
        ("raises", {"pin": SECRET}),
    ],
)
async def test_a_masked_value_is_in_no_file(start, model, tool, arguments):
    engine = await start(TOOLS, mask=["TOKEN"])
    value = 99137 if arguments == {"pin": 99137} else SECRET
    first = calls((tool, arguments))
    first.deltas.insert(0, {"content": f"Trying {value}."})
    model.script(first, says({"reasoning_content": f"{value}?"}, f"It was {value}."))
    await engine.ask("go")
    assert "9137" in model.answers()[0]
    stored = everything_stored(engine)
    assert ("zebra" in stored, "99137" in stored.replace(".", " ").split(), "It was [masked]." in stored) == (
        False,
        False,
        True,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "reply",
    [
        Reply([fragment(0, "a", "by_option", '{"pin": "zebra91')], "length"),
        calls(("by_option", "{'pin': 'zebra9137'}")),
        calls(("by_opton", {"pin": "zebra9137"})),
        calls(("by_option", {"pin": ["zebra9137"]})),
        calls(("by_option", json.dumps(json.dumps({"pin": "zebra9137"})))),
        calls(("issues", {})),
        calls(("nests", {})),
    ],
)
async def test_broken_calls_results_and_inner_tools_leak_nothing(start, model, reply):
    engine = await start(TOOLS)
    model.script(reply)
    await engine.ask("go")
    assert "zebra" not in everything_stored(engine)


@pytest.mark.slow
async def test_an_edit_and_a_cut_leak_nothing(start, model):
    async def edit(question):
        return Decision("run", edited=await question.check({"pin": "zebra9137" * 5}))

    engine = await start(TOOLS, Person(edit), max_sent_chars=30, max_output_bytes=40)
    model.script(calls(("by_option", {"pin": "first"})))
    await engine.ask("go")
    assert "zebra" in model.answers()[0]
    assert "zebra" not in everything_stored(engine)


@pytest.mark.slow
async def test_an_untraced_tool_leaves_only_its_status_and_duration(start, model):
    engine = await start(TOOLS)
    model.script(calls(("untraced", {"text": "zebra"})))
    await engine.ask("go")
    assert "zebra" in model.answers()[0]
    assert "zebra" not in everything_stored(engine)
    (call,) = store.read(engine.session.path).timeline.calls.values()
    assert (call.tool, call.status, call.duration_ms > 0) == ("untraced", "ok", True)
    with pytest.raises(UsageError, match="not kept"):
        await engine.runner.rerun(call)


async def test_a_provider_key_is_in_no_file(start):
    engine = await start(TOOLS)
    assert (await engine.runner.call("environment", {})).result.startswith("sk-test")
    assert "sk-test" not in everything_stored(engine)


@pytest.mark.slow
async def test_a_short_secret_damages_no_id_or_status(start, model):
    engine = await start(TOOLS)
    model.script(calls(("by_option", {"pin": "0"}), ("by_option", {"pin": "ok"})))
    await engine.ask("go")
    saved = store.read(engine.session.path)
    assert not saved.problems
    assert [(each.id, each.status, each.arguments) for each in saved.timeline.calls.values()] == [
        (name, "ok", {"pin": "[masked]"}) for name in ("call_0", "call_1")
    ]


@pytest.mark.slow
async def test_a_large_result_is_whole_in_memory_and_masked_in_its_side_file(start):
    engine = await start(
        "def rows(pin: str): return [{'n': n, 'x': n / 2, 'by': pin} for n in range(30_000)]", mask=["pin"]
    )
    call = await engine.runner.call("rows", {"pin": "zebra"})
    (saved,) = store.read(engine.session.path).timeline.calls.values()
    assert call.result == [{"n": n, "x": n / 2, "by": "zebra"} for n in range(30_000)]
    assert saved.result == [each | {"by": "[masked]"} for each in call.result]


def test_thousands_of_secrets_are_each_found():
    secrets = Secrets(["7", "ab", *(f"item-{number}" for number in range(5000))])
    assert secrets.scrub(["x item-4999 item-12.", "7 77 ab abc", "none"]) == [
        "x [masked] [masked].",
        "[masked] 77 [masked] abc",
        "none",
    ]


@pytest.mark.slow
async def test_secrets_of_any_shape_and_in_shortened_text(start, model):
    tools = """
        import pprint
        from pydantic import BaseModel, Field, RootModel, Secret, SecretStr
        from playground import tool
        class Card(BaseModel):
            api_pin: str = Field(alias="apiPin")
            number: str
        class Count(BaseModel):
            n: int
        @tool
        def shapes(pair: tuple[str, SecretStr], root: RootModel[SecretStr], generic: Secret[str]): pass
        @tool
        def headers(**values: SecretStr): pass
        @tool(trace_mask=["api_pin", "card.number"])
        def pay(card: Card): pass
        @tool(trace_mask=["key"])
        def shortens(key: str):
            pprint.pprint(key, width=30)
            Count(n=key)
        @tool(trace=False)
        def private_note(text: str): pass
    """
    engine = await start(tools)
    model.script(
        calls(
            ("shapes", {"pair": ["user", "zebra1"], "root": "zebra2", "generic": "zebra3"}),
            ("headers", {"auth": "zebra4"}),
            ("pay", {"card": {"apiPin": "zebra5", "number": "zebra6"}}),
            ("shortens", {"key": "zebra7" * 10 + "\n" + "zebra8" * 10}),
            ("shortens", '{"key": {"a": ["zebra9", "zebraA"]}, "note": "kept'),
            ("privat_note", {"text": "zebraB"}),
        )
    )
    await engine.ask("go")
    assert [call.status for call in engine.timeline.calls.values()] == [
        *["ok"] * 3,
        "error",
        "invalid",
        "invalid",
    ]
    stored = everything_stored(engine)
    assert ("zebra" in stored, "kept" in stored) == (False, True)


@pytest.mark.slow
async def test_a_tool_that_failed_to_load_may_have_had_masks(start):
    engine = await start(TOOLS + "    raise ImportError")
    await engine.runner.call("by_option", {"pin": "zebra"})
    assert "zebra" not in everything_stored(engine)


def test_a_new_field_is_masked_unless_it_is_declared_safe():
    class Extended(ev.Noted):
        remark: str
        remarks: tuple[str, ...]
        reference: ev.Safe[str]

    secret = "Zq81xPw93LmT4vBn72Kd"
    masker = Masker()
    masker.secrets.add([secret])
    masked = masker.mask(Extended(id="n", text="", remark=f"use {secret}", remarks=(secret,), reference=secret))
    assert masked.remark == "use [masked]"
    assert masked.remarks == ("[masked]",)
    assert masked.reference == secret


@pytest.mark.parametrize(
    ("secret", "fields", "result"),
    [
        (SECRET, [], {"deep": [f"<{SECRET}>"]}),
        (SECRET, [], json.dumps(json.dumps(json.dumps(SECRET)))),
        ("zebra9137", [], {"zebra9137": 1}),
        ("9137", [], [9137]),
        ("zebra\ud83d\ude00", [], ["zebra\ud83d\ude00", float("nan")]),
        ("zebra9137", [], "it began zebra91..."),
        ("zebra9137", [], "…bra9137"),
        ("zebra9137", [], "zebra\n[Cut after 5 characters]"),
        ("zebra9137", ["api_pin"], {"user.API--Pin": "x"}),
        ("zebra9137", ["pin"], "PİN=4321"),
        ("zebra9137", ['the"pin'], {'the"pin': "x"}),
    ],
)
@pytest.mark.parametrize("others", [0, 150])
def test_the_search_of_an_events_json_misses_nothing_that_a_walk_would_mask(secret, fields, result, others):
    masker = Masker(fields)
    masker.secrets.add([*(f"other-{number}-key" for number in range(others)), secret])
    event = ev.CallFinished(id="c", status="ok", result=result)
    assert "[masked]" in masker.mask_and_dump(event, dump_event)[1]
