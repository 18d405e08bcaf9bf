"""One run of the user's program, from its start to its exit: its connections, its input and its output."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shlex
import signal
import threading
import traceback
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from playground.engine.runner import CallRunner
from playground.ipc import posix
from playground.ipc.connection import READ_SIZE, Connection
from playground.ipc.program_messages import ProgramEvent, ProgramRequest
from playground.masking.credentials import command_keys, without_credentials
from playground.program.launch import Launch
from playground.program.program_calls import ProgramCalls
from playground.program.program_requests import ProgramRequests, learn_keys
from playground.program.program_tools import ProgramTools
from playground.program.run_state import Memory, Restart, Run, Send
from playground.program.tape import Tape
from playground.sessions import events as ev
from playground.sessions import known_keys
from playground.sessions.session import Severity, new_id
from playground.toolbox.output import Output

_NEEDS = "They need Python 3.10 or newer, without -I, -E or -S, and with PYTHONPATH kept."
_HELLO_SECONDS = 1.0
_OUTPUT_SECONDS = 0.1
_OUTPUT_BYTES = 8_000
"""Of what is printed in that time, the head and the tail are kept."""

Link = Connection[ProgramRequest, ProgramEvent]


class Program:
    """`exited` resolves to its exit status, once all that it said has been recorded."""

    def __init__(
        self,
        launch: Launch,
        runner: CallRunner,
        tools: ProgramTools,
        tape: Tape | None = None,
        restart: Restart | None = None,
        memory: Memory | None = None,
        trusts_tape: bool = False,
    ) -> None:
        self.launch, self._session, self._loop = launch, runner.session, asyncio.get_running_loop()
        self.run = Run(runner, tools, self.interrupt, self._fault, tape, restart, memory, trusts_tape)
        self._calls = ProgramCalls(self.run)
        self.requests = ProgramRequests(self.run, self._calls)
        self.is_hooked = self.has_faulted = False
        self._links: list[Link] = []
        self._printed: Output | None = None
        self._unsent = b""
        self._waiting: deque[tuple[ProgramEvent | None, Link]] = deque()
        self._resting = self.is_input_ended = self._has_warned = False
        self._is_wanted = True
        known_keys.known.add(command_keys(launch.command))
        known_keys.learn_env_files(Path(word).parent for word in launch.command if word.endswith(".py"))
        self._note(shlex.join(without_credentials(launch.command)), "launch")
        self._loop.add_reader(launch.listener, self._accept)
        for pipe in filter(None, [launch.process.stdin, launch.process.stdout]):
            os.set_blocking(pipe.fileno(), False)
        if launch.process.stdout:
            self._loop.add_reader(launch.process.stdout, self._read_output)
        self.type(tape.typed if tape else [])
        self._hello = self._loop.call_later(_HELLO_SECONDS, self._warn_unhooked)
        self.exited = asyncio.create_task(self._wait())

    def _note(
        self, text: str, kind: ev.NoteKind = "note", severity: Severity = "information", detail: str = ""
    ) -> None:
        self._session.append(ev.Noted(id=new_id("note"), text=text, kind=kind, severity=severity, detail=detail))

    def _warn_unhooked(self) -> None:
        self._accept()
        if not self.is_hooked:
            self._has_warned = True
            self._note(
                f"The hooks have not started yet, so nothing is being watched or approved. {_NEEDS}", severity="error"
            )

    # Its connections

    def _accept(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while True:
                self._listen(Link(self.launch.listener.accept()[0]))

    def _listen(self, link: Link) -> None:
        def hear(event: ProgramEvent) -> None:
            self._waiting.append((event, link))
            self._go_on()

        def ended() -> None:
            self._waiting.append((None, link))
            self._go_on()

        if not self.is_hooked and self._has_warned:
            self._note("The hooks have started now.", severity="warning")
        self.is_hooked = True
        self._links.append(link)
        link.listen(hear, ended)
        link.drain()

    def _go_on(self) -> None:
        """A result's call ends in a task of its own, which must have its turn before the next message is read."""
        while self._waiting and not self._resting:
            event, link = self._waiting.popleft()
            try:
                if event:
                    self._hear(event, link.send)
                else:
                    self._lose(link)
            except Exception as error:
                self._fault(error)
            if event and event["event"] == "finished":
                self._resting = True
                self.run.start(self._rest())

    async def _rest(self) -> None:
        await asyncio.sleep(0)
        self._resting = False
        self._go_on()

    def _hear(self, event: ProgramEvent, send: Send) -> None:
        requests, calls = self.requests, self._calls
        match event["event"]:
            case "keys":
                learn_keys(event["keys"])
            case "requesting":
                self._flush_output()
                requests.begin(event, send)
            case "responded":
                requests.in_flight[event["id"]][0].begin(event)
            case "chunk":
                if event["id"] in requests.in_flight:
                    requests.in_flight[event["id"]][0].hear(event["data"].encode("latin-1"))
            case "ended":
                requests.end(event)
            case "unwatched" if self.run.is_test:
                self.run.fail(send, f"The program asks {event['url']} through a library that cannot be replayed.")
            case "unwatched":
                calls.unwatched(event["id"], event["url"], send)
            case "gate":
                calls.at_gate(event, requests.expected(), send)
            case "rejected":
                requests.rejected(event)
            case "withdrawn":
                calls.withdraw(event["id"])
            case "finished":
                calls.returned(event)
            case "wrote":
                if handle := calls.handle_of(event["id"]):
                    handle.wrote(event["stream"], event["text"])
            case "asked":
                if handle := calls.handle_of(event["id"]):
                    handle.asked(event)
            case "typed":
                self._note(event["text"], "input")
            case "fault":
                self._note(
                    event["message"], severity="error" if event["traceback"] else "warning", detail=event["traceback"]
                )

    def _lose(self, link: Link) -> None:
        if link in self._links:
            self._links.remove(link)
            link.close()
            self._calls.lost(link.send, was_stopped=not self._is_wanted)
            self.requests.lost(link.send, "ended")

    def _fault(self, error: BaseException) -> None:
        """With the host in doubt, no call can be known to be approved."""
        self.has_faulted = True
        said = f"A fault in the playground itself, not in your program, which was stopped: {error!r}"
        self._note(said, severity="error", detail="".join(traceback.format_exception(error)))
        self.launch.signal(signal.SIGKILL)

    # Its input and output

    def type(self, lines: Sequence[str]) -> None:
        for line in lines:
            self._flush_output()
            self._note(line, "input")
            self._unsent += f"{line}\n".encode("utf-8", "replace")
        self._write_input()

    def end_input(self) -> None:
        self.is_input_ended = True
        self._write_input()

    def _write_input(self) -> None:
        if (pipe := self.launch.process.stdin) is None or pipe.closed:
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

    def _read_output(self) -> bool:
        pipe = self.launch.process.stdout
        assert pipe
        try:
            data = os.read(pipe.fileno(), READ_SIZE)
        except BlockingIOError:
            return False
        if not data:
            self._loop.remove_reader(pipe)
        elif self._printed is None:
            self._printed = Output(_OUTPUT_BYTES)
            self._loop.call_later(_OUTPUT_SECONDS, self._flush_output)
        if self._printed:
            self._printed.add("stdout", data)
        return bool(data)

    def _flush_output(self) -> None:
        printed, self._printed = self._printed, None
        if printed and (text := printed.text("stdout").strip("\n")):
            self._note(text.replace(": the max_output_bytes setting]", "]"), "output")

    # Its end

    def interrupt(self) -> None:
        self.launch.signal(signal.SIGINT)

    async def end(self) -> None:
        """Let it run its own clean-up for a moment, as after Ctrl-C."""
        self._is_wanted = False
        for number in signal.SIGINT, signal.SIGKILL:
            self.launch.signal(number)
            await asyncio.wait([self.exited], timeout=1)
        await self.exited

    async def _wait(self) -> int:
        done: asyncio.Future[int] = self._loop.create_future()

        def wait() -> None:
            status = self.launch.process.wait()
            with contextlib.suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(done.set_result, status)

        threading.Thread(target=wait, daemon=True).start()
        status = await done
        self._hello.cancel()
        self._accept()
        self._loop.remove_reader(self.launch.listener)
        for link in list(self._links):
            link.drain()
            self._waiting.append((None, link))
        self._go_on()
        while self.run.tasks:
            await asyncio.wait(self.run.tasks)
        self.launch.close()
        self._close_pipes()
        self._report(status)
        return status

    def _close_pipes(self) -> None:
        if pipe := self.launch.process.stdout:
            while self._read_output():
                pass
            self._loop.remove_reader(pipe)
            pipe.close()
            self._flush_output()
        self._unsent = b""
        self.end_input()

    def _report(self, status: int) -> None:
        if not self.is_hooked:
            self._note(f"The hooks never started, so nothing was watched or approved. {_NEEDS}", severity="error")
        elif not self.requests.count and self._is_wanted and not self._session.timeline.calls:
            self._note("No request to a model was seen. The manual lists what cannot be.", severity="warning")
        if self.launch.captured:
            said = f"The program {posix.describe_exit(status)}." if self._is_wanted else "The program was stopped."
            self._note(said, severity="warning" if status and self._is_wanted else "information")
