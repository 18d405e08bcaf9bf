"""Who decides a call."""

from pathlib import Path

import pytest
from support import Person, playground, strict, write
from support.scripted import calls

from playground.engine.approval import Decision, Policy, StandIn
from playground.engine.settings_edits import save_rule
from playground.settings import Rule, Settings, load_settings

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
        engine.runner.gate.policy = Policy(Settings(**settings))
        call = await engine.runner.call(tool, arguments, "chat")
        assert (call.decided.verdict, call.decided.by) == expected, (settings, tool, arguments)
        assert (call.started is not None) == (expected[0] == "run")


async def test_always_is_not_offered_where_the_tool_asks(start):
    engine = await start(TOOLS, person := Person())
    for tool in "read", "wipe":
        await engine.runner.call(tool, {}, "chat")
    assert [question.always for question in person.questions] == [Rule("allow", "read"), None]


async def test_an_edit_cannot_get_past_a_deny_rule(start):
    async def edit(question):
        return Decision("run", edited=await question.check({"path": ".env"}))

    engine = await start(TOOLS, Person(edit), rules=[Rule("deny", "read", {"path": ".env"})])
    assert (await engine.runner.call("read", {}, "chat")).status == "denied"


@pytest.mark.slow
async def test_stand_ins(start):
    engine = await start(TOOLS, timeout=1)
    outcomes = []
    for stand_in in (
        StandIn("result", {"a": 1}),
        StandIn("error", "down"),
        StandIn("delay", 0.05),
        StandIn("delay", 600),
    ):
        engine.runner.gate.stand_ins["read"] = stand_in
        call = await engine.runner.call("read", {})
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
    settings = settings._replace(rules=[*settings.rules, DOCS])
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
        engine.runner.policy.rules = [Rule("deny", "send", tests)]
        assert (await engine.runner.call("send", arguments, "chat")).status == status, tests


async def test_a_tool_pinned_while_its_question_waits_does_not_run(start):
    async def pin_then_approve(question):
        engine.runner.gate.stand_ins["read"] = StandIn("result", "pinned")
        return Decision("run")

    engine = await start(TOOLS, pin_then_approve)
    call = await engine.runner.call("read", {}, "chat")
    assert (call.result, call.started) == ("pinned", None)


@pytest.mark.parametrize("first", ["denied", "answered", "stopped", "invalid"])
async def test_a_rerun_of_a_call_that_nobody_approved_is_asked_about(start, model, first):
    async def stop(question):
        engine.stop()
        return Decision("deny")

    firsts = {"denied": [Decision("deny")], "answered": [Decision("answer")], "stopped": [stop], "invalid": []}
    person = Person(*firsts[first], Decision("deny"), Decision("deny"))
    engine = await start(TOOLS, person)
    model.script(calls(("read", {"lines": "many" if first == "invalid" else 2})))
    await engine.ask("go")
    (call,) = engine.timeline.calls.values()
    for debug in None, "entry":
        call = await engine.runner.rerun(call, {"lines": 2}, debug)
        assert (call.status, call.started) == ("denied", None)
    call = await engine.runner.rerun(call)
    assert call.status == "ok" and "never approved" in person.questions[-1].why
    person.questions.clear()
    assert (await engine.runner.rerun(call)).status == "ok" and not person.questions


async def test_a_deny_rule_knows_every_spelling_of_a_path(start, project, monkeypatch):
    write("private/a", "")
    Path("door").symlink_to("private")
    monkeypatch.setenv("HOME", str(project))
    engine = await start(TOOLS, **FLAG)
    inside = [f"/{project}/private/a", f"{project}//private/./a", "private/a", "./x/../private/a", "door/a"]
    inside += ["~/private/a", f"file://{project}/%70rivate/a", f"{project}/PRIVATE/a"]
    for pattern in f"{project}/private/*", "private/*", "*/private/*", "~/private/a", "./private/*":
        engine.runner.policy.rules = [Rule("deny", "read", {"path": pattern})]
        for path in [*inside, "privateer/a", "a\0b", "docs/a"]:
            call = await engine.runner.call("read", {"path": path}, "chat")
            assert call.status == ("denied" if path in inside else "ok"), (pattern, path)
    for pattern in "/*", "../*", "*proj*":
        engine.runner.policy.rules = [Rule("deny", "read", {"path": pattern})]
        assert (await engine.runner.call("read", {}, "chat")).status == "ok", pattern


@pytest.mark.slow
def test_a_rule_that_can_never_match_is_reported_and_lets_nothing_through():
    write(
        "tools/kit.py",
        """
        from pydantic import BaseModel, Field
        class Order(BaseModel):
            order_id: int = Field(alias="orderId")
        def mail(recipient: str, headers: dict = {}): "Mail."
        def cancel(orders: list[Order] | None): "Cancel."
        """,
    )
    write(
        "playground.toml",
        """
        rules = [
            { action = "deny", tool = "mail", arguments = { recipent = "*" } },
            { action = "deny", tool = "cancel", arguments = { "orders.order_id" = 5 } },
            { action = "allow", tool = "*", arguments = { orders = { id = 5 } } },
            { action = "deny", tool = "*", arguments = { "headers.bcc" = "*" } },
            { action = "deny", tool = "cancle" },
        ]
        """,
    )
    found = [each for each in strict(playground("check", "--json").stdout)["findings"] if "rule" in each["rule"]]
    assert [(each["rule"], each["parameter"]) for each in found] == [
        ("rule-argument", "recipent"),
        ("rule-argument", "orders.id"),
        ("rule-tool", None),
    ]
    write(
        "x.case.yaml",
        """
        calls:
          - {tool: mail, arguments: {recipient: a}, status: ok}
          - {tool: cancel, arguments: {orders: [{orderId: 5}]}, status: ok}
          - {tool: cancel, arguments: {orders: [{orderId: 6}]}, status: ok}
        """,
    )
    done = playground("replay", "x.case.yaml", "--approve", "all", "--json")
    assert [each["verdict"] for each in strict(done.stdout)["calls"]] == ["not_run", "not_run", "same"]
    assert "mail has no argument 'recipent'. Did you mean recipient?" in done.stderr


@pytest.mark.parametrize("loading", ["import _helper as helper", "helper = __import__('_hel' + 'per')"])
async def test_an_approval_does_not_hold_for_a_helper_that_was_edited_meanwhile(start, loading):
    async def edit_then_approve(question):
        write("tools/_helper.py", "VALUE = 'edited'")
        return Decision("run")

    write("tools/_helper.py", "VALUE = 'old'")
    person = Person(edit_then_approve, Decision("deny"))
    engine = await start(f"def lazy():\n    {loading}\n    return helper.VALUE", person)
    call = await engine.runner.call("lazy", {}, "chat")
    assert (call.status, "changed since" in person.questions[1].why) == ("denied", True)
