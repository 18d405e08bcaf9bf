"""The state that the parts of one run of a program share."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from playground.engine.runner import CallRunner
from playground.ipc.messages import Debug
from playground.ipc.program_messages import ProgramRequest
from playground.program.tape import Tape
from playground.program.tools import ProgramTools
from playground.replay.comparison import Difference
from playground.sessions import events as ev
from playground.sessions.entries import Call
from playground.traffic.experiments import RequestChange

Send = Callable[[ProgramRequest], None]
"""Sends a message to one of the program's processes."""


@dataclass(frozen=True)
class Restart:
    """How the call or request that a tape leads up to is made again.

    Attributes:
        afresh: The calls before it really run again too.
        changes: Those of an experiment, which are made to each request that goes to the model.
        is_unattended: Nobody will type more than the recording has, or send its web server anything.
        goes_on: The program may ask its model again once the call has ended.
    """

    arguments: dict[str, Any] | None = None
    debug: Debug | None = None
    afresh: bool = False
    changes: tuple[RequestChange, ...] = ()
    is_unattended: bool = False
    goes_on: bool = True


@dataclass
class Memory:
    """What outlasts a restart and is never stored.

    Attributes:
        keepsakes: Pickled results, by call.
        at_seam: Calls that went through a framework's seam.
        secret_lines: The passwords that were typed, by the id of the note that stands for each.
        inbound: The requests to a web server with their credentials, in the same way.
    """

    keepsakes: dict[str, str] = field(default_factory=dict)
    at_seam: set[str] = field(default_factory=set)
    secret_lines: dict[str, str] = field(default_factory=dict)
    inbound: dict[str, ev.HttpRequest] = field(default_factory=dict)


@dataclass
class RunState:
    """With a `tape` and no `restart`, the run is a replay. Unless the tape may go live, that is a test.

    In a test nothing is sent, and the first difference ends the program.

    Attributes:
        memory: None where there will be no restart.
        trusts_tape: A call that was approved in the recording needs no approval now.
        blind: The processes that cannot see a tool's function.
        rerun: The call that a restart has made again, once it has come to it.
        failure: What the first difference was.
        changes: The differences that were no failure, as the replay may go live.
    """

    runner: CallRunner
    tools: ProgramTools
    interrupt: Callable[[], None]
    on_fault: Callable[[BaseException], None]
    tape: Tape | None = None
    restart: Restart | None = None
    memory: Memory | None = None
    trusts_tape: bool = False
    rerun: Call | None = None
    failure: tuple[str, list[Difference]] | None = None
    blind: set[Send] = field(default_factory=set)
    changes: list[tuple[str, list[Difference]]] = field(default_factory=list)
    tasks: set[asyncio.Task[None]] = field(default_factory=set)

    @property
    def is_replay(self) -> bool:
        return self.tape is not None and self.restart is None

    @property
    def is_unattended(self) -> bool:
        return self.is_replay or bool(self.restart and self.restart.is_unattended)

    @property
    def is_over(self) -> bool:
        """Whether a restart has done all that it was for."""
        return bool(self.restart and not self.restart.goes_on and self.rerun and self.rerun.finished)

    @property
    def is_test(self) -> bool:
        return self.is_replay and not (self.tape and self.tape.may_go_live)

    def differ(self, send: Send | None, message: str, found: list[Difference] | None = None) -> None:
        """A replay has departed from its recording."""
        if self.is_test:
            self.fail(send, message, found)
        else:
            self.changes.append((message, found or []))

    def fail(self, send: Send | None, message: str, found: list[Difference] | None = None) -> None:
        """Keep the first failure, and stop the process that `send` reaches."""
        self.failure = self.failure or (message, found or [])
        if send:
            send({"op": "halt", "id": "", "message": "the run differs from the recording, so it was stopped."})

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def ended(task: asyncio.Task[None]) -> None:
            self.tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self.on_fault(error)

        self.tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(ended)
        return task
