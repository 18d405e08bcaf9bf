"""Removing a value from a session's file when it proves to be a secret after it was written."""

from __future__ import annotations

import contextlib
import json
import subprocess
import sys
import time
from pathlib import Path

from playground.masking.spellings import Spellings, spellings_of
from playground.sessions.masker import Masker
from playground.sessions.secret_learner import Learned
from playground.sessions.writer import Writer

# A search costs the size of the file times the number of values. The unit is about a nanosecond.
_MOST_CREDIT = 200_000_000
_CREDIT_PER_BYTE = 100
_CLEANER = (
    "import sys; told = sys.stdin.buffer.readlines(); "
    "from playground.sessions.late_secrets import clean; clean(sys.argv[1], told)"
)


class LateSecrets:
    """Searches one session file for each new secret, and writes it again if it holds any.

    To search the whole file for every secret would take quadratic time. So each byte that is written earns credit,
    and a search waits until there is enough. If the playground is killed meanwhile, nothing on disk says what to
    search for. So a waiting value is also piped to a small process, which does the search if we die.
    """

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._waiting = Learned([], [])
        self._end = 0
        """The lines from this offset on were written when every waiting value was known."""
        self._credit, self._credited = _MOST_CREDIT, writer.size
        self._cleaner: subprocess.Popen[bytes] | None = None

    def remove(self, learned: Learned, now: bool = False) -> None:
        """Call this before writing the event that the values were learned from. Raises `OSError`."""
        if not (any(learned) or any(self._waiting)):
            return
        size = self._writer.size
        if any(learned) and size:
            self._waiting.everywhere.extend(learned.everywhere)
            self._waiting.in_talk.extend(learned.in_talk)
            self._end = size
        if not (count := sum(map(len, self._waiting))):
            return
        self._credit = min(self._credit + _CREDIT_PER_BYTE * max(size - self._credited, 0), _MOST_CREDIT)
        self._credited = size
        cost = (self._end + self._writer.side_size) * (10 + min(count, 200)) + 10_000 * count
        if now or cost <= self._credit:
            self._credit = max(self._credit - cost, 0)
            _sweep(self._writer, self._waiting, self._end)
            self._waiting = Learned([], [])
        elif any(learned):
            self._tell_cleaner(learned)

    def _tell_cleaner(self, learned: Learned) -> None:
        with contextlib.suppress(OSError):  # the values are still removed when the session closes
            self._cleaner = self._cleaner or subprocess.Popen(
                [sys.executable, "-P", "-c", _CLEANER, self._writer.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            assert self._cleaner.stdin
            self._cleaner.stdin.write(json.dumps(learned).encode() + b"\n")
            self._cleaner.stdin.flush()

    def close(self) -> None:
        if self._cleaner:
            self._cleaner.kill()
            self._cleaner.communicate()


def _sweep(writer: Writer, learned: Learned, end: int) -> None:
    """Only the lines whose text holds one of the values are parsed and masked."""
    wanted = Spellings()
    for value in (*learned.everywhere, *learned.in_talk):
        for spelling in spellings_of(value):
            wanted.add(spelling)
            wanted.add(json.dumps(spelling, ensure_ascii=False)[1:-1])

    def holds_secret(text: str) -> bool:
        # The mark of a cut, beside which part of a secret may be left, is recognised by its line ends.
        is_cut = "\\n[" in text
        return bool(wanted.find(text) or (is_cut and wanted.find(text.replace("\\n", "\n"))))

    masker = Masker.of_values(learned)
    writer.mask_again(masker.mask, masker.secrets.scrub_text, holds_secret, end)


def clean(path: str, told: list[bytes]) -> None:
    """Do the search that a killed playground left undone. This runs in the cleaner's process."""
    learned = Learned([], [])
    for line in told:
        with contextlib.suppress(ValueError):  # the kill cut it short
            everywhere, in_talk = json.loads(line)
            learned.everywhere.extend(everywhere)
            learned.in_talk.extend(in_talk)
    while Path(path).is_file():
        try:
            writer = Writer(Path(path))
        except BlockingIOError:  # the session has been resumed already
            time.sleep(0.5)
        else:
            with contextlib.closing(writer):
                _sweep(writer, learned, writer.size)
            return
