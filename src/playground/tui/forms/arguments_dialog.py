"""A call's arguments, as a form or as raw JSON."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static, TextArea
from textual.widgets.text_area import TextAreaTheme

from playground.errors import UsageError
from playground.ipc.definition import ToolSpec
from playground.text import as_json, one_line, strict_json
from playground.toolbox.source import Refused, Validated
from playground.tui.forms.fields import Field, ObjectEditor, fits_form
from playground.tui.theme import palette
from playground.tui.widgets.dialogs import Dialog, ErrorLine
from playground.tui.widgets.styled_text import content

Check = Callable[[dict[str, Any]], Awaitable[Validated]]


class ArgumentsDialog(Dialog[Validated]):
    """Closes only with arguments that the tool's own validator accepts. `draft` is what was last entered."""

    DEFAULT_CSS = """
    ArgumentsDialog > #box { width: 90; }
    ArgumentsDialog #fields { height: auto; max-height: 62vh; scrollbar-size-vertical: 1; }
    ArgumentsDialog #raw, ArgumentsDialog #raw:focus { height: auto; min-height: 6; max-height: 62vh; border: none; }
    """
    hints = {"form.run": "run", "form.state": "set/null/omit", "form.view": "form/JSON", "text.newline": "new line"}
    AUTO_FOCUS = ""
    BINDINGS = [
        Binding("ctrl+s", "submit", "Run", priority=True, id="form.run"),
        Binding("enter", "submit", "Run"),
        Binding("ctrl+t", "toggle_view", "Form or JSON", priority=True, id="form.view"),
    ]

    def __init__(self, title: str, spec: ToolSpec, values: dict[str, Any] | str, check: Check) -> None:
        """`values` may be text that is not yet valid JSON, for the user to correct."""
        super().__init__(title)
        self.draft = values
        self._spec, self._check = spec, check
        self._form: ObjectEditor | None = None
        self._holder = VerticalScroll(id="fields", can_focus=False)
        self._fault = ErrorLine()
        self._building = asyncio.Lock()
        """Held while the fields are replaced, when they cannot be read."""

    def body(self) -> ComposeResult:
        if self._spec.description:
            yield Static(content(one_line(self._spec.description, 160)), classes="explanation")
        yield self._holder
        yield self._fault

    async def on_mount(self) -> None:
        await self._show(raw=not fits_form(self._spec.input_schema, self.draft))

    async def _show(self, raw: bool) -> None:
        schema, draft = self._spec.input_schema, self.draft
        async with self._building:
            await self._holder.remove_children()
            self._fault.say("")
            self._form = None if raw else ObjectEditor(schema, schema, draft, "")
            text = content(draft).plain if isinstance(draft, str) else as_json(draft, 2)
            await self._holder.mount(self._form or self._json_editor(text))
            if self._form and not schema.get("properties"):
                await self._holder.mount(Static("This tool has no parameters."))
        # Scrolling to the first box would put its name out of sight.
        self.set_focus(next(iter(self.focus_chain), None), scroll_visible=False)

    def _json_editor(self, text: str) -> TextArea:
        """Coloured as JSON is everywhere else. Textual's own colours suit only a dark background."""
        colours, editor = palette(self.app), TextArea(text, language="json", id="raw")
        styles = {"json.label": colours.primary, "string": colours.success, "number": colours.warning}
        styles |= {"boolean": colours.accent, "json.null": colours.accent}
        editor.register_theme(TextAreaTheme("playground", syntax_styles=styles))
        editor.theme = "playground"
        return editor

    def _read(self) -> dict[str, Any] | None:
        if self._building.locked() or not self._holder.children:
            return None
        if self._form:
            values = self._form.value()
        else:
            self.draft = self.query_one("#raw", TextArea).text
            try:
                values = strict_json(self.draft)
            except ValueError as error:
                self._fault.say(f"This is not JSON: {error}")
                return None
        if not isinstance(values, dict):
            self._fault.say("The arguments must be a JSON object.")
            return None
        self.draft = values
        return values

    async def action_toggle_view(self) -> None:
        if (values := self._read()) is None:
            return
        if self._form or fits_form(self._spec.input_schema, values):
            await self._show(raw=self._form is not None)
        else:
            self._fault.say("The form has no field for some of these names, so they stay as JSON.")

    def action_cancel(self) -> None:
        self._read()
        super().action_cancel()

    def on_text_box_submitted(self) -> None:
        self.action_submit()

    def action_submit(self) -> None:
        self.run_worker(self._submit, exclusive=True)  # type: ignore[arg-type]

    async def _submit(self) -> None:
        async with self._building:
            pass
        if (values := self._read()) is None:
            return
        try:
            self.dismiss(await self._check(values))
        except Refused as refusal:
            self._show_faults(refusal.fields or {"": str(refusal)})
        except UsageError as error:
            self._fault.say(str(error))

    def _show_faults(self, faults: dict[str, str]) -> None:
        """Each goes beside the innermost field on its path."""
        fields = {field.path: field for field in self.query(Field)}
        placed: dict[str, list[str]] = {}
        for path, fault in faults.items():
            home = max((each for each in fields if f"{path}.".startswith(f"{each}.")), key=len, default="")
            rest = path.removeprefix(home).lstrip(".")
            placed.setdefault(home, []).append(f"{rest}: {fault}" if rest else fault)
        for path, field in fields.items():
            field.fault.say("; ".join(placed.get(path, [])))
        self._fault.say("; ".join(placed.pop("", [])))
        if placed:
            self.call_after_refresh(fields[next(iter(placed))].scroll_visible, animate=False)
