"""The viewer for values of any size."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Iterator
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal
from textual.content import Content
from textual.widgets import Input, Static

from playground.errors import UsageError
from playground.sessions import events as ev
from playground.text import json_start, one_line, strict_json
from playground.tui.viewer.opening import open_attachment
from playground.tui.viewer.picture import PictureView
from playground.tui.viewer.selection_values import Parts
from playground.tui.viewer.table_rows import table_of
from playground.tui.viewer.table_view import TableView
from playground.tui.viewer.tree_rows import has_children, path_text
from playground.tui.viewer.views import TextView, TreeView, paced
from playground.tui.widgets.bars import clickable
from playground.tui.widgets.dialogs import Dialog
from playground.tui.widgets.styled_text import content

_MOST_MATCHES = 10_000
_MOST_COPIED = 1_000_000

View = TextView | TreeView | TableView | PictureView


class Viewer(Dialog[None]):
    """Shows one of `parts` at a time."""

    DEFAULT_CSS = """
    Viewer.-large > #box { width: 100%; max-width: 100%; height: 100%; max-height: 100%; padding: 0 1; }
    Viewer #parts { height: auto; margin-bottom: 1; }
    Viewer #view, Viewer #view > * { height: 1fr; }
    Viewer #status { height: 1; }
    Viewer #position { width: 1fr; color: $foreground 60%; text-wrap: nowrap; text-overflow: ellipsis; }
    Viewer #matches { width: auto; padding-left: 1; }
    Viewer Input { width: 1fr; display: none; }
    Viewer #box #hints { padding-top: 0; }
    """
    hints = {"viewer.search": "search", "viewer.next": "next", "viewer.switch": "other view", "s": "sort"}
    hints |= {"viewer.copy": "copy", "viewer.next_value": "next value"}
    AUTO_FOCUS = "#view > *"
    BINDINGS = [
        # With priority, so that keys typed right after it already go to the box.
        Binding("slash,ctrl+f", "search", "Search", priority=True, id="viewer.search"),
        Binding("n", "next(1)", "Next match", id="viewer.next"),
        Binding("N", "next(-1)", "Previous match", id="viewer.previous"),
        Binding("t", "switch", "Table, tree or text; pixels or blocks", id="viewer.switch"),
        Binding("y", "copy", "Copy the value, the node under the cursor, or the table as CSV", id="viewer.copy"),
        Binding("O", "open_file", "Open or save the picture or file", id="viewer.open"),
        Binding("tab", "step_part(1)", "Next value", id="viewer.next_value"),
        Binding("shift+tab", "step_part(-1)", "Previous value", id="viewer.previous_value"),
    ]

    def __init__(self, title: str, parts: Parts, query: str = "") -> None:
        super().__init__(one_line(title, 60), large=True)
        self._parts, self._part = list(parts.items()), 0
        self.view = self._first_view()
        self.matches: list[Any] = []
        self._match = 0
        self._searching = False
        self._search = Input(query, placeholder="Search", compact=True, select_on_focus=True)
        self._search.cursor_blink = False

    def _first_view(self) -> View:
        name, value = self._parts[self._part]
        if isinstance(value, ev.Attachment):
            return PictureView(value)
        if name in ("Result", "Output") and (table := table_of(value)) is not None:
            return TableView(table)
        return TreeView(value) if has_children(value) else TextView(value)

    def body(self) -> ComposeResult:
        names = Static(self._names(), id="parts")
        names.auto_links = False
        yield names
        yield Container(self.view, id="view")
        yield Horizontal(Static(id="position"), self._search, Static(id="matches"), id="status")

    def _names(self) -> Content:
        return Content.styled(" │ ", "$panel").join(
            clickable(content(name, "bold $primary" if n == self._part else "$foreground 55%"), f"screen.part({n})")
            for n, (name, _) in enumerate(self._parts)
        )

    def on_mount(self) -> None:
        self._search.display = bool(self._search.value)
        self.on_changed()

    def on_changed(self) -> None:
        self.query_one("#position", Static).update(content(self.view.position), layout=False)
        more = "+" if self._searching or len(self.matches) >= _MOST_MATCHES else ""
        if self.matches:
            found = f"{self._match + 1:,} of {len(self.matches):,}{more}"
        else:
            found = "searching…" if self._searching else "no match" if self._search.value else ""
        self.query_one("#matches", Static).update(found)

    async def _show(self, view: View) -> None:
        self.workers.cancel_group(self, "search")
        self.view, holder = view, self.query_one("#view")
        await holder.remove_children()
        await holder.mount(view)
        view.focus()
        self.query_one("#parts", Static).update(self._names())
        self.call_after_refresh(self.on_input_changed)

    async def action_part(self, number: int) -> None:
        self._part = number
        await self._show(self._first_view())

    async def action_step_part(self, step: int) -> None:
        await self.action_part((self._part + step) % len(self._parts))

    async def action_switch(self) -> None:
        value = self._parts[self._part][1]
        if isinstance(self.view, PictureView):
            await self._show(PictureView(value, not self.view.as_blocks))
            return
        if isinstance(self.view, TreeView) or (isinstance(self.view, TableView) and isinstance(value, str)):
            await self._show(TextView(value))
            return
        if isinstance(self.view, TextView) and (table := table_of(value)) is not None:
            await self._show(TableView(table))
            return
        if isinstance(value, str):  # many tools return JSON as text
            with contextlib.suppress(ValueError):
                value = await asyncio.to_thread(strict_json, value)
        if has_children(value):
            await self._show(TreeView(value))
        else:
            self.notify("This is not a JSON object or array with something in it, so it has no tree.")

    def on_tree_view_text_opened(self, event: TreeView.TextOpened) -> None:
        name = one_line(path_text(event.row.keys))
        self.app.push_screen(Viewer(self._title, {name: event.row.value}, self._search.value))

    def on_table_view_cell_opened(self, event: TableView.CellOpened) -> None:
        self.app.push_screen(Viewer(self._title, {event.name: event.value}, self._search.value))

    def on_reordered(self) -> None:
        self.on_input_changed()

    async def action_open_file(self) -> None:
        if isinstance(self.view, PictureView):
            try:
                self.notify(await open_attachment(self.view.attachment))
            except UsageError as error:
                self.notify(str(error), severity="warning")

    async def action_copy(self) -> None:
        view = self.view
        value = await asyncio.to_thread(view.table.csv, _MOST_COPIED) if isinstance(view, TableView) else view.value
        text = value if isinstance(value, str) else (await asyncio.to_thread(json_start, value, _MOST_COPIED + 1, 2))[0]
        if len(text) > _MOST_COPIED:
            message = f"Terminals do not take more than about {_MOST_COPIED:,} characters. Export the session as JSON."
            self.notify(message, severity="warning")
        else:
            self.app.copy_to_clipboard(text)
            self.notify("Copied as CSV" if isinstance(view, TableView) else "Copied")

    # Search

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        conditions = {"search": self.focused is not self._search, "step_part": len(self._parts) > 1}
        return conditions.get(action, True)

    def action_search(self) -> None:
        self._search.display = True
        self.set_focus(self._search)

    def on_input_changed(self) -> None:
        self.matches, self._match, self._searching = [], 0, bool(self._search.value)
        self.run_worker(self._find, group="search", exclusive=True)  # type: ignore[arg-type]

    async def _find(self) -> None:
        told = 0.0
        steps: Iterator[Any] = self.view.find(self._search.value)
        async for found in paced(steps):
            self.matches += found[: _MOST_MATCHES - len(self.matches)]
            if found and len(self.matches) <= len(found):
                self.action_next(0)
            if len(self.matches) == _MOST_MATCHES:
                break
            if time.perf_counter() - told > 0.2:
                told = time.perf_counter()
                self.on_changed()
        self._searching = False
        self.on_changed()

    def on_input_submitted(self) -> None:
        self._search.display = bool(self._search.value)
        self.view.focus()

    def action_next(self, step: int) -> None:
        if self.matches:
            self._match = (self._match + step) % len(self.matches)
            self.view.reveal(self.matches[self._match])

    def action_cancel(self) -> None:
        if self._search.has_focus:
            self._search.value = ""
            self.on_input_submitted()
        else:
            self.dismiss(None)
