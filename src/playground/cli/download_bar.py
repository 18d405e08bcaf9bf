"""The starter model's download, on standard error."""

from __future__ import annotations

import sys

from playground.cli.printing import tell
from playground.models.local import starter
from playground.models.local.starter import Progress

_WIDTH = 30


class DownloadBar:
    """A line for each stage. Under it a terminal gets a bar, and a log a line for each tenth."""

    def __init__(self) -> None:
        self._stage = ""
        self._tenth = -1
        self._drawing = False

    def __call__(self, progress: Progress | None) -> None:
        if progress is None or progress.stage != self._stage:
            if self._drawing:
                tell()
            if progress and not self._stage:
                tell(f"The starter model will be kept in {starter.path().parent}. After Ctrl-C, its download resumes.")
            self._stage, self._tenth, self._drawing = progress.stage if progress else "", -1, False
            if progress:
                tell(progress.stage[0].upper() + progress.stage[1:])
        if progress is None or not progress.total:
            return
        share = progress.done / progress.total
        if sys.stderr.isatty():
            self._drawing = True
            print(f"\r  {progress.bar(_WIDTH)} {progress.amount}", end="", file=sys.stderr, flush=True)
        elif int(share * 10) != self._tenth:
            self._tenth = int(share * 10)
            tell(f"  {progress.amount}")
