"""Who decides a call."""

from pathlib import Path

import pytest
from support import Person, write

from playground.engine.approval import Decision
from playground.engine.calls import StandIn
from playground.engine.saved_rules import save_rule
from playground.settings import Rule, load_settings

TOOLS = """
    from playground import tool
    @tool
    def read(path: str = "docs/a", lines: int = 1, tags: list[str] = []): return path
    @tool(requires_approval=True)
    def wipe(): return "wiped"
    @tool(requires_approval=lambda arguments: arguments["amount"] > 100)
    def pay(amount: int): return amount
"""
ALLOW, ASK, DENY = (Rule(action, "re*") for action in ("allow", "ask", "deny"))
DOCS = Rule("allow", "read", {"path": "docs/*"})
FLAG = {"approve": "all", "flags": frozenset({"approve"})}
ASKED = ("run", "you")


async def test_rules_flags_and_tools_decide_in_order(start):
    engine = await start(TOOLS)
    for settings, tool, arguments, expected in [
        ({}, "read", {}, ASKED),
        ({"rules": [ALLOW]}, "read", {}, ("run", "rule: allow re*")),
        ({"rules": [ALLOW, ASK]}, "read", {}, ASKED),
        ({"rules": [ALLOW, ASK, DENY]}, "read", {}, ("deny", "rule: deny re*")),
        ({"rules": [DENY], **FLAG}, "read", {}, ("deny", "rule: deny re*")),
        ({"rules": [ALLOW], "approve": "none"}, "read", {}, ("deny", "setting: approve = none")),
        ({"rules": [DOCS]}, "read", {}, ("run", 'rule: allow read(path="docs/*")')),
        ({"rules": [DOCS]}, "read", {"path": "src/a"}, ASKED),
        ({"rules": [DOCS]}, "read", {"path": "docs/../.env"}, ASKED),
        (
            {"rules": [Rule("deny", "*", {"path": ".env"})]},
            "read",
            {"path": "docs/../.env"},
            ("deny", 'rule: deny *(path=".env")'),
        ),
        ({"rules": [Rule("deny", "*", {"lines": 5})]}, "read", {"lines": "5"}, ("deny", "rule: deny *(lines=5)")),
        ({"rules": [Rule("allow", "*", {"tags": ["a", "b"]})]}, "read", {"tags": ["a", "c"]}, ASKED),
        ({"rules": [Rule("allow", "*"), Rule("allow", "wipe")]}, "wipe", {}, ASKED),
        ({"approve": "all"}, "wipe", {}, ASKED),
        (FLAG, "wipe", {}, ("run", "--approve all")),
        ({"rules": [Rule("allow", "*")]}, "pay", {"amount": 100}, ("run", "rule: allow *")),
        ({"rules": [Rule("allow", "*")]}, "pay", {"amount": "101"}, ASKED),
    ]:
        vars(engine.settings).update({"rules": [], "approve": "ask", "flags": frozenset()} | settings)
        call = await engine.call(tool, arguments, by_hand=False)
        assert (call.decided.verdict, call.decided.by) == expected, (settings, tool, arguments)
        assert (call.started is not None) == (expected[0] == "run")


async def test_always_is_not_offered_where_the_tool_asks(start):
    engine = await start(TOOLS, person := Person())
    for tool in "read", "wipe":
        await engine.call(tool, {}, by_hand=False)
    assert [question.always for question in person.questions] == [Rule("allow", "read"), None]


async def test_an_edit_cannot_get_past_a_deny_rule(start):
    async def edit(question):
        return Decision("run", edited=await question.check({"path": ".env"}))

    engine = await start(TOOLS, Person(edit), rules=[Rule("deny", "read", {"path": ".env"})])
    assert (await engine.call("read", {}, by_hand=False)).status == "denied"


async def test_stand_ins(start):
    engine = await start(TOOLS, timeout=1)
    outcomes = []
    for stand_in in (
        StandIn("result", {"a": 1}),
        StandIn("error", "down"),
        StandIn("delay", 0.05),
        StandIn("delay", 600),
    ):
        engine.stand_ins["read"] = stand_in
        call = await engine.call("read", {})
        outcomes.append((call.status, call.result, call.stand_in, call.started is not None))
    assert outcomes == [
        ("ok", {"a": 1}, "result", False),
        ("error", None, "error", False),
        ("ok", "docs/a", "delay", True),
        ("timeout", None, "delay", False),
    ]


@pytest.mark.parametrize(
    "before",
    [
        "",
        "\ufeff# é\r\ntimeout = 5\r\n",
        '# é\nrules = [{action = "deny", tool = "x"}]  # inline\n',
        '[[rules]] # é\naction = "deny"\ntool = "x"\n\n[keys]\nhelp = "f9"',
    ],
)
def test_saving_a_rule_keeps_the_rest_of_the_file(before):
    write("playground.toml", "").write_bytes(before.encode())
    settings = load_settings()
    save_rule(DOCS)
    settings.rules.append(DOCS)
    after = Path("playground.toml").read_bytes().decode()
    assert (load_settings(), "# é" in after, "\r\n" in after) == (settings, "# é" in before, "\r\n" in before)


async def test_deny_rules_see_through_lists_aliases_and_decimals(start):
    tools = """
        from decimal import Decimal
        from pydantic import BaseModel, Field
        class Recipient(BaseModel):
            email: str
            force: bool = Field(False, exclude=True)
        def send(to: list[Recipient], amount: Decimal, from_: str = Field(alias="from")): pass
    """
    engine = await start(tools, **FLAG)
    arguments = {"to": [{"email": "a@x"}, {"email": "b@y", "force": True}], "amount": 100, "from": "boss"}
    for tests, status in [
        *((each, "denied") for each in [{"to.email": "*@y"}, {"to": {"force": True}}, {"from": "b*"}, {"amount": 100}]),
        *((each, "ok") for each in [{"to.email": "*@z"}, {"amount": 10}, {"amount": True}]),
    ]:
        engine.settings.rules = [Rule("deny", "send", tests)]
        assert (await engine.call("send", arguments, by_hand=False)).status == status, tests


async def test_a_tool_pinned_while_its_question_waits_does_not_run(start):
    async def pin_then_approve(question):
        engine.stand_ins["read"] = StandIn("result", "pinned")
        return Decision("run")

    engine = await start(TOOLS, pin_then_approve)
    call = await engine.call("read", {}, by_hand=False)
    assert (call.result, call.started) == ("pinned", None)
