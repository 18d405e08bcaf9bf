"""A value that proves secret after it was written leaves the whole file."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import until
from support.recorded import FORMAT_1, START, call_events, copy_tea_shop, save, session_of

from playground.ipc.definition import ToolSpec
from playground.masking.spellings import Spellings
from playground.sessions import events as ev
from playground.sessions import late_secrets, store
from playground.sessions.event_json import dump_event
from playground.sessions.session import Session
from playground.settings import Settings

SECRET = 'lilac-otter "41"'


def is_stored(text="lilac"):
    return subprocess.run(["grep", "-rqF", text.strip(), "sessions"], check=False).returncode != 1


def call(session, name, **more):
    for event in call_events(name, START, **more):
        session.append(event)


def holding_the_secret():
    session = Session(Settings())
    session.append(ev.Prompted(id="p", text=f"Use {SECRET}"))
    call(session, "large", result=["x" * 260_000, SECRET])
    call(session, "cut", stdout=f"{SECRET[:9]}\n[Cut after 9 characters]")
    return session


def set_down(session):
    session.set_down()
    return session


def resumed(session):
    session.close()
    return Session(Settings(), store.read(session.path))


@pytest.mark.parametrize("meanwhile", [lambda session: session, set_down, resumed])
def test_it_is_gone_as_soon_as_it_is_known_and_nothing_else_is(meanwhile):
    session = meanwhile(holding_the_secret())
    assert is_stored()
    call(session, "login", arguments={"password": SECRET})
    assert not is_stored()
    session.path.unlink()  # it is written again from what the writer kept
    session.close()
    saved = store.read(session.path)
    assert not is_stored()
    assert saved.problems == []
    assert list(saved.timeline.calls) == ["large", "cut", "login"]
    assert saved.timeline.calls["large"].result == ["x" * 260_000, "[masked]"]


def test_a_torn_line_loses_it_and_a_line_of_a_newer_release_stays():
    session, newer = holding_the_secret(), '{"at": 1, "type": "from_the_future"}\n'
    session.close()
    with session.path.open("a") as file:
        file.write(newer + dump_event(ev.Titled(title=SECRET))[:-2])
    call(Session(Settings(), store.read(session.path)), "login", arguments={"password": SECRET})
    assert not is_stored()
    assert is_stored(newer)


def test_resuming_masks_what_an_earlier_release_stored():
    path = save(session_of(ev.Prompted(id="p", text=SECRET), *call_events("c", START, arguments={"password": SECRET})))
    Session(Settings(), store.read(path))
    assert not is_stored()


def test_resuming_leaves_a_file_without_secrets_as_it_is():
    path = copy_tea_shop()
    Session(Settings(), store.read(path)).close()
    assert path.read_bytes() == FORMAT_1.read_bytes()


@pytest.mark.parametrize("marks", [{"trace_mask": ["door"]}, {"trace": False}])
def test_a_mask_that_a_tool_gains_covers_its_earlier_calls(marks):
    session = Session(Settings())
    session.record_tools([ToolSpec("look")])
    call(session, "early", arguments={"door": "lilac"})
    call(session, "other", tool="unknown", arguments={"note": "kept"})
    session.set_down()
    session.masker.some_failed_to_load = True
    session.record_tools([ToolSpec("look", **marks)])
    assert not is_stored()
    assert is_stored("kept")


def test_a_search_that_was_put_off_is_done_when_the_session_closes(monkeypatch):
    monkeypatch.setattr(late_secrets, "_MOST_CREDIT", 0)
    session = holding_the_secret()
    call(session, "login", arguments={"password": SECRET})
    assert is_stored()
    session.close()
    assert not is_stored()


KILLED = f"""
import os
from playground.sessions import events as ev
from playground.sessions.session import Session
from playground.settings import Settings

session = Session(Settings())
session.append(ev.Prompted(id="p", text={SECRET!r} + " x" * 10_000_000))
session.append(ev.CallProposed(id="c", tool="login", arguments={{"password": {SECRET!r}}}))
print(any("lilac" in each.read_text() for each in session.path.with_suffix(".values").iterdir()), flush=True)
os.kill(os.getpid(), 9)
"""


@pytest.mark.slow
async def test_a_search_that_was_put_off_is_done_after_a_kill():
    killed = subprocess.run([sys.executable, "-c", KILLED], capture_output=True, text=True, check=False)
    assert killed.returncode == -signal.SIGKILL
    assert killed.stdout == "True\n"
    await until(lambda: not is_stored(), every=0.2)
    assert list(store.read(store.locate("last", Path("sessions"))).timeline.calls) == ["c"]


@pytest.mark.slow
def test_the_search_is_linear_when_every_call_brings_a_secret(monkeypatch):
    searched, find = [], Spellings.find
    monkeypatch.setattr(late_secrets, "_MOST_CREDIT", 5_000_000)
    monkeypatch.setattr(Spellings, "find", lambda self, text: searched.append(len(text)) or find(self, text))

    def cost(calls):
        session = Session(Settings())
        searched.clear()
        for n in range(calls):
            call(session, f"c{n}", arguments={"password": f"lilac-{n}-otter"}, result=f"lilac-{n + 1}-otter")
        call(session, "last", arguments={"password": f"lilac-{calls}-otter"})
        session.close()
        return sum(searched)

    assert cost(800) < 4.5 * cost(200)
    assert not is_stored()
