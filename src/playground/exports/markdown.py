"""The Markdown export. Every value is fenced, so none can break out or become markup."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Iterator
from datetime import UTC, datetime

from playground.exports.details import cut, sections, span_outline
from playground.sessions import attachments, history
from playground.sessions.entries import Call, Entry, Note, Prompt, Step
from playground.sessions.timeline import Timeline, Totals
from playground.text import count, short_path, time_taken, visible

_MAX_BLOCK = 20_000
_DEEPEST = 8


def render(timeline: Timeline) -> str:
    started = datetime.fromtimestamp(timeline.started, UTC).strftime("%Y-%m-%d %H:%M UTC")
    facts = [started, count(len(timeline.calls), "call"), *([str(timeline.totals)] if timeline.steps else [])]
    blocks = [f"# Session {_code(timeline.id)}", " · ".join(facts)]
    if system := history.system_prompt(timeline.config, timeline.tools):
        blocks += ["## System prompt", _fence(cut(system, _MAX_BLOCK))]
    for branch, entries in timeline.tree.sections():
        if len(timeline.tops) > 1:
            blocks.append(f"# Branch {_code(branch.id)}{' (current)' if branch is timeline.top else ''}")
        blocks += [_quoted("\n\n".join(_entry(entry)), depth) for depth, entry in timeline.tree.walk(entries)]
    return "\n\n".join(blocks) + "\n"


def _quoted(text: str, depth: int) -> str:
    """What was made inside a call is a quotation under it."""
    return "\n".join("> " * min(depth, _DEEPEST) + line for line in text.split("\n"))


def _entry(entry: Entry) -> Iterator[str]:
    match entry:
        case Prompt():
            yield from ("## User", _fence(cut(entry.text, _MAX_BLOCK)))
        case Note():
            yield f"> {_code(entry.text)}"
            if entry.detail:
                yield _fence(cut(entry.detail, _MAX_BLOCK))
        case Step():
            yield from _step(entry)
        case Call():
            yield from _call(entry)


def _step(step: Step) -> Iterator[str]:
    reply = step.reply
    yield f"## Model {_code(step.config.model or '')}"
    if step.reasoning:
        yield from ("Reasoning:", _fence(cut(step.reasoning, _MAX_BLOCK)))
    if step.text:
        yield _fence(cut(step.text, _MAX_BLOCK))
    if reply is None:
        yield "No reply was recorded."
    elif reply.error:
        yield f"Failed: {_code(reply.error.message)}"
    else:
        ending = _code(reply.finish_reason or "nothing")
        yield f"{Totals.of([step])} · {time_taken(step.duration_ms)} · ended with {ending}"


def _call(call: Call) -> Iterator[str]:
    yield f"### Call {_code(call.tool)}: {call.status}"
    facts = [*filter(None, [call.timing]), *call.marks]
    if call.decided:
        facts.append(f"decided by {_code(call.decider)}")
    yield " · ".join(facts)
    for title, text in sections(call, _MAX_BLOCK).items():
        yield from (f"{title}:", _fence(text))
    for each in call.attachments:
        link = f"[{attachments.summary(each)}]({urllib.parse.quote(short_path(each.file))})"
        yield f"!{link}" if each.media_type.startswith("image/") else link
    if steps := span_outline(call):
        yield from ("Inside the call:", _fence(cut(steps, _MAX_BLOCK)))


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _fence(text: str) -> str:
    text = visible(text).removesuffix("\n")
    return f"{_ticks(text, 3)}\n{text}\n{_ticks(text, 3)}"


def _code(text: str) -> str:
    text = " ".join(visible(text).split()) or "?"
    padding = " " if "`" in text else ""
    return f"{_ticks(text, 1)}{padding}{text}{padding}{_ticks(text, 1)}"
