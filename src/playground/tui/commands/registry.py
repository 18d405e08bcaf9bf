"""What a command is."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from textual.binding import Binding

from playground.tui.widgets.bars import key_name
from playground.tui.workbench import Workbench

Action = Callable[[Workbench], Awaitable[None]]
TextAction = Callable[[Workbench, str], Awaitable[None]]


@dataclass(frozen=True)
class Condition:
    """When a command applies, and what to tell someone who asks for it at another time."""

    otherwise: str
    holds: Callable[[Workbench], bool]

    def __call__(self, ui: Workbench) -> bool:
        return self.holds(ui)


ALWAYS = Condition("", lambda ui: True)


def condition(otherwise: str) -> Callable[[Callable[[Workbench], bool]], Condition]:
    return lambda holds: Condition(otherwise, holds)


@dataclass(frozen=True)
class Command:
    """Something that the user can do. It is in the palette and in the help.

    Attributes:
        id: Names it in the `keys` setting.
        slash: Its name at the prompt, after a `/`.
    """

    id: str
    title: str
    run: Action
    key: str = ""
    applies: Condition = ALWAYS
    slash: str = ""

    def why_not(self, ui: Workbench) -> str:
        """Empty if it can run now."""
        return ui.overrides.why_not(self.id) or ("" if self.applies(ui) else self.applies.otherwise)

    async def perform(self, ui: Workbench) -> None:
        if why := ui.overrides.why_not(self.id):
            ui.notify(why, title=self.title, severity="warning")
        else:
            await (ui.overrides.action_for(self.id) or self.run)(ui)

    def binding(self) -> Binding:
        # Ahead of the text box's own keys, which include most Ctrl combinations, F6 and F7.
        is_first = self.key.startswith(("ctrl+", "f6", "f7"))
        # No terminal sends an id, which only holds the place of the key that the `keys` setting may give.
        return Binding(self.key or self.id, f"run('{self.id}')", self.title, id=self.id, priority=is_first)

    def keys(self, ui: Workbench) -> list[str]:
        return ui.settings.keys.get(self.id, self.key).split(",")

    def shown_key(self, ui: Workbench) -> str:
        return key_name(self.keys(ui)[0])


COMMANDS: dict[str, Command] = {}
SLASH_TEXT: dict[str, TextAction] = {}
STARTUPS: list[Action] = []


def command(
    id: str, title: str, key: str = "", applies: Condition = ALWAYS, slash: str = ""
) -> Callable[[Action], Action]:
    def register(run: Action) -> Action:
        COMMANDS[id] = Command(id, title, run, key, applies, slash)
        return run

    return register


def by_slash() -> dict[str, Command]:
    return {each.slash: each for each in COMMANDS.values() if each.slash}


def slash_text(id: str) -> Callable[[TextAction], TextAction]:
    """What runs in a command's place when its slash name is followed by text, as in `/model local`."""

    def register(run: TextAction) -> TextAction:
        SLASH_TEXT[id] = run
        return run

    return register


def at_startup(run: Action) -> Action:
    """Run once in the background, after the tools are on the screen."""
    STARTUPS.append(run)
    return run
