"""Which bars the trace shows, and everything about them that takes time to work out."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from playground.analysis import bar_cells
from playground.analysis.scale import Scale
from playground.analysis.waterfall import Bar, PhaseKind, Waterfall, breakdown, extent_ms, is_by_hand, rows
from playground.sessions.call_tree import CallTree
from playground.sessions.entries import Branch, Call, Entry, Note, Prompt, Step
from playground.sessions.timeline import Timeline

FIGURE = 9
"""Cells for the duration at the end of a row."""

_FEW_ROWS = 300
_FEW_BARS = 20


@dataclass
class Layout:
    """`tracks` and `spent` hold each large group's cells and its time by kind: both take a pass over its bars."""

    groups: list[Bar] = field(default_factory=list)
    rows: list[tuple[int, Bar]] = field(default_factory=list)
    row_of: dict[Entry | None, int] = field(default_factory=dict)
    scale: Scale = field(default_factory=lambda: Scale([], fold=False))
    extent_ms: float | None = None
    label_width: int = 0
    track_width: int = 0
    folds: set[int] = field(default_factory=set)
    tracks: dict[Bar, list[PhaseKind | None]] = field(default_factory=dict)
    spent: dict[Bar, dict[PhaseKind, float]] = field(default_factory=dict)

    def row_like(self, bar: Bar, otherwise: int | None) -> int | None:
        """The row of another layout's bar. It is at its entry's row, just above, or among the spans below."""
        if (start := self.row_of.get(bar.entry)) is None:
            return otherwise
        return next((n for n in range(max(start - 1, 0), len(self.rows)) if self.rows[n][1].id == bar.id), otherwise)


def roots(timeline: Timeline) -> list[Entry]:
    return timeline.nesting.roots(timeline.top) if timeline.nesting else timeline.entries


def entries_around(timeline: Timeline, selected: Entry | None) -> list[Entry]:
    """The turn, the run of calls by hand or the inbound request that holds the selection. The latest if none does."""
    entries = roots(timeline)
    if tree := timeline.nesting:
        timed_roots = (each for each in reversed(entries) if not isinstance(each, Note) or each in tree.children)
        selected = selected and tree.root(selected)
        if selected not in entries or (isinstance(selected, Note) and selected not in tree.children):
            selected = next(timed_roots, None)
        if isinstance(selected, Note):
            return [selected]
    place = entries.index(selected) if selected in entries and not isinstance(selected, Note) else len(entries) - 1

    def timed(places: range) -> Iterator[Prompt | Step | Call]:
        return (entry for entry in map(entries.__getitem__, places) if not isinstance(entry, Note))

    if (middle := next(timed(range(place, -1, -1)), None)) is None:
        return []

    def side(places: range) -> list[Prompt | Step | Call]:
        if is_by_hand(middle):
            return list(itertools.takewhile(is_by_hand, timed(places)))
        said = (entry for entry in timed(places) if not is_by_hand(entry))
        return list(itertools.takewhile(lambda entry: entry.turn == middle.turn, said))

    return [*reversed(side(range(place, -1, -1))), *side(range(place + 1, len(entries)))]


def is_quick(entries: list[Entry]) -> bool:
    """Whether they make few enough rows to be laid out between two frames."""
    spans = (
        len(each.finished.spans) + len(each.effects) for each in entries if isinstance(each, Call) and each.finished
    )
    return len(entries) <= _FEW_ROWS and len(entries) + sum(spans) <= _FEW_ROWS


def lay_out(
    waterfall: Waterfall, branch: Branch, entries: list[Entry], tree: CallTree | None, fold: bool, width: int
) -> Layout:
    """It may run on another thread, so it is handed the tree."""
    groups = waterfall.groups(branch, entries, tree)
    layout = Layout(groups, list(rows(groups)), scale=Scale(groups, fold))
    for index, (_, bar) in enumerate(layout.rows):
        if bar.kind in ("model", "call") or bar.entry not in (each.entry for each in bar.children[:1]):
            layout.row_of.setdefault(bar.entry, index)
    layout.extent_ms = extent_ms(groups, layout.scale.end - layout.scale.start)
    layout.label_width = min(max(width * 3 // 10, 15), 40)
    layout.track_width = max(width - layout.label_width - FIGURE - 1, 4)
    layout.folds = bar_cells.fold_cells(layout.scale, layout.track_width)
    for group in (each for each in groups if len(each.children) > _FEW_BARS):
        layout.tracks[group] = bar_cells.cells(group, layout.scale, layout.track_width)
        layout.spent[group] = breakdown(group.all_phases())
    return layout
