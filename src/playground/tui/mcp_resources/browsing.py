"""Choose an item, give its values, read it, and put it into the prompt."""

from __future__ import annotations

import functools

from rich.text import Text
from textual.binding import Binding
from textual.strip import Strip

from playground.errors import UsageError
from playground.ipc.messages import FormAnswer, FormQuestion
from playground.sessions import events as ev
from playground.text import one_line
from playground.toolbox.mcp_resources import Reading, Shelved
from playground.tui.forms.arguments_dialog import ArgumentsDialog
from playground.tui.forms.question_dialog import answer_of, question_dialog
from playground.tui.theme import BOLD, Palette
from playground.tui.viewer.viewer_dialog import Viewer
from playground.tui.widgets.rows import Rows
from playground.tui.widgets.search_dialog import SearchDialog
from playground.tui.widgets.styled_text import plain, row
from playground.tui.workbench import Workbench

_MOST_PROMPTED = 200_000


class LibraryDialog(SearchDialog[Shelved, Shelved]):
    hints = {"enter": "read"}

    def __init__(self, items: list[Shelved]) -> None:
        super().__init__("Resources and prompts", "Search", Rows(self._row), items)
        self._names_server = len({each.server.name for each in items}) > 1

    def _row(self, each: Shelved, width: int, colours: Palette) -> Strip:
        name, about, kind = one_line(each.item["name"]), one_line(each.item["description"]), each.item["kind"]
        left = Text.assemble(plain(f"{name}  ", BOLD), plain(about, colours.muted))
        right = f"{kind} · {one_line(each.server.name, 20)}" if self._names_server else kind
        return row(left, plain(right, colours.muted), width, colours)

    def fits(self, each: Shelved) -> bool:
        return self.has_every_word(each.item["name"], each.item["description"], each.item["kind"], each.server.name)


class ReadingDialog(Viewer):
    hints = {"library.use": "into the prompt", "viewer.search": "search", "viewer.next_value": "next value"}
    BINDINGS = [Binding("ctrl+s", "use", "Put it into the prompt", priority=True, id="library.use")]

    def __init__(self, name: str, reading: Reading) -> None:
        files = {each["name"]: ev.Attachment(**each, file="") for each in reading.attachments}
        super().__init__(name, {**files, "Text": reading.text(), "Messages": reading.messages})
        self.is_wanted = False

    def action_use(self) -> None:
        self.is_wanted = True
        self.dismiss(None)


async def _answer(ui: Workbench, name: str, question: FormQuestion) -> FormAnswer:
    return answer_of(await ui.ask(question_dialog(name, question)))


async def browse(ui: Workbench) -> None:
    found, faults = await ui.mcp_resources()
    if not found:
        raise UsageError(" ".join(faults) or "The servers have no resources or prompts.")
    for fault in faults:
        ui.notify(fault, severity="warning")
    if (chosen := await ui.ask(LibraryDialog(found))) is None:
        return
    name, values = chosen.item["name"], {}
    if chosen.item["schema"]["properties"]:
        if (entered := await ui.ask(ArgumentsDialog(one_line(name, 60), chosen.spec, {}, chosen.check))) is None:
            return
        values = entered.values
    reading = await chosen.read(values, functools.partial(_answer, ui, name))
    for note in reading.notes:
        ui.notify(note, severity="warning")
    await ui.ask(dialog := ReadingDialog(name, reading))
    if dialog.is_wanted:
        if len(text := reading.text(name_sources=True)) > _MOST_PROMPTED:
            raise UsageError(f"It has {len(text):,} characters, and the prompt takes {_MOST_PROMPTED:,} this way.")
        ui.add_to_prompt(text)
        for loss in reading.losses():
            ui.notify(loss, severity="warning")
