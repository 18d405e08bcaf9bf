"""The model's settings."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from rich.segment import Segment
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Checkbox, Input, Select, SelectionList, Static

from playground.errors import UsageError
from playground.ipc.definition import ToolSpec
from playground.sessions.events import ModelConfig
from playground.sessions.history import CHOICES
from playground.sessions.providers import is_ollama
from playground.text import one_line, visible
from playground.tui.widgets.dialogs import Dialog, ErrorLine
from playground.tui.widgets.styled_text import content
from playground.tui.widgets.text_box import TextBox

_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh")
_DEFAULT = "the model's default"


class _ToolList(SelectionList[str]):
    """With a tick for a tool that is offered: Textual's own box differs by colour alone."""

    def render_line(self, y: int) -> Strip:
        segments, index = list(super().render_line(y)), self.scroll_offset.y + y
        if index < self.option_count:
            mark = "✓" if self.get_option_at_index(index).value in self.selected else " "
            segments[1] = Segment(mark, segments[1].style)
        return Strip(segments)


class SettingsDialog(Dialog[dict[str, Any]]):
    """Closes with the changes for `Engine.configure`."""

    DEFAULT_CSS = """
    SettingsDialog > #box { width: 90; }
    SettingsDialog #fields { height: auto; max-height: 66vh; scrollbar-size-vertical: 1; }
    SettingsDialog .row { height: auto; }
    SettingsDialog .row.-apart { margin-top: 1; }
    SettingsDialog .label { width: 18; }
    SettingsDialog .label.-current { color: $primary; text-style: bold; }
    SettingsDialog .control { width: 1fr; }
    SettingsDialog #fields Input, SettingsDialog #fields SelectCurrent { padding: 0 1; }
    SettingsDialog #fields TextBox { min-height: 2; max-height: 6; }
    SettingsDialog #fields SelectionList { height: auto; max-height: 30vh; scrollbar-size-vertical: 1; }
    SettingsDialog #fields SelectOverlay { background: $panel; }
    """
    hints = {"model.settings.apply": "apply", "tab": "next", "model.settings.tools": "all/no tools"}
    hints |= {"text.newline": "new line"}
    AUTO_FOCUS = "Input"
    BINDINGS = [
        Binding("ctrl+s", "submit", "Apply", priority=True, id="model.settings.apply"),
        Binding("ctrl+t", "toggle_tools", "Offer all tools, or none", priority=True, id="model.settings.tools"),
    ]

    def __init__(self, config: ModelConfig, tools: dict[str, ToolSpec]) -> None:
        super().__init__(one_line(f"Settings for {config.model or 'the model'}", 60))
        self._config, self._tools = config, tools
        self._temperature, self._max_tokens = _number_box(config.temperature), _number_box(config.max_tokens)
        self._effort = _menu(["", *_EFFORTS], config.reasoning_effort or "")
        self._choice = _menu([*CHOICES, *tools], config.tool_choice)
        self._system = TextBox(config.system, "none")
        self._contexts = Checkbox("add each tool's prompt_context", config.prompt_context, compact=True)
        self._offered = _ToolList(*((content(name), name, name not in config.withheld) for name in tools), compact=True)
        self._fault = ErrorLine()

    def body(self) -> ComposeResult:
        with VerticalScroll(id="fields", can_focus=False):
            yield _row("Temperature", self._temperature)
            yield _row("Max tokens", self._max_tokens)
            yield _row("Reasoning effort", self._effort)
            yield _row("Tool choice", self._choice)
            if is_ollama(self._config.model):
                yield _row(
                    "", Static("Ollama cannot be made to call a tool. A choice only narrows what it is offered.")
                )
            yield _row("System prompt", self._system, apart=True)
            if any(spec.prompt_context for spec in self._tools.values()):
                yield _row("", self._contexts)
            yield _row("Offered tools", self._offered, apart=True)
        yield self._fault

    def on_descendant_focus(self) -> None:
        for row in self.query(".row"):
            row.children[0].set_class(row.has_focus_within, "-current")

    def on_input_submitted(self) -> None:
        self.action_submit()

    def on_text_box_submitted(self) -> None:
        self.action_submit()

    def action_toggle_tools(self) -> None:
        if len(self._offered.selected) == len(self._tools):
            self._offered.deselect_all()
        else:
            self._offered.select_all()

    def action_submit(self) -> None:
        try:
            self.dismiss(self._changes())
        except UsageError as error:
            self._fault.say(str(error))

    def _changes(self) -> dict[str, Any]:
        config, choice, offered = self._config, self._choice.value, self._offered.selected
        if choice not in ("auto", "none") and not (offered if choice == "required" else choice in offered):
            raise UsageError(f"The tool choice is {choice}, but no such tool is offered.")
        # A withheld tool that is not loaded just now stays withheld.
        withheld = {name for name in (*config.withheld, *self._tools) if name not in offered}
        return {
            "temperature": _number(self._temperature, float, 0, "Temperature must be a number, 0 or more"),
            "max_tokens": _number(self._max_tokens, int, 1, "Max tokens must be a whole number above zero"),
            "reasoning_effort": self._effort.value or None,
            "tool_choice": choice,
            "system": config.system if self._system.text == visible(config.system) else self._system.text.strip(),
            "prompt_context": self._contexts.value,
            "withheld": config.withheld if withheld == set(config.withheld) else tuple(sorted(withheld)),
        }


def _row(label: str, control: Widget, apart: bool = False) -> Horizontal:
    control.add_class("control")
    return Horizontal(Static(label, classes="label"), control, classes="row -apart" if apart else "row")


def _menu(values: Iterable[str], current: str) -> Select[str]:
    options = [(content(value or _DEFAULT), value) for value in dict.fromkeys([*values, current])]
    return Select(options, value=current, allow_blank=False, compact=True)


def _number_box(value: float | None) -> Input:
    return Input("" if value is None else str(value), _DEFAULT, compact=True)


def _number(box: Input, kind: type[float], least: int, rule: str) -> float | None:
    if not (text := box.value.strip()):
        return None
    try:
        number = kind(text)
    except ValueError:
        number = math.nan
    if not least <= number < 1e15:
        box.focus()
        raise UsageError(f"{rule}, not {one_line(text, 30)}. Leave it empty for the default.")
    return number
