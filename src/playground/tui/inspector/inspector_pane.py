"""The inspector: four tabs on whatever is selected in the other two panes."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget

from playground.engine.engine import Engine
from playground.ipc.definition import Problem, ToolSpec
from playground.sessions.entries import Call, Note, Prompt, Step
from playground.sessions.timeline import Timeline
from playground.tui.theme import Palette
from playground.tui.verbs import tool_of
from playground.tui.widgets.bars import clickable
from playground.tui.widgets.lines import DrawingView
from playground.tui.widgets.page import Page
from playground.tui.workbench import Selected

if TYPE_CHECKING:
    from playground.analysis.request_changes import RequestChanges
    from playground.tui.inspector.raw_request import Rebuilder, Rebuilt
    from playground.tui.traces.trace import TraceView

TABS = ("Details", "Schema", "Trace", "Raw")


def step_of(selected: Selected, timeline: Timeline) -> Step | None:
    """The model request that the selection belongs to; for a prompt, the first that held it."""
    if isinstance(selected, Call):
        return timeline.steps.get(timeline.original(selected).proposed.step or "")
    if isinstance(selected, Prompt) and selected in (entries := timeline.conversation_of(selected).entries):
        return next((each for each in entries[entries.index(selected) :] if isinstance(each, Step)), None)
    return selected if isinstance(selected, Step) else None


class Inspector(Vertical):
    DEFAULT_CSS = """
    Inspector { padding-left: 1; }
    Inspector > * { height: 1fr; }
    """
    BINDINGS = [
        Binding("left", "step_tab(-1)", "Previous tab", priority=True, id="inspector.previous"),
        Binding("right", "step_tab(1)", "Next tab", priority=True, id="inspector.next"),
    ]

    def __init__(self, engine: Engine) -> None:
        super().__init__(classes="pane")
        self.auto_links = False
        self.tab = TABS[0]
        self.document = DrawingView()
        self._engine = engine
        self._selected: Selected = None

    def compose(self) -> ComposeResult:
        yield self.document

    @functools.cached_property
    def trace(self) -> TraceView:
        """Built when it is first wanted, as the first frame does without it."""
        from playground.tui.traces.trace import TraceView

        self.mount(trace := TraceView())
        trace.display = False
        return trace

    def on_mount(self) -> None:
        self.action_tab(self.tab)

    @property
    def view(self) -> Widget:
        return self.trace if self.tab == "Trace" else self.document

    def action_tab(self, tab: str) -> None:
        focused = self.has_focus_within
        self.tab = tab
        shown = self.view
        for each in self.children:
            each.display = each is shown
        labels = (
            clickable(
                Content.styled(each, "bold $primary" if each == tab else "not bold $foreground 55%"),
                f"screen.inspect('{each}')",
            )
            for each in TABS
        )
        self.border_title = Content.styled(" │ ", "$panel").join(labels)
        self.show(self._selected, fresh=True)
        if focused:
            self.view.focus()

    def action_step_tab(self, step: int) -> None:
        self.action_tab(TABS[(TABS.index(self.tab) + step) % len(TABS)])

    def show(self, selected: Selected, fresh: bool = False) -> None:
        same, self._selected = selected is self._selected and not fresh, selected
        if self.tab == "Trace":
            self.trace.show(self._engine.timeline, selected)
        else:
            self.document.show(self._draw, keep_place=same)

    def _draw(self, width: int, colours: Palette) -> list[Strip]:
        page = Page(width, colours)
        if self._selected is None:
            page.say("Select a tool or a cell to see its details here.", colours.muted)
            page.section("Printed while loading", self._engine.catalog.printed)
        else:
            self._fill(page, self._selected)
        return page.strips

    @functools.cached_property
    def _raw(self) -> Rebuilder[Rebuilt]:
        from playground.tui.inspector.raw_request import Rebuilder, rebuild

        return Rebuilder(self, self.document.redraw, rebuild)

    @functools.cached_property
    def _changes(self) -> Rebuilder[RequestChanges | None]:
        from playground.analysis.request_changes import changes
        from playground.tui.inspector.raw_request import Rebuilder

        return Rebuilder(self, self.document.redraw, changes)

    def _fill(self, page: Page, selected: Selected) -> None:
        from playground.tui.inspector import call_details, pages, raw_request

        engine, timeline = self._engine, self._engine.timeline
        if self.tab == "Schema":
            if spec := selected.spec if isinstance(selected, Call) else tool_of(selected, engine):
                pages.schema_page(page, spec)
            else:
                page.say("Select a tool or a call to see its schema.", page.colours.muted)
        elif self.tab == "Raw":
            if isinstance(selected, Call):
                call_details.exchanged_section(page, selected)
            if step := step_of(selected, engine.timeline):
                raw_request.raw_page(page, step, self._raw.when_ready(timeline, step))
            elif isinstance(selected, Call):
                by_hand = selected.origin == "hand"
                said = "Called by hand, so no model was asked." if by_hand else "This session has no request for it."
                page.say(said, page.colours.muted)
                page.section("Call record", selected.record())
            else:
                page.say("Select a reply or a call to see its request.", page.colours.muted)
        elif isinstance(selected, Call):
            call_details.call_page(page, selected, timeline, engine.catalog)
        elif isinstance(selected, ToolSpec):
            pages.tool_page(page, selected, engine.runner.gate.stand_ins.get(selected.name))
            page.section("Printed while loading", engine.catalog.printed)
        elif isinstance(selected, Problem):
            pages.problem_page(page, selected)
        elif isinstance(selected, Step):
            # A request that is under way is selected at every step of a turn, which must not wait for this.
            pages.step_page(page, selected, None if selected.live else self._changes.when_ready(timeline, selected))
        elif isinstance(selected, Note):
            pages.note_page(page, selected)
        elif isinstance(selected, Prompt):
            page.section(f"Prompt {selected.turn}", selected.text)
