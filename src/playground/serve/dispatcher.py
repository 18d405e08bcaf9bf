"""Who takes each client's call: the app that is open in the project, or else `serve`'s own runner."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from playground.engine.allowances import how_to_allow
from playground.engine.approval import Decision, Question
from playground.engine.call_run import CallRun
from playground.engine.engine import Engine
from playground.engine.form_answers import DECLINED
from playground.errors import UsageError
from playground.ipc.outcome import Outcome
from playground.ipc.serve_messages import ClientReply, Warned
from playground.serve import recording, sockets
from playground.serve.app_link import AppLink
from playground.serve.client_call import ClientCall, ServedTools
from playground.sessions import events as ev
from playground.toolbox.catalog import Change

Progress = Callable[[str, float | None], Awaitable[None]]

_FIRST_SIGN, _BETWEEN_SIGNS = 0.5, 2.0
"""Seconds of silence before the client hears that its call is still under way."""
_CALLS_IN_MEMORY = 200


class Dispatcher:
    def __init__(self, engine: Engine) -> None:
        self._runner = engine.runner
        self._tools = ServedTools(engine.toolbox)
        self._links: dict[Path, AppLink] = {}
        self._work: set[asyncio.Task[None]] = set()
        self._unreachable = ""
        self._losses: dict[str, Warned] = {}
        """What each client keeps from its model of the tools as they are now. An app that opens later is told too."""
        self._unrecorded: dict[str, Warned] = {}
        """Those that `serve`'s own session will get with its next call, as a warning alone should start no session."""
        engine.runner.gate.approver = self._refuse
        engine.runner.on_pause.append(self._decline_questions)
        engine.toolbox.listeners.append(self._tools_changed)

    def warn_of_losses(self, client: str, text: str, detail: str) -> None:
        """Say it once, and again when it has changed. Empty text means that nothing is lost any more."""
        warning = Warned(event="warned", text=text, detail=detail)
        if not text:
            self._losses.pop(client, None)
            self._unrecorded.pop(client, None)
        elif warning != self._losses.get(client):
            self._runner.session.on_warning(f"{text}\n{detail}")
            if link := self._app():
                link.warn(warning)
            self._losses[client] = self._unrecorded[client] = warning

    def warn_of_call(self, text: str) -> None:
        self._runner.session.on_warning(text)
        if link := self._app():
            link.warn(Warned(event="warned", text=text, detail=""))
        else:
            self._runner.session.note(text, severity="warning")

    async def call(self, call: ClientCall, progress: Progress) -> ClientReply:
        """Cancelling this withdraws the call."""
        self._tools.calls[call.id] = call
        if link := self._app():
            link.hand_over(call)
        else:
            run = self._propose(call)
            call.on_withdrawal = lambda why, sent: run.stop()
            self._work.add(task := asyncio.create_task(self._complete(call, run)))
            task.add_done_callback(self._work.discard)
        try:
            return await self._wait(call, progress, in_app=link is not None)
        finally:
            call.withdraw(f"{call.client} cancelled it.")

    async def _wait(self, call: ClientCall, progress: Progress, in_app: bool) -> ClientReply:
        limit = self._runner.settings.approval_timeout
        deadline, silence = time.monotonic() + limit, _FIRST_SIGN
        while True:
            undecided, left = in_app and not call.approved, deadline - time.monotonic()
            if undecided and left <= 0 and call.reply is None:
                why = f"nobody approved it in the playground within {limit:g} s (the approval_timeout setting)."
                call.withdraw(why, sent := f"The call was not run: {why}")
                return recording.failure(sent)
            try:
                async with asyncio.timeout(min(silence, left) if undecided else silence):
                    update = await call.updates.get()
            except TimeoutError:
                undecided = in_app and not call.approved
                await progress("Waiting for approval in the playground" if undecided else "Still running", None)
            else:
                if update is None:
                    assert call.reply
                    return call.reply
                await progress(update["message"], update["fraction"])
            silence = _BETWEEN_SIGNS

    def _app(self) -> AppLink | None:
        self._links = {path: link for path, link in self._links.items() if link.is_open}
        try:
            for path in sockets.of_apps():
                if path not in self._links and (link := sockets.connect(path)):
                    self._links[path] = AppLink(link, self._tools, self._adopt)
                    for warning in self._losses.values():
                        self._links[path].warn(warning)
                if path in self._links:
                    return self._links[path]
        except (UsageError, OSError) as error:
            if self._unreachable != str(error):
                self._runner.session.on_warning(str(error))
            self._unreachable = str(error)
        return None

    def _tools_changed(self, change: Change) -> None:
        for link in self._links.values():
            link.offer()

    def _propose(self, call: ClientCall) -> CallRun:
        self._runner.record_location()
        while self._unrecorded:
            _, warning = self._unrecorded.popitem()
            self._runner.session.note(warning["text"], warning["detail"], "warning")
        return recording.propose(self._runner, self._tools, call.id, call.client, call.tool, call.arguments)

    async def _complete(self, call: ClientCall, run: CallRun) -> None:
        try:
            await recording.complete(run)
        finally:
            self._settle(call, run)

    def _settle(self, call: ClientCall, run: CallRun) -> None:
        del self._tools.calls[call.id]
        call.settle(recording.reply_to(run.call))
        if call.withdrawn and run.call.finished:
            run.session.append(ev.CallSent(id=call.id, sent=""))
        if len(run.session.timeline.calls) > _CALLS_IN_MEMORY or call.is_large:
            run.session.set_down()

    def _adopt(self, call: ClientCall) -> None:
        """Record how a call ended whose app went away. It is never tried again."""
        run = self._propose(call)
        if call.approved:
            edited = None if call.approved.arguments == call.arguments else call.approved.arguments
            run.session.append(
                ev.CallDecided(id=call.id, verdict="run", by="the app, which then closed", edited=edited)
            )
            run.session.append(ev.CallStarted(id=call.id))
        if not run.call.finished:
            never = "The playground's app closed before the call was approved. It did not run."
            run.finish(call.outcome or Outcome.failed("cancelled", "Cancelled", never))
        self._settle(call, run)

    async def _refuse(self, question: Question) -> Decision:
        how = (
            f"It needs approval, and no app is open to ask in. The user can run `playground` in {Path.cwd()}, or start "
            "`playground serve` again with a flag or a rule; --approve all would allow every call.\n"
        ) + "\n".join(how_to_allow(question, self._runner))
        return Decision("deny", "the lack of an app", " ".join(filter(None, [question.why, how, self._unreachable])))

    def _decline_questions(self) -> None:
        for run in self._runner.running.values():
            if run.call.live and run.call.live.pause:
                run.session.note(f"{run.call.tool} asked a question, which was declined: no app is open.")
                asyncio.get_running_loop().call_soon(run.answer, DECLINED)

    async def close(self) -> None:
        for call in list(self._tools.calls.values()):
            call.withdraw(f"{call.client} has disconnected.")
        for _ in range(150):  # long enough for a call that ignores its interruption to be given up
            if not self._tools.calls:
                break
            await asyncio.sleep(0.01)
        for link in self._links.values():
            link.close()
