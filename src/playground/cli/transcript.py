"""A session as plain text for a terminal."""

from __future__ import annotations

import shutil
import sys
import textwrap
from collections.abc import Iterator

from rich.cells import set_cell_size

from playground.analysis import bar_cells
from playground.analysis.differences import outcome
from playground.analysis.scale import Scale
from playground.analysis.waterfall import PHASE_NAMES, Waterfall, breakdown, rows
from playground.exports.details import sections, span_outline
from playground.sessions.entries import Branch, Call, Entry, Note, Prompt, Step
from playground.sessions.timeline import Timeline, Totals
from playground.text import call_line, count, duration, one_line, time_taken

_LABEL, _FIGURE, _FLAGS = 28, 12, 18


def _heading(timeline: Timeline) -> Iterator[str]:
    yield timeline.title
    totals = [str(timeline.totals)] if timeline.steps else []
    yield " · ".join([timeline.id, count(len(timeline.calls), "call"), *totals])


def _branch_heading(timeline: Timeline, branch: Branch) -> Iterator[str]:
    if len(timeline.tops) > 1:
        yield f"\n== Branch {branch.id}{' (current)' if branch is timeline.top else ''} =="


def conversation(timeline: Timeline, full: bool) -> Iterator[str]:
    yield from _heading(timeline)
    for branch, entries in timeline.tree.sections():
        yield from _branch_heading(timeline, branch)
        for depth, entry in timeline.tree.walk(entries):
            for text in _entry(entry, full):
                yield textwrap.indent(text.lstrip("\n") if depth else text, "  │ " * depth, lambda line: True)


def _entry(entry: Entry, full: bool) -> Iterator[str]:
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
            facts = [entry.status, *filter(None, [entry.timing]), *entry.marks]
            yield f"{call_line(entry.tool, entry.arguments)}  {' · '.join(facts)}"
            if not full:
                yield f"  {one_line(outcome(entry) if entry.finished else entry.sent)}"
                return
            for title, text in (sections(entry, sys.maxsize // 4) | {"Inside the call": span_outline(entry)}).items():
                if text:
                    yield f"  {title}:\n{textwrap.indent(text.rstrip(), '    ')}"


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
