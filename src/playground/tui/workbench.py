"""All that a command may touch: the engine's verbs, the selection, and ways to speak to the user."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any, Literal, TypeVar

from textual.content import Content
from textual.notifications import SeverityLevel
from textual.screen import Screen

from playground.sessions.entries import Entry
from playground.sessions.session import Session
from playground.tui.verbs import EngineVerbs
from playground.tui.verbs import Selected as Selected

T = TypeVar("T")
Place = Literal["tools", "notebook", "prompt", "inspector"]


class Overrides:
    """How commands differ where the tools and the model are not our own. By default, not at all."""

    def why_not(self, command: str) -> str:
        return ""

    def action_for(self, command: str) -> Callable[[Workbench], Awaitable[None]] | None:
        return None


class Workbench(EngineVerbs):
    """`AppWorkbench` supplies the methods, so that commands need not import the screens."""

    overrides: Overrides
    drafts: dict[str, dict[str, Any] | str]
    """What was last entered in each tool's form."""

    def open_session(self, session: Session) -> None: ...

    # The selection and the keyboard

    @property
    def selected(self) -> Selected: ...

    def select(self, selected: Selected) -> None: ...

    def choose(self, entry: Entry) -> None:
        """Select a cell as a click does, so that the selection stays there while calls arrive."""

    def follow(self) -> None:
        """Keep the selection up with whatever happens next."""

    @property
    def place(self) -> Place | None:
        """Where the keyboard is."""

    @property
    def takes_letters(self) -> bool:
        """Whether that place has a use of its own for characters."""

    def go_to(self, place: Place) -> None: ...

    @property
    def tab(self) -> str:
        """The inspector's."""

    def show_tab(self, tab: str) -> None: ...

    def accept_prompt(self, is_password: bool = False) -> None:
        """Clear the prompt, once what was entered has been taken."""

    def add_to_prompt(self, text: str) -> None:
        """After what is there, for the user to send."""

    # The user

    def notify(
        self, message: str, *, title: str = "", severity: SeverityLevel = "information", timeout: float | None = None
    ) -> None: ...

    async def ask(self, dialog: Screen[T]) -> T:
        """Open a dialog and wait for what it closes with."""

    def set_badge(self, name: str, badge: Content | None) -> None:
        """Add to the top line, or take away."""

    def copy(self, text: str) -> None: ...

    async def edit(self, file: str, line: int | None) -> None:
        """Hand the terminal to the user's editor. Raises `UsageError`."""

    def open_bar(self) -> bool:
        """View the values of the trace's bar, if the keyboard is on one."""

    def show(self, screen: Literal["help", "palette", "themes", "trace"]) -> None: ...

    def toggle_theme(self) -> None: ...

    async def quit(self) -> None: ...

    # Work

    def start(self, work: Awaitable[object]) -> None:
        """Run in the background, where `ask` may be used. A failure is shown and the app goes on."""

    def later(self, work: Callable[..., object], *arguments: object) -> None:
        """For an engine's listener, which may be called outside the app's context."""

    def redraw(self, now: bool = False) -> None: ...
