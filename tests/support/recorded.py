"""Sessions for the tests of traces and exports: the saved one of format 1, and ones made of plain events."""

import shutil
from pathlib import Path

from playground.ipc.definition import ToolSpec
from playground.sessions import events as ev
from playground.sessions import store
from playground.sessions.timeline import Timeline
from playground.sessions.writer import Writer

# Written by the first release. It is never regenerated: every later version must open it as it is.
FORMAT_1 = Path(__file__).parents[1] / "saved" / "format-1.jsonl"
START = 1_800_000_000.0


def tea_shop():
    return store.read(FORMAT_1).timeline


def copy_tea_shop(name="tea", folder="sessions"):
    path = Path(folder, name + store.SUFFIX)
    shutil.copytree(store.side_folder(FORMAT_1), store.side_folder(path))
    return Path(shutil.copy(FORMAT_1, path))


def save(timeline, folder="sessions"):
    writer = Writer(Path(folder, timeline.id + store.SUFFIX))
    for event in timeline.events:
        writer.append(event)
    writer.close()
    return writer.path


def call_events(id, at, tool="look", arguments=None, step=None, wait=0.0, run=0.01, **outcome):
    """A call that is validated in 1 ms, waits `wait` seconds for a person, and runs for `run`."""
    asked, decided = at + 0.001, at + 0.001 + wait
    outcome = {"status": "ok", "result": "found", "sent": "found"} | outcome
    return [
        ev.CallProposed(at=at, id=id, tool=tool, arguments=arguments or {}, step=step),
        ev.CallValidated(at=asked, id=id, values={}, code="c", duration_ms=1),
        ev.CallDecided(at=decided, id=id, verdict="run", by="you", waited_ms=wait * 1000),
        ev.CallStarted(at=decided, id=id),
        ev.CallFinished(at=decided + run, id=id, duration_ms=run * 1000, **outcome),
    ]


def session_of(*events, id="made"):
    return Timeline([ev.SessionStarted(at=START, id=id), *events])


def long_chat(calls, per_turn=5):
    """One call for each model request, which is the worst case for anything that repeats the conversation."""
    spec = ToolSpec("look", "Look something up.", {"type": "object", "properties": {"n": {"type": "integer"}}})
    events = [ev.ToolsChanged(at=START, tools=[spec]), ev.Configured(at=START, config=ev.ModelConfig(model="openai/m"))]
    for n in range(calls):
        at = START + n * 3
        if n % per_turn == 0:
            events.append(ev.Prompted(at=at, id=f"p{n}", text=f"Question {n}"))
        asked = ev.ToolCall(id=f"c{n}", name="look", arguments=f'{{"n": {n}}}')
        events += [
            ev.Requested(at=at, id=f"s{n}"),
            ev.Replied(at=at + 0.5, id=f"s{n}", tool_calls=[asked], first_token_ms=200, finish_reason="tool_calls"),
            *call_events(f"c{n}", at + 0.5, arguments={"n": n}, step=f"s{n}", wait=2, run=0.1),
        ]
    return session_of(*events, id=f"chat-{calls}")


def saying_everywhere(text):
    """A session with the text in every place that a user, a tool or a model fills."""
    error = ev.Failure(type=text, message=text, traceback=text)
    span = ev.Span(
        id=text, name=text, kind=text, start=START + 2.002, end=START + 2.003, input={text: text}, error=text
    )
    outcome = {"stdout": text, "stderr": text, "logs": text, "sent": text, "spans": [span]}
    asked = ev.ToolCall(id=text, name=text, arguments=text)
    return session_of(
        ev.ToolsChanged(at=START, tools=[ToolSpec(text, text, file=text)]),
        ev.Configured(at=START, config=ev.ModelConfig(model=text, system=text, api_base=text)),
        ev.Prompted(at=START, id="p", text=text),
        ev.Requested(at=START, id="s"),
        ev.Replied(at=START + 1, id="s", text=text, reasoning=text, tool_calls=[asked], finish_reason=text),
        *call_events(text, START + 2, text, {text: text}, "s", result=text, **outcome),
        *call_events("failed", START + 3, text, status="error", error=error, result=None),
        ev.Noted(at=START + 4, id="n", text=text, detail=text),
        ev.Branched(at=START + 4, id=text, parent="main", before=None, reason=text),
        ev.Requested(at=START + 5, id="s2"),
        ev.Replied(at=START + 6, id="s2", error=error),
        ev.Titled(at=START + 6, title=text),
        id=text,
    )
