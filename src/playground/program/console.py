"""A program's standard input and output, as notes in the session."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Sequence

from playground.ipc.connection import READ_SIZE
from playground.ipc.program_messages import Typed
from playground.masking.secret_likeness import Hidden
from playground.masking.secrets import MASK
from playground.program.launch import Launch
from playground.program.run_state import RunState
from playground.replay.masked_arguments import variable
from playground.sessions import events as ev
from playground.sessions import known_keys
from playground.sessions.session import new_id
from playground.settings import read_environment
from playground.toolbox.output import Output

_FLUSH_SECONDS = 0.1
_FLOOD_BYTES = 8_000
"""What each flush keeps, as a head and a tail, once `max_output_bytes` have been printed since the last request."""
_SECRET_WORD = r"pass(word|phrase|code|wd)|secret|(?<![a-z])(token|pin)\b|(?<!any )(?<![a-z])(api)?key\b"
_SECRET_PROMPT = re.compile(rf"({_SECRET_WORD})[^\n.]{{0,60}}([:>]\s*|[ \t]*)\Z", re.IGNORECASE)


def asks_for_secret(printed: str) -> bool:
    """Whether the last line is a prompt for a password or a key."""
    return bool(_SECRET_PROMPT.search(printed[-300:]))


class Console:
    def __init__(self, launch: Launch, state: RunState) -> None:
        self._process, self._state, self._session = launch.process, state, state.runner.session
        self._loop = asyncio.get_running_loop()
        self.is_input_ended = self.wants_secret = False
        self._printed: Output | None = None
        self._unsent, self._tail = b"", b""
        self._since_request, self._printed_at = 0, 0.0
        for pipe in filter(None, [self._process.stdin, self._process.stdout]):
            os.set_blocking(pipe.fileno(), False)
        if self._process.stdout:
            self._loop.add_reader(self._process.stdout, self._read_output)
        for note in state.tape.typed if state.tape else []:
            self._type_again(note)

    def _note(self, text: str, kind: ev.NoteKind) -> str:
        self._session.append(ev.Noted(id=(name := new_id("note")), text=text, kind=kind))
        return name

    # Input

    def type(self, lines: Sequence[str]) -> None:
        for line in lines:
            self._read_output()
            self._feed(line, self.wants_secret or asks_for_secret(self._tail.decode("utf-8", "replace")))

    def _type_again(self, note: ev.Noted) -> None:
        """A password that was not stored comes from memory, or else from the environment."""
        remembered = self._state.memory.secret_lines.get(note.id) if self._state.memory else None
        if note.text == MASK:
            self._feed(
                read_environment().get(variable("input"), MASK) if remembered is None else remembered, is_secret=True
            )
        else:
            self._feed(note.text, is_secret=False)

    def _feed(self, line: str, is_secret: bool) -> None:
        self._record(line, is_secret)
        self._unsent += f"{line}\n".encode("utf-8", "replace")
        self._write_input()

    def typed(self, event: Typed) -> None:
        """The program has read a line by itself. `getpass` also reports one that we fed it, perhaps ahead of time."""
        if event["prompt"] is not None:
            self._record(event["text"], asks_for_secret(event["prompt"]))
        else:
            self.wants_secret = False
            _learn(event["text"])

    def _record(self, line: str, is_secret: bool) -> None:
        self.flush()
        self.wants_secret, self._tail = False, b""
        if is_secret:
            _learn(line)
        name = self._note(MASK if is_secret and line else line, "input")
        if is_secret and self._state.memory:
            self._state.memory.secret_lines[name] = line

    def end_input(self) -> None:
        self.is_input_ended = True
        self._write_input()

    def _write_input(self) -> None:
        if (pipe := self._process.stdin) is None or pipe.closed:
            return
        try:
            self._unsent = self._unsent[os.write(pipe.fileno(), self._unsent) :]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent = b""
        if self._unsent:
            self._loop.add_writer(pipe, self._write_input)
            return
        self._loop.remove_writer(pipe)
        if self.is_input_ended:
            pipe.close()

    # Output

    def _read_output(self) -> bool:
        if (pipe := self._process.stdout) is None or pipe.closed:
            return False
        try:
            data = os.read(pipe.fileno(), READ_SIZE)
        except BlockingIOError:
            return False
        if not data:
            self._loop.remove_reader(pipe)
            return False
        if self._printed is None:
            self._printed = Output(
                max(self._state.runner.settings.max_output_bytes - self._since_request, _FLOOD_BYTES)
            )
            self._printed_at = self._loop.time()
            self._loop.call_later(_FLUSH_SECONDS, self._flush_lines, self._printed, -1)
        self._printed.add("stdout", data)
        self._since_request += len(data)
        self._tail = (self._tail + data)[-300:]
        return True

    def _flush_lines(self, printed: Output, size_before: int) -> None:
        """Wait a moment for the rest of a line, as long as that is still growing. A prompt is not."""
        is_growing = size_before < self._since_request and not self._tail.endswith(b"\n")
        if printed is self._printed and is_growing and self._loop.time() < self._printed_at + 1:
            self._loop.call_later(_FLUSH_SECONDS / 4, self._flush_lines, printed, self._since_request)
        elif printed is self._printed:
            self.flush()

    def flush(self) -> None:
        printed, self._printed = self._printed, None
        if printed and (text := printed.text("stdout").strip("\n")):
            self._note(text, "output")

    def before_request(self) -> None:
        self._read_output()
        self.flush()
        self._since_request = 0

    def close(self) -> None:
        if pipe := self._process.stdout:
            while self._read_output():
                pass
            self._loop.remove_reader(pipe)
            pipe.close()
            self.flush()
        self._unsent = b""
        self.end_input()


def _learn(secret: str) -> None:
    if secret != MASK and Hidden(secret, "password").everywhere:
        known_keys.known.add([secret])
