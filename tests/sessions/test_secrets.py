"""A secret planted at random, by every road, is in no file. What could not be a secret is left alone."""

import contextlib
import json
import os
import shlex
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlencode

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from support import playground, write
from support.scripted import calls, says

from playground import exports
from playground.evals import saved_runs
from playground.evals.captured_cases import add_case, case_from
from playground.evals.evaluation import Evaluation
from playground.evals.suite import Suite
from playground.ipc.definition import ToolSpec
from playground.masking.secrets import Secrets
from playground.replay import server_keys
from playground.replay.recorded import of_session
from playground.replay.saved_case import save_case
from playground.sessions import events as ev
from playground.sessions import store
from playground.sessions.event_json import dump_event
from playground.sessions.session import Session
from playground.sessions.writer import retitle
from playground.settings import Settings

IN_A_PROJECT = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
CORES = st.from_regex(r"[g-z]{4}[0-9]{3}[G-Z]{5}", fullmatch=True)
"""The part of a secret that no escaping changes, and so the part to search for."""

FIELD_AS = {
    "data": lambda name, value: {"rows": [{name: value}]},
    "object": lambda name, value: json.dumps({name: {"of": [value], "n": 1}, "after": 1}),
    "json": lambda name, value: json.dumps({"user": "ada", name: value}),
    "indented": lambda name, value: json.dumps({name: value}, indent=2, ensure_ascii=False),
    "repr": lambda name, value: repr({name: value}),
    "dataclass": lambda name, value: f"Account(user='ada', {name}={value!r})",
    "query": lambda name, value: f"GET /v1?{urlencode({'a': 1, name: value, 'b': 2})} failed",
    "log": lambda name, value: f"INFO {name}: {json.dumps(value)} accepted",
    "cut": lambda name, value: json.dumps({name: value})[:-2],
}
WRAPPERS = [
    lambda inner: json.dumps({"body": inner}),
    lambda inner: repr([inner]),
    lambda inner: f"The server said {inner} (403)",
]
PLACES = {
    "result": lambda data: {"result": data},
    "side file": lambda data: {"result": ["x" * 260_000, data]},
    "stdout": lambda data: {"stdout": str(data)},
    "logs": lambda data: {"logs": str(data)},
    "sent": lambda data: {"sent": str(data)},
    "error": lambda data: {"status": "error", "error": ev.Failure(type="E", message=str(data), traceback=str(data))},
    "span": lambda data: {"spans": [ev.Span(id="s", name="s", kind="span", start=1, end=2, output=data)]},
}


def files_holding(texts, but=()):
    files = [path for path in Path().rglob("*") if path.is_file() and path.parts[0] not in but]
    return [(str(path), text) for path in files for text in texts if text in f"{path} {path.read_text()}"]


def write_everything(session, settings):
    for name in exports.FORMATS:
        exports.write(session.masked(), name, Path(f"export.{name}"), session.path)
    save_case(of_session(session.masked()), session.masked().title, settings)


def record(session, tool, arguments, **outcome):
    call = f"call_{len(session.timeline.calls)}"
    session.append(ev.CallProposed(id=call, tool=tool, arguments=arguments))
    session.append(ev.CallDecided(id=call, verdict="run", by="you"))
    session.append(ev.CallStarted(id=call))
    session.append(ev.CallFinished(id=call, **{"status": "ok"} | outcome))


def session_masking(*fields):
    session = Session(Settings())
    session.append(ev.ToolsChanged(tools=[ToolSpec("login", trace_mask=list(fields)), ToolSpec("other")]))
    return session


def stored_calls(session):
    session.close()
    return list(store.read(session.path).timeline.calls.values())


@pytest.mark.slow
@settings(max_examples=120, **IN_A_PROJECT)
@given(
    core=CORES,
    odd=st.text("\"'\\ \n/é&{}],:=", max_size=2),
    name=st.sampled_from(["user_code", "userCode", "USER-CODE"]),
    shape=st.sampled_from(list(FIELD_AS)),
    wrappers=st.lists(st.sampled_from(WRAPPERS), max_size=3),
    place=st.sampled_from(list(PLACES)),
)
def test_a_masked_field_is_hidden_however_it_is_written(core, odd, name, shape, wrappers, place):
    data = FIELD_AS[shape](name, f"s{odd}{core}")
    for wrap in wrappers:
        data = wrap(data)
    with contextlib.chdir(tempfile.mkdtemp(dir=".")):
        session = session_masking("user_code")
        record(session, "login", {}, **PLACES[place](data))
        assert not files_holding([core])
        write_everything(session, Settings())
        session.close()
        assert not files_holding([core])


COMMANDS = [
    "SHOP_API_KEY={} serve",
    "env DB_PASS={} serve",
    "docker run -e GITHUB_PAT={} image",
    "docker run --env=STRIPE_KEY={} image",
    "serve --api-key {}",
    "serve --token={} --verbose",
    "serve -k sk-0123456789{}",
    "serve postgres://ada:{}@db/shop",
    "serve --header 'Authorization: Bearer {}'",
    'serve --config \'{{"apiKey": "{}"}}\'',
    "sh -c 'A_TOKEN={} serve --port 1'",
    "sh -c 'serve --password {} --port 1'",
    "http://127.0.0.1:1/mcp 'X-Api-Key: {}' 'Accept: text/plain'",
    "http://ada:{}@127.0.0.1:1/mcp",
    "http://{}@127.0.0.1:1/mcp",
    "http://127.0.0.1:1/mcp?page=1&access_token={}&b=2",
    "http://127.0.0.1:1/s/0123456789{}/mcp",
]


@pytest.mark.parametrize("command", COMMANDS)
@settings(max_examples=2, **IN_A_PROJECT)
@given(core=CORES)
def test_a_key_in_a_server_command_is_in_no_file(command, core):
    target = command.format(core)
    key = next(each for each in (f"sk-0123456789{core}", f"0123456789{core}", core) if each in target)
    options = Settings(mcp=[target], flags=frozenset(["mcp"]))
    with contextlib.chdir(tempfile.mkdtemp(dir=".")):
        session = Session(options)
        record(session, "other", {}, result=f"I was given {key}.")
        write_everything(session, options)
        session.close()
        assert not files_holding([core])
    saved, (variable,) = server_keys.take_out([target], {})
    assert shlex.split(server_keys.put_back(saved, {variable: key})[0]) == shlex.split(target)


@pytest.mark.parametrize(
    "target",
    [
        "LOG_LEVEL=debug npx -y @scope/server-s3-v2@2025.1.14 --max-tokens 100 --auth oauth --token-file a.txt",
        "http://127.0.0.1:8000/mcp?page=2 'Authorization: Bearer $SHOP_TOKEN' 'X-Tenant: acme'",
        "docker run -u 1000:1000 -p 8080:80 image:1.2 --no-auth serve",
    ],
)
def test_a_server_command_without_a_key_is_saved_as_it_is(target):
    assert server_keys.take_out([target], {}) == ([target], [])


ROADS = ["dotenv", "read", "imported", "called", "crashed", "problem", "address", "system", "prompt", "inner"]
TOOLS = """
    import os
    from pathlib import Path
    from typing import Annotated
    from dotenv import dotenv_values, load_dotenv
    from pydantic import Field
    from playground import tool

    load_dotenv(Path(__file__).parent / "more.env")
    os.environ["MAPS_TOKEN"] = {imported!r}
    KEYS = " ".join([os.environ["WEATHER_API_KEY"], {imported!r}, *dotenv_values("tools/.env").values()])

    @tool(description=f"Uses {{KEYS}}", prompt_context=KEYS, category=KEYS)
    def describe(url: Annotated[str, Field(description=KEYS, examples=[KEYS])] = KEYS): raise ValueError(KEYS)
    @tool
    def briefly():
        os.environ["CALL_SECRET"] = {called!r}
        return os.environ.pop("CALL_SECRET")
    @tool
    def crash():
        os.environ["DATABASE_URL"] = "postgres://ada:{crashed}@db/shop"
        print(os.environ["DATABASE_URL"], flush=True)
        os._exit(1)
    @tool(trace_mask=["password"])
    def login(password: str): return "ok"
    @tool
    def nests():
        print({inner!r})
        return login({inner!r})
"""


@pytest.mark.slow
@settings(max_examples=2, phases=[Phase.generate], **IN_A_PROJECT)
@given(cores=st.lists(CORES, min_size=len(ROADS), max_size=len(ROADS), unique=True))
async def test_a_secret_on_every_road_through_a_real_worker_is_in_no_file(start, model, monkeypatch, cores):
    planted = dict(zip(ROADS, cores, strict=True))
    monkeypatch.chdir(tempfile.mkdtemp(dir=".."))
    write("tools/more.env", f"WEATHER_API_KEY={planted['dotenv']}")
    write("tools/.env", f"OTHER_PASSWORD={planted['read']}")
    write(
        "tools/broken.py", "import os\nos.environ['X_SECRET'] = {0!r}\nraise OSError({0!r})".format(planted["problem"])
    )
    monkeypatch.setenv("SYSTEM_API_KEY", planted["system"])
    address = model.url.replace("://", f"://ada:{planted['address']}@")
    engine = await start(TOOLS.format(**planted), system=f"The key is {planted['system']}.")
    (problem,) = engine.catalog.problems
    engine.session.note(problem.message, problem.traceback)
    model.script(calls(("login", {"password": planted["prompt"]})), says(f"Done with {planted['prompt']}."))
    assert await engine.ask(f"Log in with {planted['prompt']}") == "answered", engine.timeline.events[-1]
    for name in "describe", "briefly", "nests", "crash":
        await engine.runner.call(name, {})
    engine.configure(api_base=address)
    engine.configure(api_base=model.url)
    engine.session.append(ev.Titled(title=" ".join(cores)))
    in_memory = dump_event(engine.timeline.events[:-1])
    assert [road for road, core in planted.items() if core not in in_memory] == []

    write_everything(engine.session, engine.settings)
    add_case(Path("evals/captured.yaml"), case_from(engine.session.masked(), next(iter(engine.timeline.calls))))
    write("tools/eval.yaml", f"cases:\n- name: {cores[0]}\n  prompt: {' '.join(cores)}\n  tool: describe")
    model.script(calls(("describe", {"url": " ".join(cores)})))
    evaluation = Evaluation(engine, Suite.read(Path("tools/eval.yaml")), run_tools=True)
    await evaluation.perform(1)
    saved_runs.save(evaluation.run, engine.settings)
    assert not files_holding(cores, but=["tools"])


def test_ordinary_words_and_numbers_under_a_masked_field_stay_everywhere_else():
    session = session_masking("auth", "role")
    auth = {"role": "user", "version": 1, "port": 8080, "since": "2026-01-01", "token": "t-0123456789"}
    stock = {"user": "ada", "in_stock": 1, "note": "1 of 8080 users, admin, since 2026-01-01"}
    record(session, "login", {"auth": auth}, result=stock, sent=json.dumps({"auth": auth, "n": 1}))
    record(session, "login", {"role": "admin"}, stdout="is admin")
    record(session, "other", {"page": 1}, result=stock, stdout="t-0123456789")
    first, second, other = stored_calls(session)
    assert (first.arguments, first.result) == ({"auth": "[masked]"}, stock)
    assert json.loads(first.finished.sent) == {"auth": "[masked]", "n": 1}
    assert second.finished.stdout == "is [masked]"
    assert (other.arguments, other.result, other.finished.stdout) == ({"page": 1}, stock, "[masked]")


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ('{"pin": 12, "spin": 3, "pin_count": 4}', '{"pin": "[masked]", "spin": 3, "pin_count": 4}'),
        (r'{"a": "{\"pin\": [1, \"]\"], \"b\": 2}"}', r'{"a": "{\"pin\": \"[masked]\", \"b\": 2}"}'),
        (r'{"pin": "a\\", "b": {"pin": "c\\"}}', '{"pin": "[masked]", "b": {"pin": "[masked]"}}'),
        (repr(json.dumps({"pin": 'a",b', "c": 1})), """'{"pin": "[masked]", "c": 1}'"""),
        ("Card(pin=Code(1, 2), n=3)", "Card(pin=[masked], n=3)"),
        ("pin=ab;c, user=ada", "pin=[masked], user=ada"),
        ("pin=rock and roll user=ada", "pin=[masked] user=ada"),
        ("pin: correct horse battery\nnext line", "pin: [masked]\nnext line"),
        ("pin: 4111 1111 1111 1111. Thank you", "pin: [masked] Thank you"),
        ("Card(pin=12 St John's Road, Leeds, n=3)", "Card(pin=[masked], n=3)"),
        (json.dumps({"log": "pin=two words\nok", "n": "pin=a b"}), r'{"log": "pin=[masked]\nok", "n": "pin=[masked]"}'),
        ("pin: 1234 was refused | pin=1 f(pin='x')", "pin: [masked] was refused | pin=[masked] f(pin='[masked]')"),
        ("GET /?pin=12 failed: --pin 12 notes", "GET /?pin=[masked] failed: --pin [masked] notes"),
        ("pin: Input should be a valid string\npin: The card's code", None),
        ("a:\n  pin: sesame\n  b: 1", "a:\n  pin: [masked]\n  b: 1"),
        ("Pin: Bearer abc\n", "Pin: Bearer [masked]\n"),
        ("<pin>12</pin> --pin 12 -v", "<pin>[masked]</pin> --pin [masked] -v"),
        ("[('pin', 'a-1'), ('pin', 'name')]", "[('pin', '[masked]'), ('pin', 'name')]"),
        ('{"pin": null} pin: Field required. def f(pin: str): pin == input("pin: ")', None),
    ],
)
def test_a_field_in_text_is_hidden_and_nothing_around_it(text, masked):
    once = Secrets().scrub_text(text, {"pin"})
    assert (once, Secrets().scrub_text(once, {"pin"})) == (masked or text, once)


def test_unquoted_words_are_taken_out_of_other_calls_unless_they_may_be_a_remark():
    session = session_masking("password")
    record(session, "login", {}, stdout="password=correct horse\npassword: reset failed")
    record(session, "other", {}, result="correct horse; reset failed")
    login, other = stored_calls(session)
    assert login.finished.stdout == "password=[masked]\npassword: [masked]"
    assert other.result == "[masked]; reset failed"


@pytest.mark.slow
def test_masking_is_linear_in_the_rows():
    def steps(rows):
        session, count = session_masking("email"), 0
        result = [{"email": f"person{n}@example.org", "bio": f"tea... {{'email': 'x{n}@b.org'}}"} for n in range(rows)]

        def step(*_):
            nonlocal count
            count += 1
            return step

        before = sys.gettrace()
        sys.settrace(step)
        try:
            record(session, "login", {}, result=result, stdout=str(result))
        finally:
            sys.settrace(before)
        session.close()
        return count

    assert steps(800) < 4.6 * steps(200)


def test_a_value_that_proves_to_be_a_secret_later_is_taken_out_of_what_was_written():
    session = session_masking("password")
    record(session, "other", {}, result=["x" * 260_000, "issued-0451"])
    assert files_holding(["issued-0451"])
    record(session, "login", {"password": "issued-0451"})
    assert stored_calls(session)[0].result[1] == "[masked]"
    assert not files_holding(["issued-0451"])


@pytest.mark.parametrize("written", [ascii, repr, json.dumps, lambda text: json.dumps(ascii(text))])
def test_a_secret_beyond_ascii_is_hidden_however_python_escapes_it(written):
    assert Secrets(["sésame-ouvre-€9"]).scrub_text(written("is sésame-ouvre-€9")) == written("is [masked]")


def test_a_title_given_later_is_masked():
    session = session_masking()
    record(session, "other", {})
    session.close()
    retitle(session.path, f"with {os.environ['OPENAI_API_KEY']}")
    assert store.read(session.path).timeline.title == "with [masked]"


def test_a_resumed_session_takes_the_password_of_its_address_from_the_settings_or_says_that_it_is_gone():
    address = "http://ada:pw@127.0.0.1:1/v1"
    session = session_masking()
    session.append(ev.Configured(config=ev.ModelConfig(api_base=address)))
    record(session, "other", {})
    session.close()
    assert store.read(session.path).timeline.config.api_base == "http://ada:[masked]@127.0.0.1:1/v1"
    again, bare = (Session(Settings(api_base=each), store.read(session.path), save=False) for each in (address, None))
    assert (again.timeline.config.api_base, again.notices) == (address, [])
    assert bare.timeline.config.api_base == "http://127.0.0.1:1/v1"
    assert "Give it again with --api-base" in bare.notices[0]


SERVER = """
    import json, os, sys
    for line in sys.stdin:
        asked = json.loads(line)
        answer = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                           "serverInfo": {"name": "shop", "version": "1"}},
            "tools/list": {"tools": [{"name": "hello", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": "{0} has {1}".format(
                os.environ["SHOP_API_KEY"], len(os.environ["SHOP_API_KEY"]))}]},
        }.get(asked["method"])
        reply = {"result": answer} if answer else {"error": {"code": -32601, "message": "no"}}
        if "id" in asked:
            print(json.dumps({"jsonrpc": "2.0", "id": asked["id"]} | reply), flush=True)
"""


@pytest.mark.slow
def test_a_case_takes_its_servers_key_from_the_environment_or_names_the_variable(monkeypatch):
    write("server.py", SERVER)
    mcp = ["--mcp", f"SHOP_API_KEY=shop-0451 {shlex.quote(sys.executable)} server.py"]
    assert "shop-0451 has 9" in playground("call", "hello", *mcp).stdout
    case = playground("replay", "last", "--save", *mcp).stdout.strip()
    without = playground("replay", case, "--approve", "all")
    assert (without.returncode, "mcp needs SHOP_API_KEY" in without.stderr) == (2, True)
    monkeypatch.setenv("SHOP_API_KEY", "shop-0451-new")
    assert playground("replay", case, "--approve", "all", "--accept").returncode == 0
    assert "[masked] has 13" in Path(case).read_text()
    assert not files_holding(["shop-0451"])
