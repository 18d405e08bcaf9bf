"""What is masked with no setting, and what is left alone although its name is similar."""

import json
from pathlib import Path

import pytest
from support import playground, write
from support.recorded import START, call_events

from playground.ipc.definition import ToolSpec
from playground.masking.credentials import provider_keys
from playground.sessions import events as ev
from playground.sessions import recorded_requests, store
from playground.sessions.session import Session
from playground.settings import Settings

KEY = "Zq81xPw93LmT4vBn72Kd"
MASK = "[masked]"
TEXT = {"type": "string"}


def saved(*events):
    session = Session(Settings())
    for event in events:
        session.append(event)
    session.close()
    return store.read(session.path).timeline


def schema(**properties):
    return {"type": "object", "properties": properties}


def tool(**properties):
    return ev.ToolsChanged(tools=[ToolSpec("look", input_schema=schema(**properties))])


def requested(body, step="s"):
    recorded, _ = recorded_requests.record(step, "http://127.0.0.1/v1", {"messages": []} | body, "messages", None)
    return ev.Requested(id=step, recorded=recorded)


def saved_body(body, *before):
    timeline = saved(*before, requested(body))
    return recorded_requests.body_of(timeline, timeline.steps["s"])


@pytest.mark.parametrize("declared", [True, False], ids=["in the schema", "not in it"])
@pytest.mark.parametrize("name", ["password", "dbPassword", "password2", "X-API-Key", "access_token", "token", "ssn"])
def test_an_argument_named_like_a_secret_is_masked(name, declared):
    events = call_events("c", START, arguments={"user": "ada", name: KEY}, result=f"Sent {KEY}.")
    call = saved(tool(**{name: TEXT} if declared else {}), *events).calls["c"]
    assert call.arguments == {"user": "ada", name: MASK}
    assert call.result == f"Sent {MASK}."


@pytest.mark.parametrize(
    ("name", "kind", "value"),
    [
        ("max_tokens", {"type": "integer"}, 100_000),
        ("page_token", TEXT, KEY),
        ("key", TEXT, KEY),
        ("secret_name", TEXT, "prod/db"),
        ("token", TEXT, "bitcoin"),
        ("pwd", TEXT, "/srv/shop"),
        ("secret", {"type": "boolean"}, True),
        ("credentials", {"enum": ["omit", "same-origin"]}, "same-origin"),
    ],
)
def test_ordinary_data_with_a_similar_name_is_kept(name, kind, value):
    call = saved(tool(**{name: kind}), *call_events("c", START, arguments={name: value}, result={name: value})).calls[
        "c"
    ]
    assert call.arguments == {name: value}
    assert call.result == {name: value}


def test_a_password_that_is_the_word_password_keeps_its_name_for_a_replay():
    timeline = saved(*call_events("c", START, arguments={"password": "password"}))
    assert timeline.calls["c"].arguments == {"password": MASK}


def test_arguments_that_are_cut_off_are_masked_for_a_tool_with_no_schema():
    call = ev.ToolCall(id="c", name="look", arguments='{"password": "hunt')
    timeline = saved(ev.Requested(id="s"), ev.Replied(id="s", tool_calls=[call]))
    assert timeline.steps["s"].reply.tool_calls[0].arguments == '{"password": "[masked]'


def test_the_argument_of_an_inner_tool_is_masked():
    span = ev.Span(id="i", name="login", kind="tool", start=1, end=2, input={"password": KEY})
    assert saved(*call_events("c", START, spans=[span])).calls["c"].finished.spans[0].input == {"password": MASK}


@pytest.mark.parametrize("name", ["api_key", "key"])
def test_a_default_that_the_model_never_sees_is_masked(name):
    proposed = ev.CallProposed(id="c", tool="look", arguments={"path": "a"})
    validated = ev.CallValidated(id="c", values={"path": "a", name: KEY}, code="", duration_ms=1)
    assert saved(tool(path=TEXT), proposed, validated).calls["c"].validated.values == {"path": "a", name: MASK}


def test_a_key_that_the_model_wrote_is_not_taken_for_a_hidden_default():
    proposed = ev.CallProposed(id="c", tool="look", arguments={"key": KEY})
    validated = ev.CallValidated(id="c", values={"key": KEY}, code="", duration_ms=1)
    assert saved(tool(), proposed, validated).calls["c"].validated.values == {"key": KEY}


@pytest.mark.parametrize(("name", "kind"), [("api_key", TEXT), ("code", TEXT | {"format": "password"})])
def test_a_short_default_is_masked_in_the_definition_and_in_the_request(name, kind):
    given, masked = ({name: kind | {"default": value}} for value in ("abc", MASK))
    assert saved(tool(**given), requested({})).tools["look"].input_schema == schema(**masked)
    body = saved_body({"tools": [{"name": "look", "input_schema": schema(**given)}]})
    assert body["tools"][0]["input_schema"] == schema(**masked)


HISTORIES = {
    "chat": lambda given, result: [
        {
            "role": "assistant",
            "tool_calls": [{"id": "c", "function": {"name": "look", "arguments": json.dumps(given)}}],
        },
        {"role": "tool", "tool_call_id": "c", "content": result},
    ],
    "responses": lambda given, result: [
        {"type": "function_call", "id": "fc", "call_id": "c", "name": "look", "arguments": json.dumps(given)},
        {"type": "function_call_output", "call_id": "c", "output": result},
    ],
    "anthropic": lambda given, result: [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "look", "input": given}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": result}]},
    ],
    "gemini": lambda given, result: [
        {"role": "model", "parts": [{"functionCall": {"name": "look", "args": given}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": {"output": result}}}]},
    ],
}


@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
def test_a_short_secret_is_masked_in_a_providers_own_format(history):
    body = saved_body({"messages": history({"code": "47", "n": 1}, "code=47")}, tool(code={"format": "password"}))
    assert body["messages"] == history({"code": MASK, "n": 1}, f"code={MASK}")


@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
def test_an_untraced_tool_leaves_no_value_in_a_providers_own_format(history):
    untraced = ev.ToolsChanged(tools=[ToolSpec("look", trace=False)])
    body = json.dumps(saved_body({"messages": history({"of": "diary"}, "Dear diary")}, untraced))
    assert "look" in body
    assert "diary" not in body


@pytest.mark.parametrize(
    "place",
    [
        lambda key: {"data_sources": [{"parameters": {"authentication": {"type": "connection_string", "key": key}}}]},
        lambda key: {"mcp_servers": [{"name": "warehouse-eu", "authorization_token": key}]},
        lambda key: {"tools": [{"type": "mcp", "authorization": f"Bearer {key}"}]},
        lambda key: {"tools": [{"type": "mcp", "headers": {"X-Shop": key, "Accept": "application/json"}}]},
        lambda key: {"tools": [{"type": "mcp", "server_url": f"https://shop.example/mcp?api_key={key}"}]},
        lambda key: {"tools": [{"retrieval": {"authConfig": {"apiKeyConfig": {"apiKeyString": key}}}}]},
        lambda key: {"tools": [{"policy": {"domain_secrets": [{"domain": "shop.example", "value": key}]}}]},
        lambda key: {"search": {"database": f"Server=db;Password={key};Encrypt=true"}},
    ],
)
@pytest.mark.parametrize("key", [KEY, "lilac-otter-41"])
def test_a_credential_anywhere_in_a_requests_options_is_masked(place, key):
    assert saved_body(place(key)) == place(MASK) | {"messages": []}


def test_a_requests_other_options_are_kept():
    login = schema(password=TEXT | {"description": "The user's password.", "examples": ["not-a-real-one"]})
    body = {
        "messages": [],
        "previous_response_id": f"resp_{KEY}",
        "prompt_cache_key": KEY,
        "instructions": f"Read https://docs.example/d/{KEY}/edit first.",
        "metadata": {"key": "order-2026-17"},
        "tools": [{"name": "login", "parameters": login}, {"vector_store_ids": [f"vs_{KEY}"]}],
    }
    assert saved_body(body) == body


@pytest.mark.parametrize(
    ("name", "value", "key"),
    [
        ("OPENAI_API_KEY_PROD", KEY, KEY),
        ("API_KEY_2", "lilac-otter", "lilac-otter"),
        ("GITHUB_TOKEN2", "lilac-otter", "lilac-otter"),
        ("STRIPE_KEY_LIVE", KEY, KEY),
        ("AWS_SECRET_ACCESS_KEY_EU", "wJal/rXUt+nFEMI", "wJal/rXUt+nFEMI"),
        ("PG_DSN", f"host=db password={KEY} user=app", KEY),
        ("PG_DSN", "host=db password='two words' user=app", "two words"),
        ("PG_DSN", "host=db password=shop", "password=shop"),
        ("ODBC", "Server=db;Pwd={semi;colon};Encrypt=yes", "semi;colon"),
        ("REDIS", "db:6380,password=a,b#c-0123,ssl=True", "a,b#c-0123"),
        ("STORAGE", f"AccountName=x;AccountKey={KEY}==;EndpointSuffix=core.example", f"{KEY}=="),
        ("SERVICE_ACCOUNT", json.dumps({"project_id": "tea-shop-1", "private_key": KEY}), KEY),
    ],
)
def test_the_key_in_a_variable_is_found(name, value, key):
    assert max(provider_keys({name: value}), key=len) == key


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("API_KEY_FILE", "keys/openai.txt"),
        ("API_KEY_HEADER", "X-Shop-Key"),
        ("SECRET_NAME", "prod/database"),
        ("TOKEN_URL", "https://login.example/token"),
        ("TOKEN_BUDGET", "10000000"),
        ("MAX_TOKENS", "10000000"),
        ("NEXT_PAGE_TOKEN", KEY),
        ("PWD", "/home/ada/shop"),
        ("SSH_AUTH_SOCK", "/tmp/agent.1234"),
        ("OPTIONS", "sort_key=created_at max_tokens=10000000"),
    ],
)
def test_an_ordinary_variable_holds_no_key(name, value):
    assert provider_keys({name: value}) == []


@pytest.mark.parametrize("file", [".env.local", ".env.production.local", "prod.env", ".envrc"])
def test_a_key_in_a_relative_of_dotenv_is_masked(file, caplog):
    write(file, f"use flake 'x\nexport SHOP_API_KEY={KEY}")
    assert saved(ev.Prompted(id="p", text=f"Use {KEY}")).title == f"Use {MASK}"
    assert caplog.messages == []


@pytest.mark.slow
def test_a_saved_case_takes_a_password_from_the_environment_and_an_older_one_runs_with_its_own(monkeypatch):
    write("tools/kit.py", "def login(password: str): return f'{password} has {len(password)}'")
    playground("call", "login", f"password={KEY}")
    case = playground("replay", "last", "--save").stdout.strip()
    assert KEY not in Path(case).read_text()
    assert "Set PLAYGROUND_SECRET_PASSWORD" in playground("replay", case, "--approve", "all").stdout
    older = write(Path(case).with_name("older.case.yaml"), Path(case).read_text().replace(MASK, KEY))
    assert playground("replay", older, "--approve", "all").stderr == "1 call: 1 same.\n"
    monkeypatch.setenv("PLAYGROUND_SECRET_PASSWORD", KEY)
    assert playground("replay", case, "--approve", "all").stderr == "1 call: 1 same.\n"
