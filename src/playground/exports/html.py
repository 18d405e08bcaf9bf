"""The HTML export: one file that has no script and loads nothing. Every value passes through `_text`."""

from __future__ import annotations

import html
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from playground.analysis import tool_statistics
from playground.analysis.scale import Scale
from playground.analysis.waterfall import PHASE_NAMES, Bar, Phase, Waterfall, breakdown, extent_ms, rows
from playground.exports.details import cut, sections
from playground.sessions import attachments, history
from playground.sessions import events as ev
from playground.sessions.entries import Branch, Call, Entry, Note, Prompt, Step
from playground.sessions.pictures import SENDABLE_TYPES
from playground.sessions.timeline import Timeline, Totals
from playground.text import call_line, count, duration, one_line, time_taken, visible

_MAX_VALUE, _MAX_SPAN_VALUE = 100_000, 2_000
_DEEPEST_INDENT = 12
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def render(timeline: Timeline) -> str:
    return "\n".join(_Page(timeline).lines()) + "\n"


def _text(text: str) -> str:
    return html.escape(visible(text))


def _block(title: str, text: str) -> str:
    # A browser drops the first line break in a `pre`, so one is put there for it to drop.
    return f"<h4>{_text(title)}</h4><pre>\n{_text(text)}</pre>"


def _facts(facts: Iterable[str]) -> str:
    return f'<p class="facts">{_text(" · ".join(filter(None, facts)))}</p>'


def _attachment(attachment: ev.Attachment) -> str:
    """Anything but a plain picture is a download, so that it is never shown as a page."""
    label = f"{attachment.name} · {attachments.summary(attachment)}"
    if not (data := attachments.encoded(attachment)):
        return _facts([label, "its file is missing"])
    if attachment.media_type in SENDABLE_TYPES:
        return f'<img alt="{_text(label)}" src="data:{attachment.media_type};base64,{data}">{_facts([label])}'
    address = f"data:application/octet-stream;base64,{data}"
    return f'<p><a download="{_text(attachment.name)}" href="{address}">{_text(label)}</a></p>'


def _times(phases: Iterable[Phase]) -> list[str]:
    return [f"{PHASE_NAMES[kind]} {duration(ms)}" for kind, ms in breakdown(phases).items()]


def _badges(bar: Bar) -> str:
    status = f'<span class="badge {bar.status}">{bar.status}</span>'
    return status + "".join(f'<span class="badge mark">{_text(mark)}</span>' for mark in bar.marks)


class _Page:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._waterfall = Waterfall(timeline)
        self._numbers: dict[object, int] = {}
        self._system = ""

    def _number(self, thing: object) -> int:
        """For anchors. A call's own id is the model's text."""
        return self._numbers.setdefault(thing, len(self._numbers))

    def lines(self) -> Iterator[str]:
        timeline = self._timeline
        started = datetime.fromtimestamp(timeline.started, UTC).strftime("%Y-%m-%d %H:%M UTC")
        yield '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        yield f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        yield '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
        yield f"<title>{_text(timeline.title)}</title>"
        yield f"<style>{Path(__file__).with_suffix('.css').read_text('utf-8')}</style></head><body>"
        yield f"<header><h1>{_text(timeline.title)}</h1>"
        totals = str(timeline.totals) if timeline.steps else ""
        yield _facts([timeline.id, started, count(len(timeline.calls), "call"), totals])
        yield '<label><input type="checkbox" id="fold" checked> Fold human waiting</label>'
        for theme in ("auto", "light", "dark"):
            checked = " checked" if theme == "auto" else ""
            yield f'<label><input type="radio" name="theme" id="{theme}"{checked}> {theme.title()}</label>'
        yield '<p class="legend">'
        yield from (f'<span><i class="{kind}"></i>{name}</span>' for kind, name in PHASE_NAMES.items())
        yield "</p></header><main>"
        for branch, entries in timeline.tree.sections():
            yield from self._branch(branch, entries)
        yield from self._statistics()
        yield "</main></body></html>"

    def _branch(self, branch: Branch, entries: list[Entry]) -> Iterator[str]:
        if len(self._timeline.tops) > 1:
            yield f"<h2>Branch {_text(branch.id)}{' (current)' if branch is self._timeline.top else ''}</h2>"
        tree = self._timeline.tree
        if shared := [entry for entry in branch.entries if tree.branch_of[entry] is not branch]:
            yield f'<p class="facts">Goes on from <a href="#cell-{self._number(shared[-1])}">this point</a>.</p>'
        groups = self._waterfall.groups(branch, entries)
        if len(groups) > 1:
            yield from self._chart("Session", groups, ((0, group) for group in groups))
        opening = {group.id.partition("/")[2]: group for group in groups}
        for depth, entry in tree.walk(entries):
            if group := opening.get(entry.id):
                yield f'<h3 id="cell-{self._number(group)}">{_text(group.label)}</h3>'
                yield from self._chart("Waterfall", [group], rows(group.children))
            indent = f' style="margin-left:{min(depth, _DEEPEST_INDENT) * 1.5}rem"' if depth else ""
            yield f'<article id="cell-{self._number(entry)}" class="{type(entry).__name__.lower()}"{indent}>'
            yield from self._entry(entry)
            yield "</article>"

    def _chart(self, title: str, groups: list[Bar], bars: Iterable[tuple[int, Bar]]) -> Iterator[str]:
        whole, folded = Scale(groups, fold=False), Scale(groups, fold=True)
        extent = extent_ms(groups, whole.end - whole.start)
        note = f'<span class="if-folded"> · {duration(folded.folded_ms)} folded</span>' if folded.folds else ""
        yield f'<details class="waterfall" open><summary>{title} · {time_taken(extent)}'
        yield f"{note}</summary>{_facts(_times(phase for group in groups for phase in group.all_phases()))}"
        for depth, bar in bars:
            grouping = bar in groups
            anchor = "" if grouping else f' id="bar-{self._number(bar.id)}"'
            label = f"{bar.label}: {one_line(bar.entry.text, 60)}" if isinstance(bar.entry, Prompt) else bar.label
            flags = ", ".join(bar.flags)
            yield (
                f'<a class="row {bar.kind}"{anchor} href="#cell-{self._number(bar if grouping else bar.entry)}"'
                f' title="{_text(" · ".join([one_line(label), *filter(None, [flags]), *_times(bar.all_phases())]))}">'
                f'<span style="--depth:{min(depth, _DEEPEST_INDENT)}">{_text(one_line(label, 80))}'
                f' <em class="{bar.status}">{_text(flags)}</em></span>'
                f'<span class="track">{"".join(_segments(bar, whole, folded))}</span>'
                f"<span>{bar.figure}</span></a>"
            )
        yield "</details>"

    def _entry(self, entry: Entry) -> Iterator[str]:
        match entry:
            case Prompt():
                yield _block("User", cut(entry.text, _MAX_VALUE))
            case Note():
                yield _facts([entry.text])
                if entry.detail:
                    yield f"<details><summary>More</summary>{_block('', cut(entry.detail, _MAX_VALUE))}</details>"
            case Step():
                yield from self._step(entry, self._waterfall.bar(entry))
            case Call():
                yield from self._call(entry, self._waterfall.bar(entry))

    def _timing(self, bar: Bar) -> str:
        return f'<p class="facts"><a href="#bar-{self._number(bar.id)}">{_text(" · ".join(_times(bar.phases)))}</a></p>'

    def _step(self, step: Step, bar: Bar) -> Iterator[str]:
        reply, system = step.reply, history.system_prompt(step.config, step.tools)
        yield f"<h4>{_text(bar.label)} {_badges(bar) if bar.status != 'ok' else ''}</h4>"
        if system != self._system:
            self._system = system
            yield f"<details><summary>System prompt</summary>{_block('', cut(system, _MAX_VALUE))}</details>"
        if step.reasoning:
            yield f"<details><summary>Reasoning</summary>{_block('', cut(step.reasoning, _MAX_VALUE))}</details>"
        if step.text:
            yield _block("", cut(step.text, _MAX_VALUE))
        if reply and reply.error:
            yield _block(reply.error.type, cut(reply.error.message, _MAX_VALUE))
        ending = f"ended with {reply.finish_reason or 'nothing'}" if reply else "No reply was recorded."
        yield _facts([str(Totals.of([step])), ending]) + self._timing(bar)

    def _call(self, call: Call, bar: Bar) -> Iterator[str]:
        yield "<details open>" if call.attachments else "<details>"
        yield f"<summary><code>{_text(call_line(call.tool, call.arguments, 120))}</code>"
        yield f'{_badges(bar)}<span class="facts"> {call.timing}</span></summary>'
        decided = f"decided by {call.decider}" if call.decided else ""
        dropped = call.finished.spans_dropped if call.finished else 0
        yield _facts([call.spec.source if call.spec else "", decided, f"{dropped:,} spans not kept" if dropped else ""])
        yield self._timing(bar)
        yield from (_block(title, text) for title, text in sections(call, _MAX_VALUE).items())
        yield from map(_attachment, call.attachments)
        for span in call.finished.spans if call.finished else []:
            values = {"Input": span.input, "Output": span.output, "Error": span.error}
            blocks = [_block(name, cut(each, _MAX_SPAN_VALUE)) for name, each in values.items() if each is not None]
            if blocks:
                yield f"<details><summary>{_text(one_line(span.name))}</summary>{''.join(blocks)}</details>"
        yield "</details>"

    def _statistics(self) -> Iterator[str]:
        if called := [each for each in tool_statistics.collect([self._timeline]) if each.calls]:
            headings = "".join(f"<th>{name}</th>" for name in tool_statistics.HEADINGS)
            yield f"<h2>Statistics</h2><table><tr>{headings}</tr>"
            for each in called:
                cells = each.cells()[: len(tool_statistics.HEADINGS)]
                yield f"<tr>{''.join(f'<td>{_text(cell)}</td>' for cell in cells)}</tr>"
            yield "</table>"


def _segments(bar: Bar, whole: Scale, folded: Scale) -> Iterator[str]:
    """Each holds its place on both scales, and the style sheet picks one. Those too thin to see are left out."""
    phases = list(bar.all_phases())
    longest = max(phases, key=lambda phase: phase.ms, default=None)
    for phase in phases:
        places = [scale.place(moment) * 100 for scale in (whole, folded) for moment in phase[1:]]
        if phase is longest or max(places[1] - places[0], places[3] - places[2]) >= 0.05:
            style = ";".join(f"--{name}:{place:.2f}%" for name, place in zip("abcd", places, strict=True))
            yield f'<i class="{phase.kind}" style="{style}"></i>'
