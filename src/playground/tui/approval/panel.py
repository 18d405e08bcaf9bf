"""The calls that wait for the user's decision."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import ActiveBinding, Binding
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widgets import Static

from playground.analysis.effect_rows import last_time
from playground.engine.approval import Decision, Question
from playground.text import count, one_line
from playground.tui.approval.lone_keys import LoneKeys
from playground.tui.theme import BOLD, Palette
from playground.tui.widgets.bars import key_hints, key_of
from playground.tui.widgets.lines import DrawingView
from playground.tui.widgets.styled_text import content, plain, value_text, wrapped
from playground.tui.widgets.text_box import TextBox

READING_TIME = 0.3
"""Seconds after a call is drawn in which no key can be meant for it."""

_SHOWN = 20_000


@dataclass(eq=False)
class Pending:
    question: Question
    decision: asyncio.Future[Decision]
    shown: float = math.inf
    """When it came into sight. Never, as long as it has not."""

    def decide(self, decision: Decision) -> None:
        if not self.decision.done():
            self.decision.set_result(decision)


class _Values(DrawingView):
    """Has the keyboard while the panel does. Says how much is out of sight whenever that changes."""

    typing: LoneKeys
    painted: Callable[[], None]

    class Moved(Message):
        pass

    def on_key(self, event: events.Key) -> None:
        if self.typing.take(event):
            event.stop()
            event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self.typing.write(event.text.replace("\r\n", "\n").replace("\r", "\n"))

    def on_blur(self) -> None:
        self.typing.give_up()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.post_message(self.Moved())

    def on_resize(self) -> None:
        self.post_message(self.Moved())

    def render_lines(self, crop: Region) -> list[Strip]:
        self.painted()
        return super().render_lines(crop)

    def redraw(self) -> None:
        super().redraw()
        self.styles.height = max(min(len(self.strips), self.app.size.height * 2 // 5), 1)
        self.post_message(self.Moved())


class ApprovalPanel(Vertical):
    """Is the engine's approver. What a key does beyond a plain yes is the screen's business."""

    DEFAULT_CSS = """
    ApprovalPanel {
        display: none; height: auto; padding-left: 1;
        border: round $warning 50%; border-title-color: $warning; border-title-style: bold;
        border-subtitle-color: $warning; border-subtitle-style: bold reverse;
    }
    ApprovalPanel:focus-within { border: round $warning; background: $warning 5%; }
    ApprovalPanel > Static { margin-top: 1; }
    """
    BINDINGS = [
        Binding("y", "choose('run')", "Run the call", id="approval.run"),
        Binding("n", "choose('deny')", "Deny it, with an optional reason", id="approval.deny"),
        Binding("e", "choose('edit')", "Edit its arguments, then run it", id="approval.edit"),
        Binding("m", "choose('answer')", "Answer in the tool's place", id="approval.answer"),
        Binding("a", "choose('always')", "Always allow this tool in this session", id="approval.always"),
        Binding("s", "choose('save')", "Always allow it, and save the rule", id="approval.save"),
        Binding("Y", "choose('run_all')", "Run all that were shown", id="approval.run_all"),
        Binding("N", "choose('deny_all')", "Deny all that were shown", id="approval.deny_all"),
        Binding("left", "move(-1)", "Previous call", priority=True, id="approval.previous"),
        Binding("right", "move(1)", "Next call", priority=True, id="approval.next"),
    ]

    @dataclass
    class Chose(Message):
        choice: str
        current: Pending
        waiting: list[Pending]

    @dataclass
    class Changed(Message):
        """The call in question is another, or there is none."""

        current: Pending | None

    class WantsKeys(Message):
        pass

    def __init__(self, is_typing: Callable[[], bool], prompt: TextBox, go_to_prompt: Callable[[], None]) -> None:
        super().__init__()
        self.pending: list[Pending] = []
        self.view = _Values(self._draw)
        self._keys = Static()
        self._keys.auto_links = False
        self._is_typing, self._prompt = is_typing, prompt
        self._claimed = 0.0
        self._chosen: Pending | None = None
        self._lines: dict[Pending, range] = {}
        """Where each call was drawn, until the panel has caught up with its end."""
        self._key_time = 0.0
        self._aims: list[Pending] = []
        """The calls that the held keys were pressed for."""
        self._widening: tuple[str, Pending, str] | None = None
        """A choice that adds a rule and waits for its second step, with its call and the letter that began it."""
        self.typing = self.view.typing = LoneKeys(self.view, self, self._write, go_to_prompt)
        self.view.painted = self._note_shown

    def compose(self) -> ComposeResult:
        yield self.view
        yield self._keys

    async def ask(self, question: Question) -> Decision:
        item = Pending(question, asyncio.get_running_loop().create_future())
        self.pending.append(item)
        self.call_later(self._update)
        self.call_later(self._claim_keys)
        try:
            return await item.decision
        finally:
            self.pending.remove(item)
            self.call_later(self._update)

    def _claim_keys(self) -> None:
        """Never from someone in the middle of a sentence: their next letter would be a decision."""
        if not self.pending or self.has_focus_within:
            return
        if self._is_typing():
            self.set_timer(0.1, self._claim_keys)
        else:
            self._claimed = time.monotonic()
            self.post_message(self.WantsKeys())

    def on_descendant_focus(self) -> None:
        self._set_title()

    def on_descendant_blur(self) -> None:
        self._set_title()

    def _set_title(self) -> None:
        waiting = len(self._open)
        how = " · Tab to decide" if not self.view.has_focus else " · ← → chooses" if waiting > 1 else ""
        if self.typing.keys:
            how = f" · {''.join(key.character or '' for key in self.typing.keys)} counts in a moment, or on Enter"
        self.border_title = content((f"{waiting} calls wait" if waiting > 1 else "Run this call?") + how)

    @property
    def _open(self) -> list[Pending]:
        return [item for item in self.pending if not item.decision.done()]

    @property
    def current(self) -> Pending | None:
        """The chosen call or, once that is over, the one after it."""
        waiting, drawn = self._open, list(self._lines)
        onward = drawn[drawn.index(self._chosen) :] if self._chosen in self._lines else [self._chosen]
        return next((each for each in [*onward, *reversed(drawn), *waiting] if each in waiting), None)

    @property
    def ready(self) -> bool:
        """Whether a key pressed now would count."""
        now = time.monotonic()
        quiet = self.typing.is_quiet(now) and not self.typing.keys
        is_read = list(self._lines) == self._open and {self.current, *self._in_sight()} <= set(self._read_by(now))
        return self.view.has_focus and quiet and is_read

    def _in_sight(self) -> list[Pending]:
        top, height = self.view.scroll_offset.y, self.view.size.height
        return [item for item, lines in self._lines.items() if lines.start < top + height and top < lines.stop]

    def _note_shown(self) -> None:
        for item in self._in_sight():
            if item.shown == math.inf:
                item.shown = time.monotonic()
                self.call_later(self._show_keys)

    def _forget_if_withdrawn(self) -> None:
        """Others move into a withdrawn call's place, where a key that was meant for it must not find them."""
        if any(item.decision.cancelled() for item in self._lines):
            for item in self._open:
                if item is not self._chosen:
                    item.shown = math.inf

    def _read_by(self, when: float) -> list[Pending]:
        """The calls that a key pressed then can have been meant for."""
        self._forget_if_withdrawn()
        return [item for item in self._open if when > max(item.shown, self._claimed) + READING_TIME]

    def _update(self) -> None:
        self._forget_if_withdrawn()
        self._chosen = current = self.current
        self._lines = {}
        self.post_message(self.Changed(current))
        self.display = current is not None
        if self._widening and self._widening[1] is not current:
            self._widening = None
        if current is None:
            return
        self._set_title()
        self.view.show(self._draw, keep_place=True)
        if current in self._lines:
            self.view.scroll_to(y=self._lines[current].start, animate=False, force=True, immediate=True)
        self._show_keys()

    def _show_keys(self) -> None:
        if (current := self.current) is None:
            return
        waiting = self._open
        hints = [(each, each) for each in ("run", "deny", "edit", "answer")]
        hints = hints if current.question.validated.spec.runnable else [hints[3], hints[1]]
        hints = hints[:2] if current.question.validated.why_fixed else hints
        which = "shown" if any(item.shown == math.inf for item in waiting) else "all"
        for_all = [(f"run {which}", "run_all"), (f"deny {which}", "deny_all")] if len(waiting) > 1 else []
        rule = current.question.always
        rows = [
            *([hints + for_all] if self.app.size.width > 150 or self.screen.has_class("-narrow") else [hints, for_all]),
            [(f"always: {one_line(str(rule), 40)}", "always"), ("and save", "save")] if rule else [],
        ]
        if self._widening:
            lasting = "for good, in playground.toml" if self._widening[0] == "save" else "in this session"
            rows = [[(f"confirm: {one_line(str(rule), 40)} {lasting}", "run"), ("back", "deny")]]
        lines = (
            key_hints((key_of(self, f"approval.{name}"), label, f"screen.approve('{name}')") for label, name in each)
            for each in rows
            if each
        )
        self._keys.update(Content("\n").join(Content("  ").join(line) for line in lines))

    def _draw(self, width: int, colours: Palette) -> list[Strip]:
        strips: list[Strip] = []
        self._forget_if_withdrawn()
        self._chosen, self._lines = self.current, {}
        for item in self._open:
            top, question = len(strips), item.question
            sign, style = ("▶ ", colours.warning + BOLD) if item is self._chosen else ("  ", BOLD)
            client = question.call.proposed.client
            lines = [plain(sign + question.call.tool + (f", for {client}" if client else ""), style)]
            lines += [plain(question.why, colours.warning)] if question.why else []
            lines += _argument_lines(question.validated.values, colours, _SHOWN // len(self._open))
            lines += [plain(line, colours.muted) for line in last_time(question.earlier, width - 4)]
            strips += [strip for n, line in enumerate(lines) for strip in wrapped(line, width, colours, 4 if n else 0)]
            self._lines[item] = range(top, len(strips))
        return strips

    def on__values_moved(self) -> None:
        hidden = max(len(self.view.strips) - self.view.size.height, 0) if self.view.size.height else 0
        self.border_subtitle = f"{count(hidden, 'line')} out of sight: ↑ ↓" if hidden else ""

    def on_key(self, event: events.Key) -> None:
        self._key_time = event.time

    # What `LoneKeys` needs: someone who has not noticed the question types a sentence, and it must not answer.

    def _binding(self, key: events.Key) -> ActiveBinding | None:
        return self.screen.active_bindings.get(key.key)

    def _choice(self, key: events.Key) -> str | None:
        active = self._binding(key)
        return _CHOICES.get(active.binding.id or "") if active else None

    def means_something(self, keys: list[events.Key]) -> bool:
        if self._widening:
            return len(keys) == 1 and self._choice(keys[0]) in ("run", "deny")
        return bool(self._binding(keys[0])) if len(keys) == 1 else all(self._choice(key) == "run" for key in keys)

    def held(self, keys: list[events.Key]) -> None:
        if keys:
            others = [item for item in [self.current, *self._open] if item and item not in self._aims[: len(keys) - 1]]
            self._aims = [*self._aims[: len(keys) - 1], *others[:1]]
        self._set_title()

    def lone(self, keys: list[events.Key]) -> None:
        for key, item in zip(keys, self._aims, strict=False):
            if choice := self._choice(key):
                self.choose(choice, key.time, item, key.character or "")
            elif active := self._binding(key):
                self.app.call_later(self.app.run_action, active.binding.action, active.node)

    def _write(self, text: str) -> None:
        begun, self._widening = self._widening[2] if self._widening else "", None
        self._prompt.insert(begun + text)
        self._show_keys()

    def action_move(self, step: int) -> None:
        if current := self.current:
            self._chosen = self._open[(self._open.index(current) + step) % len(self._open)]
        self._update()

    def action_choose(self, choice: str) -> None:
        self.choose(choice, self._key_time)

    def choose(self, choice: str, when: float, item: Pending | None = None, letter: str = "") -> None:
        """`when` the key was pressed, which may be well before it is handled."""
        seen = self._read_by(when)
        if (item := item or self.current) is None or item not in seen:
            return
        widening, self._widening = self._widening, None
        if widening:
            if choice == "run" and item is widening[1]:
                self.post_message(self.Chose(widening[0], item, seen))
        elif choice in ("always", "save") and item.question.always:
            self._widening = choice, item, letter
        else:
            self.post_message(self.Chose(choice, item, seen))
        self._show_keys()


_CHOICES = {
    f"approval.{choice}": choice
    for choice in ("run", "deny", "edit", "answer", "always", "save", "run_all", "deny_all")
}


def _argument_lines(values: dict[str, Any], colours: Palette, room: int) -> list[Text]:
    """Strings keep their quotes, so that spaces at their ends and "5" against 5 can be seen."""
    lines: list[Text] = []
    for number, (name, value) in enumerate(values.items()):
        if room <= 0:
            return [
                *lines,
                Text(f"{count(len(values) - number, 'more argument')} not shown: e shows all", colours.error + BOLD),
            ]
        text, more = value_text(value, colours, max(room // 2, 500))
        if isinstance(value, str) and value:
            opening, closing = ('"\n', '\n"') if "\n" in text.plain else ('"', '"')
            text = Text.assemble((opening, colours.muted), text, ("" if more else closing, colours.muted))
        lines.append(Text.assemble(plain(name, colours.primary), " ", text, overflow="fold"))
        if more:
            lines.append(Text("The rest of this value is not shown: e shows all", colours.error + BOLD))
        room -= len(text) + 100
    return lines or [Text("no arguments", colours.muted)]
