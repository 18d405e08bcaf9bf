"""The `Workbench` of the real app."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable
from typing import Any, Literal

from textual.content import Content
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import TextArea

from playground.engine.engine import Engine
from playground.errors import UsageError
from playground.sessions.entries import Entry
from playground.sessions.session import Session
from playground.tui import theme
from playground.tui.editor import Editor, editor_command
from playground.tui.faults import SurvivingApp
from playground.tui.main import MainScreen
from playground.tui.workbench import Overrides, Place, Selected, T, Workbench


class AppWorkbench(Workbench):
    main: MainScreen

    def __init__(self, app: SurvivingApp, engine: Engine) -> None:
        super().__init__(engine)
        self.drafts: dict[str, dict[str, Any] | str] = {}
        self.overrides = Overrides()
        self._app = app
        self.editor = Editor()
        self._editing = False

    def open_session(self, session: Session) -> None:
        self._engine.open(session)
        self.listen()
        self.main.sync()

    def listen(self) -> None:
        self.session.listeners.append(self.main.changed)
        self.session.on_warning = lambda message: self.notify(message, severity="error", timeout=30)
        for notice in self.session.notices:
            self.notify(notice, severity="warning", timeout=15)

    @property
    def selected(self) -> Selected:
        return self.main.selected

    def select(self, selected: Selected) -> None:
        self.main.select(selected)

    def choose(self, entry: Entry) -> None:
        self.main.on_notebook_chosen(self.main.notebook.Chosen(entry))

    def follow(self) -> None:
        self.main.follow()

    def _places(self) -> dict[Place, tuple[Widget, Widget]]:
        """Each with the part of it that takes the keyboard."""
        main = self.main
        return {
            "tools": (main.tools, main.tools.list),
            "notebook": (main.notebook, main.notebook),
            "prompt": (main.prompt, main.prompt.box),
            "inspector": (main.inspector, main.inspector.view),
        }

    @property
    def place(self) -> Place | None:
        around = self.main.focused.ancestors_with_self if self.main.focused else []
        return next((place for place, (pane, _) in self._places().items() if pane in around), None)

    @property
    def takes_letters(self) -> bool:
        main = self.main
        in_debugger = main.debugger is not None and main.debugger.has_focus_within
        return isinstance(main.focused, TextArea) or main.approvals.has_focus_within or in_debugger

    def go_to(self, place: Place) -> None:
        self.main.go_to(self._places()[place][1])

    @property
    def tab(self) -> str:
        return self.main.inspector.tab

    def show_tab(self, tab: str) -> None:
        self.main.inspector.action_tab(tab)
        if self.main.has_class("-narrow"):
            self.go_to("inspector")

    def accept_prompt(self, is_password: bool = False) -> None:
        self.main.prompt.accept(is_password)

    def add_to_prompt(self, text: str) -> None:
        box = self.main.prompt.box
        box.set_text("\n\n".join(filter(None, [box.text.strip(), text])))
        self.go_to("prompt")

    def notify(
        self, message: str, *, title: str = "", severity: SeverityLevel = "information", timeout: float | None = None
    ) -> None:
        self._app.notify(message, title=title, severity=severity, timeout=timeout)

    async def ask(self, dialog: Screen[T]) -> T:
        return await self._app.push_screen_wait(dialog)

    def set_badge(self, name: str, badge: Content | None) -> None:
        self.main.header.set_badge(name, badge)

    def copy(self, text: str) -> None:
        self._app.copy_to_clipboard(text)

    async def edit(self, file: str, line: int | None) -> None:
        if self._editing:  # a repeated key, read before the terminal was handed over
            return
        app, words = self._app, editor_command(file, line)
        self._editing = True
        # The loop keeps running, so that calls and reloads go on while the editor has the terminal.
        with app.batch_update(), contextlib.nullcontext() if app.is_headless else app.suspend():
            fault = await self.editor.run(words)
        self._editing = False
        app.refresh(layout=True)
        if fault:
            raise UsageError(f"{words[0]} {fault}.")

    def open_bar(self) -> bool:
        inspector = self.main.inspector
        if on_bar := bool(inspector.tab == "Trace" and inspector.trace.has_focus and inspector.trace.bar):
            inspector.trace.action_open()
        return on_bar

    def show(self, screen: Literal["help", "palette", "themes", "trace"]) -> None:
        if screen == "palette":
            self._app.action_command_palette()
        elif screen == "themes":
            self._app.search_themes()
        elif screen == "help":
            from playground.tui.help import help_page
            from playground.tui.widgets.dialogs import PageDialog

            keys = self.settings.keys
            self._app.push_screen(PageDialog("Keys", lambda width, colours: help_page(keys, width, colours)))
        else:
            from playground.tui.traces.wide import WideTrace

            main = self.main
            self._app.push_screen(
                WideTrace(main.inspector.trace, self.timeline, self.selected, main.on_trace_view_chosen)
            )

    def toggle_theme(self) -> None:
        self._app.theme = (theme.LIGHT if self._app.current_theme.dark else theme.DARK).name

    async def quit(self) -> None:
        await self._app.action_quit()

    def start(self, work: Awaitable[object]) -> None:
        async def guarded() -> None:
            try:
                await work
            except UsageError as error:
                self.notify(str(error), severity="warning")
            except Exception as error:
                self._app.report(error, always=True)
            self.main.changed()

        self._app.run_worker(guarded, name="command")  # type: ignore[arg-type]

    def later(self, work: Callable[..., object], *arguments: object) -> None:
        self._app.call_later(work, *arguments)

    def redraw(self, now: bool = False) -> None:
        if now:
            self.main.sync()
        else:
            self.main.changed()
