"""One tool as each provider gets it."""

from __future__ import annotations

import json

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.strip import Strip

from playground.analysis.differences import unified
from playground.checks.clients import CLIENTS
from playground.checks.provider_views import VIEWS, schema_in
from playground.ipc.definition import ToolSpec
from playground.models.client import Models
from playground.text import as_json, one_line
from playground.tui.theme import BOLD, Palette
from playground.tui.widgets.dialogs import Dialog
from playground.tui.widgets.lines import DrawingView
from playground.tui.widgets.page import Page
from playground.tui.widgets.styled_text import diff_text, json_text

_LABELS = {"openai": "OpenAI", "anthropic": "Anthropic", "gemini": "Gemini", "mcp": "MCP"}
_LABELS |= {name: client.label for name, client in CLIENTS.items()}
_DIFFERENCE_LINES = 200
_SHOWN = 20_000


class ProvidersDialog(Dialog[None]):
    hints = {"left": "previous", "right": "next", "y": "copy"}
    BINDINGS = [
        Binding("left", "step(-1)", "Previous provider", priority=True),
        Binding("right", "step(1)", "Next provider", priority=True),
        Binding("y", "copy", "Copy"),
    ]

    def __init__(self, spec: ToolSpec, names: list[str], instructions: str, model: str, models: Models) -> None:
        super().__init__(f"{one_line(spec.name, 40)}, as each provider gets it", large=True)
        self._spec, self._instructions, self._models = spec, instructions, models
        self._views = {name: view(spec) for name, view in VIEWS.items() if name != "gemini"}
        self._of_clients = {name: client.view(spec, names) for name, client in CLIENTS.items()}
        self._views |= {name: view.definition for name, view in self._of_clients.items() if view.definition}
        self._provider = next((name for name in VIEWS if model.startswith(f"{name}/")), "openai")
        self._document = DrawingView(self._draw)

    def body(self) -> ComposeResult:
        yield self._document

    async def _convert(self) -> None:
        converted = await self._models.as_gemini([self._spec])
        self._views["gemini"] = converted.get(self._spec.name) or VIEWS["gemini"](self._spec)
        self._document.show(self._draw)

    def action_step(self, step: int) -> None:
        names = list(_LABELS)
        self._provider = names[(names.index(self._provider) + step) % len(names)]
        self._document.show(self._draw)

    def action_copy(self) -> None:
        if self._provider in self._views:
            self.app.copy_to_clipboard(as_json(self._views[self._provider], 2))
            self.notify("Copied")

    def _draw(self, width: int, colours: Palette) -> list[Strip]:
        page, view = Page(width, colours), self._views.get(self._provider)
        tabs = (
            Text(f"[{label}]", colours.primary + BOLD) if name == self._provider else Text(f" {label} ", colours.muted)
            for name, label in _LABELS.items()
        )
        page.add(Text(" ").join(tabs))
        if client := CLIENTS.get(self._provider):
            page.say(f"As {client} gives it to its model. {client.results}", colours.muted)
            for fault in *self._of_clients[client.name].faults, *client.of_instructions(self._instructions):
                page.say(fault.message, colours.warning)
            if view is None:
                return page.strips
        if view is None:
            page.say("Loading LiteLLM…", colours.muted)
            self.run_worker(self._convert, exclusive=True)  # type: ignore[arg-type]
            return page.strips
        if (sent := schema_in(view)) != self._spec.input_schema:
            page.heading("How the schema changes" if client else "What LiteLLM changes in the schema")
            lines = unified(_in_order(self._spec.input_schema), _in_order(sent))
            page.add(diff_text([line[:400] for line in lines[:_DIFFERENCE_LINES]], colours))
        page.heading("Definition")
        text = as_json(view, 2)
        page.add(json_text(text[:_SHOWN], colours))
        if len(text) > _SHOWN:
            page.say("… there is more: y copies it whole", colours.warning)
        return page.strips


def _in_order(schema: object) -> object:
    """The order of keywords means nothing, and would fill the difference."""
    return json.loads(json.dumps(schema, sort_keys=True))
