"""The debugger pane: source, stack, locals and a pdb prompt for a paused call."""

from __future__ import annotations

from dataclasses import dataclass

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.strip import Strip

from playground.ipc.messages import DebuggerPause
from playground.sessions.entries import Call
from playground.text import one_line, place, short_path
from playground.tui.theme import BOLD, Palette
from playground.tui.widgets.bars import KeyBar, key_of
from playground.tui.widgets.lines import DrawingView
from playground.tui.widgets.page import Page
from playground.tui.widgets.styled_text import code_text, content, numbered, plain, wrapped
from playground.tui.widgets.text_box import TextBox

_KEYS = {"n": "next", "s": "step", "c": "continue", "r": "return", "u": "up", "d": "down", "q": "quit"}
_AROUND = 40
_LOG_LINES = 200


class DebuggerPane(Vertical):
    DEFAULT_CSS = """
    DebuggerPane { height: 58%; min-height: 14; border: round $warning; border-title-style: bold; }
    DebuggerPane > Horizontal { height: 1fr; }
    DebuggerPane #source { width: 3fr; }
    DebuggerPane #state { width: 2fr; padding-left: 1; }
    DebuggerPane #log { height: 4; padding-left: 1; border-top: solid $panel; }
    DebuggerPane TextBox, DebuggerPane TextBox:focus { margin: 0 1; background: $surface; }
    """
    BINDINGS = [
        *(
            Binding(key, f"send('{command}')", command.capitalize(), id=f"debugger.{command}")
            for key, command in _KEYS.items()
        ),
        Binding("p,colon", "prompt", "Type a pdb command or an expression", id="debugger.prompt"),
        Binding("escape", "leave_prompt", "Back to the source", id="debugger.source"),
    ]

    @dataclass
    class Commanded(Message):
        call: Call
        command: str

    def __init__(self, call: Call) -> None:
        super().__init__()
        self.call = call
        self.view = DrawingView(id="source")
        self.state = DrawingView(id="state")
        self.output = DrawingView(id="log")
        self._prompt = TextBox(placeholder="(Pdb) an expression or a command")
        self._keys = KeyBar()
        self._pause: DebuggerPause
        self._shown: DebuggerPause | None = None
        self._said: list[str] = []

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield self.view
            yield self.state
        yield self.output
        yield self._prompt
        yield self._keys

    def on_mount(self) -> None:
        hints = [(key_of(self, f"debugger.{each}"), each, f"screen.debug('{each}')") for each in _KEYS.values()]
        self._keys.show([*hints, (key_of(self, "debugger.prompt"), "pdb prompt", "screen.debug('')")])
        self.view.focus()
        self.call_after_refresh(self.update)

    def update(self) -> None:
        pause = self.call.live.pause if self.call.live else None
        if pause is None or pause["kind"] != "debugger" or pause is self._shown or not self.view.width:
            return
        self._pause = self._shown = pause
        how = "failed" if pause["after_failure"] else "paused"
        self.border_title = content(
            one_line(f"Debugger · {self.call.tool} {how} at {place(short_path(pause['file']), pause['line'])}")
        )
        # The source view already shows where pdb says that it stopped.
        self._said += [line for line in pause["output"].splitlines() if not line.startswith(("> /", "-> "))]
        self._said = self._said[-_LOG_LINES:]
        self.view.show(self._draw_source)
        self.state.show(self._draw_state, keep_place=True)
        self.output.show(
            lambda width, colours: wrapped(plain("\n".join(each[:2000] for each in self._said)), width, colours)
        )
        self.output.scroll_end(animate=False, force=True)
        marked = next((n for n, strip in enumerate(self.view.strips) if strip.text.lstrip().startswith("▶")), 0)
        self.view.scroll_to(y=max(marked - self.view.size.height // 2, 0), animate=False, force=True)

    def _draw_source(self, width: int, colours: Palette) -> list[Strip]:
        pause = self._pause
        first = max(pause["line"] - _AROUND, pause["first_line"])
        lines = code_text(pause["source"], "python", colours).split("\n")[first - pause["first_line"] :]
        return numbered(Text("\n").join(list(lines)[: 2 * _AROUND]), first, width, colours, pause["line"])

    def _draw_state(self, width: int, colours: Palette) -> list[Strip]:
        page = Page(width, colours)
        page.heading("Locals")
        for name, value in list(self._pause["locals"].items())[:100]:
            page.add(Text.assemble(plain(name, colours.primary), " = ", plain(value[:500]), overflow="fold"))
        page.heading("Stack")
        for frame in self._pause["stack"][::-1][:50]:
            file = place(frame["file"].rpartition("/")[2], frame["line"])
            where = f"{'▶' if frame['current'] else ' '} {frame['function']}  {file}"
            page.say(where, BOLD if frame["current"] else colours.muted)
        return page.strips

    def action_send(self, command: str) -> None:
        if self.call.live and self.call.live.pause and self.call.live.pause["kind"] != "debugger":
            return
        if command:
            self.post_message(self.Commanded(self.call, command))
        else:
            self.action_prompt()

    def action_prompt(self) -> None:
        self._prompt.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "leave_prompt" or self._prompt.has_focus

    def action_leave_prompt(self) -> None:
        self.view.focus()

    def on_text_box_submitted(self) -> None:
        if (command := self._prompt.text.strip()) and self.call.live and self.call.live.pause:
            self._said.append(f"(Pdb) {command}")
            self._prompt.set_text("")
            self.action_send(command)
