"""What the playground says that each provider gets, against what the real LiteLLM sends to a loopback server."""

import enum
import json
import threading
from datetime import date, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, Field
from support import REPOSITORY, playground, strict

from playground.authoring.signature import Signature
from playground.checks.descriptions import estimated_tokens
from playground.checks.gemini import losses, may_lose_shape
from playground.checks.provider_views import VIEWS
from playground.ipc.definition import ToolSpec
from playground.models.client import ModelFailed

MODELS = {
    "openai": "openai/gpt-5-mini",
    "anthropic": "anthropic/claude-sonnet-4-5",
    "gemini": "gemini/gemini-3-pro-preview",
}


class Size(enum.IntEnum):
    """How big."""

    SMALL = 1
    LARGE = 2


class Cat(BaseModel):
    kind: Literal["cat"]
    kittens: list["Cat"] = []


class Dog(BaseModel):
    kind: Literal["dog"]


def typed(
    pet: Annotated[Cat | Dog, Field(discriminator="kind", description="Either.")],
    mother: Cat,
    size: Annotated[Size, "Which size."],
    weight: Annotated[float, Field(gt=0, le=9, multiple_of=0.5)],
    place: tuple[float, float],
    counts: dict[str, int],
    tags: set[str],
    day: date,
    moment: datetime,
    mixed: Literal[1, "a"],
    anything: Any,
    things: list,
    friend: Annotated[Dog | None, "If any."] = None,
    note: Annotated[str | int | None, "Free."] = "x",
    strict: bool = False,
):
    pass


def holding(**properties):
    return {"type": "object", "properties": properties}


TEXT = {"type": "string"}
SCHEMAS = {
    "typed": Signature(typed).schema,
    "nothing": holding() | {"required": []},
    "empty": {},
    "type lists": holding(
        a={"type": ["string", "null"], "maxLength": 3, "description": "A."},
        b={"type": ["array", "integer"], "items": TEXT},
        c={"type": ["string"]},
    ),
    "constants": holding(a={"const": 3}, b={"const": True}, c={"const": "x"}, d=TEXT | {"enum": ["", "a"]}),
    "old definitions": holding(a={"$ref": "#/definitions/A"}) | {"definitions": {"A": TEXT}},
    "root keywords": holding(a={"allOf": [TEXT]}) | {"title": "T", "description": "D", "minProperties": 1},
    "root union": holding(a=TEXT) | {"oneOf": [{"required": ["a"]}]},
}


@pytest.fixture
def sent(litellm_process):
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_error(400)

        def log_message(self, *arguments):
            pass

    async def sent(provider, spec):
        request = {"model": MODELS[provider], "api_base": f"http://127.0.0.1:{server.server_port}", "api_key": "none"}
        request |= {"messages": [{"role": "user", "content": "Hi"}], "tools": [spec.as_openai()], "stream": True}
        with pytest.raises(ModelFailed):
            async for _ in litellm_process.chat(request):
                pass
        tool = bodies.pop()["tools"][0]
        return tool["function_declarations"][0] if provider == "gemini" else tool

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield sent
        server.shutdown()


@pytest.mark.parametrize("provider", MODELS)
@pytest.mark.parametrize("name", SCHEMAS)
async def test_a_view_is_what_litellm_sends(sent, litellm_process, provider, name):
    spec = ToolSpec("pets.adopt", "Adopt.", SCHEMAS[name])
    view = (await litellm_process.as_gemini([spec]))[spec.name] if provider == "gemini" else VIEWS[provider](spec)
    assert view == await sent(provider, spec)


async def gemini_losses(models, schema):
    sent = (await models.as_gemini([ToolSpec("tool", "", schema)]))["tool"].get("parameters")
    return list(losses(schema, sent, schema)) if sent else []


async def test_every_schema_that_loses_its_shape_is_one_that_is_converted_by_default(litellm_process):
    typed = SCHEMAS["typed"]
    singles = [holding(**{name: each}) for name, each in typed["properties"].items() if "$ref" not in json.dumps(each)]
    for schema in *SCHEMAS.values(), *singles:
        assert may_lose_shape(schema) or not any(each.shape for each in await gemini_losses(litellm_process, schema))


async def test_what_gemini_loses_is_listed(litellm_process):
    found = await gemini_losses(litellm_process, SCHEMAS["typed"])
    assert {each.path for each in found if each.shape} == {"pet", "mother.kittens[]", "mixed", "strict"}
    assert {(each.path, each.what) for each in found if not each.shape} == {
        ("weight", "exclusiveMinimum"),
        ("weight", "multipleOf"),
        ("counts", "additionalProperties"),
        ("tags", "uniqueItems"),
        ("day", "format"),
        ("mixed", "enum"),
    }


@pytest.mark.slow
async def test_the_token_estimate_is_near_a_real_count(litellm_process):
    tools = strict(playground("schema", "--tools", REPOSITORY / "tools", "--format", "anthropic").stdout)
    specs = [ToolSpec(**each) for each in tools] + [ToolSpec("typed", "Adopt.", SCHEMAS["typed"])]
    counts = await litellm_process.count_tokens([json.dumps(each.as_anthropic()) for each in specs])
    assert [estimated_tokens(each) for each in specs] == pytest.approx(counts, rel=0.15)


@pytest.mark.slow
def test_the_command_shows_a_view():
    done = playground("schema", "think", "--tools", REPOSITORY / "tools", "--provider", "gemini")
    assert strict(done.stdout)["parameters"].keys() == {"type", "properties", "required"}
