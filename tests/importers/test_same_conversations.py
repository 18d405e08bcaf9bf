"""Requests give the same conversations whether `run` watches them or a trace holds them."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.traces import HELLO, asking, observed, read

from playground.traffic import formats
from playground.traffic.conversations import Conversation, continued
from playground.traffic.request import Request


def said(text, role="assistant"):
    return {"role": role, "content": text}


def exchanges(habit, name):
    """Three requests of one conversation, each with its reply. Most kinds begin with the same prompt."""
    history = [said(f"I am {name}", "user") if habit in ("rewords", "pauses") else HELLO]
    for n in range(3):
        call_id = "" if habit == "has no ids" else f"{name}-{n}"
        reply = asking((call_id, {"item": f"{name} {n}"}))
        if habit in ("rewords", "pauses"):
            reply = said(f"{name} {n}.")
        yield history, reply
        result = {"role": "tool", "tool_call_id": call_id, "content": f"some {n}"}
        if habit == "trims":
            history = [history[0], reply, result]
        elif habit == "shortens results":
            history = [
                *(each | {"content": "…"} if each["role"] == "tool" else each for each in history),
                reply,
                result,
            ]
        elif habit == "rewords":
            history = [*history, said(f"Thought: {reply['content']}"), said("Go on", "user")]
        elif habit == "pauses":
            history = [history[0], said(f"{name} 0.{name} 1."), said("More", "user")] if n else [*history, reply]
        else:
            history = [*history, reply, result]


def as_watched(made):
    known = {}
    for number, (history, reply) in enumerate(made):
        request = Request("http://host/v1/chat/completions", formats.CHAT, {"messages": history})
        conversation = continued(known, request) or Conversation()
        conversation.go_on(request)
        conversation.reply, conversation.in_flight = formats.CHAT.read_part(reply), False
        known.setdefault(conversation, []).append(number)
    return sorted(known.values())


def as_imported(made):
    spans = [("GENERATION", "chat", 2 * n + 1, 2 * n + 2, *each) for n, each in enumerate(made)]
    [timeline], problems = read(json.dumps(observed(*spans)))
    assert problems == []
    branches = {}
    for step in timeline.steps.values():
        branches.setdefault(step.branch, []).append(int(step.reply.at) // 2 - 1)
    return sorted(branches.values())


HABITS = st.sampled_from(["repeats", "trims", "shortens results", "rewords", "pauses", "has no ids"])


@pytest.mark.slow
@settings(deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(HABITS, min_size=3, max_size=3), st.permutations([0, 1, 2] * 3))
def test_conversations_that_run_side_by_side(habits, order):
    programs = [exchanges(habit, name) for habit, name in zip(habits, "abc", strict=True)]
    made = [next(programs[each]) for each in order]
    true = sorted([n for n, each in enumerate(order) if each == own] for own in range(3))
    assert as_watched(made) == as_imported(made) == true
