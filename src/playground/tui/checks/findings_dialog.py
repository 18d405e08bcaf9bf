"""The panel of findings. It follows every save while it is open."""

from __future__ import annotations

from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.strip import Strip

from playground.checks.findings import Finding
from playground.engine.settings_edits import save_ignored_finding
from playground.errors import UsageError
from playground.settings import SETTINGS_FILE
from playground.text import one_line
from playground.tui.checks.watch import FindingsWatcher
from playground.tui.theme import BOLD, Palette
from playground.tui.widgets.dialogs import Dialog
from playground.tui.widgets.lines import DrawingView
from playground.tui.widgets.page import Page
from playground.tui.widgets.rows import Rows
from playground.tui.widgets.styled_text import plain, row

_RULE_COLUMN = 25


class FindingsDialog(Dialog[None]):
    DEFAULT_CSS = """
    FindingsDialog Rows { height: 1fr; }
    FindingsDialog DrawingView { height: 7; }
    """
    hints = {"enter": "open the source", "i": "switch off"}
    BINDINGS = [Binding("o", "open", "Open the source"), Binding("i", "ignore", "Switch the finding off")]

    def __init__(self, watch: FindingsWatcher) -> None:
        super().__init__("Findings", large=True)
        self._source = watch
        self._rows = Rows(_row)
        self._detail = DrawingView(self._draw_detail)

    def body(self) -> ComposeResult:
        yield self._rows
        yield self._detail

    def on_mount(self) -> None:
        self._source.on_change = self._update_findings
        self._update_findings()

    def on_unmount(self) -> None:
        self._source.on_change = lambda: None

    def _update_findings(self) -> None:
        self._rows.show(self._source.findings or [])
        self._rows.display = bool(self._source.findings)
        if self._source.findings:
            self._rows.focus()
        self._detail.redraw()
        self.refresh_bindings()

    def _draw_detail(self, width: int, colours: Palette) -> list[Strip]:
        page = Page(width, colours)
        if finding := self._rows.chosen:
            page.heading(f"{finding.severity} [{finding.rule}]")
            page.say(finding.source, colours.muted)
            page.say(finding.message)
            page.add(Text.assemble(("Fix: ", BOLD), plain(finding.fix)))
        elif self._source.findings is None:
            page.say("Checking…", colours.muted)
        else:
            page.say("✓ No findings. The definitions are checked again on every save.", colours.success)
        return page.strips

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "ignore" or bool(self._source.findings)

    def on_rows_moved(self) -> None:
        self._detail.show(self._draw_detail)

    def on_rows_opened(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if (finding := self._rows.chosen) and Path(finding.file).is_file():
            self._source.ui.start(self._source.ui.edit(finding.file, finding.line))
        elif finding:
            self.notify("This finding is not about a file.")

    def action_ignore(self) -> None:
        if finding := self._rows.chosen:
            try:
                save_ignored_finding(finding.switch)
            except UsageError as error:
                self.notify(str(error), severity="warning")
                return
            self._source.ignore(finding.switch)
            self.notify(f"{finding.switch} is now in check_ignore, in {SETTINGS_FILE}.")


def _row(finding: Finding, width: int, colours: Palette) -> Strip:
    sign = ("✗ ", colours.error) if finding.severity == "error" else ("! ", colours.warning)
    subject = ".".join(filter(None, [finding.tool, finding.parameter]))
    left = Text.assemble(sign, finding.rule.ljust(_RULE_COLUMN), plain(one_line(subject), colours.primary))
    return row(left, plain(one_line(finding.source)[-width // 3 :], colours.muted), width, colours)
