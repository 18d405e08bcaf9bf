"""The picker, the settings and the download, through the app's keys."""

import json

import pytest
from support import until, wire, write
from support.driving import driving
from support.tiny_model import published_files

from playground.models import offers, remembered
from playground.models.local import starter

TOOLS = """
    def weather(city: str) -> str:
        return f"sun in {city}"

    def ping() -> str:
        return "pong"
"""
NO_MODEL = {"model": None, "api_base": None}


@pytest.fixture(autouse=True)
def ollama(project, monkeypatch):
    server = wire.Server(wire.Ollama())
    monkeypatch.setenv("OLLAMA_API_BASE", server.url)
    monkeypatch.delenv("OPENAI_API_KEY")
    yield server
    server.close()


@pytest.fixture
def compatible():
    server = wire.Server(wire.OpenAI())
    yield server
    server.close()


async def picks(user, text):
    await user.gets_dialog()
    await user.types(text)
    await user.pilot.pause()
    await user.press("enter")


def test_the_table_gives_facts_and_says_whose_key_is_at_hand():
    listed = offers.listed({"ANTHROPIC_API_KEY": "x", "OPENAI_API_KEY": ""})
    assert {offer.model.split("/")[0] for offer in offers.matching(listed, "")} == {"anthropic"}
    mini = offers.matching(listed, "openai/GPT-4o-mini")[0]
    assert (mini.model, mini.note, mini.tools, mini.context) == (
        "openai/gpt-4o-mini",
        "no key",
        True,
        128_000,
    )
    assert "OPENAI_API_KEY is not set" in mini.about
    assert mini.prices == pytest.approx((0.15, 0.6))


@pytest.mark.slow
async def test_the_first_prompt_offers_what_is_at_hand_and_the_choice_is_remembered(start, ollama):
    ollama.pages["/api/tags"] = {"models": [{"name": "qwen3:4b"}, {"name": "[/]\x1b[31m"}]}
    write(".env", "ANTHROPIC_API_KEY=a-key-from-the-file")
    async with driving(await start(TOOLS, **NO_MODEL)) as user:
        await user.says("Weather?")
        for offered in "ollama_chat/[/]\\x1b[31m", "starter", "OpenAI-compatible", "anthropic/claude":
            await user.sees(offered)
        await user.press("escape")
        assert (user.main.prompt.box.text, user.engine.config.model) == ("Weather?", None)
        await user.press("enter")
        await user.sees("ollama_chat/qwen3:4b")
        await picks(user, "ollama qwen3:4b")
        await user.sees("Sunny in both.")
    assert (await start(TOOLS, **NO_MODEL)).config.model == "ollama_chat/qwen3:4b"
    assert (await start(TOOLS, model="openai/set", api_base=None)).config.model == "openai/set"


@pytest.mark.parametrize("damage", ["", "[]", '{"model": 3, "api_base": null}'])
def test_a_damaged_remembered_choice_is_no_choice(damage, tmp_path):
    remembered.write("local", None)
    (file,) = tmp_path.rglob("model.json")
    file.write_text(damage)
    assert remembered.read() == {}


@pytest.mark.slow
@pytest.mark.parametrize("lists_models", [True, False])
async def test_an_address_takes_over_in_mid_conversation(start, compatible, lists_models):
    if lists_models:
        compatible.pages["/v1/models"] = {"data": [{"id": "acme/mine"}]}
    async with driving(await start(TOOLS)) as user:
        await user.says("one")
        await user.sees("Done.")
        await user.press("ctrl+l")
        await picks(user, compatible.url)
        await user.sees("has 1 model" if lists_models else "status 404")
        await picks(user, "mi" if lists_models else "acme/mine")
        await user.sees("→ openai/acme/mine")
        await user.says("two")
        await user.sees("Sunny in both.")
    (request,) = compatible.requests
    assert (request["model"], [each["content"] for each in request["messages"]]) == (
        "acme/mine",
        ["one", "Done.", "two"],
    )
    assert remembered.read() == {"model": "openai/acme/mine", "api_base": compatible.url}


@pytest.mark.slow
async def test_an_address_with_a_password_is_used_but_not_remembered(start, compatible, tmp_path):
    remembered.write("openai/earlier", None)
    compatible.pages["/v1/models"] = {"data": [{"id": "mine"}]}
    address = compatible.url.replace("://", "://ada:hunter2-93x@")
    async with driving(await start(TOOLS)) as user:
        await user.press("ctrl+l")
        await picks(user, address)
        await user.sees("has 1 model")
        await picks(user, "mi")
        await user.sees("not remembered")
        assert user.engine.config.api_base == address
    assert remembered.read() == {}
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]


@pytest.mark.slow
async def test_free_text_is_a_model_and_leaves_the_old_address_behind(start):
    async with driving(await start(TOOLS)) as user:
        await user.press("ctrl+l")
        await picks(user, "anthropic/not-in-the-table")
        await until(lambda: user.engine.config.model == "anthropic/not-in-the-table")
        assert user.engine.config.api_base is None


@pytest.mark.slow
async def test_settings_are_checked_sent_and_recorded(start, model):
    async with driving(await start(TOOLS), (80, 24)) as user:
        await user.press("ctrl+g")
        await user.gets_dialog()
        await user.press(*"nan", "enter")
        await user.sees("Temperature must be a number")
        await user.press("ctrl+u", *"0.5", "tab", *"64", "tab", "enter", "down", "down", "down", "enter")
        await user.press("tab", "enter", "end", "enter", "tab", *"Hi.", "ctrl+t", "ctrl+s")
        await user.sees("no such tool is offered")
        await user.press("tab", "end", "space", "ctrl+s")
        await user.says("go")
        await user.sees("Done.")
        saved = [json.loads(line) for line in user.engine.session.path.read_text().splitlines()]
    (request,) = model.requests
    assert (request["temperature"], request["max_tokens"], request["reasoning_effort"]) == (0.5, 64, "low")
    assert [each["function"]["name"] for each in (request["tool_choice"], *request["tools"])] == ["ping", "ping"]
    assert request["messages"][0] == {"role": "system", "content": "Hi."}
    assert [each["config"].get("withheld", []) for each in saved if each["type"] == "configured"] == [[], ["weather"]]


@pytest.mark.slow
async def test_the_download_is_asked_about_shown_cancelled_and_resumed(start, hub, local):
    hub.files, local.may_download = published_files(), False
    hub.second_half.clear()
    async with driving(await start(TOOLS, **NO_MODEL, temperature=0, max_tokens=3)) as user:
        await user.says("go")
        await picks(user, "local")
        await user.sees("1.9 GB from Hugging")
        await user.press("enter", "n")
        assert (user.engine.config.model, starter.path().parent.exists()) == (None, False)

        await user.press("enter")
        await picks(user, "local")
        await user.sees("Download the starter model?")
        await user.press("y")
        await user.sees("downloading ░")
        await user.press("f5")
        await user.sees("The download was cancelled.")
        await user.waits()
        assert not starter.path().exists()

        hub.second_half.set()
        await user.press("ctrl+r")
        await user.sees("Download the starter model?")
        await user.press("y")
        await user.sees("aaa")
    assert hub.starts[1] > 0
