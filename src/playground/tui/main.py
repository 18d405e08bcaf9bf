"""The main screen: it lays out the panes and keeps them in step with the engine."""

from __future__ import annotations

import time
from collections import Counter
from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import TextArea

from playground.engine.engine import Engine
from playground.ipc.definition import Problem, ToolSpec
from playground.sessions.entries import Call, Entry, Note, Prompt, Step
from playground.sessions.timeline import Timeline
from playground.text import count, one_line
from playground.toolbox.catalog import Catalog
from playground.toolbox.launch import find_interpreter
from playground.tui import commands
from playground.tui.approval.panel import ApprovalPanel
from playground.tui.commands import chat
from playground.tui.faults import contained
from playground.tui.inspector.inspector_pane import Inspector
from playground.tui.notebook.prompt import PromptBox
from playground.tui.notebook.view import Notebook
from playground.tui.notebook.welcome import welcome
from playground.tui.theme import WIDE
from playground.tui.tools.tool_list import ToolList
from playground.tui.tools.tools_pane import ToolsPane
from playground.tui.widgets.bars import HeaderBar, KeyBar
from playground.tui.widgets.styled_text import content
from playground.tui.workbench import Selected, Workbench

if TYPE_CHECKING:
    from playground.tui.debugger import DebuggerPane
    from playground.tui.traces.trace import TraceView

_FRAME = 1 / 15  # how often streamed text and timers are redrawn
_TYPING = 0.25  # and how often while the user types
_EXPLAINING = 1.0


def _in_debugger(call: Call) -> bool:
    return bool(call.live and call.live.pause and call.live.pause["kind"] == "debugger")


class MainScreen(Screen[None]):
    AUTO_FOCUS = "PromptBox TextBox"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]
    BINDINGS = [
        Binding("tab", "next_pane(1)", "Next pane", id="pane.next"),
        Binding("shift+tab", "next_pane(-1)", "Previous pane", id="pane.previous"),
        *(each.binding() for each in commands.COMMANDS.values()),
    ]

    def __init__(self, ui: Workbench, engine: Engine) -> None:
        super().__init__()
        self.ui = ui
        self.engine = engine
        self.selected: Selected = None
        self._missing = ""
        """The tool that was selected when a reload took it away, as a save that is half done will."""
        self.following = True
        """Whether the selection moves on to each new call."""
        self.header, self.keys = HeaderBar(), KeyBar(pinned=2)
        self.tools, self.inspector, self.prompt = ToolsPane(), Inspector(engine), PromptBox()
        self.notebook = Notebook(lambda width, colours: welcome(engine.catalog, width, colours))
        self.approvals = ApprovalPanel(self._is_typing, self.prompt.box, lambda: self.go_to(self.prompt.box))
        self.debugger: DebuggerPane | None = None
        self._middle = Vertical(self.notebook, self.approvals, self.prompt, id="notebook", classes="pane -front")
        self._interpreter = find_interpreter(engine.settings).label
        self._timeline, self._catalog = Timeline(), Catalog()
        self._counted: set[Entry] = set()
        self._calls: Counter[str] = Counter()
        self._commands_running: Counter[str] = Counter()
        self._changed: set[Entry] = set()
        self._newest: Entry | None = None
        self._timer: Timer | None = None
        self._due = False
        self._typed = self._synced = self._explained = 0.0
        self._focus_before: Widget | None = None

    def compose(self) -> ComposeResult:
        # Ahead of the first resize, which would have every widget styled and laid out again.
        self.add_class(*self._get_breakpoint_classes(self.app.size.width, self.HORIZONTAL_BREAKPOINTS or []))
        yield self.header
        yield Horizontal(self.tools, self._middle, self.inspector, id="panes")
        yield self.keys

    def on_mount(self) -> None:
        self.sync()

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles &= self.stack_updates > 0  # at first, every widget has only just been styled

    # From the engine to the screen

    def changed(self, entry: Entry | None = None) -> None:
        """Cheap, as it is called for every token. The drawing is done once a frame."""
        if entry is not None:
            self._changed.add(entry)
            if isinstance(entry, Call) and entry not in self._counted:
                self._count(entry)
                self._newest = entry
            elif isinstance(entry, Note) and entry.severity == "error" and self._is_unchosen:
                self._newest = entry
        if not self._due:
            self._due = True
            # Through the message queue: a pipe's callback runs outside the app's context, which timers need.
            self.call_later(self._sync_in, _FRAME if self.engine.in_turn else 0.01)

    @property
    def _is_unchosen(self) -> bool:
        """Nothing is selected, or only the first tool, which the inspector starts on."""
        return self.selected is None or (isinstance(self.selected, ToolSpec) and self.following)

    def _sync_in(self, seconds: float) -> None:
        self._timer = self._timer or self.set_timer(seconds, self._sync_unless_typing)

    def _sync_unless_typing(self) -> None:
        self._timer = None
        if time.monotonic() - self._typed > _TYPING or not self.prompt.box.text:
            self.sync()
        else:
            self._sync_in(_FRAME)

    def on_text_area_changed(self) -> None:
        """While the user types, a frame is drawn just after a key's own, so that the next key never waits for it."""
        self._typed = time.monotonic()
        if self._timer and self._typed - self._synced > _TYPING:
            self.call_after_refresh(self.sync)

    def _count(self, call: Call) -> None:
        self._counted.add(call)
        self._calls[call.tool] += 1

    def sync(self) -> None:
        """Bring every pane up to date. A fault in one does not hold up the others."""
        engine, changed, self._changed = self.engine, self._changed, set()
        timeline, catalog = engine.timeline, engine.catalog
        if self._timer:
            self._timer.stop()
        self._timer, self._due, self._synced = None, False, time.monotonic()
        if timeline is not self._timeline:
            self._open(timeline)
        reloaded, self._catalog = catalog is not self._catalog, catalog
        ticking: set[Entry] = {
            run.call for run in engine.runner.running.values() if run.call.live and run.call.live.since
        }
        ticking |= {step for step in timeline.shown[-5:] if isinstance(step, Step) and step.live}
        with contained(self):
            self.notebook.show(timeline, catalog, changed | ticking)
        self.prompt.tools = catalog.tools
        marks = dict.fromkeys(engine.config.withheld, "off") | dict.fromkeys(engine.runner.gate.stand_ins, "mock")
        with contained(self):
            self.tools.list.show(catalog, self._calls.copy(), marks)
        with contained(self):
            if self._newest and self.following and not self.approvals.current:
                self.select(self._newest, reveal=False)
            elif reloaded and (self._missing or isinstance(self.selected, ToolSpec | Problem)):
                self._reselect(catalog)
            elif self.selected is None and catalog.tools and self.following and not self._missing:
                self.call_after_refresh(self._start_on_first_tool)
            elif reloaded or self._inspector_is_stale(changed, ticking):
                self.inspector.show(self.selected)
        self._newest = None
        with contained(self):
            self._sync_debugger()
        with contained(self):
            self._sync_bars()
        if ticking:
            self.call_later(self._sync_in, _FRAME)

    def _start_on_first_tool(self) -> None:
        """A frame after the list, which need not wait for the highlighter to be imported."""
        if self.selected is None and self.following:
            self.select(next(iter(self._catalog.tools.values()), None))

    def _inspector_is_stale(self, changed: set[Entry], ticking: set[Entry]) -> bool:
        if self.inspector.tab == "Trace":
            return bool(changed or ticking)
        return isinstance(self.selected, Entry) and self.selected in changed

    def _open(self, timeline: Timeline) -> None:
        self._timeline, self._counted, self._calls = timeline, set(), Counter()
        for call in timeline.calls.values():
            self._count(call)
        self.prompt.history += [entry.text for entry in timeline.entries if isinstance(entry, Prompt)]
        self.following = True
        self.select(next((entry for entry in reversed(timeline.shown) if isinstance(entry, Call)), None), reveal=False)

    def _reselect(self, catalog: Catalog) -> None:
        if name := self.selected.name if isinstance(self.selected, ToolSpec) else self._missing:
            self.select(catalog.tools.get(name) or next(iter(catalog.problems), None))
            self._missing = "" if name in catalog.tools else name
        elif self.selected not in catalog.problems:
            self.select(None)

    def subject(self) -> list[str]:
        """What the top line says is open."""
        engine, catalog = self.engine, self._catalog
        python = f"{self._interpreter} ({catalog.python.rpartition('.')[0]})" if catalog.python else self._interpreter
        problems = [count(len(catalog.problems), "problem")] if catalog.problems else []
        facts = [one_line(python, 32), count(len(catalog.tools), "tool"), *problems]
        if catalog.agent:  # a handoff changes it, so it goes last when there is no room
            return [*facts, one_line(catalog.agent, 30)]
        return [one_line(", ".join(engine.settings.targets) or "MCP", 30), *facts]

    def model_name(self) -> str:
        return self.engine.config.model or "no model"

    def _sync_bars(self) -> None:
        engine, timeline, left = self.engine, self._timeline, self.subject()
        totals = [str(timeline.totals)] if timeline.totals.input_tokens else []
        self.header.show(left, [one_line(self.model_name(), 40), f"approve: {engine.runner.policy.mode}", *totals])
        has_inner = len(timeline.tops) < len(timeline.branches)  # which take up numbers too
        among = f", one of {len(timeline.tops)}" if has_inner else f" of {len(timeline.tops)}"
        branches = f" · branch {timeline.top.id}{among}" if len(timeline.tops) > 1 else ""
        if self._middle.border_title != (title := one_line(f"Notebook{branches}")):
            self._middle.border_title = content(title)
        self.keys.show(commands.hints(self.ui))

    def _sync_debugger(self) -> None:
        if self.debugger and not self.debugger.call.live:
            self._give_back_focus(self.debugger)
            self.debugger.remove()
            self.debugger = None
        if self.debugger:
            self.debugger.update()
        elif paused := next((run.call for run in self.engine.runner.running.values() if _in_debugger(run.call)), None):
            from playground.tui.debugger import DebuggerPane

            self._focus_before = self.focused
            self.debugger = DebuggerPane(paused)
            self.mount(self.debugger, before=self.keys)

    # Selection and focus

    def select(self, selected: Selected, reveal: bool = True) -> None:
        if isinstance(selected, Entry) and not self.engine.timeline.holds(selected):
            return  # a click or a key that was on its way when another session was opened
        self.selected, self._missing = selected, ""
        self.notebook.select(None if isinstance(selected, ToolSpec | Problem) else selected, reveal)
        self.inspector.show(selected)
        self.keys.show(commands.hints(self.ui))

    def follow(self) -> None:
        """Keep up with whatever happens next."""
        self.following = True
        self.notebook.follow()

    def go_to(self, widget: Widget) -> None:
        """Focus a widget, bringing its pane to the front if only one pane fits."""
        for pane in self.tools, self._middle, self.inspector:
            pane.set_class(pane in widget.ancestors, "-front", update=self.has_class("-narrow"))
        self.set_focus(widget)

    def _is_typing(self) -> bool:
        return not self.is_current or (isinstance(self.focused, TextArea) and bool(self.focused.text))

    def _give_back_focus(self, leaving: Widget) -> None:
        if leaving.has_focus_within or self.focused is None:
            before = self._focus_before
            self.go_to(before if before in (self.notebook, self.tools.list) and before else self.prompt.box)

    def action_next_pane(self, step: int) -> None:
        stops: list[Widget] = [self.tools.list, self.notebook, self.prompt.box]
        stops += [self.approvals.view] if self.approvals.pending else []
        stops += [self.inspector.view, *([self.debugger.view, self.debugger.state] if self.debugger else [])]
        here = stops.index(self.focused) if self.focused in stops else 0
        self.go_to(stops[(here + step) % len(stops)])

    def on_key(self, event: events.Key) -> None:
        self.approvals.typing.heard_elsewhere(event)
        self._explain(event.key)

    def _explain(self, key: str) -> None:
        """Say why a command's key does nothing. Once a run of keys, which may be a sentence in the wrong pane."""
        if command := next((each for each in commands.COMMANDS.values() if key in each.keys(self.ui)), None):
            is_quiet = time.monotonic() - self._explained > _EXPLAINING
            if is_quiet and not command.applies(self.ui) and key not in self.active_bindings:
                self._explained = time.monotonic()
                self.notify(command.why_not(self.ui), title=command.title, severity="warning")

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget is self.notebook and self._timeline.shown:  # the last may not have been drawn yet
            self.on_notebook_chosen(Notebook.Chosen(self.notebook.selected or self._timeline.shown[-1]))
        self.keys.show(commands.hints(self.ui))

    # From the panes to the engine

    def on_notebook_chosen(self, event: Notebook.Chosen | TraceView.Chosen) -> None:
        if event.entry not in self._timeline.shown:  # the session or the branch changed since the key
            return
        self.following = event.entry is self._timeline.shown[-1]
        self.select(event.entry)
        if getattr(event, "opened", False):
            self.go_to(self.inspector.view)

    def on_trace_view_chosen(self, event: TraceView.Chosen) -> None:
        self.on_notebook_chosen(event)

    def on_tool_list_chosen(self, event: ToolList.Chosen) -> None:
        self.following = False
        self.select(event.item)
        if event.opened:
            self.action_run("tool.call" if isinstance(event.item, ToolSpec) else "source.open")

    def on_prompt_box_entered(self, event: PromptBox.Entered) -> None:
        self.ui.start(self.enter(event.text))

    async def enter(self, text: str) -> None:
        await chat.enter(self.ui, text)

    def on_approval_panel_wants_keys(self) -> None:
        if not self.approvals.has_focus_within and self.approvals.current:
            self._focus_before = self.focused
            self.go_to(self.approvals.view)

    def on_approval_panel_changed(self, event: ApprovalPanel.Changed) -> None:
        if event.current:
            self.select(event.current.question.call, reveal=False)
        else:
            self._give_back_focus(self.approvals)

    def on_approval_panel_chose(self, event: ApprovalPanel.Chose) -> None:
        from playground.tui.approval.choices import decide

        self.ui.start(decide(self.ui, event))

    def on_debugger_pane_commanded(self, event: DebuggerPane.Commanded) -> None:
        if run := self.engine.runner.running.get(event.call.id):
            run.answer(event.command)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "run" or commands.COMMANDS[str(parameters[0])].applies(self.ui)

    def action_run(self, name: str) -> None:
        self.ui.start(self._run(name))

    async def _run(self, name: str) -> None:
        """Keys queue up, so by now the command may no longer apply, or may have its dialog open already."""
        command = commands.COMMANDS[name]
        if command.applies(self.ui) and (self.app.screen is self or not self._commands_running[name]):
            self._commands_running[name] += 1
            try:
                await command.perform(self.ui)
            finally:
                self._commands_running[name] -= 1

    # Targets of clicks on key hints

    def action_inspect(self, tab: str) -> None:
        self.inspector.action_tab(tab)

    def action_approve(self, choice: str) -> None:
        self.approvals.choose(choice, time.monotonic())

    def action_debug(self, command: str) -> None:
        if self.debugger:
            self.debugger.action_send(command)
