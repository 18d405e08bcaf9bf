"""The views of Claude Code and Codex. The expected values are what the real programs sent."""

import dataclasses

import pytest
from support.odd_tools import NUMBER, ODD_TOOLS, TEXT, TREE, shaped

from playground.checks.checker import Checker
from playground.checks.clients import CLIENTS
from playground.checks.clients.base import listed_schema
from playground.settings import Settings
from playground.toolbox.catalog import Catalog


def view(client, tool):
    return CLIENTS[client].view(ODD_TOOLS[tool], list(ODD_TOOLS))


@pytest.mark.parametrize(
    ("tool", "by_claude_code", "by_codex"),
    [
        ("plain", "", ""),
        ("größe", "renames-tool", "renames-tool"),
        ("a_b", "skips-tool", "renames-tool"),
        ("with-dash", "", "renames-tool"),
        ("p" * 111, "", ""),
        ("q" * 112, "skips-tool", "renames-tool"),
        ("umlaut", "skips-tool", ""),
        ("long", "cuts-description", ""),
        ("emoji", "cuts-description", ""),
        ("area", "changes-schema", ""),
        ("bounded", "", "drops-keyword"),
        ("explained", "", ""),
        ("untyped", "", "drops-keyword"),
        ("pair", "", "loses-parameter"),
        ("old_pair", "skips-tool", "skips-tool"),
        ("either", "changes-schema", ""),
        ("just_fits", "", ""),
        ("too_large", "", "drops-descriptions"),
        ("large_definition", "", "loses-parameter"),
    ],
)
def test_each_loss_is_a_finding(tool, by_claude_code, by_codex):
    rules = [" ".join(each.rule.removeprefix(f"{name}-") for each in view(name, tool).faults) for name in CLIENTS]
    assert rules == [by_claude_code, by_codex]


@pytest.mark.parametrize(
    ("client", "tool", "field", "sent"),
    [
        ("claude-code", "größe", "name", "mcp__playground__gr__e"),
        ("claude-code", "emoji", "description", "😀" * 2048 + "… [truncated]"),
        ("claude-code", "area", "input_schema", shaped(unit=TEXT | {"enum": ["m2"]})),
        ("codex", "a.b", "name", "a_b_f9008d2fad46"),
        ("codex", "bounded", "parameters", shaped(a=NUMBER)),
        ("codex", "too_large", "parameters", shaped(a=TEXT)),
        ("codex", "deep", "parameters", shaped(a=shaped(b=shaped(c={}, d=TEXT)))),
        ("codex", "large_union", "parameters", shaped(a={})),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_view_is_what_the_client_sent(client, tool, field, sent):
    assert view(client, tool).definition[field] == sent


@pytest.mark.parametrize("client", CLIENTS)
def test_long_advice_and_long_results_are_findings_of_the_whole_server(client):
    tool = dataclasses.replace(ODD_TOOLS["plain"], prompt_context="x" * 4097)
    findings = Checker(Settings(check_providers=[client], max_sent_chars=60_000)).check(Catalog({"plain": tool}), {})
    assert [each.rule for each in findings if not each.tool] == [f"{client}-cuts-instructions", f"{client}-cuts-result"]


def test_an_object_parameter_is_listed_with_its_type():
    frame = shaped(wood=TEXT)
    assert listed_schema(ODD_TOOLS["framed"]) == shaped(a=frame, b={"anyOf": [frame, {"type": "null"}]})


def test_a_definition_that_is_still_referred_to_stays_listed():
    assert listed_schema(ODD_TOOLS["tree"])["$defs"]["Tree"] == shaped(left=TREE)
