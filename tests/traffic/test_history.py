"""Which conversation a request continues, and what is put back into it."""

import pytest
from support import formats as written

from playground.program.keyboard import asks_for_secret
from playground.traffic import amendments, conversations, formats
from playground.traffic.amendments import Amendment, OurResult
from playground.traffic.request import Request
from playground.traffic.turns import Reply


def chat(*messages):
    return Request("http://host/v1/chat/completions", formats.CHAT, {"messages": list(messages)})


def user(text):
    return {"role": "user", "content": text}


def said(text):
    return {"role": "assistant", "content": text}


def after_a_denial(*before):
    """The program asked `before`, and was given "Sorry." in place of a call."""
    request, whole = chat(*before), written.chat({}, 0, None, [["wipe", {}]])
    amendment = Amendment.following(request)
    amendment.begin_round(formats.CHAT, formats.CHAT.calls(whole))
    amendment.results[0] = OurResult("Denied.", True)
    amendments.follow_up(request, whole, amendment)
    amendment.begin_round(formats.CHAT, [])
    amendment.seen = Reply("Sorry.")
    return amendment


@pytest.mark.parametrize(
    "history, roles",
    [
        ([user("a"), said("Hi."), user("b"), said("Sorry."), user("c")], "uauatau"),
        ([user("b"), said(" Sorry.\n"), user("c")], "uatau"),
        ([user("a"), said("Hi."), user("b"), said("Sorry."), user("b"), said("Sorry."), user("c")], "uauatauau"),
        ([user("b"), said("Something else."), user("c")], "uau"),
        ([user("c")], "u"),
    ],
    ids=["whole", "trimmed and padded", "said twice", "another reply", "dropped"],
)
def test_a_withheld_round_goes_back_where_it_was(history, roles):
    amended = amendments.amended(chat(*history), [after_a_denial(user("a"), said("Hi."), user("b"))])
    assert "".join(each["role"][0] for each in amended.items) == roles


def test_a_program_that_writes_calls_as_prose_is_answered_in_prose():
    whole = written.chat({}, 0, None, [["look", {}], ["wipe", {}]])
    amendment = Amendment.following(chat(user("a")))
    amendment.begin_round(formats.CHAT, calls := formats.CHAT.calls(whole))
    amendment.results[1], amendment.seen = OurResult("Denied.", True), Reply(calls=calls[:1])
    amended = amendments.amended(chat(user("a"), said("Calling look"), user("It is blue.")), [amendment])
    assert amended.items[-1] == user("wipe({}): Denied.\nIt is blue.")


def test_a_paused_turn_stays_in_its_conversation():
    conversation = conversations.Conversation()
    conversation.go_on(chat(user("a"), said("One.")))
    conversation.reply, conversation.in_flight = Reply("Two."), False
    assert conversations.continued([conversation], chat(user("a"), said("One."), said("Two."))) is conversation
    assert conversations.continued([conversation], chat(user("b"))) is None


@pytest.mark.parametrize("prompt", ["Password: ", "Enter your OPENAI_API_KEY:\n", "GitHub token> ", "PIN "])
def test_these_prompts_ask_for_a_secret(prompt):
    assert asks_for_secret(f"Welcome.\n{prompt}")


@pytest.mark.parametrize("prompt", ["Press any key ", "Keyword: ", "Max tokens: ", "Your password was reset.\nyou> "])
def test_these_prompts_do_not(prompt):
    assert not asks_for_secret(prompt)
