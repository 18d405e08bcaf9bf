"""`playground check`: each rule fires on its fault, and stays quiet on a near miss."""

import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import REPOSITORY, playground, strict, write

from playground.checks.checker import Checker
from playground.checks.findings import RULES
from playground.checks.provider_views import VIEWS
from playground.ipc.definition import ToolSpec
from playground.settings import Settings
from playground.toolbox.catalog import Catalog

TEXT = {"type": "string"}


def spec(name="book_table", description="Reserve a table.", root=None, **properties):
    described = {key: {"description": "What it is."} | value for key, value in properties.items()}
    schema = {"type": "object", "properties": described, "required": list(described), "additionalProperties": False}
    return ToolSpec(name, description, schema | (root or {}), file="kit.json")


def found(*specs, declarations=None, **options):
    findings = Checker(Settings(**options)).check(Catalog({each.name: each for each in specs}), declarations or {})
    return [each.rule + (f":{each.parameter}" if each.parameter else "") for each in findings]


@pytest.mark.slow
def test_the_examples_get_no_finding():
    providers = [word for name in ("openai", "anthropic", "gemini", "bedrock") for word in ("--provider", name)]
    done = playground("check", "--tools", REPOSITORY / "tools", *providers, "--fail-on", "warning")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "10 tools: no findings.\n")


@pytest.mark.slow
def test_findings_in_real_code_have_a_place_a_consequence_and_a_fix():
    write(
        "tools/kit.py",
        '''
        from pydantic import SecretStr
        from playground import ToolContext, Toolkit, tool

        @tool
        def bare(x):
            pass

        class Desk:
            def weather(self, city: str, key: SecretStr, context: ToolContext, days: int = "two") -> None:
                """Give the forecast.

                Args:
                    cty: The city.
                    key: The key.
                    context: Not the model's.
                    days: How many.
                """

        toolkit = Toolkit()
        toolkit.add_service(Desk())
        ''',
    )
    write("tools/torn.py", "def (")
    done = playground("check", "--json")
    findings = {
        (each["rule"], each["tool"], each["file"], each["line"]): each for each in strict(done.stdout)["findings"]
    }
    assert done.returncode == 1
    assert set(findings) == {
        ("load-problem", None, "tools/torn.py", 1),
        *((rule, "bare", "tools/kit.py", 4) for rule in ("no-description", "parameter-description", "parameter-type")),
        *(
            (rule, "weather", "tools/kit.py", 9)
            for rule in ("stale-docstring", "parameter-description", "invalid-default")
        ),
    }
    assert findings["stale-docstring", "weather", "tools/kit.py", 9]["fix"].endswith("Did you mean city?")

    write("playground.toml", 'check_ignore = ["load-problem", "*:bare", "invalid-default:weather:days"]')
    done = playground("check")
    assert (done.returncode, done.stdout.count("tools/kit.py:9: warning [")) == (0, 2)
    assert playground("check", "--fail-on", "warning").returncode == 1
    done = playground("check", "--ignore", "stale-docstrings")
    assert (done.returncode, "Did you mean stale-docstring?" in done.stderr) == (2, True)


NODE = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}, "additionalProperties": False}


@pytest.mark.parametrize(
    ("tool", "rules"),
    [
        (spec(a={"type": "strng"}), ["invalid-schema:a"]),
        (spec(a={"type": "array", "items": {"minimum": "1"}}), ["invalid-schema:a[]"]),
        (spec(a=TEXT | {"required": True}), ["invalid-schema:a"]),
        (spec(a={"$ref": "#/$defs/Gone"}), ["invalid-schema:a"]),
        (spec(root={"required": ["b"]}, a=TEXT), ["invalid-schema:b"]),
        (spec(a=TEXT | {"pattern": r"^\p{L}+$", "default": "é"}), []),
        (spec(a=TEXT | {"default": None}), ["invalid-default:a"]),
        (
            spec(root={"$defs": {"U": {"enum": ["c"]} | TEXT}}, a={"$ref": "#/$defs/U", "default": "k"}),
            ["invalid-default:a"],
        ),
        (spec(description="Book.\n\nArgs:\n    a: The day.", a=TEXT | {"description": ""}), []),
        (spec(a=TEXT | {"enum": [f"code{n}" for n in range(400)]}), ["costly-definition"]),
        (spec(apiKey=TEXT, db_password=TEXT), []),
        (spec(user_id=TEXT, is_admin=TEXT), ["identity-parameter:user_id", "identity-parameter:is_admin"]),
        (spec("get_user", user_id=TEXT, order_id=TEXT), []),
        (spec("shop.find"), ["portable-name"]),
        (spec("a" * 65), ["portable-name"]),
        (spec("a" * 64), []),
        (spec(root={"anyOf": [{"required": ["a"]}]}, a=TEXT), ["portable-root"]),
        (spec(a={"anyOf": [TEXT, {"type": "null"}]}, b={"type": "number", "exclusiveMinimum": 0}), []),
    ],
)
def test_rules_that_always_hold(tool, rules):
    assert found(tool) == rules


def test_a_masked_secret_is_no_finding():
    assert found(spec(password=TEXT), mask=["Password"]) == []


@pytest.mark.parametrize(
    ("provider", "tool", "rules"),
    [
        ("gemini", spec(**{"a-b": TEXT}), ["gemini-parameter-name:a-b"]),
        ("openai", spec(description="table " * 200), ["openai-description"]),
        ("openai", spec(a={"type": "integer", "minimum": 1}), []),
        ("openai", spec(root={"required": []}, a=TEXT), ["openai-strict:a"]),
        ("openai", spec(root={"additionalProperties": True}), ["openai-strict"]),
        ("openai", spec(a={"type": "integer", "enum": list(range(1001))}), ["openai-strict"]),
        ("anthropic", spec(a={"type": "integer", "minimum": 1}), ["anthropic-strict:a"]),
        ("anthropic", spec(a=TEXT | {"pattern": "(?=a)"}), ["anthropic-strict:a"]),
        ("anthropic", spec(root={"required": []}, **{f"a{n}": TEXT for n in range(25)}), ["anthropic-strict"]),
        ("bedrock", spec(a={"type": "array", "items": TEXT, "minItems": 1}), []),
        ("bedrock", spec(a={"type": "array", "items": TEXT, "minItems": 2}), ["bedrock-strict:a"]),
        ("bedrock", spec(root={"$defs": {"Node": NODE}}), ["bedrock-strict"]),
    ],
)
def test_rules_on_request(provider, tool, rules):
    assert found(tool, max_definition_tokens=9999) == []
    assert found(tool, max_definition_tokens=9999, check_providers=[provider], check_strict=True) == rules


ORDER = "an order in the shop's main database, checking stock levels and payment status first."


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        (("get_user", "Get a user by id."), ("fetch_person", "Fetches the user by its id"), True),
        (("start", "Start the server."), ("stop", "Start the server."), True),
        (("getUser", "Look a person up."), ("get_user", "Account details."), True),
        (("one", f"Handle {ORDER}"), ("two", f"Process {ORDER}"), True),
        (("create_order", f"Create {ORDER}"), ("cancel_order", f"Cancel {ORDER}"), False),
        (("c_to_f", "Convert Celsius to Fahrenheit."), ("f_to_c", "Convert Fahrenheit to Celsius."), False),
        (("add", "Add two numbers."), ("multiply", "Multiply two numbers."), False),
    ],
)
def test_tools_that_are_hard_to_tell_apart(first, second, alike):
    assert found(spec(*first), spec(*second)) == ["similar-tools"] * alike


@pytest.mark.slow
def test_ten_times_the_tools_take_at_most_twelve_times_the_steps():
    def steps(size):
        tools = [spec(f"tool_{n}", f"Report the level of tank {n} in hall {n % 7}.", a=TEXT) for n in range(size)]
        made = 0

        def count(frame, event, argument):
            nonlocal made
            made += 1

        sys.setprofile(count)
        try:
            rules = found(*tools)
        finally:
            sys.setprofile(None)
        assert ("too-many-tools" in rules) == (size > 128)
        return made

    steps(10)
    assert steps(1000) <= 12 * steps(100)


KEYWORDS = ["type", "properties", "required", "items", "anyOf", "oneOf", "$ref", "$defs", "enum", "const", "default"]
KEYWORDS += ["a", "description", "additionalProperties", "pattern", "minItems", "$schema", "definitions", "$id"]
LEAVES = st.sampled_from([None, True, False, 2, "", "a", "object", "array", "null", "#", "#/$defs/a", "#/properties/a"])
ODD = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYWORDS), inner)
)


@pytest.mark.slow
@settings(max_examples=200, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(st.sampled_from(KEYWORDS), ODD, max_size=2), ODD)
def test_no_schema_is_too_odd_to_check_or_show(root, inner):
    tool = ToolSpec("odd", "Odd.", {"properties": {"a": inner}} | root)
    rules = found(tool, check_strict=True, check_providers=["openai", "anthropic", "gemini", "claude-code", "codex"])
    assert {rule.partition(":")[0] for rule in rules} <= set(RULES)
    assert all("odd" in str(view(tool)) for view in VIEWS.values())


@pytest.mark.slow
def test_checking_loads_no_litellm():
    code = "import sys; from playground.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    words = [sys.executable, "-c", code, "check", "--strict", "--tools", REPOSITORY / "tools"]
    modules = subprocess.run(words, capture_output=True, text=True).stdout.split()
    assert "playground.checks.gemini" in modules
    assert not [name for name in modules if name.startswith(("litellm", "playground.models"))]


@pytest.mark.parametrize(
    ("schema", "rules"),
    [
        ({"type": "array", "prefixItems": [TEXT]}, ["portable-array"]),
        ({"type": "array", "items": TEXT, "uniqueItems": True}, ["openai-strict", "anthropic-strict"]),
        (TEXT | {"format": "path"}, ["openai-strict", "anthropic-strict"]),
        (TEXT | {"format": "uri"}, ["openai-strict"]),
        (TEXT | {"pattern": r"\bword"}, ["anthropic-strict"]),
        (TEXT | {"pattern": r"\\bin", "format": "date"}, []),
    ],
)
def test_what_openai_and_anthropic_refuse_in_a_parameter(schema, rules):
    findings = found(spec(seat=schema), check_strict=True, check_providers=["openai", "anthropic"])
    assert [each for each in findings if not each.startswith("gemini")] == [f"{rule}:seat" for rule in rules]


@pytest.mark.parametrize(
    ("tool", "providers", "rules"),
    [
        (spec(a={"oneOf": [TEXT, {"type": "integer"}]}), [], ["gemini-loses-parameter:a"]),
        (spec(strict={"type": "boolean"}), [], ["gemini-loses-parameter:strict"]),
        (spec(a={"type": "number", "exclusiveMinimum": 0}), [], []),
        (spec(a={"type": "number", "exclusiveMinimum": 0}), ["gemini"], ["gemini-drops-constraint:a"]),
    ],
)
async def test_what_litellm_loses_for_gemini_is_found(litellm_process, tool, providers, rules):
    assert found(tool, declarations=await litellm_process.as_gemini([tool]), check_providers=providers) == rules


def test_a_parameter_name_that_anthropic_refuses():
    assert found(spec(**{"$filter": TEXT, "page.size": TEXT})) == ["portable-parameter-name:$filter"]


def test_settings_may_still_name_a_retired_rule():
    checker = Checker(Settings(check_ignore=["unmasked-secret:login"]))
    assert checker.check(Catalog(tools={"book_table": spec()}), {}) == []
