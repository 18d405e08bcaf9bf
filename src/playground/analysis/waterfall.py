"""Where the time went: the bars of the waterfall, which the app and the exports all draw."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from playground.analysis.effect_rows import EffectRow, effect_rows
from playground.sessions import events as ev
from playground.sessions.call_tree import CallTree
from playground.sessions.entries import Branch, Call, Entry, Note, Prompt, Step
from playground.sessions.timeline import Timeline
from playground.text import duration

PhaseKind = Literal[
    "startup", "first_token", "writing", "validation", "approval", "delay", "queue", "run", "debugger", "return"
]

PHASE_NAMES: dict[PhaseKind, str] = {
    "startup": "model start-up",
    "first_token": "to first token",
    "writing": "writing",
    "validation": "validation",
    "approval": "waiting for approval",
    "delay": "mock delay",
    "queue": "waiting to start",
    "run": "running",
    "debugger": "in the debugger",
    "return": "returning",
}
HUMAN: tuple[PhaseKind, ...] = ("approval", "debugger")

_BY_RULE_MS = 20  # a rule that took longer settled a question that was already open


Stretch = tuple[PhaseKind, float, float]


class Phase(NamedTuple):
    kind: PhaseKind
    start: float
    end: float

    @property
    def ms(self) -> float:
        return (self.end - self.start) * 1000


class Bar(msgspec.Struct, eq=False, gc=False):
    """One row. Times are seconds since the epoch. Most hold nothing that the cycle collector has to walk.

    Attributes:
        kind: `turn` and `by_hand` hold `model` and `call` bars. A call holds its `span` bars, and the turns that it
            started. A server's `inbound` request holds those too.
        entry: The notebook's cell for it. A span's is its call.
        status: A call's status, or `running`, or `stopped` for a reply that the user ended.
        stretches: Its phases. They are in order, and never overlapping.
        effects: What a `span` bar stands for, if the tool did not make the span itself.
    """

    id: str
    kind: Literal["turn", "by_hand", "inbound", "model", "call", "span"]
    label: str
    start: float
    end: float
    entry: Entry
    status: str = "ok"
    stretches: tuple[Stretch, ...] = ()
    children: Sequence[Bar] = ()
    span: ev.Span | None = None
    effects: EffectRow | None = None

    @property
    def ms(self) -> float:
        return (self.end - self.start) * 1000

    @property
    def phases(self) -> list[Phase]:
        return list(map(Phase._make, self.stretches))

    @property
    def is_group(self) -> bool:
        return self.kind in ("turn", "by_hand", "inbound")

    @property
    def own_ms(self) -> float | None:
        """The figure beside the bar, if it is known. For a call it is the tool's own time, as everywhere else."""
        entry = self.entry
        if self.effects:
            return self.effects.ms
        if self.kind == "call" and isinstance(entry, Call) and entry.finished:
            return entry.duration_ms
        if self.kind == "model" and isinstance(entry, Step) and entry.reply and not entry.reply.timed:
            return None
        if self.is_group and self.children:
            ends = self.children[0], self.children[-1]
            return None if any(each.own_ms is None for each in ends) else self.ms
        return self.ms

    @property
    def figure(self) -> str:
        """Empty for a call whose tool did not run, and where the status already says "unknown"."""
        is_said = self.status == "unknown" and self.own_ms is None
        return "" if is_said or (self.kind == "call" and self.own_ms == 0) else duration(self.own_ms)

    @property
    def marks(self) -> list[str]:
        return self.entry.marks if self.kind == "call" and isinstance(self.entry, Call) else []

    @property
    def flags(self) -> list[str]:
        """Its status unless that is ok, and its marks."""
        return [self.status] * (self.status != "ok") + self.marks

    def all_phases(self) -> Iterator[Phase]:
        """Its phases, or for a group those of its requests and calls."""
        for bar in self.children if self.is_group else [self]:
            yield from bar.all_phases() if bar.is_group else bar.phases

    def add(self, bar: Bar) -> None:
        if not isinstance(self.children, list):
            self.children = list(self.children)
        self.children.append(bar)

    def hold(self, bar: Bar) -> None:
        self.add(bar)
        self.start, self.end = min(self.start, bar.start), max(self.end, bar.end)

    def advance(self, kind: PhaseKind, end: float, start: float = 0) -> None:
        """Add a phase. Clocks can be set back, so it is cut to fit after the others and inside the bar."""
        start, end = max(start, self.stretches[-1][2] if self.stretches else self.start), min(end, self.end)
        if end > start:
            self.stretches += ((kind, start, end),)


def extent_ms(groups: Iterable[Bar], seconds: float) -> float | None:
    """The time that some groups span together, unless one of them has no known duration."""
    return None if any(each.own_ms is None for each in groups) else seconds * 1000


def rows(bars: Iterable[Bar]) -> Iterator[tuple[int, Bar]]:
    """Every bar with its depth, each before its children. Spans can nest deeper than Python recurses."""
    levels = [iter(bars)]
    while levels:
        if (bar := next(levels[-1], None)) is None:
            levels.pop()
            continue
        yield len(levels) - 1, bar
        if bar.children:
            levels.append(iter(bar.children))


def is_by_hand(entry: Entry) -> bool:
    return isinstance(entry, Call) and not entry.in_conversation


class Waterfall:
    """Makes the bars of a timeline, which may still be growing. Those of finished entries are made once."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._finished: dict[Entry, Bar] = {}

    def groups(self, branch: Branch, entries: Sequence[Entry] | None = None, tree: CallTree | None = None) -> list[Bar]:
        """A bar for each turn, run of calls by hand and inbound request, from a branch's roots or the given ones."""
        tree = tree or self.timeline.nesting
        if entries is None:
            entries = tree.roots(branch) if tree else branch.entries
        # A turn of a long session has its prompt at hand. A branch that forks inside a turn does not.
        starts_whole = bool(entries) and (isinstance(entries[0], Prompt) or all(map(is_by_hand, entries)))
        searched = entries if starts_whole else branch.entries
        prompts = {(branch, entry.turn): entry for entry in searched if isinstance(entry, Prompt)}
        return self._groups(entries, tree, prompts, branch)

    def _groups(
        self, entries: Iterable[Entry], tree: CallTree | None, prompts: dict[tuple[Branch, int], Prompt], branch: Branch
    ) -> list[Bar]:
        groups: list[Bar] = []
        turns: dict[tuple[Branch, int], Bar] = {}
        for entry in entries:
            if isinstance(entry, Note):
                groups += [self._inbound(entry, tree)] if tree and entry in tree.children else []
                continue
            is_inner = tree is not None and entry in tree.parents
            key = tree.branch_of[entry] if tree and is_inner else branch, entry.turn
            if isinstance(entry, Call) and not entry.in_conversation:
                if is_inner:
                    groups.append(self._with_inner(entry, tree))
                    continue
                name = "Imported calls" if entry.origin == "import" else f"By {entry.proposed.client or 'hand'}"
                if not groups or groups[-1].kind != "by_hand" or groups[-1].label != name:
                    groups.append(Bar(f"by_hand/{entry.id}", "by_hand", name, entry.at, entry.at, entry))
                group = groups[-1]
            elif (turn := turns.get(key)) is None:
                prompt, label = prompts.get(key, entry), f"Conversation {key[0].id}" if is_inner else f"Turn {key[1]}"
                group = Bar(f"turn/{entry.id}", "turn", label, entry.at, entry.at, prompt)
                groups.append(turns.setdefault(key, group))
            else:
                group = turn
            if isinstance(entry, Step) and is_inner and entry.agent and not group.children:
                group.label = entry.agent
            if not isinstance(entry, Prompt):
                group.hold(bar := self._with_inner(entry, tree))
                group.status = bar.status if bar.kind == "model" else group.status
        return groups

    def _inner(self, parent: Entry, tree: CallTree) -> list[Bar]:
        return self._groups(tree.children[parent], tree, {}, tree.branch_of[parent])

    def _inbound(self, note: Note, tree: CallTree) -> Bar:
        end = max(each.at for each in [note, *tree.children[note]])
        bar = Bar(f"inbound/{note.id}", "inbound", " ".join(note.text.split()[:2]), note.at, end, note)
        for inner in self._inner(note, tree):
            bar.hold(inner)
        return bar

    def _with_inner(self, entry: Step | Call, tree: CallTree | None) -> Bar:
        """The waits for a person inside a call are drawn where they were, as waits of that call too."""
        own = self.bar(entry)
        if tree is None or entry not in tree.children:
            return own
        inner, ran = self._inner(entry, tree), ("queue", "run", "debugger", "return")
        before = tuple(each for each in own.stretches if each[0] not in ran)
        bar = replace(own, children=[*own.children, *inner], stretches=before)
        if begun := min((each.start for each in own.phases if each.kind in ran), default=None):
            waits = (phase for each in inner for phase in each.all_phases() if phase.kind in HUMAN)
            for kind, start, end in sorted(waits, key=lambda phase: phase.start):
                bar.advance("run", start, begun)
                bar.advance(kind, end, start)
            bar.advance("run", bar.end, begun)
        return bar

    def bar(self, entry: Step | Call) -> Bar:
        if bar := self._finished.get(entry):
            return bar
        if isinstance(entry, Step):
            bar, done = _step_bar(entry), entry.reply is not None
        else:
            bar, done = _call_bar(entry), entry.finished is not None
        if done:
            self._finished[entry] = bar
        return bar


def _step_bar(step: Step) -> Bar:
    reply = step.reply
    bar = Bar(step.id, "model", step.config.model or "model", step.at, step.at, step, "unknown")
    if reply is None:
        if step.live:
            bar.end, bar.status = max(step.at, time.time()), "running"
            bar.advance("startup", bar.end if step.live_startup_ms is None else step.at + step.live_startup_ms / 1000)
            bar.advance("writing" if step.text or step.reasoning else "first_token", bar.end)
        return bar
    bar.end = max(step.at, reply.at)
    bar.status = "error" if reply.error else "stopped" if reply.finish_reason == "stopped" else "ok"
    begun = step.at + reply.startup_ms / 1000
    if not reply.timed:
        return bar
    bar.advance("startup", begun)
    bar.advance("first_token", bar.end if reply.first_token_ms is None else begun + reply.first_token_ms / 1000)
    bar.advance("writing", bar.end)
    return bar


def _call_bar(call: Call) -> Bar:
    validated, decided, started, done = call.first_validated, call.decided, call.started, call.finished
    live = None if done else call.live
    end = time.time() if live else (done or started or decided or validated or call.proposed).at
    bar = Bar(call.id, "call", call.tool, call.at, max(call.at, end), call, "running" if live else call.status)
    if validated is None and call.origin == "import":
        if started:
            bar.advance("run", end)
        bar.children = span_bars(call)
        return bar
    if validated is None:
        bar.advance("validation", end)
        return bar
    bar.advance("validation", validated.at, validated.at - validated.duration_ms / 1000)
    if decided is None:
        if call.in_conversation or (live and live.phase == "asking"):
            bar.advance("approval", end)
        return bar
    if decided.waited_ms > (0 if decided.by == "you" else _BY_RULE_MS):
        asked_again = call.validated is not validated
        bar.advance("approval", decided.at, 0 if asked_again else decided.at - decided.waited_ms / 1000)
    if call.stand_in == "delay" or (live and not started):
        bar.advance("delay", started.at if started else end, decided.at)
    if started and done:
        _add_run(bar, started, done)
        bar.children = span_bars(call)
    elif started and live:
        ran = live.seconds
        if live.phase == "paused":
            bar.advance("run", started.at + ran, started.at)
            bar.advance("debugger", end)
        elif live.is_unseen:
            bar.advance("run", started.at + ran, started.at)
        else:
            bar.advance("queue", end - ran, started.at)
            bar.advance("run", end)
    return bar


def _add_run(bar: Bar, started: ev.CallStarted, done: ev.CallFinished) -> None:
    delayed = sum(phase.ms for phase in bar.phases if phase.kind == "delay")
    ran, paused = max(done.duration_ms - delayed, 0) / 1000, done.paused_ms / 1000
    # The host hears of the start a moment late. The tool's first span, or its length, can show that.
    latest = [started.at + done.queued_ms / 1000, done.at - ran - paused, *(each.start for each in done.spans)]
    latest += [each.start for each in done.effects[:1]]
    begun = max(started.at, min(latest))
    bar.advance("queue", begun, started.at)
    bar.advance("run", begun + ran, begun)
    bar.advance("debugger", begun + ran + paused, begun)  # its length is recorded, its place in the run is not
    bar.advance("return", done.at, begun)


def span_bars(call: Call) -> Sequence[Bar]:
    top = Bar(call.id, "call", call.tool, call.at, call.at, call)
    made: dict[str | None, Bar] = {}
    for span in call.finished.spans if call.finished else []:
        status = "error" if span.error else "ok"
        end = max(span.start, span.end)
        bar = Bar(f"{call.id}/{span.id}", "span", span.name, span.start, end, call, status, span=span)
        bar.advance("run", end)
        made.get(span.parent, top).add(bar)
        made[span.id] = bar
    for number, row in enumerate(effect_rows(call)):
        bar, parent = _effect_bar(call, f"effect-{number}", row), top
        while len(around := [each for each in parent.children if _holds(each, bar)]) == 1:
            parent = around[0]
        place = sum(each.start <= bar.start for each in parent.children)
        parent.children = [*parent.children[:place], bar, *parent.children[place:]]
    return top.children


def _holds(outer: Bar, inner: Bar) -> bool:
    return not outer.effects and outer.start <= inner.start and inner.end <= outer.end


def _effect_bar(call: Call, name: str, row: EffectRow) -> Bar:
    start, end = row.effects[0].start, max(each.end for each in row.effects)
    error, output = (row.outcome, None) if row.failed else (None, row.outcome or None)
    span = ev.Span(id=name, name=row.label, kind=row.kind, start=start, end=end, output=output, error=error)
    status = "error" if row.failed else "ok"
    bar = Bar(f"{call.id}/{name}", "span", row.label, start, end, call, status, span=span, effects=row)
    for each in row.effects:
        bar.advance("run", each.end, each.start)
    return bar


def breakdown(phases: Iterable[Phase]) -> dict[PhaseKind, float]:
    """Milliseconds of each kind that occurs. Time in which two phases of one kind overlap counts once."""
    by_kind: dict[PhaseKind, list[tuple[float, float]]] = {kind: [] for kind in PHASE_NAMES}
    for phase in phases:
        by_kind[phase.kind].append(phase[1:])
    totals: dict[PhaseKind, float] = {}
    for kind, alike in by_kind.items():
        reached = -math.inf
        for start, end in sorted(alike):  # nearly in order already, so that no sort holds up the screen
            if end > (start := max(start, reached)):
                totals[kind], reached = totals.get(kind, 0) + (end - start) * 1000, end
    return totals
