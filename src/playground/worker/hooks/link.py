"""The program's connection to the host. If the host is gone, a question to it ends the program."""

from __future__ import annotations

import contextlib
import itertools
import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NoReturn

from playground.ipc.program_names import HALTED, SOCKET, STARTED_BY
from playground.worker.hooks import deadlines

if TYPE_CHECKING:
    from playground.ipc.program_messages import ProgramEvent, ProgramRequest, Requesting

_GONE = "the playground has ended, so nothing can be approved. The program was stopped."
_BLOCKS = 32_768, 2_048
_numbers = itertools.count()
_path, _started_by = os.environ.get(SOCKET, ""), os.environ.get(STARTED_BY)
on_stop_watching: Callable[[str], object] = lambda call: None  # noqa: E731
before_message: Callable[[], object] = lambda: None  # noqa: E731


class _Link:
    def __init__(self) -> None:
        from playground.ipc.channel import Channel  # most of a program's subprocesses never get here

        with socket.socket(socket.AF_UNIX) as link:
            link.connect(_path)
            self.channel: Channel[ProgramRequest, ProgramEvent] = Channel(link.detach())
        self.waiting: dict[str, Callable[[ProgramRequest], object]] = {}
        self.reading = threading.Lock()
        self.is_lost = False
        self._requesting, self._last_body = threading.RLock(), ""
        if _started_by:
            self.channel.send({"event": "started_by", "commands": _started_by})

    def send(self, event: ProgramEvent) -> None:
        if event["event"] == "requesting":
            self._send_what_is_new(event)
        else:
            self.channel.send(event)

    def _send_what_is_new(self, event: Requesting) -> None:
        """Each request repeats the conversation so far, which the host has already."""
        with self._requesting:
            body, last, same = event["body"], self._last_body, 0
            for block in _BLOCKS:
                while same + block <= len(last) and body.startswith(last[same : same + block], same):
                    same += block
            self._last_body = ""  # if it is interrupted, the host may or may not have got it
            self.channel.send(event | {"body": body[same:], "repeats": same})
            self._last_body = body

    def listen(self) -> None:
        """From the first question on."""
        if self.reading.acquire(blocking=False):
            threading.Thread(target=self._read, name="playground-hooks", daemon=True).start()

    def _read(self) -> None:
        while message := self.channel.receive():
            if message["op"] == "halt":
                halt(message["message"])
            if message["op"] == "stop_watching":
                on_stop_watching(message["id"])
            elif deliver := self.waiting.pop(message["id"], None):
                deliver(message)
        self.is_lost = True
        if self.waiting:
            halt(_GONE)


_link: _Link | None = None
_connecting = threading.RLock()


def _forget() -> None:
    """A forked child makes a connection of its own."""
    global _link, _connecting
    _link, _connecting = None, threading.RLock()


os.register_at_fork(after_in_child=_forget)


def say_hello() -> None:
    """Any connection tells the host that the hooks have started. A child that outlives the run finds none."""
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as link:
        link.connect(_path)


def connect() -> _Link:
    global _link
    with _connecting:
        if _link is None:
            _link = _Link()
        return _link


def is_reachable() -> bool:
    try:
        return not (_link or connect()).is_lost
    except OSError:
        return False


def new_id() -> str:
    return f"{os.getpid()}-{next(_numbers)}"


def halt(message: str) -> NoReturn:
    """At once: an exception would end only a thread, or be caught by the program's own loop."""
    for stream in sys.stdout, sys.stderr:
        with contextlib.suppress(Exception):
            stream.flush()
    with contextlib.suppress(OSError):
        os.write(2, f"playground: {message}\n".encode())
    os._exit(HALTED)


def tell(event: ProgramEvent) -> None:
    before_message()
    send(event)


def send(event: ProgramEvent) -> None:
    with contextlib.suppress(OSError):
        (_link or connect()).send(event)


@contextlib.contextmanager
def _asking(key: str, event: ProgramEvent, deliver: Callable[[ProgramRequest], object]) -> Iterator[None]:
    if not is_reachable():
        halt(_GONE)
    link = connect()
    link.waiting[key] = deliver
    if link.is_lost:
        halt(_GONE)
    link.listen()
    with deadlines.held():
        tell(event)
        try:
            yield
        except BaseException:  # cancelled, or Ctrl-C
            link.waiting.pop(key, None)
            tell({"event": "withdrawn", "id": key})
            raise


def ask(key: str, event: ProgramEvent) -> ProgramRequest:
    answers: list[ProgramRequest] = []
    (answered := threading.Lock()).acquire()

    def deliver(answer: ProgramRequest) -> None:
        answers.append(answer)
        answered.release()

    with _asking(key, event, deliver):
        answered.acquire()
    return answers[0]


async def ask_async(key: str, event: ProgramEvent) -> ProgramRequest:
    """The program's other tasks go on meanwhile."""
    import asyncio

    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:  # Trio
        return ask(key, event)
    answer: asyncio.Future[ProgramRequest] = loop.create_future()

    def settle(message: ProgramRequest) -> None:
        if not answer.done():
            answer.set_result(message)

    def deliver(message: ProgramRequest) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(settle, message)

    with _asking(key, event, deliver):
        return await answer


@contextlib.contextmanager
def ours(what: str, fatal: bool = True) -> Iterator[None]:
    """Around the hooks' own work, so that a fault in it never reaches the program as the program's own.

    Unless the program is safe without that work, it is ended.
    """
    try:
        yield
    except Exception as error:
        import traceback

        message = f"A fault in the playground's hooks, not in your program, while {what}: {error!r}"
        tell({"event": "fault", "message": message, "traceback": traceback.format_exc()})
        if fatal:
            halt("a fault in the playground's own hooks stopped the program.")
