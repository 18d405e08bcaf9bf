"""A running call's question, as a form or as one box of text."""

from __future__ import annotations

import functools
from typing import Any

from textual.app import ComposeResult
from textual.widgets import Static

from playground.engine import form_answers
from playground.ipc.definition import ToolSpec
from playground.ipc.messages import FormAnswer, FormQuestion
from playground.toolbox.schema_check import by_schema
from playground.toolbox.source import Validated
from playground.tui.forms.arguments_dialog import ArgumentsDialog
from playground.tui.widgets.dialogs import Dialog, TextDialog
from playground.tui.widgets.styled_text import content

_SHOWN = 2_000


class _Form(ArgumentsDialog):
    hints = ArgumentsDialog.hints | {"form.run": "answer"}

    def __init__(self, title: str, question: FormQuestion) -> None:
        spec = ToolSpec("", input_schema=question["schema"])
        super().__init__(title, spec, {}, functools.partial(by_schema, spec))
        self._message = question["message"][:_SHOWN]

    def body(self) -> ComposeResult:
        yield Static(content(self._message), classes="explanation")
        yield from super().body()


def answer_of(closed_with: Validated | FormAnswer | None) -> FormAnswer:
    if isinstance(closed_with, Validated):
        return {"declined": False, "value": closed_with.values}
    return closed_with or form_answers.DECLINED


def question_dialog(tool: str, question: FormQuestion) -> Dialog[Any]:
    """A form closes with `Validated`, and a box with a `FormAnswer`."""
    title = f"{tool} asks (esc declines)"
    if form_answers.has_fields(question):
        return _Form(title, question)
    convert = functools.partial(form_answers.from_text, question)
    return TextDialog(title, convert, question["message"][:_SHOWN], verb="answer")
