"""The widgets of a form. A field is omitted, null, or has a value, and an empty value is a value."""

from __future__ import annotations

from typing import Any, Literal

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Button, Select, Static

from playground.authoring.schemas import Schema
from playground.engine.arguments import json_types, typed_value
from playground.text import as_json, one_line, visible
from playground.tui.forms.shapes import choices, facts, type_name, without_null
from playground.tui.widgets.dialogs import ErrorLine
from playground.tui.widgets.styled_text import content
from playground.tui.widgets.text_box import TextBox

OMITTED: Any = object()

State = Literal["value", "null", "omitted"]
_STATE_LABELS: dict[State, str] = {"value": "● set", "null": "○ null", "omitted": "○ omitted"}
_MOST_ITEMS = 30


class ValueEditor(Vertical):
    """Edits one value. It posts `Touched` when the user gives it one."""

    DEFAULT_CSS = "ValueEditor { height: auto; }"

    class Touched(Message):
        pass

    def value(self) -> Any:
        raise NotImplementedError

    def open(self) -> None:
        """The field now has a value."""


class TextEditor(ValueEditor):
    """A string as it is typed; anything else as JSON, or as text where it does not parse."""

    def __init__(self, schema: Schema, root: Schema, value: Any, as_string: bool) -> None:
        super().__init__()
        self._as_string = as_string
        self._types = json_types(schema, root)
        self._initial = "" if value is OMITTED else value if as_string else as_json(value)
        self._box = TextBox(self._initial)

    def compose(self) -> ComposeResult:
        yield self._box

    def on_mount(self) -> None:
        self._box.move_cursor(self._box.document.end)

    def on_text_area_changed(self, event: Message) -> None:
        event.stop()
        self.post_message(self.Touched())

    def value(self) -> Any:
        text = self._box.text
        if self._as_string:
            return text
        # A leading quote asks for JSON, which is how a string with hidden characters is shown.
        return (
            typed_value(text, set() if text.startswith('"') else self._types - {"string"}) if text.strip() else OMITTED
        )


class ChoiceEditor(ValueEditor):
    def __init__(self, values: list[Any], value: Any) -> None:
        super().__init__()
        self._values = values
        options = [(content(one_line(each) or '""'), index) for index, each in enumerate(values)]
        self._initial = Select.NULL if value is OMITTED else values.index(value)
        self._select = Select[int](options, value=self._initial, prompt="choose…", compact=True)

    def compose(self) -> ComposeResult:
        yield self._select

    def on_select_changed(self, event: Select.Changed) -> None:
        event.stop()
        if event.value != self._initial:
            self._initial = -1
            self.post_message(self.Touched())

    def value(self) -> Any:
        return OMITTED if self._select.selection is None else self._values[self._select.selection]


class ObjectEditor(ValueEditor):
    """Builds its fields only once it has a value, so a schema that contains itself has an end."""

    def __init__(self, schema: Schema, root: Schema, value: Any, path: str) -> None:
        super().__init__()
        self._schema, self._root, self._value, self._path = schema, root, value, path
        self._fields: dict[str, Field] | None = None

    def compose(self) -> ComposeResult:
        yield from [Button("+ fill in", compact=True)] if self._value is OMITTED else self._build()

    def _build(self) -> list[Field]:
        given = {} if self._value is OMITTED else self._value
        required = self._schema.get("required", [])
        self._fields = {
            name: Field(
                name, f"{self._path}.{name}".lstrip("."), schema, self._root, name in required, given.get(name, OMITTED)
            )
            for name, schema in self._schema.get("properties", {}).items()
        }
        return list(self._fields.values())

    def open(self) -> None:
        if self._fields is None:
            self.remove_children()
            self.mount_all(self._build())
            self.call_after_refresh(_focus_inside, self)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        event.stop()
        self.post_message(self.Touched())

    def value(self) -> Any:
        values = {name: field.value() for name, field in (self._fields or {}).items()}
        return {name: value for name, value in values.items() if value is not OMITTED}


class ListEditor(ValueEditor):
    def __init__(self, schema: Schema, root: Schema, value: Any, path: str) -> None:
        super().__init__()
        self._schema, self._root, self._path = schema.get("items", {}), root, path
        self._items: list[Field] = []
        for item in [] if value is OMITTED else value:
            self._new_item(item)
        self._add = Button("+ add", compact=True)

    def _new_item(self, value: Any) -> Field:
        number = len(self._items)
        self._items.append(
            Field(f"[{number}]", f"{self._path}.{number}", self._schema, self._root, True, value, removable=True)
        )
        return self._items[-1]

    def compose(self) -> ComposeResult:
        yield from self._items
        yield self._add

    def on_button_pressed(self, event: Button.Pressed) -> None:
        event.stop()
        self.mount(item := self._new_item(OMITTED), before=self._add)
        self.call_after_refresh(_focus_inside, item)
        self.post_message(self.Touched())

    def on_field_removed(self, event: Field.Removed) -> None:
        event.stop()
        if event.field not in self._items:  # the key came twice
            return
        self._items.remove(event.field)
        event.field.remove()
        self._add.focus()
        for number, item in enumerate(self._items):
            item.renumber(f"[{number}]", f"{self._path}.{number}")

    def value(self) -> Any:
        # An item left blank goes on as null, so that the validator names it and no other item moves.
        return [None if (value := item.value()) is OMITTED else value for item in self._items]


def _focus_inside(widget: Widget) -> None:
    for each in widget.query("TextBox, Select, Button").results(Widget):
        each.focus()
        return


def fits_form(schema: Schema, value: Any) -> bool:
    return isinstance(value, dict) and set(value) <= set(schema.get("properties", {}))


def _editor(schema: Schema, root: Schema, value: Any, path: str) -> ValueEditor:
    """A value that the natural editor could not hold unchanged is edited as JSON."""
    absent, kind = value is OMITTED, schema.get("type")
    if (values := choices(schema, root)) and (absent or as_json(value) in map(as_json, values)):
        return ChoiceEditor(values, value)
    if schema.get("properties") and (absent or fits_form(schema, value)):
        return ObjectEditor(schema, root, value, path)
    if (
        kind == "array"
        and "prefixItems" not in schema
        and (absent or (isinstance(value, list) and len(value) <= _MOST_ITEMS))
    ):
        return ListEditor(schema, root, value, path)
    return TextEditor(
        schema, root, value, kind == "string" and (absent or (isinstance(value, str) and visible(value) == value))
    )


class Field(Vertical):
    DEFAULT_CSS = """
    Field { height: auto; margin-bottom: 1; }
    Field Field { margin-bottom: 0; padding-left: 1; border-left: vkey $panel; }
    Field > Horizontal { height: auto; }
    Field .label { width: 1fr; }
    Field .state { width: auto; padding-left: 1; color: $success; }
    Field.-absent > Horizontal > .state { color: $foreground 55%; }
    Field.-absent > ValueEditor > TextBox { color: $foreground 40%; }
    Field .about { color: $foreground 60%; }
    Field Button { min-width: 0; color: $accent; background: transparent; }
    Field TextBox:focus { background: $panel; }
    """
    BINDINGS = [
        Binding("ctrl+o", "cycle", "Set, null or omitted", id="form.state"),
        Binding("ctrl+r", "remove", "Remove the list item", id="form.remove"),
    ]

    class Removed(Message):
        def __init__(self, field: Field) -> None:
            super().__init__()
            self.field = field

    def __init__(
        self, name: str, path: str, schema: Any, root: Schema, required: bool, value: Any, removable: bool = False
    ) -> None:
        super().__init__()
        inner, nullable = without_null(schema, root)
        self.path = path
        self._removable = removable
        allowed = {"value": True, "null": nullable or value is None, "omitted": not removable}
        self._states = [state for state in _STATE_LABELS if allowed[state]]
        self._state: State = "null" if value is None else "value" if required or value is not OMITTED else "omitted"
        if value is OMITTED and required and inner.get("properties") and path.count(".") < 6:
            value = {}
        self._editor = _editor(inner, root, OMITTED if value is None else value, path)
        self._kind = " · ".join([type_name(schema, root), *([] if removable else facts(schema, root, required))])
        self._about = "" if removable else one_line(inner.get("description", ""), 300)
        self._label = Static(classes="label")
        self._state_label = Static(classes="state")
        self.fault = ErrorLine()
        self.renumber(name, path)

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield self._label
            yield self._state_label
            if self._removable:
                yield Static("✕", classes="state remove")
        if self._about:
            yield Static(content(self._about), classes="about")
        yield self._editor
        yield self.fault

    def on_mount(self) -> None:
        self._enter(self._state)

    def renumber(self, name: str, path: str) -> None:
        for inner in self.query(Field):
            inner.path = path + inner.path.removeprefix(self.path)
        self.path = path
        self._label.update(Content.assemble(content(name, "bold"), "  ", content(self._kind, "$secondary")))

    def _enter(self, state: State) -> None:
        self._state = state
        self._state_label.update(_STATE_LABELS[state])
        self.set_class(state != "value", "-absent")

    def on_value_editor_touched(self) -> None:
        self._enter("value")
        self._editor.open()

    def action_cycle(self) -> None:
        self._enter(self._states[(self._states.index(self._state) + 1) % len(self._states)])
        if self._state == "value":
            self._editor.open()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._removable or action != "remove"

    def action_remove(self) -> None:
        self.post_message(self.Removed(self))

    def on_click(self, event: events.Click) -> None:
        clicked, _ = self.screen.get_widget_at(*event.screen_offset)
        if clicked.has_class("state"):
            event.stop()
            self.action_remove() if clicked.has_class("remove") else self.action_cycle()

    def value(self) -> Any:
        return self._editor.value() if self._state == "value" else None if self._state == "null" else OMITTED
