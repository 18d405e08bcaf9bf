"""One run of the user's program, from its start to its exit. It routes each message from the hooks."""

from __future__ import annotations

import asyncio
import contextlib
import shlex
import signal
import subprocess
import threading
import traceback
from pathlib import Path

from playground.engine import locations
from playground.engine.runner import CallRunner
from playground.ipc import posix
from playground.ipc.connection import Connection
from playground.ipc.program_messages import ProgramEvent, ProgramRequest
from playground.ipc.program_names import HALTED
from playground.masking.credentials import command_keys, provider_keys, without_credentials
from playground.program.calls import ProgramCalls
from playground.program.console import Console
from playground.program.conversation_log import ConversationLog
from playground.program.generated_log import GeneratedLog
from playground.program.inbound import InboundRequests
from playground.program.keyboard import Keyboard
from playground.program.launch import Launch
from playground.program.launchers import default_lost_on_the_way
from playground.program.requests import ProgramRequests
from playground.program.run_state import Memory, Restart, RunState, Send
from playground.program.side_requests import SideRequests
from playground.program.tape import Tape
from playground.program.tool_events import ToolEvents
from playground.program.tools import ProgramTools
from playground.replay.generated import Generated
from playground.sessions import events as ev
from playground.sessions import known_keys
from playground.sessions.session import new_id

_WHAT_IS_SEEN = (
    "Python 3.10 or newer and Node are watched from inside, if they keep PYTHONPATH and NODE_OPTIONS. "
    "Anything else is watched only if it follows a base URL variable, such as OPENAI_BASE_URL or ANTHROPIC_BASE_URL."
)
_HELLO_SECONDS = 1.0
_SILENT_SECONDS = 15.0

Link = Connection[ProgramRequest, ProgramEvent]


class Program:
    """`exited` resolves to its exit status, once all that it said has been recorded.

    Attributes:
        crash: The type of the latest exception that ended one of its processes.
    """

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
        self.state = state = RunState(runner, tools, self.interrupt, self._fault, tape, restart, memory, trusts_tape)
        self._calls = ProgramCalls(state)
        self._tool_events = ToolEvents(state, self._calls)
        self._log = ConversationLog(state, self._calls, self._tool_events)
        self.inbound = InboundRequests(state)
        self._requests = ProgramRequests(state, self._calls, self._log, self.inbound)
        self._side_requests = SideRequests(state)
        self._generated = tape.values.current if tape else Generated()
        self._generated_log = GeneratedLog(self._session, self._generated)
        self.crash = ""
        self.is_hooked = self.has_faulted = self._has_warned = False
        self._links: list[Link] = []
        self._not_sent: set[str] = set()
        self.is_wanted = True
        known_keys.known.add(command_keys(launch.command))
        known_keys.learn_env_files(Path(word).parent for word in launch.command if word.endswith(".py"))
        command = shlex.join(without_credentials(launch.command))
        locations.trust(locations.of_program(command))
        self._session.append(
            ev.Noted(id=new_id("note"), text=command, kind="launch", terminal="line" if launch.has_terminal else "")
        )
        self._loop.add_reader(launch.listener, self._accept)
        self._loop.add_reader(launch.gateway.listener, self._start_gateway)
        self.console = Console(launch, self._session, runner.settings.max_output_bytes)
        self.keyboard = Keyboard(self.console, state)
        self._heard_at = self._loop.time()
        self._tending = [asyncio.create_task(self._send_inbound()), asyncio.create_task(self._watch_silence())]
        self._hello = self._loop.call_later(_HELLO_SECONDS, self._warn_unhooked)
        self.exited = asyncio.create_task(self._wait())

    @property
    def has_run_out_of_input(self) -> bool:
        """That is how a chat loop ends once it has been fed its lines."""
        notes = (each for each in self._session.timeline.events if isinstance(each, ev.Noted))
        return self.crash == "EOFError" and any(each.kind == "input" for each in notes)

    def _warn_unhooked(self) -> None:
        self._accept()
        if not self.is_hooked:
            self._has_warned = True
            self._session.note(
                f"No request has been seen yet, so calls may be running without approval. {_WHAT_IS_SEEN}",
                severity="error",
            )

    async def _send_inbound(self) -> None:
        if self.state.tape and self.state.tape.inbound:
            await self.inbound.send_again(lambda: not self.state.tasks)
            if self.state.is_unattended:
                await self.end()

    async def _watch_silence(self) -> None:
        """While a recording is played, say what is awaited. A test that has nothing more to give the program ends."""
        state, tape, has_said = self.state, self.state.tape, False
        while tape and (state.is_test or tape.left):
            await asyncio.sleep(0.5)
            silence = 0 if state.tasks else self._loop.time() - max(self._heard_at, self.console.printed_at)
            needs_us = self.inbound.waits_for or self.keyboard.waits_for
            if self.inbound.ports and not tape.inbound and not needs_us:
                needs_us = "a request to its web server, as the recording has none"
            awaited = needs_us or (f"request {tape.length - tape.left + 1} to the model" if tape.left else "its exit")
            if silence > _SILENT_SECONDS and not has_said:
                self._session.note(f"The program is silent. Waiting for {awaited}.", severity="warning")
            has_said = silence > _SILENT_SECONDS
            is_stuck = state.is_test and (needs_us or self.inbound.ports)
            if is_stuck and silence > max(state.runner.settings.timeout, 2 * _SILENT_SECONDS):
                state.fail(None, f"Gave up waiting for {awaited} (the timeout setting).")
                await self.end()

    # Its connections

    def _accept(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while True:
                self._listen(Link(self.launch.listener.accept()[0]))

    def _start_gateway(self) -> None:
        async def stop_with(gateway: subprocess.Popen[bytes]) -> None:
            """The gateway ends where hooks would end their program."""
            while gateway.poll() is None:
                await asyncio.sleep(0.1)
            if not self.state.failure:
                self._session.note("The gateway has ended, so the program was stopped.", severity="error")
            self.launch.signal(signal.SIGKILL)

        self._loop.remove_reader(self.launch.gateway.listener)
        self._tending.append(asyncio.create_task(stop_with(self.launch.gateway.start())))

    def _listen(self, link: Link) -> None:
        last_body = started_by = ""
        checked: set[str] = set()

        def hear(event: ProgramEvent) -> None:
            nonlocal last_body, started_by
            try:
                if event["event"] == "started_by" and not self.state.is_test:
                    started_by = event["commands"]
                if event["event"] == "requesting":
                    last_body = event["body"] = last_body[: event.get("repeats", 0)] + event["body"]
                if started_by and (event["event"] == "requesting" or event["event"] == "side_request"):
                    if event["url"] not in checked and (problem := default_lost_on_the_way(started_by, event["url"])):
                        self._tell_not_sent(problem)
                        link.send({"op": "halt", "id": "", "message": "its request was not sent, so it was stopped."})
                        return
                    checked.add(event["url"])
                self._hear(event, link.send)
            except Exception as error:
                self._fault(error)

        if not self.is_hooked and self._has_warned:
            self._session.note("The program is being watched now.", severity="warning")
        self.is_hooked = True
        self._links.append(link)
        link.listen(hear, lambda: self._lose(link))
        link.drain()

    def _hear(self, event: ProgramEvent, send: Send) -> None:
        requests, tools, self._heard_at = self._requests, self._tool_events, self._loop.time()
        match event["event"]:
            case "keys":  # a placeholder such as `ollama` or `EMPTY` is no secret
                known_keys.known.add(key for each in event["keys"] for key in provider_keys({"API_KEY": each}))
            case "requesting" | "suspect":
                self.console.read()
                self.keyboard.record()
                self.console.begin_request()
                requests.begin(event, send)
            case "described" | "responded" | "chunk" | "ended":
                requests.hear(event["id"], event)
            case "seam":
                tools.at_seam(event, self._log.expected(), send)
            case "rejected":
                tools.rejected(event, self._log.expected())
            case "handled":
                tools.handled(event, self._log.expected())
            case "withdrawn":
                requests.withdraw(event["id"])
                tools.withdraw(event["id"])
            case "entered":
                tools.entered(event)
            case "finished":
                tools.returned(event)
            case "wrote":
                if opened := self._calls.by_key.get(event["id"]):
                    opened.source.wrote(event["stream"], event["text"])
            case "asked":
                if opened := self._calls.by_key.get(event["id"]):
                    opened.source.asked(event)
                else:
                    send({"op": "answer", "id": event["id"], "value": "continue"})
            case "sees_no_functions":
                self.state.blind.add(send)
            case "read":
                self.keyboard.read(event)
            case "typed":
                self.keyboard.typed(event)
            case "asks_secret":
                self.keyboard.wants_secret = True
            case "listening":
                self.inbound.ports[event["port"]] = event["host"]
            case "inbound":
                self.inbound.began(event)
            case "inbound_ended":
                self.inbound.ended(event)
            case "side_request":
                self._side_requests.begin(event, send)
            case "side_ended":
                self._side_requests.ended(event)
            case "generated":
                self._generated.ids.add(event["ids"])
                self._generated.utc_offset = event["utc_offset"]
            case "crashed":
                self.crash = event["type"]
            case "not_sent":
                self._tell_not_sent(event["message"])
            case "fault":
                self._session.note(event["message"], event["traceback"], "error")

    def _tell_not_sent(self, why: str) -> None:
        if why not in self._not_sent:
            self._not_sent.add(why)
            self._session.note(why, severity="error")

    def _lose(self, link: Link) -> None:
        if link in self._links:
            self._links.remove(link)
            link.close()
            self._tool_events.lost(link.send, was_stopped=not self.is_wanted)
            self._requests.lost(link.send)

    def _fault(self, error: BaseException) -> None:
        """With the host in doubt, no call can be known to be approved."""
        self.has_faulted = True
        said = f"A fault in the playground itself, not in your program, which was stopped: {error!r}"
        self._session.note(said, "".join(traceback.format_exception(error)), "error")
        self.launch.signal(signal.SIGKILL)

    # Its end

    def interrupt(self) -> None:
        """A debugger is told to quit instead: pdb swallows an interrupt, and none reaches another thread."""
        paused = [each.run for each in self._calls.open.values() if each.run.call.live and each.run.call.live.pause]
        for run in paused:
            run.answer("quit")
        if not paused:
            self.launch.signal(signal.SIGINT)

    async def end(self) -> None:
        """Let it run its own clean-up for a moment, as after Ctrl-C."""
        self.is_wanted = False
        for number in signal.SIGINT, signal.SIGKILL:
            self.launch.signal(number)
            await asyncio.wait([self.exited], timeout=1)
        await asyncio.shield(self.exited)

    async def _wait(self) -> int:
        done: asyncio.Future[int] = self._loop.create_future()

        def wait() -> None:
            status = self.launch.process.wait()
            with contextlib.suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(done.set_result, status)

        threading.Thread(target=wait, daemon=True).start()
        status = await done
        if status and self.launch.gateway.process and self._requests.has_halted:  # it died with the gateway
            status = HALTED
        self._hello.cancel()
        for each in self._tending:
            each.cancel()
        self._accept()
        self._loop.remove_reader(self.launch.listener)
        self._loop.remove_reader(self.launch.gateway.listener)
        for link in list(self._links):
            link.drain()
            self._lose(link)
        while self.state.tasks:
            await asyncio.wait(self.state.tasks)
        self._requests.close()
        self.keyboard.close()
        self.console.close()
        self.launch.close()
        self._generated_log.close()
        if self.is_wanted and 0 < status < 128 and not self.crash and not self.state.failure:
            self._session.append(ev.ProgramExited(status=status))
        self._report(status)
        return status

    @property
    def saw_nothing(self) -> bool:
        return not (self._requests.count or self._not_sent or self._session.timeline.calls)

    def _report(self, status: int) -> None:
        note = self._session.note
        if self.saw_nothing and self.is_wanted:
            text = f"No request to a model was seen, so any calls that it made were not gated. {_WHAT_IS_SEEN}"
            note(text, severity="warning" if self.is_hooked else "error")
        if self.launch.captured and not self.state.failure:
            said = f"The program {posix.describe_exit(status)}." if self.is_wanted else "The program was stopped."
            note(said, severity="warning" if status and self.is_wanted else "information")
