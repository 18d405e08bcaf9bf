"""A session as plain text for a terminal."""

from __future__ import annotations

import itertools
import shutil
import textwrap
from collections.abc import Iterator

from rich.cells import set_cell_size

from playground.analysis import bar_cells
from playground.analysis.scale import Scale
from playground.analysis.waterfall import PHASE_NAMES, Waterfall, breakdown, rows
from playground.cli import call_text
from playground.sessions.entries import Branch, Call, Entry, Note, Prompt, Step
from playground.sessions.named_call import short_id
from playground.sessions.timeline import Timeline, Totals
from playground.text import count, duration, one_line, time_taken

_LABEL, _FIGURE, _FLAGS = 28, 12, 18
_ROOM, _ENTRY_ROOM, _NOTE_ROOM = 8_000, 1_500, 500


def _heading(timeline: Timeline) -> Iterator[str]:
    yield timeline.title
    totals = [str(timeline.totals)] if timeline.steps else []
    yield " · ".join([timeline.id, count(len(timeline.calls), "call"), *totals])


def _branch_heading(timeline: Timeline, branch: Branch) -> Iterator[str]:
    if len(timeline.tops) > 1:
        yield f"\n== Branch {branch.id}{' (current)' if branch is timeline.top else ''} =="


def conversation(timeline: Timeline, full: bool) -> Iterator[str]:
    """Unless it is `full`, it keeps to a few thousand tokens, and says what it left out."""
    yield from _heading(timeline)
    blocks: list[tuple[Entry | None, str]] = []
    for branch, entries in timeline.tree.sections():
        blocks += [(None, each) for each in _branch_heading(timeline, branch)]
        for depth, entry in timeline.tree.walk(entries):
            text = "\n".join(_entry(timeline, entry, full))
            text = (
                text if full else call_text.without_middle(text, _NOTE_ROOM if isinstance(entry, Note) else _ENTRY_ROOM)
            )
            blocks.append(
                (entry, textwrap.indent(text.lstrip("\n") if depth else text, "  │ " * depth, lambda _: True))
            )
    kept, is_cut = range(len(blocks)) if full else _most_telling(blocks), False
    for is_kept, group in itertools.groupby(enumerate(blocks), lambda each: each[0] in kept):
        members = [block for _, block in group]
        text = "\n".join(text for _, text in members) if is_kept else _gap([entry for entry, _ in members])
        is_cut |= call_text.is_cut(text)
        yield text
    if is_cut and not full:
        command = f"playground show {timeline.id}"
        yield f"\nParts marked … are left out. One call: {command} --call ID|TOOL|failed. Everything: {command} --full"


def _most_telling(blocks: list[tuple[Entry | None, str]]) -> set[int]:
    """Choose the opening, then the latest failures for up to half of the room, and then the end."""
    latest_first = range(len(blocks) - 1, -1, -1)
    failures = [n for n in latest_first if isinstance(call := blocks[n][0], Call) and call.status != "ok"]
    kept, used = set[int](), 0
    for wanted, limit in (range(min(3, len(blocks))), _ROOM // 4), (failures, _ROOM // 2), (latest_first, _ROOM):
        for number in wanted:
            if number not in kept:
                if used + (size := call_text.weight(blocks[number][1])) > limit:
                    break
                kept.add(number)
                used += size
    return kept


def _gap(entries: list[Entry | None]) -> str:
    calls = [each for each in entries if isinstance(each, Call)]
    counts = {"call": len(calls), "other step": len(entries) - len(calls)}
    failed = sum(each.status != "ok" for each in calls)
    said = " and ".join(count(number, noun) for noun, number in counts.items() if number)
    return f"[… {said} left out{f', {failed:,} failed' if failed else ''}]"


def one_call(timeline: Timeline, call: Call, full: bool, more: dict[str, str] | None = None) -> str:
    """`more` are further parts, by their titles."""
    room = call_text.WHOLE if full else _ROOM
    text = "\n".join(call_text.fitted(call_text.parts(call, room) | (more or {}), room))
    if call_text.is_cut(text) and not full:
        text += f"\nParts marked … are left out: playground show {timeline.id} --call {short_id(timeline, call)} --full"
    return f"{call_text.headline(timeline, call)}\n{text}"


def _entry(timeline: Timeline, entry: Entry, full: bool) -> Iterator[str]:
    match entry:
        case Prompt():
            yield "\n" + textwrap.indent(entry.text, "> ", lambda line: True)
        case Note(kind="inbound" | "response"):
            yield f"{'→' if entry.kind == 'inbound' else '←'} {entry.text if full else one_line(entry.text)}"
        case Note():
            yield f"({entry.text})"
            if full and entry.detail:
                yield textwrap.indent(entry.detail, "    ")
        case Step(reply=None):
            yield f"{entry.config.model}: no reply was recorded."
        case Step(reply=reply) if reply:
            if full and reply.reasoning:
                yield textwrap.indent(f"Reasoning:\n{reply.reasoning}", "    ")
            yield from filter(None, [reply.text, reply.error and f"Failed: {reply.error.message}"])
            ending = [f"ended with {reply.finish_reason}"] if reply.finish_reason in ("length", "stopped") else []
            facts = [
                entry.config.model or "model unknown",
                time_taken(entry.duration_ms),
                str(Totals.of([entry])),
                *ending,
            ]
            yield f"  [{' · '.join(facts)}]"
        case Call():
            yield one_call(timeline, entry, full) if full else call_text.headline(timeline, entry)
            if not full:
                yield call_text.brief(entry)


def waterfall(timeline: Timeline) -> Iterator[str]:
    """Each turn on a scale of its own, with human waiting folded."""
    width = max(shutil.get_terminal_size().columns - _LABEL - _FIGURE - _FLAGS, 20)
    bars = Waterfall(timeline)
    yield from _heading(timeline)
    for branch, entries in timeline.tree.sections():
        yield from _branch_heading(timeline, branch)
        for group in bars.groups(branch, entries):
            scale = Scale([group], fold=True)
            folded = f" · {duration(scale.folded_ms)} of waiting folded" if scale.folds else ""
            yield f"\n{group.label} · {time_taken(group.own_ms)}{folded}"
            for depth, bar in rows(group.children):
                label = set_cell_size("  " * min(depth + 1, 8) + one_line(bar.label, _LABEL), _LABEL - 1)
                track = "".join(bar_cells.GLYPHS[kind] if kind else " " for kind in bar_cells.cells(bar, scale, width))
                flags = ", ".join(bar.flags)
                yield f"{label} {track}{bar.figure:>{_FIGURE}} {flags}".rstrip()
            spent = breakdown(group.all_phases()).items()
            yield "  " + "  ".join(f"{bar_cells.GLYPHS[kind]} {PHASE_NAMES[kind]} {duration(ms)}" for kind, ms in spent)
