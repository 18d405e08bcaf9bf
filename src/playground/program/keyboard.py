"""A program's input: passing on what the user types, recording it without passwords, and typing it again."""

from __future__ import annotations

import asyncio
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from playground.errors import UsageError
from playground.ipc.program_messages import InputRead, Typed
from playground.ipc.program_names import TerminalMode
from playground.masking.secret_likeness import Hidden
from playground.masking.secrets import MASK
from playground.program.console import Console
from playground.program.run_state import RunState
from playground.program.terminal import without_sequences
from playground.replay.masked_arguments import variable
from playground.sessions import events as ev
from playground.sessions import known_keys
from playground.sessions.session import new_id
from playground.settings import read_environment
from playground.text import encodable

_SECRET_WORD = r"pass(word|phrase|code|wd)|secret|(?<![a-z])(token|pin)\b|(?<!any )(?<![a-z])(api)?key\b"
_SECRET_PROMPT = re.compile(rf"({_SECRET_WORD})[^\n.]{{0,60}}([:>]\s*|[ \t]*)\Z", re.IGNORECASE)
_ERASED = re.compile(r"[^\x7f]\x7f")
_LONGEST_LINE = 4095
"""Bytes. A terminal that is read a line at a time drops the rest."""
_BYTES_KEPT = "utf-8", "surrogateescape"
_ECHO_SECONDS = 1.0
_QUIET_SECONDS = 0.05


def asks_for_secret(printed: str) -> bool:
    """Whether the last line is a prompt for a password or a key."""
    return bool(_SECRET_PROMPT.search(printed[-300:]))


@dataclass
class _Line:
    """Input that is yet to be recorded. `ending` is its line end, once it has one."""

    mode: TerminalMode
    is_secret: bool
    text: str = ""
    ending: str = ""


class Keyboard:
    """A program that reads key by key echoes what it chooses. What it does not echo counts as a password."""

    def __init__(self, console: Console, state: RunState) -> None:
        self._console, self._state, self._loop = console, state, asyncio.get_running_loop()
        self.wants_secret = self.has_screen = False
        self._line: _Line | None = None
        self._room = state.runner.settings.max_output_bytes
        # A call that is answered from the record asks nothing, so its input would go to a later question.
        unasked = state.tape.typed_in_calls if state.tape and state.restart and not state.restart.afresh else ()
        self._recorded = deque(each for each in (state.tape.typed if state.tape else ()) if each.id not in unasked)
        console.listeners.append(lambda data: self._record_if_echoed())
        console.is_held = lambda: self.has_screen or (self._line is not None and bool(self._line.ending))
        self._typing = asyncio.create_task(self._type_recorded())

    @property
    def _mode(self) -> TerminalMode:
        return self._console.terminal.mode if self._console.terminal else ""

    @property
    def is_hidden(self) -> bool:
        """Whether the program is reading a line with echo off."""
        return self._mode == "hidden"

    @property
    def waits_for(self) -> str:
        return "it to read the next recorded line of input" if self._recorded else ""

    # From the user

    def type(self, lines: Sequence[str]) -> None:
        lines = list(map(encodable, lines))
        if self._mode in ("line", "hidden") and any(len(line.encode()) >= _LONGEST_LINE for line in lines):
            raise UsageError(f"A terminal takes at most {_LONGEST_LINE:,} bytes in a line. Split it.")
        for line in lines:
            self.press(line + ("\r" if self._console.terminal else "\n"))

    def press(self, keys: str, is_secret: bool = False) -> None:
        self._console.read()
        self._take(keys, self._mode, is_secret)
        if self._mode == "line" and not self.has_screen:
            self._console.echo = keys.replace("\r", "\r\n").encode(*_BYTES_KEPT)
        self._console.write(keys.encode(*_BYTES_KEPT))

    def end_input(self) -> None:
        """A terminal can be typed at again afterwards."""
        self._console.is_input_ended = self._console.terminal is None
        self._console.write(b"\x04" if self._console.terminal else b"")

    # From a program that has the real terminal or pipe

    def read(self, event: InputRead) -> None:
        had_room, self._room = self._room >= 0, self._room - len(event["data"])
        if self._room >= 0:
            self._take(event["data"].encode("latin-1").decode(*_BYTES_KEPT), event["mode"], self.wants_secret)
        elif had_room:
            self._state.runner.session.note(
                f"The program read more than {self._state.runner.settings.max_output_bytes:,} bytes of input "
                "(the max_output_bytes setting). The rest is not recorded, so a replay will lack it.",
                severity="warning",
            )

    def typed(self, event: Typed) -> None:
        """A line that `input` or `getpass` has read. One that was read ahead is masked afterwards."""
        is_secret, self.wants_secret = event["prompt"] is None or asks_for_secret(event["prompt"]), False
        if is_secret:
            _learn(event["text"])
        if event["is_unreported"]:
            self._take(event["text"] + "\r", "hidden" if event["prompt"] is None else "line", is_secret)

    # Recording

    def _take(self, keys: str, mode: TerminalMode, is_secret: bool) -> None:
        if self._line and self._line.ending:
            self.record()
        if self._line is None:
            is_asked = self.wants_secret or mode == "hidden" or asks_for_secret(self._console.tail())
            self._console.flush()
            self._console.forget_tail()
            self._line, self.wants_secret = _Line(mode, is_secret or is_asked), False
        line = self._line
        line.text += keys[:-1] if keys.endswith(("\r", "\n")) else keys
        line.ending = keys[-1] if keys.endswith(("\r", "\n")) else ""
        if line.ending and mode == "raw" and not line.is_secret:
            self._loop.call_later(_ECHO_SECONDS, lambda: self.record() if self._line is line else None)
        elif line.ending:
            self.record()

    def _is_echoed(self, line: _Line) -> bool:
        shown = "".join(_as_left(line.text).split())
        return line.mode != "raw" or len(shown) < 2 or shown in "".join(self._console.tail().split())

    def _record_if_echoed(self) -> None:
        if self._line and self._line.ending and self._is_echoed(self._line):
            self.record()

    def record(self) -> None:
        """Store the line so far, before whatever it has led to."""
        line, self._line = self._line, None
        if line is None:
            return
        line.text = line.text.encode(*_BYTES_KEPT).decode(*_BYTES_KEPT)  # a read may have ended inside a character
        is_secret = bool(line.text) and (line.is_secret or not self._is_echoed(line))
        if line.is_secret:
            _learn(_as_left(line.text))
        note = ev.Noted(
            id=new_id("note"),
            text=MASK if is_secret else line.text,
            kind="input",
            terminal=line.mode,
            ending=line.ending,
        )
        self._state.runner.session.append(note)
        if is_secret and self._state.memory:
            self._state.memory.secret_lines[note.id] = line.text

    # Typing again

    async def _type_recorded(self) -> None:
        """At a terminal each line waits for its turn, since a prompt for a password throws away what came before it."""
        console, typed_at = self._console, 0.0
        while self._recorded:
            note = self._recorded[0]
            if console.terminal and not self._is_ready(note.terminal, typed_at):
                await asyncio.sleep(_QUIET_SECONDS / 2)
                continue
            remembered = self._state.memory.secret_lines.get(note.id) if self._state.memory else None
            text = note.text.replace(MASK, read_environment().get(variable("input"), MASK))
            self.press((remembered or text) + note.ending, is_secret=note.text == MASK)
            self._recorded.popleft()
            typed_at = self._loop.time()
        # Nobody will type more, so each further prompt meets the end.
        while self._state.is_unattended and console.is_fed:
            if not console.terminal or (self._is_ready("line", typed_at) and console.printed_at > typed_at):
                self.end_input()
                typed_at = self._loop.time() + _QUIET_SECONDS
            await asyncio.sleep(_QUIET_SECONDS * 4)

    def _is_ready(self, mode: TerminalMode, typed_at: float) -> bool:
        terminal, printed_at = self._console.terminal, self._console.printed_at
        assert terminal
        if terminal.has_unread_input or self._loop.time() < max(printed_at, typed_at) + _QUIET_SECONDS:
            return False
        return mode in ("", "line") or (mode == terminal.mode and (printed_at > typed_at or mode == "raw"))

    def close(self) -> None:
        self._typing.cancel()
        self.record()


def _as_left(keys: str) -> str:
    """The text that keys leave on a line, after any backspaces."""
    text, count = without_sequences(keys), 1
    while count:
        text, count = _ERASED.subn("", text)
    return "".join(filter(str.isprintable, text))


def _learn(secret: str) -> None:
    if secret != MASK and Hidden(secret, "password").everywhere:
        known_keys.known.add([secret])
