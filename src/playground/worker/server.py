"""The worker's main loop: requests in, events out."""

from __future__ import annotations

import contextlib
import contextvars
import faulthandler
import gc
import importlib
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn

from playground.authoring.context import ToolContext
from playground.authoring.errors import ToolInputValidationError
from playground.authoring.values import to_json
from playground.ipc import posix
from playground.ipc.channel import Channel
from playground.ipc.outcome import FailureData, Outcome, Status
from playground.worker import effects, failures, importer, variables
from playground.worker.adapters.common import RefusedAs
from playground.worker.binding import Binding, Prepared
from playground.worker.discovery import factories, load_report, named, thread_bound
from playground.worker.discovery.tool_finder import Discovery
from playground.worker.execution import capture, environment_keys, otel_hook, tool_loop
from playground.worker.execution.call_execution import Execution, running
from playground.worker.inbox import Inbox
from playground.worker.private_packages import Supplier

if TYPE_CHECKING:
    from playground.ipc import messages
    from playground.ipc.messages import WorkerEvent, WorkerRequest

_MAX_PREPARED = 256


class WorkerServer:
    """Loading, validating and sync tools take turns on the main thread, where a signal can stop them."""

    def __init__(self, channel: Channel[WorkerRequest, WorkerEvent]) -> None:
        self._channel = channel
        self._tools: dict[str, Binding] = {}
        self._prepared: dict[str, Prepared] = {}
        self._executions: dict[str, Execution] = {}
        self._stopped_early: deque[str] = deque(maxlen=_MAX_PREPARED)
        self._homes: dict[str, str] = {}
        self._known_files = 0
        self._imported = contextvars.Context()
        self._pid = os.getpid()
        self._environment = dict(os.environ)
        self._in_user_code = False
        self._interrupt_waits = False

    def run(self) -> None:
        signal.signal(posix.INTERRUPT, self._interrupt)
        sys.breakpointhook = self._breakpoint
        environment_keys.report_keys(lambda keys: self._send({"event": "keys", "keys": keys}))
        for job in Inbox(self._channel, self._settle):
            context = contextvars.copy_context()
            context.run(self._perform, job)
            if job["op"] == "load":  # what a module sets at import holds for its tools
                for variable, value in context.items():
                    variable.set(value)
                self._imported = context
            self._end_if_forked()
        factories.clean_up()

    def _end_if_forked(self) -> None:
        """The user's code forked, and its child has come back out of it."""
        if os.getpid() != self._pid:
            os._exit(0)

    def _perform(self, request: WorkerRequest) -> None:
        if request["op"] == "prepare":
            self._prepare(request)
        elif request["op"] == "run":
            self._run(request)
        elif request["op"] == "setup":
            self._setup(request)
        elif request["op"] == "preload":
            with _collecting_rarely():
                self._preload(request)
        elif request["op"] == "load":
            with _collecting_rarely():
                self._load(request)
        else:
            raise ValueError(f"This worker does not take {request['op']}.")

    def _settle(self, request: WorkerRequest) -> bool:
        """Carry out a request that need not wait for the main thread."""
        if request["op"] == "stop":
            if execution := self._executions.get(request["id"]):
                execution.stop()
            else:
                self._stopped_early.append(request["id"])
        elif request["op"] == "answer":
            if execution := self._executions.get(request["id"]):
                execution.answer(request["value"])
        elif request["op"] == "run" and self._tools[request["tool"]].is_async:
            self._imported.copy().run(self._run, request)
        else:
            return False
        return True

    def _send(self, message: WorkerEvent) -> None:
        """An interruption in the middle of a frame would garble the connection, so it waits for the end."""
        if threading.current_thread() is not threading.main_thread() or not self._in_user_code:
            self._channel.send(message)
            return
        self._in_user_code = False
        self._channel.send(message)
        self._in_user_code = True
        if self._interrupt_waits:
            self._interrupt()

    def _interrupt(self, *_: object) -> None:
        self._interrupt_waits = not self._in_user_code
        if self._in_user_code:
            raise failures.Stopped("stopped here")

    @contextlib.contextmanager
    def _interruptible(self) -> Iterator[None]:
        self._in_user_code, self._interrupt_waits = True, False
        try:
            yield
        finally:
            self._in_user_code = False

    def _breakpoint(self, *_: object, **__: object) -> None:
        # A thread that the tool started has no context of its own.
        execution = running.get() or next(reversed(self._executions.values()), None)
        if execution and execution.can_debug:
            execution.debugger().set_trace(sys._getframe(1))
        else:
            print("breakpoint() was skipped: there is no debugger to answer it.", file=sys.stderr)

    def _setup(self, request: messages.Setup) -> None:
        importer.install()
        otel_hook.install()
        effects.install()
        sys.meta_path.append(
            Supplier(request["host"], lambda name: self._send({"event": "installing", "package": name}))
        )

    def _preload(self, request: messages.Preload) -> None:
        """Import libraries ahead of need, so that a reload costs only the user's own files."""
        for name in request["modules"]:
            with contextlib.suppress(BaseException):
                importlib.import_module(name)
        self._send(
            {
                "event": "preloaded",
                "environment": self._environment_changes(),
                "user_files": len(importer.sources),
            }
        )

    def _environment_changes(self) -> dict[str, str]:
        return {name: value for name, value in os.environ.items() if self._environment.get(name) != value}

    def _load(self, request: messages.Load) -> None:
        importlib.invalidate_caches()
        discovery = Discovery(
            request["import_timeout"],
            request["skip"],
            lambda file: self._send({"event": "importing", "file": file}),
        )
        tool_loop.keep_on_main_thread()
        briefings = named.load(discovery, request)
        if not thread_bound.made_any():
            tool_loop.give_own_thread()
        self._tools = {name: found.binding for name, found in discovery.tools.items()} | briefings
        self._homes = {name: found.file for name, found in discovery.tools.items()}
        loaded = load_report.report(discovery, self._environment_changes())
        capture.keep_streams()
        self._known_files = len(importer.sources)
        self._send(loaded)

    def _prepare(self, request: messages.Prepare) -> None:
        capture.attach_streams(alone=not self._executions)
        self._send({"id": request["id"], "event": "started"})
        if valid := self._validate(request):
            prepared, values = valid
            if len(self._prepared) >= _MAX_PREPARED:  # calls that were denied are never collected
                self._prepared.pop(next(iter(self._prepared)))
            self._prepared[request["id"]] = prepared
            needs_approval = bool(prepared.needs_approval)
            self._send({"event": "accepted", "id": request["id"], "values": values, "needs_approval": needs_approval})

    def _validate(self, request: messages.Prepare | messages.RunCall) -> tuple[Prepared, dict[str, Any]] | None:
        """Return the prepared call and its values as JSON, or tell the host why there is none."""
        try:
            with self._interruptible():
                context = ToolContext(**request["context"])
                prepared = self._tools[request["tool"]].prepare(request["arguments"], context)
                values = to_json(prepared.values, reveal_secrets=True, consume=False)
            if request["id"] in self._stopped_early:  # a validator may have caught the interruption
                raise failures.Stopped
            return prepared, values
        except ToolInputValidationError as error:
            told = to_json(error.told) if isinstance(error, RefusedAs) else None
            outcome = Outcome("invalid", error=_refusal(error), told=told)
        except BaseException as error:
            status: Status = "cancelled" if isinstance(error, failures.Stopped) else "error"
            outcome = Outcome(status, error=failures.describe(error), variables=variables.of_failure(error))
        self._send({"event": "finished", "id": request["id"], "outcome": outcome})
        return None

    def _run(self, request: messages.RunCall) -> None:
        binding = self._tools[request["tool"]]
        started: messages.Started = {"id": request["id"], "event": "started"}
        capture.attach_streams(alone=not self._executions)
        prepared = self._prepared.pop(request["id"], None)
        if "arguments" in request:
            begun = time.perf_counter()
            if not (valid := self._validate(request)):
                return
            prepared, started["values"] = valid
            started["validation_ms"] = (time.perf_counter() - begun) * 1000
        if prepared is None:
            self._send({"id": request["id"], "event": "unprepared"})
            return
        importer.prefer_siblings_of(self._homes.get(request["tool"], ""))
        execution = self._executions[request["id"]] = Execution(request, binding, prepared, self._send, started)
        if binding.is_async:
            tool_loop.submit(execution.run_async()).add_done_callback(lambda _: self._report(execution))
        else:
            execution.run(self._interruptible)
            self._report(execution)

    def _report(self, execution: Execution) -> None:
        self._end_if_forked()
        del self._executions[execution.id]
        if len(importer.sources) != self._known_files:  # the tool imported more of the project
            self._known_files = len(importer.sources)
            self._send({"event": "imported", "stamps": load_report.stamps()})
        self._send(execution.take_report())


@contextlib.contextmanager
def _collecting_rarely() -> Iterator[None]:
    """Imports make many objects and little garbage. A threshold that the user's code sets meanwhile stays."""
    usual = gc.get_threshold()
    gc.set_threshold(*(rare := (200_000, *usual[1:])))
    try:
        yield
    finally:
        if gc.get_threshold() == rare:
            gc.set_threshold(*usual)


def _refusal(error: ToolInputValidationError) -> FailureData:
    fields = {path[:200]: fault[:1000] for path, fault in list(error.fields.items())[:50]}
    fields = to_json(fields)
    return {"type": "InvalidArguments", "message": str(ToolInputValidationError(fields)), "fields": fields}


def _trace_exits() -> None:
    """Leave the stack on standard error when code ends the process with `os._exit`."""
    real_exit, worker = os._exit, os.getpid()

    def traced_exit(status: int) -> NoReturn:
        if os.getpid() == worker:
            faulthandler.dump_traceback(2, all_threads=False)
        real_exit(status)

    os._exit = traced_exit


def serve(kind: type[WorkerServer] = WorkerServer) -> None:
    connection, lifeline, logs = map(int, sys.argv[1:])
    del sys.argv[1:]
    channel: Channel[WorkerRequest, WorkerEvent] = Channel(connection)
    capture.capture_logs(logs)
    posix.die_with_host(lifeline)
    posix.dump_stack_on_faults()
    capture.attach_streams()
    _trace_exits()
    with contextlib.suppress(BrokenPipeError):
        kind(channel).run()
