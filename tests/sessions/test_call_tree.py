"""A conversation is shown under the call or the inbound request that started it."""

import itertools
import json

import pytest

from playground import exports
from playground.analysis.waterfall import Waterfall, rows
from playground.cli import transcript
from playground.exports import genai
from playground.ipc.definition import ToolSpec
from playground.sessions import events as ev
from playground.sessions.timeline import ANOTHER_CONVERSATION, Timeline


def begin(branch, prompt):
    yield ev.Branched(id=branch, parent="main", before=None, reason=ANOTHER_CONVERSATION, apart=True)
    yield ev.Switched(id=branch)
    yield ev.Prompted(id=f"prompt-{branch}", text=prompt, conversation=branch)


def step(name, branch, parent, agent=""):
    yield ev.Requested(id=name, conversation=branch, parent=parent, agent=agent)
    yield ev.Replied(id=name, text=name)


def start(name, step, branch, parent, waited_ms=0):
    yield ev.CallProposed(id=name, tool=name, arguments={}, step=step, conversation=branch, parent=parent)
    yield ev.CallValidated(id=name, values={}, code="", duration_ms=0)
    yield ev.CallDecided(id=name, verdict="run", by="you", waited_ms=waited_ms)
    yield ev.CallStarted(id=name)


@pytest.fixture
def served():
    """A guardrail runs beside an agent, whose tool has a sub-agent. Each event is a second after the one before."""
    events = itertools.chain(
        [ev.Noted(id="post", text="POST /chat"), ev.Prompted(id="prompt-1", text="Refund me")],
        step("first", "main", "post", "triage"),
        begin("2", "Is it safe?"),
        step("safe", "2", "post", "guard"),
        start("research", "first", "main", "post"),
        begin("3", "Find the order"),
        step("inner", "3", "research"),
        start("look_up", "inner", "3", "research", waited_ms=1000),
        [ev.CallFinished(id=name, status="ok", duration_ms=500) for name in ("look_up", "research")],
        step("last", "main", "post", "billing"),
        [ev.Noted(id="ended", text="The program has ended.")],
    )
    return Timeline(each.replace(at=100.0 + number) for number, each in enumerate(events))


def test_the_notebook_has_one_tree_whichever_conversation_was_heard_last(served):
    cells = [(served.tree.depth(each), getattr(each, "text", each.id)) for each in served.shown]
    assert cells == [
        (0, "POST /chat"),
        (1, "triage"),
        (1, "Refund me"),
        (1, "first"),
        (1, "research"),
        (2, "Conversation 3"),
        (2, "Find the order"),
        (2, "inner"),
        (2, "look_up"),
        (1, "triage → billing"),
        (1, "last"),
        (1, "guard"),
        (1, "Is it safe?"),
        (1, "safe"),
        (0, "The program has ended."),
    ]
    assert [each.id for each in served.tops] == ["main"]


def test_a_wait_for_an_inner_approval_is_a_wait_of_the_outer_call(served):
    bars = {bar.id: bar for _, bar in rows(Waterfall(served).groups(served.top))}
    (wait,) = [each for each in bars["look_up"].phases if each.kind == "approval"]
    assert wait in bars["research"].phases


def test_spans_nest(served):
    spans = {each.id: each for each in genai.spans(served)}
    path = [next(each for each in spans.values() if each.name == "execute_tool look_up")]
    while path[0].parent_id:
        path.insert(0, spans[path[0].parent_id])
    assert [each.name for each in path[:3]] == ["POST /chat", "invoke_agent triage", "execute_tool research"]


def test_show_indents(served):
    lines = "\n".join(transcript.conversation(served, full=False)).splitlines()
    assert "  │   │ > Find the order" in lines


@pytest.mark.parametrize(
    ("format", "nested"), [("markdown", "\n> > ### Call `look_up`"), ("html", "margin-left:3.0rem")]
)
def test_an_export_indents(served, format, nested):
    assert nested in exports.render(served, format)


def test_perfetto_has_every_call_in_one_process(served):
    events = json.loads(exports.render(served, "perfetto"))["traceEvents"]
    assert [(each["name"], each["pid"]) for each in events if each.get("cat") == "call"] == [
        ("research", 1),
        ("look_up", 1),
    ]


def test_calls_that_name_each_other_as_parents_are_both_shown():
    events = [ev.CallProposed(id=name, tool=name, arguments={}, parent=parent) for name, parent in ("ab", "ba")]
    assert {each.id for each in Timeline(events).shown} == {"a", "b"}


@pytest.mark.parametrize(
    ("withheld", "notes"), [(("look",), []), (("ask", "look"), ['withheld: ["look"] → ["ask", "look"]'])]
)
def test_a_sub_agents_tools_are_no_change_to_its_parent(withheld, notes):
    ask, look = (ToolSpec(name, "", {}) for name in ("ask", "look"))
    config = ev.ModelConfig(model="m")
    timeline = Timeline(
        [ev.ToolsChanged(tools=[ask]), ev.Configured(config=config, conversation="main"), *step("1", "main", None)]
    )
    timeline.apply(ev.ToolsChanged(tools=[look]))
    timeline.apply(ev.Configured(config=config.replace(withheld=withheld), conversation="main"))
    assert [each.text for each in timeline.entries[1:]] == notes
