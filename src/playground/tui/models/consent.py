"""Asking before the starter model is downloaded."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from playground.models.local import starter
from playground.tui.dialogs import Dialog
from playground.tui.drawing import content


class DownloadConsent(Dialog[bool]):
    """Enter does nothing here: it has just been pressed to open this."""

    BINDINGS = [Binding("y", "agree", "Download", id="download.agree"), Binding("n", "cancel", "Not now")]

    def __init__(self) -> None:
        super().__init__("Download the starter model?")

    def body(self) -> ComposeResult:
        resumes = " It goes on from where it stopped." if starter.unfinished().exists() else ""
        yield Static(
            content(
                f"{starter.TITLE} (Apache-2.0) is a download of {starter.SIZE} from Hugging Face.{resumes} "
                f"Where that file is not served, its original weights ({starter.FALLBACK_SIZE}) are downloaded and "
                f"converted instead.\n\nIt is kept in {starter.path().parent}\n\n"
                "You can go on using the app meanwhile, and cancel and resume the download."
            )
        )

    def hints(self) -> list[tuple[str, str, str]]:
        return [("y", "download", "screen.agree")]

    def action_agree(self) -> None:
        self.dismiss(True)
