"""The call runner: every call is validated, approved, run and recorded here, wherever it comes from."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from playground.engine import locations
from playground.engine.approval import Approver, Gate, Policy, nobody
from playground.engine.arguments import check_limits
from playground.engine.call_run import CallRun
from playground.engine.rules import misfits
from playground.errors import UsageError
from playground.ipc.messages import CallContext, Debug
from playground.sessions import events as ev
from playground.sessions import history, known_keys
from playground.sessions.entries import Call
from playground.sessions.masker import arguments_lost, is_masked
from playground.sessions.session import Session, new_id
from playground.settings import Rule, Settings
from playground.toolbox.catalog import Change
from playground.toolbox.source import Refused, ToolSource, Validated


class CallRunner:
    """Validates, approves, runs and records calls.

    Args:
        source: Where a call's tool is, unless the call names another source.
        approver: Asks a person about a call.
        can_debug: Someone can answer a debugger. If not, `breakpoint()` is skipped.
    """

    def __init__(
        self,
        settings: Settings,
        source: ToolSource,
        session: Session,
        approver: Approver = nobody,
        can_debug: bool = False,
    ) -> None:
        self.settings = settings
        self.source = source
        self.policy = Policy(settings)
        self.gate = Gate(self.policy, approver)
        self.running: dict[str, CallRun] = {}
        self.stopping = False
        self.on_pause: list[Callable[[], object]] = []
        """Told when a running call asks something, or ends with its question open."""
        self.user, self.state = settings.user, dict(settings.state)
        """What tools are given in `ToolContext`."""
        self._debug: Debug | None = "breakpoints" if can_debug else None
        self.open(session)
        source.listeners.append(self._tools_changed)

    def open(self, session: Session) -> None:
        self.session = session
        self.policy.session_rules.clear()
        self.homes: dict[str, locations.Elsewhere] = {}
        """By call, where it runs if that is not `source`. Its reruns go there too."""
        self._location: tuple[Settings, ev.Location] | None = None
        if located := session.timeline.located:
            self._restore(located)
        self._tell_masker()

    def _restore(self, located: ev.Located) -> None:
        self.user = self.settings.user if is_masked(located.user) else located.user
        self.state, lost = locations.unmasked(located.state, self.settings.state)
        if lost:
            self.session.notices.append(f"Masked in the state, and so not restored: {', '.join(lost)}.")
        if self.settings.state and self.state != self.settings.state:
            self.session.notices.append("The session's own state is used, not the `state` setting.")

    @property
    def location(self) -> ev.Location:
        if self._location is None or self._location[0] is not self.settings:
            self._location = self.settings, locations.of(self.settings)
            locations.trust(self._location[1])
        return self._location[1]

    def record_location(self, other: ev.Located | None = None) -> None:
        """Store where the tools are and what they are given, if that has changed."""
        now = (other.location, other.user, other.state) if other else (self.location, self.user, self.state)
        last = self.session.timeline.located
        if last is None or (last.location, last.user, last.state) != now:
            self.session.append(ev.Located(location=now[0], user=now[1], state=now[2]))

    def _tools_changed(self, change: Change) -> None:
        self._tell_masker()
        known_keys.learn_settings(self.settings)
        self.reconsider()

    def _tell_masker(self) -> None:
        masker, catalog = self.session.masker, self.source.catalog
        masker.know_tools(catalog.tools.values())
        masker.some_failed_to_load = bool(catalog.problems)

    def allow(self, rule: Rule) -> None:
        """Add a rule for this session. Open questions that it covers are settled by it."""
        self.policy.session_rules.append(rule)
        self.reconsider()

    def misfit_rules(self) -> list[str]:
        """What to tell the user about rules that can never match."""
        return [
            each.message for each in misfits([*self.policy.rules, *self.policy.flag_rules], self.source.catalog.tools)
        ]

    def reconsider(self) -> None:
        for run in self.running.values():
            run.reconsider()

    def stop(self) -> None:
        """Stop every call. Each still gets its answer."""
        self.stopping = True
        for run in list(self.running.values()):
            run.stop()

    @property
    def is_asking(self) -> bool:
        return any(run.call.live and run.call.live.phase == "asking" for run in self.running.values())

    async def call(
        self,
        tool: str,
        arguments: dict[str, Any],
        origin: ev.Origin = "hand",
        *,
        rerun_of: str | None = None,
        debug: Debug | None = None,
        caution: str = "",
    ) -> Call:
        """One call outside any conversation. Unless it was typed by hand, it needs approval."""
        refusal = None
        try:
            check_limits(arguments, self.settings)
        except Refused as error:
            refusal = error
        proposed = ev.CallProposed(
            id=new_id("call"), tool=tool, arguments=None if refusal else arguments, origin=origin, rerun_of=rerun_of
        )
        run = self.propose(proposed, refusal, debug=debug, caution=caution)
        if not refusal:
            await run.perform()
        return run.call

    async def rerun(self, call: Call, arguments: dict[str, Any] | None = None, debug: Debug | None = None) -> Call:
        """Run a recorded call again, on the code as it is now. One that was never approved is asked about."""
        if arguments is None:
            arguments = call.arguments
            if arguments is None or arguments_lost(call):
                raise UsageError("This call's arguments were not kept whole. Edit them to rerun it.")
        caution = (
            "" if self.session.timeline.is_approved(call) else "A model wrote this call, and it was never approved."
        )
        return await self.call(call.tool, arguments, rerun_of=call.id, debug=debug, caution=caution)

    async def validate(self, tool: str, arguments: dict[str, Any], source: ToolSource | None = None) -> Validated:
        """Check arguments without recording or running anything. Raises `Refused`."""
        check_limits(arguments, self.settings)
        return await (source or self.source).handle().validate(tool, arguments, self.context(""))

    def propose(
        self,
        proposed: ev.CallProposed,
        refusal: Refused | None = None,
        *,
        source: ToolSource | None = None,
        debug: Debug | None = None,
        caution: str = "",
        approved_by: str = "",
    ) -> CallRun:
        """Record a call. Unless it is refused already, the caller goes on with `validate` and then `complete`."""
        if home := self.homes.get(proposed.rerun_of or proposed.id):
            source = self.homes[proposed.id] = home
            self.record_location(home.located)
        source = source or self.source
        if source is self.source:
            self.record_location()
        if spec := source.catalog.tools.get(proposed.tool):
            self.session.record_tools([spec])
        call = self.session.append(proposed, soon=True)
        assert isinstance(call, Call)
        call.foreign = home is not None and home.located.location != self.location
        run = self.running[call.id] = CallRun(
            call,
            source,
            self.session,
            self.gate,
            self.settings,
            context=lambda: self.context(call.id, bool(spec and spec.reads_messages)),
            on_end=lambda: self.running.pop(call.id),
            debug=debug or self._debug,
            caution=caution,
            approved_by=approved_by,
            on_pause=lambda: [listener() for listener in self.on_pause],
        )
        if refusal:
            run.finish(refusal.outcome)
        return run

    def context(self, call_id: str, with_messages: bool = False) -> CallContext:
        timeline = self.session.timeline
        context = CallContext(
            call_id=call_id, turn=timeline.branch.turn, session_id=timeline.id, user=self.user, state=self.state
        )
        if with_messages:
            said = [each for each in history.messages(timeline) if each["role"] != "system"]
            call = timeline.calls.get(call_id)
            while call and call.in_conversation and said and said[-1]["role"] == "tool":
                said.pop()  # the calls of this reply have no answers yet
            context["messages"] = said
        return context
