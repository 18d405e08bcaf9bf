"""The Markdown export. Every value is fenced, so none can break out or become markup."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from playground.sessions import history
from playground.sessions.entries import Call, Entry, Note, Prompt, Step
from playground.sessions.timeline import Timeline, Totals
from playground.text import as_text, count, duration, visible

_MAX_BLOCK = 20_000


def render(timeline: Timeline) -> str:
    started = datetime.fromtimestamp(timeline.started, UTC).strftime("%Y-%m-%d %H:%M UTC")
    facts = [started, count(len(timeline.calls), "call"), *([str(timeline.totals)] if timeline.steps else [])]
    blocks = [f"# Session {_code(timeline.id)}", " · ".join(facts)]
    if system := history.system_prompt(timeline.config, timeline.tools):
        blocks += ["## System prompt", _fence(system)]
    shown: set[Entry] = set()
    for branch in timeline.branches.values():
        if len(timeline.branches) > 1:
            blocks.append(f"# Branch {_code(branch.id)}{' (current)' if branch is timeline.branch else ''}")
        blocks += [block for entry in branch.entries if entry not in shown for block in _entry(entry)]
        shown.update(branch.entries)
    return "\n\n".join(blocks) + "\n"


def _entry(entry: Entry) -> Iterator[str]:
    match entry:
        case Prompt():
            yield from ("## User", _fence(entry.text))
        case Note():
            yield f"> {_code(entry.text)}"
        case Step():
            yield from _step(entry)
        case Call():
            yield from _call(entry)


def _step(step: Step) -> Iterator[str]:
    reply = step.reply
    yield f"## Model {_code(step.config.model or '')}"
    if step.reasoning:
        yield from ("Reasoning:", _fence(step.reasoning))
    if step.text:
        yield _fence(step.text)
    if reply is None:
        yield "No reply was recorded."
    elif reply.error:
        yield f"Failed: {_code(reply.error.message)}"
    else:
        ending = _code(reply.finish_reason or "nothing")
        yield f"{Totals.of([step])} · {duration(step.duration_ms or 0)} · ended with {ending}"


def _call(call: Call) -> Iterator[str]:
    yield f"### Call {_code(call.tool)}: {call.status}"
    facts = [duration(call.duration_ms), *call.marks]
    if call.decided:
        facts.append(f"decided by {_code(call.decided.by)}")
    yield " · ".join(facts)
    done, error = call.finished, call.error
    sections = {
        "Arguments proposed": as_text(call.proposed.arguments, 2) if call.edited else "",
        "Arguments": as_text(call.arguments, 2),
        "Result": (as_text(call.result, 2) or '""') if call.status == "ok" else "",
        "Error": f"{error.type}: {error.message}" if error else "",
        "Traceback": error.traceback if error else "",
        "Printed": done.stdout if done else "",
        "Printed to standard error": done.stderr if done else "",
        "Logged": done.logs if done else "",
        "Sent to the model": call.sent if call.proposed.step and call.sent != as_text(call.result) else "",
    }
    for title, text in sections.items():
        if text:
            yield from (f"{title}:", _fence(text))


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _fence(text: str) -> str:
    if len(text) > _MAX_BLOCK:
        text = f"{text[:_MAX_BLOCK]}\n[{len(text) - _MAX_BLOCK:,} more characters are in the JSON export]"
    text = visible(text).removesuffix("\n")
    return f"{_ticks(text, 3)}\n{text}\n{_ticks(text, 3)}"


def _code(text: str) -> str:
    text = " ".join(visible(text).split()) or "?"
    padding = " " if "`" in text else ""
    return f"{_ticks(text, 1)}{padding}{text}{padding}{_ticks(text, 1)}"
